package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// TestHarnessTour uses most of the harness once, and is the pattern for other tests.
func TestHarnessTour(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  generators: [{list: {elements: [{name: cart}, {name: ledger}, {name: search}]}}]
  template:
    metadata: {name: "{{name}}"}
    spec:
      project: default
      source: {repoURL: $GIT/shop, targetRevision: main, path: "{{name}}"}
      destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE}`)
	w.waitForApplications("cart", "ledger", "search")
	uids := w.applicationUIDs()

	w.markHealthy("cart")
	w.markStale("ledger")
	w.markDegraded("search", "out of memory")
	w.waitForReasons("shop", map[string]appsetstatus.Reason{
		"cart": appsetstatus.ReasonReady, "ledger": appsetstatus.ReasonProgressing, "search": appsetstatus.ReasonDegraded,
	})
	w.eventually(func(t assert.TestingT) { assert.Contains(t, asJSON(w.t, w.events("shop")), "out of memory") })
	assert.Contains(t, w.cli("get", "shop").stdout, "out of memory")

	controller.kill()
	w.markHealthy("ledger", "search")
	controller.start()
	w.waitForPhase("shop", setclient.Ready)
	w.assertNoWrites(time.Second, controller.restart)
	assert.NotEmpty(t, controller.writes())
	assert.Equal(t, uids, w.applicationUIDs())
}

func TestHarnessNoticesBrokenInvariants(t *testing.T) {
	sound := func() *setclient.Set {
		outcomes := []appsetstatus.Outcome{{Name: "a"}, {Name: "b"}}
		outcomes[0].Pass(appsetstatus.Ready)
		outcomes[1].Record(appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonInvalidTemplate, "broken"))
		return &setclient.Set{
			ObjectMeta: metav1.ObjectMeta{Generation: 1},
			Status:     appsetstatus.Compute(appsetstatus.Input{Generation: 1, Outcomes: outcomes, Now: time.Now()}),
		}
	}
	assertStatusInvariants(t, sound())

	for name, spoil := range map[string]func(*appsetstatus.Status){
		"stalled and reconciling": func(s *appsetstatus.Status) {
			s.SetCondition(appsetstatus.ConditionReconciling, appsetstatus.Passed(appsetstatus.ReasonProgressing, ""), time.Now())
		},
		"unsorted conditions": func(s *appsetstatus.Status) { slices.Reverse(s.Conditions) },
		"unsorted entries":    func(s *appsetstatus.Status) { slices.Reverse(s.Applications) },
		"unsorted stages":     func(s *appsetstatus.Status) { slices.Reverse(s.Applications[1].Conditions) },
		"wrong counts":        func(s *appsetstatus.Status) { s.Summary.Failed, s.Summary.Ready = 0, 2 },
		"failure cut first":   func(s *appsetstatus.Status) { s.Applications, s.Summary.Omitted = s.Applications[1:], 1 },
	} {
		set := sound()
		spoil(&set.Status)
		var failed complaints
		assertStatusInvariants(&failed, set)
		assert.NotEmpty(t, failed, name)
	}
}
