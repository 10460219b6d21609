package syncer

import (
	"context"
	"fmt"

	"github.com/argoproj/gitops-engine/pkg/sync"
	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func referenceTo(object *unstructured.Unstructured) reference {
	kind := object.GroupVersionKind()
	return reference{kind.Group, kind.Version, kind.Kind, object.GetNamespace(), object.GetName()}
}

func (r reference) key() kube.ResourceKey {
	return kube.NewResourceKey(r.Group, r.Kind, r.Namespace, r.Name)
}

func (a *application) tracks(object metav1.Object) bool {
	return argo.ParentOf(object, "") == types.NamespacedName{Namespace: a.Namespace, Name: a.Name}
}

// IsNamespaced implements [kube.ResourceInfoProvider].
func (s *syncer) IsNamespaced(kind schema.GroupKind) (bool, error) {
	mapping, err := s.client.RESTMapper().RESTMapping(kind)
	if err != nil {
		return false, err
	}
	return mapping.Scope.Name() == meta.RESTScopeNameNamespace, nil
}

// pair matches the targets with the live objects, and adds what the Application deployed before.
func (s *syncer) pair(ctx context.Context, app *application, targets []*unstructured.Unstructured) (sync.ReconciliationResult, error) {
	wanted := map[reference]bool{}
	for _, resource := range app.Status.Resources {
		wanted[resource.reference] = false
	}
	if state := app.Status.OperationState; state != nil {
		for _, resource := range state.SyncResult.Resources {
			wanted[resource.reference] = false
		}
	}
	for _, target := range targets {
		s.claim(app, target)
		wanted[referenceTo(target)] = true
	}
	live := map[kube.ResourceKey]*unstructured.Unstructured{}
	for ref, isTarget := range wanted {
		object, err := s.getLive(ctx, ref)
		if err != nil {
			return sync.ReconciliationResult{}, err
		}
		if object != nil && (isTarget || app.tracks(object)) {
			live[kube.GetResourceKey(object)] = object
		}
	}
	return sync.Reconcile(targets, live, app.Spec.Destination.Namespace, s), nil
}

// claim gives a target its namespace and its tracking annotation, NAMESPACE_APPLICATION:GROUP/KIND:NAMESPACE/NAME.
func (s *syncer) claim(app *application, target *unstructured.Unstructured) {
	kind := target.GroupVersionKind().GroupKind()
	if !kube.IsNamespacedOrUnknown(s, kind) {
		target.SetNamespace("")
	} else if target.GetNamespace() == "" {
		target.SetNamespace(app.Spec.Destination.Namespace)
	}
	annotate(target, argo.AnnotationTrackingID,
		fmt.Sprintf("%s_%s:%s/%s:%s/%s", app.Namespace, app.Name, kind.Group, kind.Kind, target.GetNamespace(), target.GetName()))
}

func annotate(object *unstructured.Unstructured, key, value string) {
	object.SetAnnotations(labels.Merge(object.GetAnnotations(), labels.Set{key: value}))
}

// getLive returns an object or nil, and watches its kind from now on. It uses no cache: a wave must not pass on the
// health that an object had before it was applied.
func (s *syncer) getLive(ctx context.Context, ref reference) (*unstructured.Unstructured, error) {
	if ref.Name == "" {
		return nil, nil // A hook with a generated name.
	}
	object := &unstructured.Unstructured{}
	kind := schema.GroupVersionKind{Group: ref.Group, Version: ref.Version, Kind: ref.Kind}
	object.SetGroupVersionKind(kind)
	err := s.client.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, object)
	switch {
	case meta.IsNoMatchError(err):
		return nil, nil
	case apierrors.IsNotFound(err):
		return nil, s.watch(kind)
	case err != nil:
		return nil, err
	}
	return object, s.watch(kind)
}

// healthScripts returns those of argocd-cm, which is not watched.
func (s *syncer) healthScripts(ctx context.Context) (health.Scripts, error) {
	settings, err := s.installation.Settings(ctx, argo.SettingsConfigMap)
	if err != nil {
		return nil, err
	}
	return health.FromConfigMap(settings)
}
