package rollout

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

func TestOrderHoldsAndRolloutEnds(t *testing.T) {
	require.NoError(t, flag.Set("rapid.seed", strconv.FormatUint(testseed.Get(t), 10)))
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t)
		w.reconcile(faults{})
		// Each number seeds a burst of events, which spreads them evenly and still lets a failure shrink.
		for _, seed := range rapid.SliceOfN(rapid.Uint64(), 20, 60).Draw(t, "bursts") {
			random := rand.New(rand.NewPCG(seed, uint64(w.now.UnixMilli())))
			w.change(random)
			for range random.IntN(40) {
				w.happen(random)
			}
		}
		w.stopFaults()
		w.settle()
		w.requireRolledOut()
	})
}

func drawWorld(t *rapid.T) *world {
	limit := rapid.SampledFrom([]string{"1", "2", `"50%"`, `"100%"`})
	strategy := rollingSync(t, limit.Draw(t, "maxUpdate"), limit.Draw(t, "maxUpdate"), limit.Draw(t, "maxUpdate"))
	sources := [][]int{{0}, {0}, {1}, {2}, {0, 2}}
	if rapid.Bool().Draw(t, "oneBranch") {
		sources = sources[:1]
	}
	var apps []*simApp
	for group := range 3 {
		for i := range rapid.IntRange(1, 3).Draw(t, "size") {
			apps = append(apps, &simApp{
				name: fmt.Sprintf("app-%d-%d", group, i), group: 1 + group,
				branches: rapid.SampledFrom(sources).Draw(t, "branches"),
			})
		}
	}
	w := newWorld(t, strategy, apps...)
	w.rule.When = rapid.SampledFrom([]readiness.When{readiness.Synced, readiness.Healthy}).Draw(t, "readyWhen")
	return w
}

func (w *world) some(random *rand.Rand) []*simApp {
	return slices.DeleteFunc(slices.Clone(w.apps), func(*simApp) bool { return random.IntN(3) == 0 })
}

// change is something that people do.
func (w *world) change(random *rand.Rand) {
	a := w.apps[random.IntN(len(w.apps))]
	switch random.IntN(12) {
	case 0, 1, 2:
		w.commit(a.branches[random.IntN(len(a.branches))], w.some(random)...)
	case 3:
		w.changeTemplate(random.IntN(2) == 0, w.some(random)...)
	case 4:
		// Were no Application of the first step known, nobody could tell that the second is not the first.
		if a.failure = "validate"; random.IntN(2) == 0 && (a != w.apps[0] || a.view != nil) {
			a.failure = "render"
		}
	case 5:
		w.cache, w.inherited = &Cache{}, w.inherited[:random.IntN(len(w.inherited)+1)]
	case 6:
		w.settle()
	default:
		for _, app := range w.apps {
			app.failure = ""
		}
	}
}

// happen is one step of one of the machines.
func (w *world) happen(random *rand.Rand) {
	a := w.apps[random.IntN(len(w.apps))]
	switch random.IntN(12) {
	case 0, 1:
		w.compare(a)
	case 2:
		w.operate(a, random.IntN(4) == 0)
	case 3:
		a.finishStarting(random.IntN(4) == 0)
	case 4:
		w.now = w.now.Add(time.Duration(random.IntN(1200)) * time.Millisecond)
	case 5:
		a.view = a.live
		w.reconcile(faults{})
	case 6:
		w.reconcile(faults{lostWrites: w.some(random), lostStatus: random.IntN(2) == 0})
	case 7:
		w.reconcile(faults{lostStatus: true})
	case 8:
		w.step()
	default:
		for _, app := range w.some(random) {
			w.work(app)
			app.view = app.live
		}
	}
}

// stopFaults mends what is broken with a commit that changes nothing else, and lets Argo CD poll once.
func (w *world) stopFaults() {
	for _, a := range w.apps {
		a.failure, a.stale = "", true
		if a.health == "Degraded" || a.live != nil && a.live.Status.OperationState != nil && a.live.Status.OperationState.Phase == "Failed" {
			w.commit(a.branches[0], a)
		}
	}
}
