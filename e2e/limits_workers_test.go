package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// withJQRule is a set of one Application, whose update runs the rule.
func withJQRule(name, path, rule string) string {
	return fleetSetWithPath(name, fleetList(1), path) + "  ignoreApplicationDifferences: [{jqPathExpressions: ['" + rule + "']}]\n"
}

const endlessJQ = `select(0 | until(false; 0))`

func TestLimitsEndWorkWithItsSetAndItsController(t *testing.T) {
	w := newWorld(t)
	controller := startCappedController(w, "--max-set-cpu=1h")
	w.apply(fleetSet("slow", fleetList(1)))
	w.waitForApplications("slow-00000")
	startEndlessWork := func() (workers []int) {
		w.apply(withJQRule("slow", "v2", endlessJQ))
		w.waitForReasons("slow", map[string]appsetstatus.Reason{"slow-00000": appsetstatus.ReasonPending})
		w.eventually(func(t assert.TestingT) {
			assert.Contains(t, conditionsText(w.set("slow")), "ignoreApplicationDifferences")
		})
		workers = controller.children()
		require.NotEmpty(t, workers)
		return workers
	}
	awaitEnd := func(workers []int) {
		w.eventually(func(t assert.TestingT) {
			for _, pid := range workers {
				assert.Zero(t, statusKiB(pid, "VmRSS"))
			}
		})
	}

	workers := startEndlessWork()
	w.apply(fleetSet("slow", fleetList(1)))
	awaitEnd(workers)

	workers = startEndlessWork()
	require.NoError(t, controller.process.Kill())
	awaitEnd(workers)
}

func conditionsText(set *setclient.Set) string {
	var text strings.Builder
	for _, entry := range set.Status.Applications {
		for _, condition := range entry.Conditions {
			text.WriteString(condition.Message)
		}
	}
	return text.String()
}

func TestLimitsDeleteNothingOfASetThatSpentItsBudget(t *testing.T) {
	w := newWorld(t)
	controller := startCappedController(w)
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 2)})
	w.apply(fleetSet("fleet", fleetFile("$GIT/rows")))
	w.waitForApplications("fleet-00000", "fleet-00001")
	before := w.applicationUIDs()

	w.commit("rows", map[string]string{"rows.json": "name: other\nlist: [" + strings.Repeat("1,", 4_000_000) + "1]"})
	w.refreshSet("fleet")
	w.waitForReasons("fleet", map[string]appsetstatus.Reason{
		"fleet-00000": appsetstatus.ReasonLimitExceeded, "fleet-00001": appsetstatus.ReasonLimitExceeded,
	})
	w.consistently(2*time.Second, func(t assert.TestingT) { assert.Equal(t, before, w.applicationUIDs()) })
	assert.LessOrEqual(t, controller.peakMiB(), limitsMemoryCap)

	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 3)})
	w.refreshSet("fleet")
	w.waitForApplications("fleet-00000", "fleet-00001", "fleet-00002")
}
