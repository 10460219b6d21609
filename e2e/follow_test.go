package e2e

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

var passCount = regexp.MustCompile(`argocd_appset_reconcile_count\{.*\} (\d+)`)

func TestAStatusThatChangesNoEntryCostsNoPass(t *testing.T) {
	const comparisons = 30
	w := newWorld(t)
	address := w.unusedAddress()
	w.startController(func(s *controllerSetup) { s.MetricsAddr = address })
	passes := func() int {
		count, err := strconv.Atoi(passCount.FindStringSubmatch(w.readEndpoint(address, "/metrics"))[1])
		require.NoError(t, err)
		return count
	}
	w.makeDemoReady([]string{"cart", "ledger"})

	before := passes()
	for second := range comparisons {
		w.patch(kindApplication, "cart", fmt.Sprintf(`status: {reconciledAt: "2030-01-01T00:00:%02dZ"}`, second))
	}
	w.markDegraded("ledger", "the controller has seen all that came before")
	w.waitForDemoReason("ledger", appsetstatus.ReasonDegraded)
	// The last pass before may not have been counted yet, and the failure's write may have been put off to another.
	assert.LessOrEqual(t, passes()-before, 3)
}

// A restarted controller plans every Application anew, and would correct whatever following their changes got wrong.
func TestFollowingHealthEndsWhereAFullPassDoes(t *testing.T) {
	statuses := []string{
		"", "health: {status: Progressing}", "health: {status: Degraded, message: crashing}", "health: {status: Degraded, message: evicted}",
		"sync: {status: OutOfSync}", "sync: {status: OutOfSync}\nhealth: {status: Degraded, message: evicted}",
		"sync: {comparedTo: {source: {path: v0}}}", "sync: {comparedTo: {source: {path: v0}}}\nhealth: {status: Missing}",
	}
	names := []string{"a", "b", "c", "d", "e", "f"}
	for history := range uint64(3) {
		t.Run(fmt.Sprint("history ", history), func(t *testing.T) {
			w := newWorld(t)
			random := rand.New(rand.NewPCG(testseed.Get(t), history)) //nolint:gosec // A test must repeat.
			c := w.startController()
			w.makeDemoReady(append([]string{"last"}, names...))
			for range 40 {
				w.markApplication(names[random.IntN(len(names))], statuses[random.IntN(len(statuses))])
			}
			w.markDegraded("last", "the controller has seen all that came before")
			w.waitForDemoReason("last", appsetstatus.ReasonDegraded)
			w.assertNoWrites(demoQuiet, c.restart)
		})
	}
}

func TestArgoCDsListFollowsAStatusThatChangesNoEntry(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart"}, demoAnnotation(appsetstatus.AnnotationReadyWhen, "healthy"))
	w.markApplication("cart", "sync: {status: OutOfSync}")
	w.eventually(func(t assert.TestingT) {
		assert.Regexp(t, `"resources":\[[^\]]*"status":"OutOfSync"`, asJSON(w.t, w.get(kindSet, demo).Object["status"]))
	})
}
