package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Most tests of the controller work on one set, named demo, whose rows have the parameters name and team.

const demo = "demo"

const demoBase = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: demo}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  template:
    metadata: {name: "{{.name}}", labels: {team: "{{.team}}"}}
    spec:
      project: default
      source: {repoURL: $GIT/apps, targetRevision: main, path: "v1/{{.name}}"}
      destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE}`

// These are changes to the demo set.
const (
	demoVersion2     = `spec: {template: {spec: {source: {path: "v2/{{.name}}"}}}}`
	demoAutomated    = `spec: {template: {spec: {syncPolicy: {automated: {prune: true}}}}}`
	demoInEast       = `spec: {template: {spec: {destination: {server: null, name: east}}}}`
	demoNoFinalizers = `spec: {syncPolicy: {preserveResourcesOnDeletion: true}}`
)

// demoCluster registers a cluster. Nothing connects to it.
const demoCluster = `
apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster, team: web}}
stringData: {name: east, server: "https://east.example.com"}`

func (w *world) deleteDemoCluster() { w.delete(corev1.SchemeGroupVersion.WithKind("Secret"), "east") }

// demoQuiet is long enough for a write that the controller had put off.
const demoQuiet = 1500 * time.Millisecond

type demoReasons = map[string]appsetstatus.Reason

// demoManifest returns the set with these generators, after changes, which are merge patches in YAML.
func (w *world) demoManifest(generators string, changes ...string) string {
	w.t.Helper()
	manifest, err := yaml.YAMLToJSON([]byte(demoBase))
	require.NoError(w.t, err)
	for _, change := range append([]string{"spec: {generators: [" + generators + "]}"}, changes...) {
		patch, err := w.mergePatch(change).Data(nil)
		require.NoError(w.t, err)
		manifest, err = jsonpatch.MergePatch(manifest, patch)
		require.NoError(w.t, err)
	}
	return string(manifest)
}

func (w *world) applyDemo(generators string, changes ...string) {
	w.t.Helper()
	w.apply(w.demoManifest(generators, changes...))
}

// demoList is a list generator. An element is a name, or a row in braces.
func demoList(elements ...string) string {
	rows := slices.Clone(elements)
	for i, element := range rows {
		if !strings.HasPrefix(element, "{") {
			rows[i] = demoRow(element)
		}
	}
	return "{list: {elements: [" + strings.Join(rows, ", ") + "]}}"
}

func demoRow(name string) string { return fmt.Sprintf("{name: %q, team: web}", name) }

// demoTypo is a row that has a name but fails to render.
func demoTypo(name string) string { return fmt.Sprintf("{name: %q, taem: web}", name) }

// demoFiles is a Git generator with a row for each file in the folder teams.
func demoFiles(url string) string {
	return fmt.Sprintf(`{git: {repoURL: %q, revision: main, files: [{path: "teams/*.yaml"}]}}`, url)
}

// commitDemoFiles gives $GIT/config a file for each name.
func (w *world) commitDemoFiles(names ...string) string {
	w.t.Helper()
	files := map[string]string{"README": "teams"}
	for _, name := range names {
		files["teams/"+name+".yaml"] = demoRow(name)
	}
	return w.commit("config", files)
}

// demoAnnotation is a change that sets one of our annotations.
func demoAnnotation(key, value string) string {
	return fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value)
}

// makeDemoReady applies the set with a list of these names, and reports its Applications healthy.
func (w *world) makeDemoReady(names []string, changes ...string) {
	w.t.Helper()
	w.applyDemo(demoList(names...), changes...)
	w.markHealthy(names...)
	w.waitForPhase(demo, setclient.Ready)
}

// waitForDemoReason waits until one entry is explained by the reason.
func (w *world) waitForDemoReason(name string, want appsetstatus.Reason) *setclient.Set {
	w.t.Helper()
	return w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		cause := entryOf(set, name).Cause()
		assert.Equal(t, want, cause.Reason, "%s: %s", name, cause.Message)
	})
}

// demoPath is the source path of an Application, which tells the version of the template that it is from.
func (w *world) demoPath(name string) string {
	w.t.Helper()
	return stringAt(w.get(kindApplication, name), "spec.source.path")
}

// demoEvents counts the set's Events with a reason, repeats included.
func (w *world) demoEvents(reason appsetstatus.Reason) (count int) {
	w.t.Helper()
	for _, event := range w.events(demo) {
		if event.Reason == string(reason) {
			count += int(max(event.Count, 1))
		}
	}
	return count
}

// exportedScripts are the health scripts as Argo CD has them after appsetstatus health export.
func (w *world) exportedScripts() health.Scripts {
	w.t.Helper()
	scripts, err := health.FromConfigMap(health.ConfigMapData())
	require.NoError(w.t, err)
	return scripts
}

// demoHealth is the set's health as Argo CD sees it now.
func (w *world) demoHealth() engine.HealthStatus {
	w.t.Helper()
	status, err := engine.GetResourceHealth(w.get(kindSet, demo), w.exportedScripts())
	require.NoError(w.t, err)
	return *status
}

func (w *world) waitForDemoHealth(want engine.HealthStatusCode) (status engine.HealthStatus) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		status = w.demoHealth()
		assert.Equal(t, want, status.Status, status.Message)
	})
	return status
}

// serveHTTP returns the URL of a server on loopback that lasts as long as the test.
func (w *world) serveHTTP(handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	w.t.Cleanup(server.Close)
	return server.URL
}

// switchableGit serves the world's repositories at another URL, which answers 503 while down is set.
func (w *world) switchableGit() (url string, down *atomic.Bool) {
	down = &atomic.Bool{}
	return w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		if down.Load() {
			http.Error(reply, "down for maintenance", http.StatusServiceUnavailable)
			return
		}
		w.git.ServeHTTP(reply, request)
	}), down
}

// portsGiven counts the calls of unusedAddress.
var portsGiven atomic.Int32

// unusedAddress returns an address on loopback for the controller to listen on. Its port is below those that the
// system hands out, so that no connection takes it first.
func (w *world) unusedAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+(os.Getpid()*211+int(portsGiven.Add(1)))%20000)
		if listener, err := net.Listen("tcp", address); err == nil {
			require.NoError(w.t, listener.Close())
			return address
		}
	}
}
