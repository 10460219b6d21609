package readiness

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Facts is what an Application says of itself. It shares memory with the Application.
type Facts struct {
	// Current says that the status describes the present spec.
	Current bool
	// Revisions has the revision of each source as last compared.
	Revisions []string
	// ComparedAt is the time of the last comparison, in [Seconds].
	ComparedAt       int64
	RefreshRequested bool
	// ComparisonFailed says that Argo CD cannot compare it, so that a refresh may leave no trace.
	ComparisonFailed bool
	Operation        OperationProgress
	// LastSync is the running or last operation, unless that is a dry run.
	LastSync       *argo.OperationState
	LastSyncTarget SyncTarget

	spec spec
	// stale says why it is not current.
	stale appsetstatus.State
}

// OperationProgress says whether an Application has an operation to finish.
type OperationProgress int

// An operation is queued until Argo CD starts it, and is running also while it waits to be retried.
const (
	Idle OperationProgress = iota
	Queued
	Running
)

// SyncTarget says how what a sync deployed relates to the present spec and revisions.
type SyncTarget int

// The last three are of the present sources.
const (
	UnknownTarget SyncTarget = iota // there was no sync, or the status is not current
	OtherSources
	OtherRevisions
	UnknownRevisions
	PresentTarget
)

// HasPresentSources reports whether the sync was of the present sources, at any revision.
func (t SyncTarget) HasPresentSources() bool { return t > OtherSources }

// FactsOf reads an Application.
func FactsOf(app *argo.Application) Facts {
	status := &app.Status
	f := Facts{
		Revisions:        oneOrMany(status.Sync.Revision, status.Sync.Revisions),
		ComparedAt:       Seconds(status.ReconciledAt),
		ComparisonFailed: findCondition(app, failsComparison) != nil,
		spec:             parseSpec(app),
	}
	_, f.RefreshRequested = app.Annotations[argo.AnnotationRefresh]
	f.stale = f.spec.staleness(status)
	f.Current = f.stale.Status == ""
	if HasOperation(app) {
		f.Operation = Queued
	}
	state := status.OperationState
	if state == nil {
		return f
	}
	if !slices.Contains([]string{"Succeeded", "Failed", "Error"}, state.Phase) {
		f.Operation = Running
	}
	if request := state.Operation.Sync; request == nil || !request.DryRun {
		f.LastSync = state
		f.LastSyncTarget = f.targetOf(state)
	}
	return f
}

// ComparedBeforeSyncEnded reports whether the last comparison is known to be older than the end of the last sync.
func (f *Facts) ComparedBeforeSyncEnded() bool {
	return f.LastSync != nil && f.ComparedAt < Seconds(f.LastSync.FinishedAt)
}

// SyncIsDue reports whether the Application has a change that no sync was tried for. Resources that may not be pruned
// are none, since Argo CD starts no sync for them.
func (f *Facts) SyncIsDue(app *argo.Application) bool {
	onlyLeftovers := app.Status.Resources.Leftover != "" && !prunesAutomatically(app)
	return app.Status.Sync.Status == "OutOfSync" && f.LastSyncTarget != PresentTarget && !onlyLeftovers
}

// LastBreak returns when the Application was last synced or changed its health, by Argo CD's clock.
func (f *Facts) LastBreak(app *argo.Application) time.Time {
	changed, _ := time.Parse(time.RFC3339, app.Status.Health.LastTransitionTime)
	if f.LastSync != nil && f.LastSync.FinishedAt != nil && f.LastSync.FinishedAt.After(changed) {
		return f.LastSync.FinishedAt.Time
	}
	return changed
}

// Sources decodes the sources that take effect, in the order of Revisions.
func (f *Facts) Sources() []argo.Reference {
	sources := make([]argo.Reference, 1)
	// The API server has checked the types.
	if f.spec.Sources != nil {
		_ = json.Unmarshal(f.spec.Sources, &sources)
	} else {
		_ = json.Unmarshal(f.spec.Source, &sources[0])
	}
	return sources
}

// SyncedRevisions returns those in the result of LastSync, which must not be nil.
func (f *Facts) SyncedRevisions() []string {
	result := cmp.Or(f.LastSync.SyncResult, &argo.SyncResult{})
	return oneOrMany(result.Revision, result.Revisions)
}

func (f *Facts) targetOf(sync *argo.OperationState) SyncTarget {
	revisions := f.SyncedRevisions()
	// An operation can fail before it has a result.
	if request := sync.Operation.Sync; len(revisions) == 0 && request != nil {
		revisions = oneOrMany(request.Revision, request.Revisions)
	}
	switch {
	case !f.Current:
		return UnknownTarget
	case f.spec.replaces(sync.SyncResult):
		return OtherSources
	case slices.Equal(revisions, f.Revisions):
		return PresentTarget
	case len(revisions) == 0:
		return UnknownRevisions
	}
	return OtherRevisions
}

// HasOperation reports whether the Application asks for an operation.
func HasOperation(app *argo.Application) bool {
	return len(app.Operation) > 0 && string(app.Operation) != "null"
}

// Seconds returns a time in whole seconds, as the API stores it, and 0 for none.
func Seconds(t *metav1.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

func oneOrMany(one string, many []string) []string {
	if len(many) > 0 || one == "" {
		return many
	}
	return []string{one}
}
