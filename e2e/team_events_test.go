package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// waitForWarnings waits until the Warnings on an object, found as Argo CD finds them, each match one pattern.
func (w *world) waitForWarnings(kind schema.GroupVersionKind, name string, patterns ...string) {
	w.t.Helper()
	uid := w.get(kind, name).GetUID()
	w.eventually(func(t assert.TestingT) {
		var messages []string
		for _, event := range w.events(name) {
			if about := event.InvolvedObject; about.UID == uid && about.Namespace == w.namespace && event.Type == corev1.EventTypeWarning {
				messages = append(messages, event.Message)
			}
		}
		if assert.Len(t, messages, len(patterns)) {
			for i, pattern := range patterns {
				assert.Regexp(t, pattern, messages[i])
			}
		}
	})
}

func TestEachTeamHasItsFailuresInItsOwnEvents(t *testing.T) {
	w, kindProject := newWorld(t), kindSet.GroupVersion().WithKind("AppProject")
	for _, team := range []string{"web", "books"} {
		w.apply("apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: " + team + "}\nspec: {}")
	}
	c := w.startController()
	commit := func(ledger string) {
		w.commitTeams(ledger)
		w.refreshSet(demo)
	}
	w.commitTeams(ledgerMisspelt)
	w.applyDemo(demoFiles("$GIT/config"), demoPathFromFile, `spec: {template: {spec: {project: "{{.team}}"}}}`)
	const misspelt = `^TemplateRendered MissingParameter: ledger from .*teams/ledger.yaml.*no parameter "path_in_repo"`
	w.waitForWarnings(kindProject, "books", misspelt)

	commit(ledgerSound)
	w.markHealthy("cart", "ledger")
	w.waitForPhase(demo, setclient.Ready)
	w.waitForWarnings(kindProject, "books")

	commit(ledgerMisspelt)
	w.waitForWarnings(kindApplication, "ledger", misspelt)
	commit(ledgerGarbled)
	w.waitForWarnings(kindApplication, "ledger", `^ParametersGenerated InvalidParameters: ledger from .*teams/ledger.yaml`)
	assert.Empty(t, w.events("cart"))
	assert.Empty(t, w.events("web"))

	c.stop()
	commit(ledgerSound)
	c.start()
	w.waitForWarnings(kindApplication, "ledger")

	w.commit("config", map[string]string{"teams/new.yaml": "{name: new, team: books}"})
	w.refreshSet(demo)
	w.waitForWarnings(kindProject, "books", "new from")
	w.delete(kindSet, demo)
	w.waitForWarnings(kindProject, "books")
}
