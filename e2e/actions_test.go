package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// fragileElement would not come back from Lua as it is.
const fragileElement = `{name: web, team: web, wave: "0", soak: "", approval: required, egress: [{}], tier: null, id: 9007199254740993}`

func TestArgoCDsActionsLeaveTheSpecAsItWas(t *testing.T) {
	w := newWorld(t)
	commit := w.commitRelease("a", "web", "old")
	w.patch(kindConfigMap, "argocd-cm", w.succeed("ui", "actions"))
	w.apply("{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}}")
	kubeconfig, err := w.cluster.Kubeconfig(w.namespace)
	require.NoError(t, err)
	address := podAddress(t)
	w.startArgoCD().StartServer(kubeconfig, address)
	w.startController()
	w.releaseParent(map[string]string{"set.yaml": w.expand(w.demoManifest(demoList(demoStage("old", 0, "", "")), demoInWaves, demoAutomated, demoAnnotation(appsetstatus.AnnotationMaxDeletions, "0")))})
	w.get(kindSet, demo)
	// Argo CD's own sync would drop the null.
	w.patch(kindSet, demo, "spec: {generators: [{list: {elements: ["+fragileElement+", "+demoStage("old", 0, "", "")+"]}}]}")
	spec := func() string { return asJSON(t, w.get(kindSet, demo).Object["spec"]) }

	run := func(action, answer string, parameters ...string) {
		before := spec()
		for _, fragile := range []string{`"egress":[{}]`, `"tier":null`, `"id":9007199254740993`} {
			require.Contains(t, before, fragile)
		}
		var pairs []map[string]string
		for _, parameter := range parameters {
			name, value, _ := strings.Cut(parameter, "=")
			pairs = append(pairs, map[string]string{"name": name, "value": value})
		}
		body, err := json.Marshal(map[string]any{
			"group": "argoproj.io", "version": "v1alpha1", "kind": "ApplicationSet", "namespace": w.namespace, "resourceName": demo,
			"action": action, "resourceActionParameters": pairs,
		})
		require.NoError(t, err)
		// The parent's tree may not have the set yet.
		w.eventually(func(t assert.TestingT) {
			reply, err := http.Post("http://"+address+"/api/v1/applications/platform/resource/actions/v2", "application/json", strings.NewReader(string(body)))
			if assert.NoError(t, err) {
				defer func() { _ = reply.Body.Close() }()
				text, _ := io.ReadAll(reply.Body)
				assert.Equal(t, http.StatusOK, reply.StatusCode, string(text))
			}
		})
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

	w.patch(kindSet, demo, "spec: {generators: [{list: {elements: ["+fragileElement+"]}}]}")
	held := w.waitForDemoReason("old", appsetstatus.ReasonDeletionHeld).Status.HeldDeletions
	run("confirm", "Confirmed the deletion of old", "digest="+held.Digest)
	w.waitForApplications("platform", "web")
}
