package e2e

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestAnUnreadableApplicationIsReportedAndLeftAlone(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	w.makeDemoReady([]string{"cart", "ledger", "old"})
	for _, name := range []string{"cart", "old"} {
		w.patch(kindApplication, name, `status: {reconciledAt: "2026-01-01t00:00:00z"}`)
	}
	w.waitForReasons(demo, demoReasons{"cart": "Unreadable", "ledger": "Ready", "old": "Unreadable"})

	c.restart()
	w.applyDemo(demoList("cart", "ledger"), demoVersion2)
	set := w.waitForReasons(demo, demoReasons{"cart": "Unreadable", "ledger": "Progressing", "old": "Unreadable"})
	assert.Contains(t, entryOf(set, "cart").Cause().Message, "status.reconciledAt")
	assert.Equal(t, "v1/cart", w.demoPath("cart"))

	// An entry that reads Unreadable does not say whether its Application was held, so it is no evidence for a deletion.
	w.markHealthy("cart", "old")
	w.waitForReasons(demo, demoReasons{"cart": "Progressing", "ledger": "Progressing", "old": "DeletionHeld"})
	w.cli("confirm", demo, "--yes")
	w.waitForApplications("cart", "ledger")
	w.eventually(func(t assert.TestingT) { assert.Equal(t, "v2/cart", w.demoPath("cart")) })
}

func TestNothingIsWrittenPastTheLimitOnNesting(t *testing.T) {
	nested := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for name, change := range map[string]string{
		"in the set":   `spec: {template: {spec: {source: {helm: {valuesObject: {a: ` + nested + `}}}}}}`,
		"from a patch": `spec: {templatePatch: '{"spec": {"source": {"helm": {"valuesObject": {"a": ` + nested + `}}}}}'}`,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			w.makeDemoReady([]string{"cart"})
			before := w.list(kindApplication)
			w.applyDemo(demoList("cart"), change)
			stalled := appsetstatus.FindCondition(w.waitForPhase(demo, setclient.Stalled).Status.Conditions, appsetstatus.ConditionStalled)
			assert.Equal(t, appsetstatus.ReasonLimitExceeded, stalled.Reason)
			assert.Contains(t, stalled.Message, "levels deep")
			assert.Equal(t, before, w.list(kindApplication))
		})
	}
}

func TestTheControllerWaitsForTheAPIServer(t *testing.T) {
	w := newWorld(t)
	var up atomic.Bool
	w.applyDemo(demoList("cart"))
	c := w.startController(func(s *controllerSetup) {
		s.config.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if !up.Load() {
				return nil, errors.New("connection refused")
			}
			return next.RoundTrip(request)
		}))
	})
	w.eventually(func(t assert.TestingT) { assert.Contains(t, c.logs.String(), "Waiting for the API server") })
	up.Store(true)
	w.waitForApplications("cart")
}
