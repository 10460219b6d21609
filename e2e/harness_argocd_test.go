package e2e

import (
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

// startArgoCD runs the real Application controller and repo-server for the world, with our health scripts and otherwise
// their default settings. They deploy only to the world's namespace. It skips the test if Argo CD is not installed.
//
// Argo CD finds a commit after minutes, or on refreshApplication. It retries a failed automated sync for minutes too,
// unless the Application has a retry limit of 0.
func (w *world) startArgoCD() {
	w.t.Helper()
	repoServer := argocd.StartRepoServer(w.t)
	w.apply(ownNamespaceOnly)
	w.patch(kindConfigMap, "argocd-cm", "data: "+asJSON(w.t, health.ConfigMapData()))
	kubeconfig, err := w.cluster.Kubeconfig(w.namespace)
	require.NoError(w.t, err)
	repoServer.StartApplicationController(kubeconfig)
}
