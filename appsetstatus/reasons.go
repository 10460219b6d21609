package appsetstatus

import (
	"fmt"
	"strings"
)

// Stage is a step that every item goes through, and the type of the condition that records it.
type Stage string

// The stages, in order.
const (
	ParametersGenerated Stage = "ParametersGenerated"
	TemplateRendered    Stage = "TemplateRendered"
	ResourcesApplied    Stage = "ResourcesApplied"
	Ready               Stage = "Ready"
)

// The condition types that a set has besides those of the stages.
const (
	// ConditionObserved has the message "generation 7", or "generation 7, revision STAMP" for a stamped set.
	ConditionObserved = "Observed"
	// ConditionReconciling is True while the set may become ready without help.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is True when the set needs a person.
	ConditionStalled = "Stalled"
	// ConditionVerdict repeats Ready. It sorts last, and Argo CD shows the last condition as a set's headline.
	ConditionVerdict = "Verdict"
)

// Reason says in one word why a condition has its status. An Application's own error condition, such as
// ComparisonError, appears as a reason under its type.
type Reason string

// Reasons of a condition that is True.
const (
	ReasonGenerated        Reason = "Generated"
	ReasonRendered         Reason = "Rendered"
	ReasonApplied          Reason = "Applied"
	ReasonRetainedByPolicy Reason = "RetainedByPolicy"
	ReasonReady            Reason = "Ready"
	ReasonEmpty            Reason = "Empty"
	ReasonObserved         Reason = "Observed"
)

// Reasons of a failure to generate.
const (
	ReasonSourceUnavailable Reason = "SourceUnavailable"
	ReasonRateLimited       Reason = "RateLimited"
	ReasonUnauthorized      Reason = "Unauthorized"
	ReasonInvalidParameters Reason = "InvalidParameters"
	ReasonInvalidGenerator  Reason = "InvalidGenerator"
	ReasonLimitExceeded     Reason = "LimitExceeded"
)

// Reasons of a failure to render, besides [ReasonLimitExceeded].
const (
	ReasonMissingParameter Reason = "MissingParameter"
	ReasonInvalidTemplate  Reason = "InvalidTemplate"
	ReasonInvalidPatch     Reason = "InvalidPatch"
	ReasonNotGenerated     Reason = "NotGenerated"
)

// Reasons of a failure to apply.
const (
	ReasonInvalidName        Reason = "InvalidName"
	ReasonDuplicateName      Reason = "DuplicateName"
	ReasonProjectNotFound    Reason = "ProjectNotFound"
	ReasonInvalidDestination Reason = "InvalidDestination"
	ReasonInvalidWave        Reason = "InvalidWave"
	ReasonOwnedByOther       Reason = "OwnedByOther"
	ReasonRejected           Reason = "Rejected"
	ReasonAPIUnavailable     Reason = "APIUnavailable"
	ReasonDeleteFailed       Reason = "DeleteFailed"
	// ReasonUnreadable means that the live Application cannot be decoded. It is left alone.
	ReasonUnreadable  Reason = "Unreadable"
	ReasonNotRendered Reason = "NotRendered"
)

// Reasons of a failure to become ready.
const (
	ReasonNotApplied Reason = "NotApplied"
	ReasonDegraded   Reason = "Degraded"
	ReasonSyncFailed Reason = "SyncFailed"
	ReasonGateFailed Reason = "GateFailed"
	// ReasonHookFailed means that a Lua hook is missing or gave no verdict.
	ReasonHookFailed Reason = "HookFailed"
	// ReasonInvalidSettings means that an annotation or the strategy of the set cannot be understood.
	ReasonInvalidSettings Reason = "InvalidSettings"
)

// Reasons of a condition that is Unknown.
const (
	ReasonProgressing      Reason = "Progressing"
	ReasonOutOfSync        Reason = "OutOfSync"
	ReasonSuspended        Reason = "Suspended"
	ReasonMissing          Reason = "Missing"
	ReasonWaitingForWave   Reason = "WaitingForWave"
	ReasonDeletionHeld     Reason = "DeletionHeld"
	ReasonPending          Reason = "Pending"
	ReasonBlockedBySibling Reason = "BlockedBySibling"
	// ReasonWaitingForMove marks an Application that may be passing between sets. It does not count toward the verdict.
	ReasonWaitingForMove Reason = "WaitingForMove"
	// ReasonDeleting marks a set that is being deleted.
	ReasonDeleting Reason = "Deleting"
	// ReasonNeedsPruning means that only resources which left the source differ, and no automated sync removes them.
	ReasonNeedsPruning Reason = "NeedsPruning"
	// ReasonTooFewApplications is that of a set with fewer than [AnnotationMinApplications].
	ReasonTooFewApplications Reason = "TooFewApplications"
	// The controls of a release.
	ReasonWaitingForDependency Reason = "WaitingForDependency"
	ReasonWaitingForApproval   Reason = "WaitingForApproval"
	ReasonWaitingForWindow     Reason = "WaitingForWindow"
	ReasonWaitingForGate       Reason = "WaitingForGate"
	ReasonRolledBack           Reason = "RolledBack"
	ReasonSoaking              Reason = "Soaking"
	ReasonPaused               Reason = "Paused"
	ReasonExcused              Reason = "Excused"
	// ReasonNotChecked marks what cannot be known without a cluster.
	ReasonNotChecked Reason = "NotChecked"
)

// Transient reports whether a failure with this reason may pass by itself.
func (r Reason) Transient() bool {
	switch r {
	case ReasonSourceUnavailable, ReasonRateLimited, ReasonProjectNotFound, ReasonInvalidDestination,
		ReasonAPIUnavailable, ReasonDeleteFailed:
		return true
	}
	// Argo CD ends the type of each error condition of an Application this way.
	return strings.HasSuffix(string(r), "Error")
}

// Error is a failure with its reason. Its message goes into status, so it holds no credential, time or request id.
type Error struct {
	Reason  Reason
	Message string
}

// Errorf returns an [*Error].
func Errorf(reason Reason, format string, args ...any) error {
	return &Error{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }
