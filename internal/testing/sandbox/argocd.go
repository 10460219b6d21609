package sandbox

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"

	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
)

//go:embed stock-crd.yaml
var stockCRD []byte

// homeObjects are what a new Argo CD has in its namespace.
const homeObjects = `
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
`

// InstallStockCRD installs a stand-in for Argo CD's ApplicationSet CRD, or resets the CRD to it as an upgrade would.
func (c *Cluster) InstallStockCRD(ctx context.Context) error {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict(stockCRD, &crd); err != nil {
		return err
	}
	return crds.Replace(ctx, c.Config(), &crd)
}

// CreateHome creates a namespace with Argo CD's settings objects and its default project.
func CreateHome(ctx context.Context, c client.Client, namespace string) error {
	if err := c.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}); err != nil {
		return err
	}
	return ApplyYAML(ctx, c, namespace, homeObjects)
}

// ApplyYAML does what kubectl apply --server-side --force-conflicts --namespace does.
func ApplyYAML(ctx context.Context, c client.Client, namespace, manifests string) error {
	objects, err := kube.SplitYAML([]byte(manifests))
	if err != nil {
		return err
	}
	for _, object := range objects {
		object.SetNamespace(cmp.Or(object.GetNamespace(), namespace)) // The API server drops it from what has none.
		if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("sandbox"), client.ForceOwnership); err != nil {
			return fmt.Errorf("apply %s %s: %w", object.GetKind(), object.GetName(), err)
		}
	}
	return nil
}
