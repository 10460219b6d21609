package rollout

import (
	"encoding/json"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Input is the state of a set at one moment. Decide changes nothing in it but the cache.
type Input struct {
	Members []Member
	Now     time.Time
	// Inherited is status.applicationStatus, which may be cut. It keeps transition times and continues a rollout that
	// Argo CD began; it never opens a group.
	Inherited []argo.RolloutEntry
	// CanUpdate says whether the policy allows updates. Without them RollingSync syncs nothing, as in Argo CD. Waves
	// still sync, since they stand in for the automated sync that such a policy does not stop.
	CanUpdate bool
	Tolerance Tolerance
	Grants    []appsetstatus.Grant
	// Upstream is nil unless the set depends on others. It returns what an Application must wait for in those before it
	// goes out to a cluster with its sources at the given heads, or nothing.
	Upstream func(argo.Target, []Head) string
	// Windows, unless nil, returns the sync windows of a project.
	Windows func(project string) []argo.SyncWindow
	// Cache is optional for Decide. Keep one per set: without it every call decodes every Application.
	Cache *Cache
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
	// Outdated says that the live spec differs from the prepared one, after the ignore rules.
	Outdated bool
	// PrunesEverything says that status.resources of Live is not empty and that each item has requiresPruning.
	PrunesEverything bool
	// Ready is the verdict on Live, by the freshness rule or the Lua hook.
	Ready    appsetstatus.State
	Previous *appsetstatus.Rollout

	Site
	Placement argo.Placement
	// Changes has the fields in which the live Application differs from the prepared one.
	Changes []string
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
	// Operation, unless nil, starts a sync when it is written as the Application's operation.
	Operation json.RawMessage
	// Refresh asks for the annotation argocd.argoproj.io/refresh: normal.
	Refresh bool
	// Waiting, unless its status is empty, replaces the Ready state.
	Waiting  appsetstatus.State
	Rollout  *appsetstatus.Rollout
	Warnings []string
	// Unfinished says that what comes after it must wait, even if it reads ready.
	Unfinished bool
}
