package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// guardedFleet creates a set of count Applications from Git. An empty limit leaves the annotation off.
func guardedFleet(w *world, count int, limit string) {
	w.t.Helper()
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, count)})
	w.apply(fleetSet("fleet", fleetFile("$GIT/rows")))
	if limit != "" {
		w.patch(kindSet, "fleet", fmt.Sprintf(`metadata: {annotations: {appsetstatus.io/max-deletions: %q}}`, limit))
	}
	w.waitForObserved("fleet")
	w.eventually(func(t assert.TestingT) { assert.Len(t, w.applicationNames(), count) })
}

// resizeGuardedFleet makes the source give count rows, and waits until exactly held deletions are held.
func resizeGuardedFleet(w *world, count, held int) *setclient.Set {
	w.t.Helper()
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, count)})
	w.refreshSet("fleet")
	return w.waitForSet("fleet", func(t assert.TestingT, set *setclient.Set) {
		assert.Len(t, set.HeldDeletions(), held)
		assert.Equal(t, held > 0, set.Status.HeldDeletions != nil)
		assert.Len(t, w.applicationNames(), count+held)
	})
}

func TestGuardOutlastsASourceThatGivesNothing(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	guardedFleet(w, 50, "5")
	w.markFleetHealthy(w.list(kindApplication))
	w.waitForPhase("fleet", setclient.Ready)
	uids := w.applicationUIDs()

	set := resizeGuardedFleet(w, 0, 50)
	assert.Equal(t, 50, set.Status.HeldDeletions.Count)
	w.waitForPhase("fleet", setclient.Stalled)
	w.eventually(func(t assert.TestingT) {
		assert.Contains(t, asJSON(w.t, w.events("fleet")), "deleting 50 of 50 Applications exceeds max-deletions of 5")
	})
	w.assertNoWrites(time.Second, controller.restart)
	resizeGuardedFleet(w, 0, 50) // The new controller has surely made a pass after this.

	resizeGuardedFleet(w, 50, 0)
	w.waitForPhase("fleet", setclient.Ready)
	assert.Equal(t, uids, w.applicationUIDs())
}

func TestGuardTakesOnlyAConfirmationOfTheListThatItHolds(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	guardedFleet(w, 10, "1")
	resizeGuardedFleet(w, 7, 3)

	// The list grows between the approval and the controller's next pass.
	controller.stop()
	shown := w.cli("confirm", "fleet", "--yes")
	require.Zero(t, shown.exitCode, shown.stderr)
	assert.Regexp(t, `(?s)fleet-00007.*fleet-00008.*fleet-00009`, shown.stdout)
	assert.NotContains(t, shown.stdout, "fleet-00006")
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 6)})
	controller.start()
	w.waitForSet("fleet", func(t assert.TestingT, set *setclient.Set) {
		assert.Len(t, set.HeldDeletions(), 4)
	})
	w.eventually(func(t assert.TestingT) { assert.Contains(t, w.succeed("history", "fleet"), "Confirm was refused") })
	assert.Len(t, w.applicationNames(), 10)
	resizeGuardedFleet(w, 7, 3) // The void approval does not come back with its list.

	assert.NotZero(t, w.cli("confirm", "fleet").exitCode, "without a terminal or --yes")
	require.Zero(t, w.cli("confirm", "fleet", "--yes").exitCode)
	w.eventually(func(t assert.TestingT) { assert.Len(t, w.applicationNames(), 7) })

	// An approval serves once.
	for _, name := range []string{"fleet-00007", "fleet-00008", "fleet-00009"} {
		w.patch(kindApplication, name, `metadata: {finalizers: null}`)
	}
	resizeGuardedFleet(w, 10, 0)
	resizeGuardedFleet(w, 7, 3)
}

func TestGuardLimits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		flag, annotation string
		allowed          int
	}{
		"the controller's flag":        {flag: "2", allowed: 2},
		"a percentage":                 {annotation: "25%", allowed: 2},
		"an annotation above the flag": {flag: "1", annotation: "4", allowed: 4},
		"zero":                         {annotation: "0"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController(func(setup *controllerSetup) { setup.MaxDeletions = c.flag })
			guardedFleet(w, 10, c.annotation)
			resizeGuardedFleet(w, 10-c.allowed-1, c.allowed+1)
			resizeGuardedFleet(w, 10-c.allowed, c.allowed) // A hold does not end because its list has shrunk.
			resizeGuardedFleet(w, 10, 0)
			resizeGuardedFleet(w, 10-c.allowed, 0)
		})
	}
}
