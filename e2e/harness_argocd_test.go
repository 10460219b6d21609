package e2e

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/testing/argocd"
)

// ownNamespaceOnly keeps an Argo CD from seeing other worlds, where it would prune what Applications of the same name deploy.
const ownNamespaceOnly = `
apiVersion: v1
kind: Secret
metadata: {name: in-cluster, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: in-cluster, server: "https://kubernetes.default.svc", namespaces: $NAMESPACE}`

// These are changes to the demo set.
const (
	demoSelfHealing = `spec: {template: {spec: {syncPolicy: {automated: {prune: true, selfHeal: true}}}}}`
	// demoNoRetries makes a failed sync final. Argo CD would retry it for minutes.
	demoNoRetries = `spec: {template: {spec: {syncPolicy: {retry: {limit: 0}}}}}`
)

// startArgoCD runs the real Application controller and repo-server for the world, with our health scripts. They deploy
// only to the world's namespace. It skips the test if Argo CD is not installed.
//
// Argo CD finds a commit after minutes, or on refreshApplication. It writes to each Application every 20 to 40 seconds.
func (w *world) startArgoCD(controllerEnv ...string) *argocd.RepoServer {
	w.t.Helper()
	repoServer := argocd.StartRepoServer(w.t)
	w.apply(ownNamespaceOnly)
	w.patch(kindConfigMap, "argocd-cm", "data: "+asJSON(w.t, health.ConfigMapData()))
	kubeconfig, err := w.cluster.Kubeconfig(w.namespace)
	require.NoError(w.t, err)
	repoServer.StartApplicationController(kubeconfig, controllerEnv...)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			for _, app := range w.list(kindApplication) {
				app.SetManagedFields(nil)
				w.t.Logf("Application %s ended as %s", app.GetName(), asJSON(w.t, app.Object))
			}
		}
	})
	return repoServer
}

// releaseParent commits the files, and has an Application named platform sync them once.
func (w *world) releaseParent(files map[string]string) {
	w.t.Helper()
	w.commit("platform", files)
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: platform, annotations: {argocd.argoproj.io/refresh: normal}}
spec:
  project: default
  source: {repoURL: $GIT/platform, targetRevision: main, path: .}
  destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE}
  syncPolicy: {automated: {}, retry: {limit: 0}}`)
}

// waitForParentHealth waits for the health that Argo CD gives platform, which is that of its worst resource.
func (w *world) waitForParentHealth(want string) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, want, stringAt(w.get(kindApplication, "platform"), "status.health.status"))
	})
}
