package generate

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const decisionsTimeout = time.Minute

// Objects is what generators read from Kubernetes. Its errors hold an *appsetstatus.Error or argo.ErrNotChecked.
type Objects interface {
	// Clusters is told the kind that asks, for its messages.
	Clusters(ctx context.Context, kind Kind) ([]argo.Cluster, error)
	Decisions(ctx context.Context, query DecisionQuery) (Decisions, error)
}

// DecisionQuery selects resources of the type that a ConfigMap describes.
type DecisionQuery struct{ ConfigMap, FieldSelector, LabelSelector string }

// Decisions are the resources of a clusterDecisionResource, sorted by name.
type Decisions struct {
	// Plural names their type. ListKey is the field of their status with the decisions, of which MatchKey names a cluster.
	Plural, ListKey, MatchKey string
	Resources                 []DecisionResource
}

// DecisionResource is a resource with its decoded status.
type DecisionResource struct {
	Name   string
	Status any
}

// KubernetesObjects returns g.Objects, or else those of its installation.
func (g *Generator) KubernetesObjects() Objects {
	if g.Objects != nil {
		return g.Objects
	}
	return installedObjects{home: g.Installation, resources: g.Decisions}
}

type installedObjects struct {
	home      argo.Installation
	resources dynamic.Interface
}

func (o installedObjects) Clusters(ctx context.Context, kind Kind) ([]argo.Cluster, error) {
	if o.home.Reader == nil {
		return nil, notChecked(kind)
	}
	clusters, err := o.home.Clusters(ctx)
	if err != nil {
		return nil, sourceError("cannot list the cluster Secrets", err)
	}
	return clusters, nil
}

func (o installedObjects) Decisions(ctx context.Context, query DecisionQuery) (Decisions, error) {
	if o.resources == nil || o.home.Reader == nil {
		return Decisions{}, notChecked(kindDecisions)
	}
	name := query.ConfigMap
	configMap, err := o.home.ConfigMap(ctx, o.home.Namespace, name)
	if apierrors.IsNotFound(err) {
		return Decisions{}, invalidGenerator("clusterDecisionResource.configMapRef: no ConfigMap %q in the namespace %s", name, o.home.Namespace)
	}
	if err != nil {
		return Decisions{}, sourceError("cannot read the ConfigMap "+name, err)
	}
	data := configMap.Data
	version, err := schema.ParseGroupVersion(data["apiVersion"])
	if err != nil || version.Group == "" || version.Version == "" || data["kind"] == "" {
		return Decisions{}, invalidGenerator("the ConfigMap %s needs apiVersion, as GROUP/VERSION, and kind, the resource's plural name", name)
	}
	decisions := Decisions{Plural: data["kind"], ListKey: cmp.Or(data["statusListKey"], "clusters"), MatchKey: data["matchKey"]}
	decisions.Resources, err = o.list(ctx, version.WithResource(decisions.Plural), query)
	return decisions, err
}

func (o installedObjects) list(ctx context.Context, resource schema.GroupVersionResource, query DecisionQuery) ([]DecisionResource, error) {
	ctx, cancel := context.WithTimeout(ctx, decisionsTimeout)
	defer cancel()
	options := metav1.ListOptions{FieldSelector: query.FieldSelector, LabelSelector: query.LabelSelector}
	list, err := o.resources.Resource(resource).Namespace(o.home.Namespace).List(ctx, options)
	if err != nil {
		return nil, sourceError("cannot list "+resource.GroupResource().String(), err)
	}
	if len(list.Items) == 0 {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "no %s in the namespace %s match %s",
			resource.GroupResource(), o.home.Namespace, query.FieldSelector+query.LabelSelector)
	}
	resources := make([]DecisionResource, len(list.Items))
	for i, item := range list.Items {
		resources[i] = DecisionResource{Name: item.GetName(), Status: item.Object["status"]}
	}
	slices.SortFunc(resources, func(a, b DecisionResource) int { return cmp.Compare(a.Name, b.Name) })
	return resources, nil
}
