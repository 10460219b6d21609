package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// missingDialects have the path TIER/NAME, and say what it starts with in a row that has no tier.
var missingDialects = map[string]struct{ change, printed string }{
	"Go": {`spec: {goTemplateOptions: null, template: {spec: {source: {path: "{{.tier}}/{{.name}}"}}}}`, "<no value>"},
	"legacy": {`spec: {goTemplate: false, template: {metadata: {name: "{{name}}", labels: {team: "{{team}}"}},
  spec: {source: {path: "{{tier}}/{{name}}"}}}}`, "{{tier}}"},
}

func TestATakeoverOfMissingParametersChangesNothingAndStallsNothing(t *testing.T) {
	for name, dialect := range missingDialects {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.applyDemo(demoList("cart"), dialect.change)
			reconcileAsArgoCD(w, "v1", "cart")
			w.patch(kindApplication, "cart", fmt.Sprintf(`spec: {source: {path: "%s/cart"}}`, dialect.printed))
			w.markHealthy("cart")
			cart := w.get(kindApplication, "cart")

			observer := w.startController(onlyObserving)
			assert.Equal(t, &appsetstatus.Comparison{Same: 1}, w.waitForPhase(demo, setclient.Ready).Status.Comparison)
			observer.stop()

			w.startController()
			w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Nil(t, set.Status.Comparison) })
			warnings := entryOf(w.waitForPhase(demo, setclient.Ready), "cart").Warnings
			require.Len(t, warnings, 1)
			assert.Contains(t, warnings[0], `no parameter "tier"`)
			assert.Equal(t, cart, w.get(kindApplication, "cart"))

			// Its other fields are still updated, but no further Application gets that text.
			w.applyDemo(demoList("cart", "ledger"), dialect.change, `spec: {template: {spec: {source: {targetRevision: next}}}}`)
			w.waitForDemoReason("ledger", appsetstatus.ReasonMissingParameter)
			assert.Equal(t, "next", stringAt(w.get(kindApplication, "cart"), "spec.source.targetRevision"))
			assert.Equal(t, []string{"cart"}, w.applicationNames())
		})
	}
}

func TestAMissingParameterFailsItsRowUnlessTheSetKeepsIt(t *testing.T) {
	for name, dialect := range missingDialects {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			w.commit("config", map[string]string{"teams/cart.yaml": "{name: cart, team: web, tier: gold}"})
			w.applyDemo(demoFiles("$GIT/config"), dialect.change)
			w.waitForApplications("cart")

			w.commit("config", map[string]string{"teams/cart.yaml": demoRow("cart"), "teams/ledger.yaml": "{name: ledger, team: web, tier: gold}"})
			w.refreshSet(demo)
			w.waitForReasons(demo, demoReasons{"cart": "MissingParameter", "ledger": "Progressing"})
			w.waitForPhase(demo, setclient.Stalled)
			assert.Equal(t, "gold/cart", w.demoPath("cart"))

			w.patch(kindSet, demo, demoAnnotation(appsetstatus.AnnotationMissingParameters, "keep"))
			set := w.waitForDemoReason("cart", appsetstatus.ReasonProgressing)
			assert.Equal(t, dialect.printed+"/cart", w.demoPath("cart"))
			assert.Len(t, entryOf(set, "cart").Warnings, 1)
			assert.Empty(t, set.Status.Warnings)
		})
	}
}
