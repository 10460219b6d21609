package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// complaints collects the failed assertions of one attempt.
type complaints []string

func (c *complaints) Errorf(format string, args ...any) {
	*c = append(*c, fmt.Sprintf(format, args...))
}

// eventually repeats check until none of its assertions on t fails. It runs in the test's goroutine, so check may use
// the world's methods.
func (w *world) eventually(check func(t assert.TestingT)) {
	w.t.Helper()
	w.eventuallyWithin(patience, pollInterval, check)
}

// eventuallyWithin is eventually for what is meant to take long.
func (w *world) eventuallyWithin(limit, interval time.Duration, check func(t assert.TestingT)) {
	w.t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(interval) {
		var failed complaints
		if check(&failed); len(failed) == 0 {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("still after %s:\n%s", limit, strings.Join(failed, "\n"))
		}
	}
}

// consistently repeats check for a while, and ends the test as soon as one of its assertions on t fails.
func (w *world) consistently(period time.Duration, check func(t assert.TestingT)) {
	w.t.Helper()
	for deadline := time.Now().Add(period); ; time.Sleep(pollInterval) {
		over := time.Now().After(deadline)
		var failed complaints
		if check(&failed); len(failed) > 0 {
			w.t.Fatalf("did not hold for %s:\n%s", period, strings.Join(failed, "\n"))
		}
		if over {
			return
		}
	}
}

// set returns a set as it is now, with every entry, in whichever mode and objects they were stored.
func (w *world) set(name string) *setclient.Set {
	w.t.Helper()
	set, err := w.sets.Get(w.ctx(), setclient.Query{Namespace: w.namespace, Name: name, AllEntries: true})
	require.NoError(w.t, err)
	return set
}

// waitForSet waits until a set's status is about its present generation, stamp and refresh, and passes check.
func (w *world) waitForSet(name string, check func(t assert.TestingT, set *setclient.Set)) (set *setclient.Set) {
	w.t.Helper()
	w.get(kindSet, name)
	w.eventually(func(t assert.TestingT) {
		set = w.set(name)
		if phase, why := set.Verdict(); assert.NotContains(t, []setclient.Phase{setclient.Stale, setclient.NoStatus}, phase, why) {
			check(t, set)
		}
	})
	return set
}

// waitForObserved waits until the controller has made a pass over the set as it is now.
func (w *world) waitForObserved(name string) *setclient.Set {
	w.t.Helper()
	return w.waitForSet(name, func(assert.TestingT, *setclient.Set) {})
}

// waitForPhase waits until the set is Ready, Progressing or Stalled.
func (w *world) waitForPhase(name string, want setclient.Phase) *setclient.Set {
	w.t.Helper()
	return w.waitForSet(name, func(t assert.TestingT, set *setclient.Set) {
		phase, why := set.Verdict()
		assert.Equal(t, want, phase, why)
	})
}

// waitForReasons waits until the set has exactly these entries, each explained by its reason.
func (w *world) waitForReasons(name string, want map[string]appsetstatus.Reason) *setclient.Set {
	w.t.Helper()
	return w.waitForSet(name, func(t assert.TestingT, set *setclient.Set) {
		reasons := map[string]appsetstatus.Reason{}
		for _, entry := range set.Status.Applications {
			reasons[entry.Name] = entry.Cause().Reason
		}
		assert.Equal(t, want, reasons)
	})
}

// entryOf returns the entry of an Application, or the zero entry.
func entryOf(set *setclient.Set, name string) *appsetstatus.Entry {
	if i := slices.IndexFunc(set.Status.Applications, func(e appsetstatus.Entry) bool { return e.Name == name }); i >= 0 {
		return &set.Status.Applications[i]
	}
	return &appsetstatus.Entry{}
}

// refreshSet asks for a new reading of a set's sources, as a webhook does. The waits for a set also wait for that.
func (w *world) refreshSet(name string) {
	w.t.Helper()
	w.patch(kindSet, name, `metadata: {annotations: {argocd.argoproj.io/application-set-refresh: "true"}}`)
}

// waitForRest waits until the controllers have stopped writing. One change takes several writes, of which a test has
// mostly seen only the first.
func (w *world) waitForRest() {
	w.t.Helper()
	const quiet = slowdown * demoQuiet
	known, restsAt := len(w.writes()), time.Now().Add(quiet)
	w.eventually(func(t assert.TestingT) {
		if writes := w.writes(); len(writes) > known {
			known, restsAt = len(writes), time.Now().Add(quiet)
		}
		assert.True(t, time.Now().After(restsAt), "the controllers go on writing")
	})
}

func (w *world) writes() (writes []string) {
	for _, controller := range w.controllers {
		writes = append(writes, controller.writes()...)
	}
	return writes
}

// assertNoWrites lets the controllers come to rest. It fails if, from then until period after during has run, any set,
// Application or report changes, or a controller of this world so much as tries to change one.
func (w *world) assertNoWrites(period time.Duration, during ...func()) {
	w.t.Helper()
	if len(w.controllers) > 0 {
		w.waitForRest()
	}
	snapshot := func() (state []string) {
		for _, kind := range []schema.GroupVersionKind{kindSet, kindApplication, kindReport} {
			for _, object := range w.list(kind) {
				state = append(state, fmt.Sprintf("%s %s at version %s", kind.Kind, object.GetName(), object.GetResourceVersion()))
			}
		}
		return append(state, w.writes()...)
	}
	before := snapshot()
	for _, action := range during {
		action()
	}
	w.consistently(period, func(t assert.TestingT) { assert.Equal(t, before, snapshot()) })
}

// request makes one as the commands do, and does not wait for its answer.
func (w *world) request(set *setclient.Set, spec appsetstatus.RequestSpec) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		_, err := w.sets.Send(w.ctx(), set, spec, 0)
		assert.NoError(t, err)
	})
}
