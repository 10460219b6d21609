// Package readiness decides whether an Application is ready now. An Application has no observed generation, and a new
// or just-edited one reads Healthy, so its status counts only once it is known to describe the present spec.
//
// The Application health script in lua/scripts applies the same rule; its health_test.yaml tests both.
package readiness

import (
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// When is how far an Application must get to be ready.
type When int

const (
	// Synced wants it Synced and Healthy.
	Synced When = iota
	// Healthy also accepts it OutOfSync.
	Healthy
	// Applied does not read its status.
	Applied
	// Ignore is Applied for each Application, and leaves the set's verdict to Argo CD's own conditions.
	Ignore
)

// ParseWhen reads the value of [appsetstatus.AnnotationReadyWhen].
func ParseWhen(annotation string) (When, error) {
	values := map[string]When{"": Synced, "synced": Synced, "healthy": Healthy, "applied": Applied, "ignore": Ignore}
	if when, known := values[annotation]; known {
		return when, nil
	}
	return Synced, appsetstatus.Errorf(appsetstatus.ReasonInvalidSettings,
		"%q is not synced, healthy, applied or ignore", annotation)
}

// Rule says what a set asks of its Applications. The zero Rule is the default.
type Rule struct {
	When When
	// ComparedAfter, unless zero, makes an Application wait while it has a refresh pending or was last compared
	// before this time.
	ComparedAfter time.Time
}

// Judge returns the state of the Application's Ready condition. A nil Application is missing.
func (r Rule) Judge(app *argo.Application) appsetstatus.State {
	switch {
	case r.When == Applied || r.When == Ignore:
		return ready()
	case app == nil:
		return appsetstatus.Waiting(appsetstatus.ReasonMissing, "the Application does not exist yet")
	case app.DeletionTimestamp != nil:
		return progressing("being deleted")
	}
	facts := FactsOf(app)
	stamped := !r.ComparedAfter.IsZero()
	switch invalid := findCondition(app, preventsComparison); {
	case stamped && facts.RefreshRequested:
		return progressing(awaitingRevision)
	case invalid != nil: // There is no telling whether it is stale.
		return failed(appsetstatus.Reason(invalid.Type), invalid.Message)
	case !facts.Current:
		return facts.stale
	case stamped && facts.ComparedAt < r.ComparedAfter.Unix():
		return progressing(awaitingRevision)
	case facts.Operation == Running:
		return progressing(syncingMessage(app))
	case facts.Operation == Queued, facts.ComparedBeforeSyncEnded():
		return progressing(syncing)
	}
	return r.verdict(app, &facts)
}

// verdict judges an Application whose status is about the present.
func (r Rule) verdict(app *argo.Application, facts *Facts) appsetstatus.State {
	superseded := facts.LastSyncTarget == OtherSources || facts.LastSyncTarget == OtherRevisions
	// A failed sync counts until a later one succeeds, except while the Application waits for that one anyway.
	awaitsSync := superseded && r.When == Synced && app.Status.Sync.Status != "Synced"
	if last := facts.LastSync; last != nil && last.Phase != "Succeeded" && !awaitsSync {
		return failed(appsetstatus.ReasonSyncFailed, syncFailure(last))
	}
	if condition := findCondition(app, isError); condition != nil {
		return failed(appsetstatus.Reason(condition.Type), condition.Message)
	}
	status := &app.Status
	outOfSync := r.When == Synced && status.Sync.Status == "OutOfSync"
	switch status.Health.Status {
	case "Healthy":
	case "Degraded":
		if outOfSync && superseded {
			return appsetstatus.Waiting(appsetstatus.ReasonOutOfSync, "the version that it replaces is Degraded")
		}
		return appsetstatus.Failed(appsetstatus.ReasonDegraded, degradedMessage(status))
	case "Suspended":
		return appsetstatus.Waiting(appsetstatus.ReasonSuspended, "")
	case "Missing":
		return appsetstatus.Waiting(appsetstatus.ReasonMissing, "")
	default:
		return progressing("")
	}
	switch {
	case outOfSync && status.Resources.Leftover != "" && !prunesAutomatically(app):
		return appsetstatus.Waiting(appsetstatus.ReasonNeedsPruning, status.Resources.Leftover)
	case outOfSync:
		return appsetstatus.Waiting(appsetstatus.ReasonOutOfSync, "")
	case r.When == Synced && status.Sync.Status != "Synced":
		return progressing("")
	}
	return ready()
}

func prunesAutomatically(app *argo.Application) bool {
	automated := app.SyncPolicy().Automated
	return automated != nil && automated.Prune
}

func ready() appsetstatus.State { return appsetstatus.Passed(appsetstatus.ReasonReady, "") }

func progressing(message string) appsetstatus.State {
	return appsetstatus.Waiting(appsetstatus.ReasonProgressing, message)
}

func failed(reason appsetstatus.Reason, message string) appsetstatus.State {
	return appsetstatus.Failed(reason, quote(message))
}

func isError(conditionType string) bool { return strings.HasSuffix(conditionType, "Error") }

// After these Argo CD writes neither comparedTo nor reconciledAt.
func preventsComparison(conditionType string) bool {
	return conditionType == "InvalidSpecError" || conditionType == "UnknownError"
}

func failsComparison(conditionType string) bool {
	return conditionType == "ComparisonError" || preventsComparison(conditionType)
}

func findCondition(app *argo.Application, matches func(conditionType string) bool) *argo.ApplicationCondition {
	for i, condition := range app.Status.Conditions {
		if matches(condition.Type) {
			return &app.Status.Conditions[i]
		}
	}
	return nil
}
