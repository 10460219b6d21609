// Package argodeploy recognises Argo CD's own Deployments and the operator that may make them, and reads their settings.
package argodeploy

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
)

// IsSetController reports whether d runs Argo CD's ApplicationSet controller, as its manifests, Helm chart or operator
// name and label it.
func IsSetController(d *appsv1.Deployment) bool {
	const name = "argocd-applicationset-controller"
	return strings.HasSuffix(d.Name, name) ||
		slices.Contains([]string{name, "argocd-applicationset"}, d.Labels["app.kubernetes.io/name"]) ||
		d.Labels["app.kubernetes.io/part-of"] == "argocd" && d.Labels["app.kubernetes.io/component"] == "applicationset-controller"
}
