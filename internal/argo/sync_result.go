package argo

import (
	"bytes"
	"context"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ResultSummary is all that is kept of the resources in the result of a sync.
// +kubebuilder:object:generate=true
type ResultSummary struct {
	// Failed names the first resource that did, as in "PostSync hook Job shop/migrate".
	Failed, FailedMessage string
	// Hooks has those that run something, and are reported as succeeded.
	Hooks []SyncHook
}

// UnmarshalJSON reads the list of results.
func (s *ResultSummary) UnmarshalJSON(list []byte) error {
	*s = ResultSummary{}
	if !containsAny(list, `Failed"`, `Error"`, `Type"`) {
		return nil
	}
	var results []struct {
		SyncHook
		Status  string `json:"status"`
		Message string `json:"message"`
		// Other resources have this too, as when one turns Degraded while its wave is awaited.
		HookPhase string `json:"hookPhase"`
	}
	if err := json.Unmarshal(list, &results); err != nil {
		return err
	}
	for _, result := range results {
		if s.Failed == "" && (result.Status == "SyncFailed" || result.HookPhase == "Failed" || result.HookPhase == "Error") {
			s.Failed, s.FailedMessage = result.String(), result.Message
		}
		if result.Type != "" && result.HookPhase == "Succeeded" && !result.Resource().Empty() {
			s.Hooks = append(s.Hooks, result.SyncHook)
		}
	}
	return nil
}

// IsZero keeps the summary from being encoded, since it cannot give the list back.
func (ResultSummary) IsZero() bool { return true }

// SyncHook names a hook.
type SyncHook struct {
	resourceName
	Group string `json:"group"`
	// Type is known only in the result of a sync.
	Type string `json:"hookType"`
}

var runnableHooks = map[schema.GroupKind]schema.GroupVersionResource{
	{Kind: "Pod"}:                            {Version: "v1", Resource: "pods"},
	{Group: "batch", Kind: "Job"}:            {Group: "batch", Version: "v1", Resource: "jobs"},
	{Group: "argoproj.io", Kind: "Workflow"}: {Group: "argoproj.io", Version: "v1alpha1", Resource: "workflows"},
}

// Resource is empty for a kind that runs nothing.
func (h SyncHook) Resource() schema.GroupVersionResource {
	return runnableHooks[schema.GroupKind{Group: h.Group, Kind: h.Kind}]
}

func (h SyncHook) String() string {
	if h.Type == "" {
		return h.resourceName.String()
	}
	return h.Type + " hook " + h.resourceName.String()
}

// Selection is all that is kept of the resources to which a sync is confined, as a self-heal is.
type Selection struct{ Partial bool }

// UnmarshalJSON reads the list of resources.
func (s *Selection) UnmarshalJSON(list []byte) error {
	s.Partial = bytes.ContainsRune(list, '{')
	return nil
}

// IsZero keeps the selection from being encoded, since it cannot give the list back.
func (Selection) IsZero() bool { return true }

// LastDeploymentStart returns when the last whole sync that succeeded began, or zero. It reads the Application again,
// since its history is not kept.
func LastDeploymentStart(ctx context.Context, api client.Reader, app *Application) (time.Time, error) {
	whole := &unstructured.Unstructured{}
	whole.SetGroupVersionKind(ApplicationKind)
	if err := api.Get(ctx, client.ObjectKeyFromObject(app), whole); err != nil {
		return time.Time{}, err
	}
	var decoded struct {
		Status struct {
			History []struct {
				DeployStartedAt metav1.Time `json:"deployStartedAt"`
			} `json:"history"`
		} `json:"status"`
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(whole.Object, &decoded)
	if history := decoded.Status.History; err == nil && len(history) > 0 {
		return history[len(history)-1].DeployStartedAt.Time, nil
	}
	return time.Time{}, err
}
