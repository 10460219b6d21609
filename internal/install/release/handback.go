package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	// fieldManager is the name under which every release of the controller writes.
	fieldManager = "appsetstatus"
	// applicationPage is small, since an Application can be large and the hook's memory is not.
	applicationPage = 50
)

// EachApplication visits the Applications of a namespace, or of all, a page at a time.
func EachApplication(ctx context.Context, reader client.Reader, namespace string, visit func(*unstructured.Unstructured) error) error {
	for next := ""; ; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(argo.ApplicationKind)
		if err := reader.List(ctx, page, client.InNamespace(namespace), client.Limit(applicationPage), client.Continue(next)); meta.IsNoMatchError(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("listing the Applications: %w", err)
		}
		for i := range page.Items {
			if err := visit(&page.Items[i]); err != nil {
				return err
			}
		}
		if next = page.GetContinue(); next == "" {
			return nil
		}
	}
}

// HeldSyncs finds the Applications whose automated sync a rollout or a pause has turned off.
type HeldSyncs struct {
	Reader client.Reader
	// verdicts has what [setclient.Set.LeavesSyncOn] said of each set.
	verdicts map[types.UID]bool
}

// Has reports whether the Application is one. Whatever a person or a template has turned off is not.
func (h *HeldSyncs) Has(ctx context.Context, app *unstructured.Unstructured) (bool, error) {
	enabled, stated, _ := unstructured.NestedBool(app.Object, "spec", "syncPolicy", "automated", "enabled")
	if enabled || !stated || app.GetDeletionTimestamp() != nil || slices.ContainsFunc(app.GetManagedFields(), turnedOffByHand) {
		return false, nil
	}
	if _, marked := app.GetAnnotations()[appsetstatus.AnnotationAutomatedSync]; marked {
		return true, nil
	}
	// An earlier release left no mark, so the set must show that the rollout did it.
	owner := metav1.GetControllerOf(app)
	if argo.OwnerName(app) == "" || !slices.ContainsFunc(app.GetManagedFields(), ownsSwitch) {
		return false, nil
	}
	if verdict, known := h.verdicts[owner.UID]; known {
		return verdict, nil
	}
	set := &unstructured.Unstructured{}
	set.SetGroupVersionKind(argo.SetKind)
	if err := h.Reader.Get(ctx, client.ObjectKey{Namespace: app.GetNamespace(), Name: owner.Name}, set); err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if h.verdicts == nil {
		h.verdicts = map[types.UID]bool{}
	}
	spec, _ := json.Marshal(set.Object["spec"]) // It was decoded from JSON.
	h.verdicts[owner.UID] = (&setclient.Set{Spec: spec}).LeavesSyncOn()
	return h.verdicts[owner.UID], nil
}

// turnedOffByHand is false for a writer of both the switch and the mark, which has restored them from a backup.
func turnedOffByHand(entry metav1.ManagedFieldsEntry) bool {
	restored := OwnsField(entry, "metadata", "annotations", appsetstatus.AnnotationAutomatedSync)
	return entry.Manager != fieldManager && ownsSwitch(entry) && !restored
}

func ownsSwitch(entry metav1.ManagedFieldsEntry) bool {
	return OwnsField(entry, "spec", "syncPolicy", "automated", "enabled")
}

// OwnsField reports whether the entry's manager gave a field its present value.
func OwnsField(entry metav1.ManagedFieldsEntry, path ...string) bool {
	var fields map[string]any
	if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.Raw, &fields) != nil {
		return false
	}
	keys := make([]string, len(path))
	for i, name := range path {
		keys[i] = "f:" + name
	}
	_, owns, _ := unstructured.NestedFieldNoCopy(fields, keys...)
	return owns
}

