package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
)

// markedRevision is the commit in a status that a test wrote itself.
const markedRevision = "1111111111111111111111111111111111111111"

// applicationNames returns the names of the Applications that are not being deleted, sorted.
func (w *world) applicationNames() []string {
	w.t.Helper()
	names := []string{}
	for _, app := range w.list(kindApplication) {
		if app.GetDeletionTimestamp() == nil {
			names = append(names, app.GetName())
		}
	}
	return names
}

// waitForApplications waits until exactly these Applications exist and are not being deleted.
func (w *world) waitForApplications(names ...string) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) { assert.ElementsMatch(t, names, w.applicationNames()) })
}

// applicationUIDs tells a survivor from an Application that was deleted and made again.
func (w *world) applicationUIDs() map[string]types.UID {
	w.t.Helper()
	uids := map[string]types.UID{}
	for _, app := range w.list(kindApplication) {
		if app.GetDeletionTimestamp() == nil {
			uids[app.GetName()] = app.GetUID()
		}
	}
	return uids
}

// refreshApplication makes Argo CD look for a new commit.
func (w *world) refreshApplication(name string) {
	w.t.Helper()
	w.patch(kindApplication, name, `metadata: {annotations: {argocd.argoproj.io/refresh: normal}}`)
}

// markHealthy waits for each Application, and reports it Synced and Healthy for its present spec.
func (w *world) markHealthy(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.markApplication(name, "")
	}
}

// markDegraded reports an Application Synced and Degraded for its present spec.
func (w *world) markDegraded(name, message string) {
	w.t.Helper()
	w.markApplication(name, fmt.Sprintf(`health: {status: Degraded, message: %q}`, message))
}

// markStale reports an Application Synced and Healthy, but for an earlier spec.
func (w *world) markStale(name string) {
	w.t.Helper()
	w.markApplication(name, `sync: {comparedTo: {destination: {namespace: an-earlier-namespace}}}`)
}

// markApplication stands in for Argo CD. In one write, it answers any refresh and replaces the status with a healthy
// one for the present spec, to which changes, a merge patch in YAML, were applied.
func (w *world) markApplication(name, changes string) {
	w.t.Helper()
	spec, _, err := unstructured.NestedMap(w.get(kindApplication, name).Object, "spec")
	require.NoError(w.t, err)
	comparedTo := map[string]any{}
	for _, field := range []string{"source", "sources", "destination", "ignoreDifferences"} {
		if value, ok := spec[field]; ok {
			comparedTo[field] = value
		}
	}
	sync := map[string]any{"status": "Synced", "comparedTo": comparedTo, "revision": markedRevision}
	if sources, _ := spec["sources"].([]any); len(sources) > 0 {
		delete(sync, "revision")
		sync["revisions"] = slices.Repeat([]string{markedRevision}, len(sources))
	}
	status, err := json.Marshal(map[string]any{
		"sync": sync, "health": map[string]any{"status": "Healthy"}, "reconciledAt": time.Now().UTC().Format(time.RFC3339),
	})
	require.NoError(w.t, err)
	if changes != "" {
		patch, err := w.mergePatch(changes).Data(nil)
		require.NoError(w.t, err)
		status, err = jsonpatch.MergePatch(status, patch)
		require.NoError(w.t, err)
	}
	require.NoError(w.t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		app := w.get(kindApplication, name)
		app.Object["status"] = json.RawMessage(status)
		unstructured.RemoveNestedField(app.Object, "metadata", "annotations", "argocd.argoproj.io/refresh")
		return w.client.Update(w.ctx(), app)
	}))
}

// podManifest is a Pod for a repository. It is Progressing until markPodReady or markPodFailed: there is no kubelet.
func podManifest(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s}\nspec: {containers: [{name: main, image: store}]}\n", name)
}

// markPodReady waits for a Pod in the world's namespace, and makes it Healthy.
func (w *world) markPodReady(name string) {
	w.t.Helper()
	w.get(kindPod, name)
	w.patchStatus(kindPod, name, `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
}

// markPodFailed waits for a Pod in the world's namespace, and makes it Degraded.
func (w *world) markPodFailed(name, message string) {
	w.t.Helper()
	w.get(kindPod, name)
	w.patchStatus(kindPod, name, fmt.Sprintf(`status: {phase: Failed, message: %q}`, message))
}

// stringAt returns a string field of an object, such as "status.sync.status", or "" if the field or the object is absent.
func stringAt(object *unstructured.Unstructured, path string) string {
	if object == nil {
		return ""
	}
	value, _, _ := unstructured.NestedString(object.Object, strings.Split(path, ".")...)
	return value
}
