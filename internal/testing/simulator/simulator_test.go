package simulator

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

var (
	histories = flag.Uint64("histories", 500, "how many histories to play, with seeds from $APPSETSTATUS_SEED on")
	shown     = flag.Int("shown", 60, "how many lines of a history to show after a breach")
)

func init() { log.SetLogger(logr.Discard()) }

func TestHistories(t *testing.T) {
	playAll(t, play, sawDeletion, sawEarlierDeletion, sawHold, sawConfirmation, sawReady, sawFencedWrite, sawShards,
		sawAdoption, sawWriteWithoutUpdate, sawSetDeletion, sawKept, sawOrderedDeletion)
}

func TestReleases(t *testing.T) {
	playAll(t, playReleases, sawDeletion, sawReady, sawOrderedWrite, sawSoak, sawApproval, sawOvertakenApproval, sawPause, sawStoppedSync, sawWindow,
		sawExcuse, sawMove, sawTrial, sawVerdict, sawRollback, sawLostRelease, sawBusyBranch)
}

func TestMoves(t *testing.T) {
	playAll(t, playMoves, sawDeletion, sawMove, sawRename, sawRevert, sawParentSync)
}

func playAll(t *testing.T, play func(seed uint64) *world, expected ...string) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000))
	first := testseed.Get(t)
	var (
		next    atomic.Uint64
		mutex   sync.Mutex
		failed  *world
		total   = tally{}
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= *histories; n = next.Add(1) {
				w := play(first + n - 1)
				mutex.Lock()
				total.add(w.tally)
				if w.breach != "" && (failed == nil || w.seed < failed.seed) {
					failed = w
					next.Store(*histories)
				}
				mutex.Unlock()
			}
		})
	}
	workers.Wait()
	if failed != nil {
		t.Fatalf("breach in history %d: %s\nrepeat it alone with APPSETSTATUS_SEED=%d and -histories 1\n%s",
			failed.seed-first+1, failed.breach, failed.seed, strings.Join(failed.history[max(0, len(failed.history)-*shown):], "\n"))
	}
	t.Logf("%d histories: %v", *histories, total)
	if *histories >= 500 {
		for _, seen := range append(expected, sawHealing, sawManualSync, sawFailedSync, sawWholePlan) {
			assert.NotZero(t, total[seen], "no history had %s, so the oracle had nothing to judge", seen)
		}
	}
}

func TestASeedRepeatsItsHistory(t *testing.T) {
	for seed := range uint64(20) {
		require.Equal(t, play(seed).history, play(seed).history, fmt.Sprint("seed ", seed))
		require.Equal(t, playReleases(seed).history, playReleases(seed).history, fmt.Sprint("seed ", seed))
		require.Equal(t, playMoves(seed).history, playMoves(seed).history, fmt.Sprint("seed ", seed))
	}
}

// tally counts what the oracle had occasion to judge.
type tally map[string]int

const (
	sawDeletion     = "deletions"
	sawHold         = "holds"
	sawConfirmation = "confirmations"
	sawReady        = "ready sets"
	sawFencedWrite  = "writes that the fence refused"
	sawShards       = "shards"

	sawEarlierDeletion = "earlier deletions that counted"
	sawStoppedSync     = "automated syncs that a pause stopped"
	sawRename          = "renames"
	sawRevert          = "reverts"
	sawParentSync      = "syncs of a parent"

	sawAdoption           = "adoptions"
	sawWriteWithoutUpdate = "writes under a policy without updates"
	sawSetDeletion        = "deletions of a set"
	sawKept               = "Applications that a deleted set let go"
	sawOrderedDeletion    = "deletions in the order of a deleted set"
	sawWholePlan          = "whole plans that were compared"

	sawHealing    = "syncs that healed"
	sawManualSync = "manual syncs"
	sawFailedSync = "failed syncs"

	sawOrderedWrite      = "writes that had to follow others"
	sawSoak              = "soaks"
	sawApproval          = "approvals"
	sawTrial             = "comparisons without automated sync"
	sawVerdict           = "verdicts of a gate"
	sawRollback          = "rollbacks"
	sawLostRelease       = "releases that were lost"
	sawBusyBranch        = "branches whose commits never stop"
	sawOvertakenApproval = "approvals of a release that was overtaken"
	sawPause             = "entries that a pause held"
	sawWindow            = "entries that a window held"
	sawExcuse            = "excused Applications that were passed over"
	sawMove              = "moves"
)

func (t tally) add(other tally) {
	for what, count := range other {
		t[what] += count
	}
}