// handBack takes out every pin, and turns automated sync on wherever we have turned it off. Argo CD's controller would not
// where the policy or an ignore rule forbids the update, or the Application is no longer generated. No manager may be active.
func (r *Release) handBack(ctx context.Context) error {
	var others []appsv1.Deployment
	if r.options.ClusterWide {
		var err error
		if others, err = r.otherReleases(ctx); err != nil {
			return err
		}
	}
	held := &HeldSyncs{Reader: r.client}
	return EachApplication(ctx, r.client, r.scope(), func(app *unstructured.Unstructured) error {
		servedFrom, _, _ := unstructured.NestedString(app.Object, "status", "controllerNamespace")
		if slices.ContainsFunc(others, func(d appsv1.Deployment) bool { return d.Namespace == app.GetNamespace() || d.Namespace == servedFrom }) {
			return nil
		}
		if err := client.IgnoreNotFound(r.handBackApplication(ctx, held, app)); err != nil {
			return fmt.Errorf("handing back Application %s: %w", client.ObjectKeyFromObject(app), err)
		}
		return nil
	})
}

func (r *Release) handBackApplication(ctx context.Context, held *HeldSyncs, app *unstructured.Unstructured) error {
	key := client.ObjectKeyFromObject(app)
	stale := false
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if stale {
			if err := r.client.Get(ctx, key, app); err != nil {
				return err
			}
		}
		stale = true
		isHeld, err := held.Has(ctx, app)
		if err != nil || !isHeld && !isPinned(app) {
			return err
		}
		edited := app.DeepCopy()
		var done []string
		if isPinned(app) {
			if done = append(done, "follows its template again"); unpin(edited) != nil {
				return errors.New("its spec cannot be read")
			}
		}
		if isHeld {
			unstructured.RemoveNestedField(edited.Object, "spec", "syncPolicy", "automated", "enabled")
			unstructured.RemoveNestedField(edited.Object, "metadata", "annotations", appsetstatus.AnnotationAutomatedSync)
			done = append(done, "automated sync turned on again")
		}
		if err = r.client.Patch(ctx, edited, client.MergeFromWithOptions(app, client.MergeFromWithOptimisticLock{})); err == nil {
			r.options.Report(fmt.Sprintf("Application %s: %s", key, strings.Join(done, ", ")))
		}
		return err
	})
}

func isPinned(app *unstructured.Unstructured) bool {
	return app.GetDeletionTimestamp() == nil && (&argo.Application{ObjectMeta: metav1.ObjectMeta{Annotations: app.GetAnnotations()}}).IsPinned()
}

func unpin(app *unstructured.Unstructured) error {
	spec, err := json.Marshal(app.Object["spec"])
	if err != nil {
		return err
	}
	unpinned := (&argo.Application{ObjectMeta: metav1.ObjectMeta{Annotations: app.GetAnnotations()}, Spec: spec}).Unpinned()
	app.SetAnnotations(unpinned.Annotations)
	var decoded map[string]any
	err = utiljson.Unmarshal(unpinned.Spec, &decoded) // This one keeps large integers.
	app.Object["spec"] = decoded
	return err
}

// HandBackOnceObserving waits until the Pods of the release in manage mode are gone, which would turn it off again.
func (r *Release) HandBackOnceObserving(ctx context.Context) error {
	manages := func(pod corev1.Pod) bool { return slices.Contains(pod.Spec.Containers[0].Args, "--mode=manage") }
	if err := r.waitUntilStopped(ctx, manages); err != nil {
		return err
	}
	return r.handBack(ctx)
}

// HandBackIfStopped refuses while a controller manages, and unless forced, while a set holds something back.
func (r *Release) HandBackIfStopped(ctx context.Context, force bool) error {
	activity, err := r.reader.Activity(ctx, r.options.Namespace)
	if err != nil {
		return err
	}
	if activity.Managing {
		return setclient.Refusal("the controller still manages the sets, and would turn it off again: stop it, or change to observe mode")
	}
	if !force {
		if err := r.checkHandBack(ctx, "Let the controller manage again to settle these, or go ahead with --force."); err != nil {
			return err
		}
	}
	return r.handBack(ctx)
}
