package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// waitForFleetSummary returns the set with only the entries that it holds itself, which is cheap enough to poll.
func waitForFleetSummary(w *world, total, ready, failed int) (set *setclient.Set) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		var err error
		set, err = w.sets.Get(w.ctx(), setclient.Query{Namespace: w.namespace, Name: "fleet"})
		require.NoError(w.t, err)
		want := appsetstatus.Summary{Total: total, Ready: ready, Failed: failed, Progressing: total - ready - failed, Omitted: set.Status.Summary.Omitted}
		if !assert.Equal(t, want, set.Status.Summary) {
			time.Sleep(5 * pollInterval)
		}
	})
	return set
}

func countFleetReports(w *world) int {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(kindReport)
	require.NoError(w.t, w.client.List(w.ctx(), list, client.InNamespace(w.namespace)))
	return len(list.Items)
}

func countWritesTo(controller *runningController, part string) int {
	return len(slices.DeleteFunc(controller.writes(), func(write string) bool { return !strings.Contains(write, part) }))
}

func TestScaleTenThousandDifferentFailures(t *testing.T) {
	const count = 10_000
	const longFailure = `{{fail (repeat 820 .name)}}`
	w := newWorld(t)
	controller := w.startController()
	w.apply(fleetSetWithPath("fleet", fleetList(count), longFailure))

	set := waitForFleetSummary(w, count, 0, count)
	assertStatusInvariants(t, set)
	require.Len(t, set.Status.Failures, 1)
	assert.Equal(t, count, set.Status.Failures[0].Count)
	for _, object := range append(w.list(kindReport), *w.get(kindSet, "fleet")) {
		data, err := object.MarshalJSON()
		require.NoError(t, err)
		assert.LessOrEqual(t, len(data), 1<<20, object.GetName())
	}
	assert.NotContains(t, controller.logs.String(), "Reconciler error", "every write fits")

	entries := w.set("fleet").Status.Applications
	require.Len(t, entries, count)
	for i, entry := range entries {
		require.Contains(t, entry.Cause().Message, strings.Repeat(fmt.Sprintf("%05d", i), 3), entry.Name)
	}
	listed := regexp.MustCompile(`(?m)^fleet-\d{5}\b`).FindAllString(w.cli("get", "fleet").stdout, -1)
	assert.Equal(t, count, len(slices.Compact(listed)), "lines of get")

	many := countFleetReports(w)
	w.apply(fleetSetWithPath("fleet", fleetList(count/10), longFailure))
	waitForFleetSummary(w, count/10, 0, count/10)
	w.eventually(func(t assert.TestingT) { assert.LessOrEqual(t, countFleetReports(w), many/4) })
	assert.Equal(t, count/10, len(w.set("fleet").Status.Applications))

	w.apply(fleetSetWithPath("fleet", fleetList(3), longFailure))
	assert.Len(t, waitForFleetSummary(w, 3, 0, 3).Status.Applications, 3)
	w.eventually(func(t assert.TestingT) { assert.Zero(t, countFleetReports(w)) })
}

func TestScaleOneFailureAmongMany(t *testing.T) {
	count := atScale(600, 10_000)
	last := fmt.Sprintf("fleet-%05d", count-1)
	w := newWorld(t)
	controller := w.startController()
	w.apply(fleetSet("fleet", fleetList(count)))
	w.waitWhileGrowing(count, func() int { return countWritesTo(controller, "/applications?") })
	waitForFleetSummary(w, count, 0, 0)

	apps := w.list(kindApplication)
	started, before := time.Now(), countWritesTo(controller, "/fleet/status")
	w.markFleetHealthy(apps)
	set := waitForFleetSummary(w, count, count, 0)
	writes, elapsed := countWritesTo(controller, "/fleet/status")-before, time.Since(started)
	t.Logf("%d Applications turned healthy in %s, with %d writes of the set", count, elapsed.Round(time.Second), writes)
	assert.LessOrEqual(t, writes, int(elapsed.Seconds())+1, "at most one write a second")
	require.NotZero(t, set.Status.Summary.Omitted, "the entries must overflow")
	require.Greater(t, countFleetReports(w), 1)

	w.waitForRest()
	before = countWritesTo(controller, "/applicationsetreports")
	w.markDegraded(last, "out of memory")
	set = waitForFleetSummary(w, count, count-1, 1)
	assert.Equal(t, last, set.Status.Applications[0].Name)
	phase, why := set.Verdict()
	assert.Equal(t, setclient.Stalled, phase)
	assert.Contains(t, why, last)
	assert.Equal(t, 1, countWritesTo(controller, "/applicationsetreports")-before, "one change rewrites one report")

	// A restarted controller finds every entry again, so a pass changes nothing.
	before = len(controller.writes())
	controller.restart()
	w.refreshSet("fleet")
	w.waitForObserved("fleet")
	assert.Len(t, controller.writes()[before:], 1, "only the refresh annotation is removed")
}
