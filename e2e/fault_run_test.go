package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

var faultCount = flag.Int("faults", len(faultKinds), "faults in the fault run; each kind comes once before any comes again")

// faultFleetSize is how many Applications each commit wants.
const faultFleetSize = 16

// faultRun is one set under two replicas. Each commit retires one name and adds another, and each generation of the set
// moves every Application to a new path.
type faultRun struct {
	*world
	random   *rand.Rand
	api      *faultyAPI
	source   *faultyGit
	replicas [2]*runningController
	oracle   *faultOracle

	generation int64
	// names are those of the last commit, and nextName was never used.
	names    []string
	nextName int
}

func TestFaultsLoseNothing(t *testing.T) {
	seed := testseed.Get(t)
	r := newFaultRun(newWorldWithOwnCluster(t), seed)
	r.converge()
	started, counts := time.Now(), map[string]int{}
	var deck []string
	for i := range *faultCount {
		if len(deck) == 0 {
			deck = slices.Sorted(maps.Keys(faultKinds))
			r.random.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
		}
		kind := deck[0]
		deck = deck[1:]
		t.Logf("fault %d, after %s: %s", i+1, time.Since(started).Round(time.Second), kind)
		faultKinds[kind](r)
		counts[kind]++
		// Most faults strike before the last one is over.
		if r.random.IntN(4) == 0 {
			r.converge()
		} else {
			r.heal(r.random.IntN(faultFleetSize))
		}
		r.oracle.check(t)
	}
	r.converge()
	require.NotZero(t, r.oracle.check(t), "the oracle saw no ready set")
	t.Logf("seed %d: %d faults in %s: %v", seed, *faultCount, time.Since(started).Round(time.Second), counts)

	want := r.set("fleet").Status
	r.refreshSet("fleet")
	assert.Equal(t, want, r.waitForObserved("fleet").Status, "the status has settled")
}

func newFaultRun(w *world, seed uint64) *faultRun {
	r := &faultRun{world: w, random: rand.New(rand.NewPCG(seed, 0)), api: &faultyAPI{}, source: newFaultyGit(w), oracle: newFaultOracle(w)}
	r.push(false)
	r.edit()
	for i := range r.replicas {
		r.replicas[i] = w.startController(func(c *controllerSetup) {
			c.ConcurrentWrites, c.PollInterval, c.Limits.SourceTimeout = 4, 2*time.Second, 2*time.Second
			c.MaxDeletions = "off"                // The run replaces the whole set within minutes, and a hold could hide a wrong deletion.
			c.config.Wrap(intercept(r.api.of(i))) //nolint:bodyclose // The client closes it.
		})
	}
	return r
}

func (r *faultRun) push(force bool) {
	r.oracle.check(r.t) // Deletions so far are judged by what was wanted so far.
	if len(r.names) > 0 {
		retired := r.random.IntN(len(r.names))
		r.names = slices.Delete(slices.Clone(r.names), retired, retired+1)
	}
	for ; len(r.names) < faultFleetSize; r.nextName++ {
		r.names = append(r.names, fmt.Sprintf("fleet-%05d", r.nextName))
	}
	var rows []map[string]string
	for _, name := range r.names {
		rows = append(rows, map[string]string{"name": name[len("fleet-"):]})
	}
	sha, err := r.git.Push("rows", gitserver.Change{Files: map[string][]byte{"rows.json": []byte(asJSON(r.t, rows))}, Force: force})
	require.NoError(r.t, err)
	r.oracle.pushed(sha, r.names)
}

func (r *faultRun) edit() {
	r.generation++
	r.apply(fleetSetWithPath("fleet", fleetFile(r.source.url+"/rows"), faultPath(r.generation)))
	r.oracle.edited(r.generation)
}

func faultPath(generation int64) string { return fmt.Sprint("v", generation) }

// change gives the controller something to update, and often something to create and delete.
func (r *faultRun) change() {
	if r.random.IntN(2) == 0 {
		r.push(false)
	}
	r.edit()
}

// heal stands in for Argo CD on the first few Applications whose status is about an earlier spec.
func (r *faultRun) heal(most int) {
	for _, app := range r.list(kindApplication) {
		switch path := stringAt(&app, "spec.source.path"); {
		case app.GetDeletionTimestamp() != nil:
			r.finalize(&app)
		case most > 0 && stringAt(&app, "status.sync.comparedTo.source.path") != path:
			most--
			if err := r.markListedHealthy(&app); err == nil {
				r.oracle.turnedHealthy(&app)
			}
		}
	}
}

func (r *faultRun) finalize(app *unstructured.Unstructured) {
	require.NoError(r.t, client.IgnoreNotFound(r.client.Patch(r.ctx(), app, r.mergePatch(`metadata: {finalizers: null}`))))
}

// confirmUnrecorded approves the one hold that a fault can cause: a controller that is killed between a create and its
// status leaves no record of the Application.
func (r *faultRun) confirmUnrecorded(set *setclient.Set) {
	unverified := func(entry appsetstatus.Entry) bool { return entry.Deletion.Hold == appsetstatus.HoldUnverified }
	if held := set.Status.HeldDeletions; held != nil && held.Digest != "" && slices.ContainsFunc(set.HeldDeletions(), unverified) {
		r.request(set, appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: held.Digest})
	}
}

func (r *faultRun) converge() {
	r.eventually(func(t assert.TestingT) {
		r.heal(faultFleetSize)
		r.oracle.check(r.t)
		set := r.set("fleet")
		r.confirmUnrecorded(set)
		phase, why := set.Verdict()
		assert.Equal(t, setclient.Ready, phase, why)
		var listed []string
		for _, entry := range set.Status.Applications {
			listed = append(listed, entry.Name)
		}
		assert.Equal(t, r.names, listed)
		assert.Equal(t, r.names, r.applicationNames())
	})
}
