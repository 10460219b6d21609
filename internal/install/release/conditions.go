package release

import (
	"context"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const stopTimeout = 2 * time.Minute

// ownConditions are the types that Argo CD does not know. It would keep them for ever.
var ownConditions = []string{
	appsetstatus.ConditionObserved, appsetstatus.ConditionReconciling, appsetstatus.ConditionStalled, appsetstatus.ConditionVerdict,
	string(appsetstatus.TemplateRendered), string(appsetstatus.ResourcesApplied), string(appsetstatus.Ready),
}

// waitUntilStopped is needed because Pods outlive their Deployment, and would go on writing.
func (r *Release) waitUntilStopped(ctx context.Context, matters func(corev1.Pod) bool) error {
	alive := func(pod corev1.Pod) bool {
		return matters(pod) && pod.Status.Phase != corev1.PodFailed && pod.Status.Phase != corev1.PodSucceeded
	}
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, stopTimeout, true, func(ctx context.Context) (bool, error) {
		var pods corev1.PodList
		err := r.client.List(ctx, &pods, client.InNamespace(r.options.Namespace), controllerLabels)
		return !slices.ContainsFunc(pods.Items, alive), err
	})
	if err != nil {
		return fmt.Errorf("waiting for the controller's Pods to stop: %w", err)
	}
	return nil
}

func (r *Release) removeConditions(ctx context.Context, others []appsv1.Deployment) error {
	// Names only: all the sets together may not fit the hook's memory.
	names := argo.SetMetadataList()
	if err := r.client.List(ctx, names, client.InNamespace(r.scope())); meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("listing the sets: %w", err)
	}
	for _, set := range names.Items {
		if slices.ContainsFunc(others, func(d appsv1.Deployment) bool { return d.Namespace == set.Namespace }) {
			continue
		}
		key := client.ObjectKeyFromObject(&set)
		err := retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.removeConditionsOf(ctx, key) })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("removing the conditions of set %s: %w", key, err)
		}
	}
	return nil
}

func (r *Release) removeConditionsOf(ctx context.Context, key client.ObjectKey) error {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(argo.SetKind)
	if err := r.client.Get(ctx, key, live); err != nil {
		return err
	}
	conditions, _, err := unstructured.NestedSlice(live.Object, "status", "conditions")
	if err != nil || !slices.ContainsFunc(conditions, hasType(appsetstatus.ConditionObserved)) {
		return err // On a set that was never observed, a Ready condition is somebody else's.
	}
	edited := live.DeepCopy()
	if err := unstructured.SetNestedSlice(edited.Object, slices.DeleteFunc(conditions, hasType(ownConditions...)), "status", "conditions"); err != nil {
		return err
	}
	if err := r.client.Status().Patch(ctx, edited, client.MergeFromWithOptions(live, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	r.options.Report(fmt.Sprintf("set %s: conditions removed", key))
	return nil
}

func hasType(types ...string) func(condition any) bool {
	return func(condition any) bool {
		fields, _ := condition.(map[string]any)
		conditionType, _ := fields["type"].(string)
		return slices.Contains(types, conditionType)
	}
}
