package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// fragileElement would not come back from Lua as it is.
const fragileElement = `{name: web, team: web, wave: "0", soak: "", approval: required, egress: [{}], tier: null, id: 9007199254740993}`

func TestArgoCDsActionsLeaveTheSpecAsItWas(t *testing.T) {
	w := newWorld(t)
	commit := w.commitRelease("a", "web", "old")
	server := w.startArgoCDWithServer("applications, *, */*")
	w.startController()
	w.releaseParent(map[string]string{"set.yaml": w.expand(w.demoManifest(demoList(demoStage("old", 0, "", "")), demoInWaves, demoAutomated, demoAnnotation(appsetstatus.AnnotationMaxDeletions, "0")))})
	w.get(kindSet, demo)
	// Argo CD's own sync would drop the null, and so would a merge patch.
	setElements := func(elements string) {
		patch, err := yaml.YAMLToJSON([]byte("[{op: replace, path: /spec/generators/0/list/elements, value: [" + elements + "]}]"))
		require.NoError(t, err)
		require.NoError(t, w.client.Patch(w.ctx(), w.object(kindSet, demo), client.RawPatch(types.JSONPatchType, patch)))
	}
	setElements(fragileElement + ", " + demoStage("old", 0, "", ""))
	spec := func() string { return asJSON(t, w.get(kindSet, demo).Object["spec"]) }

	run := func(action, answer string, parameters ...string) {
		before := spec()
		for _, fragile := range []string{`"egress":[{}]`, `"tier":null`, `"id":9007199254740993`} {
			require.Contains(t, before, fragile)
		}
		server.runAction(action, http.StatusOK, parameters...)
		w.eventually(func(t assert.TestingT) {
			assert.Contains(t, steady(w.succeed("history", demo)), "Argo CD, unverified "+answer)
		})
		assert.Equal(t, before, spec(), action)
	}
	run("refresh", "Asked for a new reading")
	run("pause", "Paused the set: incident (Argo CD)", "reason=incident")
	run("resume", "Resumed the set")
	asked := w.waitForRequest("web", commit).Rollout.Approval
	run("approve", "Approved release", "release="+asked.Release)
	w.waitForPhase(demo, setclient.Ready)
	run("promote", "Promoted release 1", "release=1")
	run("rollback", "Rolled back to release 1", "release=1", "reason=errors")
	run("resume", "Ended the rollback")

	setElements(fragileElement)
	held := w.waitForDemoReason("old", appsetstatus.ReasonDeletionHeld).Status.HeldDeletions
	run("confirm", "Confirmed the deletion of old", "digest="+held.Digest)
	w.waitForApplications("platform", "web")
}

// These are the requests of ui/src/extension.
func TestTheExtensionGetsWhatArgoCDsRBACAllows(t *testing.T) {
	w := newWorld(t)
	for _, team := range []string{"web", "books"} {
		w.apply("apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: " + team + "}\nspec: {}")
	}
	server := w.startArgoCDWithServer("applications, get, books/*", "projects, get, books")
	w.startController()
	w.commitTeams(ledgerMisspelt)
	w.releaseParent(map[string]string{"set.yaml": w.expand(w.demoManifest(demoFiles("$GIT/config"), demoPathFromFile, `spec: {template: {spec: {project: "{{.team}}"}}}`))})
	w.waitForApplications("cart", "platform")
	set := server.resourcePath("argoproj.io", "ApplicationSet", demo)

	assert.NotContains(t, server.waitForReply("projects/books/events", nil, http.StatusOK, "teams/ledger.yaml"), "cart")
	for _, path := range []string{"projects/web/events", "applications/cart/events", "applicationsets/" + demo, set} {
		server.waitForReply(path, nil, http.StatusForbidden, "")
	}

	const readParent = "applications, get, default/platform"
	server.allow(readParent)
	server.waitForReply(set, nil, http.StatusOK, "MissingParameter")
	server.runAction("pause", http.StatusForbidden, "probe=true")

	server.allow(readParent, "applications, action/argoproj.io/ApplicationSet/pause, default/platform")
	server.runAction("pause", http.StatusInternalServerError, "probe=true")
	server.runAction("rollback", http.StatusForbidden, "release=1")
	server.runAction("pause", http.StatusOK, "reason=incident")
	requests := w.list(appsetstatus.GroupVersion.WithKind("ApplicationSetRequest"))
	require.Len(t, requests, 1, "a probe must make no request")
	server.waitForReply("applications/platform/resource-tree", nil, http.StatusOK, requests[0].GetName())
	server.waitForReply(server.resourcePath("appsetstatus.io", "ApplicationSetRequest", requests[0].GetName()), nil, http.StatusOK, "Paused the set: incident")
}
