// Package argomodel is a model of Argo CD's Application controller, for tests that cannot wait for the real one. A test
// in e2e plays one history on both.
//
// It knows one source, one wave and one hook. It has no pruning, sync windows or backoff, and the retries of a sync are
// part of its running.
package argomodel

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Hook is the phase of a sync in which a hook runs, or empty for no hook.
type Hook string

// A PreSync hook that fails keeps the resources from being applied. A PostSync hook runs once they are healthy.
const (
	PreSync  Hook = "PreSync"
	PostSync Hook = "PostSync"
)

// Manifests are what a source renders at a revision.
type Manifests struct {
	// Resources has the content of each ConfigMap.
	Resources map[string]string
	Hook      Hook
}

// Workload is an Application's part of the cluster. A test may change it at any time.
type Workload struct {
	// Live has the content of each resource.
	Live map[string]string
	// Degraded is the health of whatever is live, and HookFails decides how a running hook ends.
	Degraded, HookFails bool
	HookRuns            int
}

// Operation is an Application's field of that name.
type Operation struct {
	InitiatedBy struct {
		Automated bool `json:"automated,omitempty"`
	} `json:"initiatedBy"`
	Sync Sync `json:"sync"`
}

// Sync is a request to sync. The revision and the source default to those that the Application has when it starts.
type Sync struct {
	Revision string          `json:"revision,omitempty"`
	Source   json.RawMessage `json:"source,omitempty"`
	// Resources, unless empty, makes it a partial sync, which runs no hook.
	Resources []Resource `json:"resources,omitempty"`
}

// Resource names one of an Application's resources.
type Resource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Controller takes single steps, between which anything may happen. Each returns the Application's next version, or
// the same pointer if there is nothing to write.
type Controller struct {
	// Resolve returns the revision that a source is at now.
	Resolve func(source json.RawMessage) string
	Render  func(source json.RawMessage, revision string) Manifests
	Now     func() time.Time
}

type spec struct {
	Destination, Source json.RawMessage
	SyncPolicy          struct {
		Automated *struct {
			Enabled  *bool
			SelfHeal bool
		}
	}
}

// Compare reports the sync status and the health, and asks for an automated sync if one is due.
func (c Controller) Compare(app *argo.Application, workload *Workload) *argo.Application {
	spec, next := decode[spec](app.Spec), *app
	revision, status := c.Resolve(spec.Source), &next.Status
	var outOfSync []Resource
	wanted := c.Render(spec.Source, revision).Resources
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if workload.Live[name] != wanted[name] {
			outOfSync = append(outOfSync, Resource{"ConfigMap", name})
		}
	}
	status.Sync = argo.SyncStatus{
		Status: "Synced", Revision: revision, ComparedTo: fmt.Appendf(nil, `{"destination":%s,"source":%s}`, spec.Destination, spec.Source),
	}
	if health := workload.health(); health != status.Health.Status {
		status.Health = argo.Health{Status: health, LastTransitionTime: c.Now().Format(time.RFC3339Nano)}
	}
	if status.Conditions = nil; outOfSync != nil {
		status.Sync.Status = "OutOfSync"
		autoSync(&next, spec, outOfSync)
	}
	_, refresh := app.Annotations[argo.AnnotationRefresh]
	syncEnded := status.OperationState != nil && status.ReconciledAt.Before(status.OperationState.FinishedAt)
	if !refresh && !syncEnded && bytes.Equal(next.Operation, app.Operation) && reflect.DeepEqual(status, &app.Status) {
		return app
	}
	status.ReconciledAt = c.now()
	next.Annotations = maps.Clone(app.Annotations)
	delete(next.Annotations, argo.AnnotationRefresh)
	return &next
}

// autoSync attempts each revision of a source once. After that it only heals, and only if the attempt succeeded.
func autoSync(app *argo.Application, spec spec, outOfSync []Resource) {
	automated := spec.SyncPolicy.Automated
	if automated == nil || automated.Enabled != nil && !*automated.Enabled || app.Operation != nil {
		return
	}
	operation := Operation{Sync: Sync{Revision: app.Status.Sync.Revision, Source: spec.Source}}
	operation.InitiatedBy.Automated = true
	switch {
	case !Attempted(app):
		*app = *Request(app, operation)
	case app.Status.OperationState.Phase != "Succeeded":
		app.Status.Conditions = []argo.ApplicationCondition{{Type: "SyncError", Message: "the last sync failed"}}
	case automated.SelfHeal:
		operation.Sync.Resources = outOfSync
		*app = *Request(app, operation)
	}
}

// Attempted reports whether the last sync, even a partial one, was of the present source at the revision last compared.
func Attempted(app *argo.Application) bool {
	last := app.Status.OperationState
	return last != nil && last.SyncResult.Revision == app.Status.Sync.Revision && bytes.Equal(last.SyncResult.Source, decode[spec](app.Spec).Source)
}

// Request asks for an operation as Argo CD's server does, which forgets the last one.
func Request(app *argo.Application, operation Operation) *argo.Application {
	next := *app
	next.Operation, _ = json.Marshal(operation) // Its raw part was decoded from JSON.
	next.Status.OperationState = nil
	return &next
}

// Operate starts the operation that is asked for, or ends the one that runs. In between, its hook runs.
func (c Controller) Operate(app *argo.Application, workload *Workload) *argo.Application {
	if app.Operation == nil {
		return app
	}
	request, next := decode[Operation](app.Operation).Sync, *app
	state := argo.OperationState{Phase: "Running", StartedAt: c.now(), Operation: argo.Operation{Sync: &argo.SyncOperation{Revision: request.Revision}}}
	starts := !Running(app)
	if starts {
		if request.Source == nil {
			request.Source = decode[spec](app.Spec).Source
		}
		state.SyncResult = &argo.SyncResult{Source: request.Source, Revision: cmp.Or(request.Revision, c.Resolve(request.Source))}
	} else {
		state = *app.Status.OperationState
	}
	manifests := c.Render(state.SyncResult.Source, state.SyncResult.Revision)
	if request.Resources != nil {
		manifests.Hook = ""
	}
	failed := !starts && manifests.Hook != "" && workload.HookFails
	if starts != (manifests.Hook == PreSync) && !failed {
		workload.apply(manifests, request.Resources)
	}
	switch {
	case starts && manifests.Hook == PostSync && workload.Degraded, failed:
		state.Phase, state.FinishedAt, next.Operation = "Failed", c.now(), nil
	case !starts:
		state.Phase, state.FinishedAt, next.Operation = "Succeeded", c.now(), nil
	case manifests.Hook != "":
		workload.HookRuns++
	}
	next.Status.OperationState = &state
	return &next
}

// Running reports whether an operation has started and not ended.
func Running(app *argo.Application) bool {
	return app.Status.OperationState != nil && app.Status.OperationState.Phase == "Running"
}

func (w *Workload) apply(manifests Manifests, only []Resource) {
	if w.Live == nil {
		w.Live = map[string]string{}
	}
	for name, content := range manifests.Resources {
		if only == nil || slices.Contains(only, Resource{"ConfigMap", name}) {
			w.Live[name] = content
		}
	}
}

func (w *Workload) health() string {
	switch {
	case len(w.Live) == 0:
		return "Missing"
	case w.Degraded:
		return "Degraded"
	}
	return "Healthy"
}

// now is in whole seconds, as the API stores it.
func (c Controller) now() *metav1.Time { return &metav1.Time{Time: c.Now().Truncate(time.Second)} }

func decode[T any](encoded []byte) (value T) {
	if err := json.Unmarshal(encoded, &value); err != nil {
		panic(err)
	}
	return value
}
