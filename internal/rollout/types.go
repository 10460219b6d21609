package rollout

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// Input is the state of a set at one moment. Decide changes nothing in it but the cache.
type Input struct {
	Members []Member
	Now     time.Time
	// Inherited is status.applicationStatus, which may be cut. It keeps transition times and continues a rollout that
	// Argo CD began; it never opens a group.
	Inherited []argo.RolloutEntry
	// CanUpdate says whether the policy allows updates. Without them RollingSync syncs nothing, as in Argo CD. Pins still
	// move, since such a policy does not stop commits.
	CanUpdate bool
	Tolerance Tolerance
	// History and Orders must be the same in a revision as in the decision before it.
	History release.History
	Orders
	// Upstream is nil unless the set depends on others. It returns what an Application must wait for in those before it
	// goes out to a cluster with a version of a release, or nothing.
	Upstream func(argo.Target, *release.Release, *release.Version) string
	// HasDependents says that another set depends on this one.
	HasDependents bool
	// Windows, unless nil, returns the sync windows of a project.
	Windows func(project string) []argo.SyncWindow
	// Cache is optional for Decide. Keep one per set: without it every call decodes every Application.
	Cache *Cache
}

// Orders are what people and checks have said of the releases.
type Orders struct {
	Grants []Grant
	// Verdicts are in the order in which they were given.
	Verdicts []Verdict
	// Analyses has the verdicts that AnalysisRuns have come to, oldest release first.
	Analyses map[AnalysisScope][]Verdict
	// Promoted is the release that skips soaks and gates, and RolledBack the one that all go back to. Either may be 0.
	Promoted, RolledBack int
	// RollbackCause says who rolled back, and why.
	RollbackCause string
}

// Grant approves releases.
type Grant struct {
	// Releases has the [appsetstatus.Approval.Release] of each.
	Releases []string
	By       string
	At       metav1.Time
}

// Verdict is that of a gate on a release.
type Verdict struct {
	appsetstatus.Gate
	Release int
}

// Target is what an Application is to be, in a set with releases.
type Target struct {
	// Spec has no pin in it.
	Spec    json.RawMessage
	Pinning argo.Pinning
	// Stop, unless empty, is why automated sync must be off.
	Stop argo.SyncStop
	// Repins says that the live Application has another pinning.
	Repins bool
}

// Member is one wanted Application. One that is neither rendered nor failed takes no part.
type Member struct {
	// Name is the Application's name, or its origin where it has none.
	Name string
	// Rendered is the Application before [Strategy.Prepare]; nil if it failed to generate or render.
	Rendered *argo.Application
	// Live is nil if the Application does not exist.
	Live *argo.Application
	// Failed says that it failed to generate, render, validate or be written. It is neither synced nor refreshed, so
	// a failed write must stop counting once no other write is left to retry.
	Failed bool
	// Outdated says that the live spec differs from the prepared one, after the ignore rules. Releases do not read it.
	Outdated bool
	// Only releases read these. Adopted says that Live is not yet the set's, and Refused that its last write failed.
	Adopted, Refused bool
	// Unresolved, unless its status is empty, is why it has no part in the newest release.
	Unresolved appsetstatus.State
	// PrunesEverything says that status.resources of Live is not empty and that each item has requiresPruning.
	PrunesEverything bool
	// Ready is the verdict on Live, by the freshness rule or the Lua hook.
	Ready    appsetstatus.State
	Previous *appsetstatus.Rollout

	Site
	Placement argo.Placement
	// Hold, unless its status is empty, is why it may not go out whatever the order says, such as a pause.
	Hold appsetstatus.State
	// Wave is the sync wave or the step of one that failed to render, where that could be rendered alone.
	Wave *int
}

// Site says whom an Application can hold up.
type Site struct {
	Cluster argo.Target
	Lane    string
	// LaneUnknown says that it failed before its lane was known, so that it counts in each.
	LaneUnknown bool
	// Excused says that it holds up only its own cluster.
	Excused bool
}

// Decision is what to do now, and what to report.
type Decision struct {
	// Members has the length and order of [Input.Members].
	Members []MemberDecision
	// Others has, after [Strategy.Revise], the decisions on further members that have changed or ask for a write.
	Others []Other
	Waves  []appsetstatus.Wave
	// ApplicationStatus and the two conditions are nil unless RollingSync is on.
	ApplicationStatus    []argo.RolloutEntry
	RolloutProgressing   *appsetstatus.State
	InvalidRolloutConfig *appsetstatus.State
	// InUse has the releases that must be kept, newest first. Finished is the newest that all have finished, or 0.
	InUse    []int
	Finished int
	// Deployed is the newest release that has changed what any Application deploys.
	Deployed int
	// GateFailed is the newest such release that has failed a gate, or 0, and FailedGate says how.
	GateFailed int
	FailedGate string
	// Analyses are those that a group waits for.
	Analyses []Analysis
	// RequeueAfter, unless zero, is when to decide again although nothing has changed.
	RequeueAfter time.Duration
}

// Other is the decision on a member that was not given.
type Other struct {
	Name string
	MemberDecision
}

// MemberDecision is what to do with one Application.
type MemberDecision struct {
	// HoldWrite forbids creating or updating it.
	HoldWrite bool
	// Target is what it is to be, and Standstill what it is to be if its spec cannot be written. Both are nil in a set
	// without releases, and may be for one that does not exist.
	Target, Standstill *Target
	// Operation, unless nil, starts a sync when it is written as the Application's operation.
	Operation json.RawMessage
	// Refresh asks for the annotation argocd.argoproj.io/refresh: normal.
	Refresh bool
	// Waiting, unless its status is empty, replaces a Ready state that is no failure.
	Waiting  appsetstatus.State
	Rollout  *appsetstatus.Rollout
	Warnings []string
	// Unfinished says that what comes after it must wait, even if it reads ready.
	Unfinished bool
	// Finished is the newest release that it has finished, or 0.
	Finished int
}
