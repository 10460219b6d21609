package appsetstatus

import "strings"

// Annotations that users put on an ApplicationSet.
const (
	// AnnotationReadyWhen is "synced" (the default), "healthy", "applied" or "ignore".
	AnnotationReadyWhen = "appsetstatus.io/ready-when"
	// AnnotationMinApplications keeps a set with fewer Applications progressing.
	AnnotationMinApplications = "appsetstatus.io/min-applications"
	// AnnotationRevision is a stamp; a new one refreshes the Applications and waits until each was compared again.
	AnnotationRevision = "appsetstatus.io/revision"
	// AnnotationHealth is CONFIGMAP/KEY of a Lua hook that decides the set's health.
	AnnotationHealth = "appsetstatus.io/health"
	// AnnotationApplicationHealth is CONFIGMAP/KEY of a Lua hook that decides each Application's health.
	AnnotationApplicationHealth = "appsetstatus.io/application-health"
	// AnnotationSyncWaves set to "true" rolls the Applications out in the order of their sync waves.
	AnnotationSyncWaves = "appsetstatus.io/sync-waves"
	// AnnotationPrune set to "eager" deletes even while a wanted Application could not be created.
	AnnotationPrune = "appsetstatus.io/prune"
	// AnnotationMaxDeletions is "auto", "off", or the count or percentage of Applications that may go unconfirmed.
	AnnotationMaxDeletions = "appsetstatus.io/max-deletions"
	// AnnotationLanes is "cluster" or "label:KEY". The order then holds within each lane, and no lane waits for another.
	AnnotationLanes = "appsetstatus.io/lanes"
	// AnnotationDependsOn lists the sets that go first: SET for its Applications on the same cluster, SET/* for all.
	AnnotationDependsOn = "appsetstatus.io/depends-on"
	// AnnotationMaxUnavailable is the count or percentage of a group that may be not ready when the next one opens.
	AnnotationMaxUnavailable = "appsetstatus.io/max-unavailable"
	// AnnotationPaused says why nothing is written or synced. It may also be put on an Application.
	AnnotationPaused = "appsetstatus.io/paused"
	// AnnotationOnGateFailure set to "rollback" takes the set back when a release fails a gate.
	AnnotationOnGateFailure = "appsetstatus.io/on-gate-failure"
	// AnnotationMissingParameters set to "keep" writes an Application even if its spec lacks a parameter.
	AnnotationMissingParameters = "appsetstatus.io/missing-parameters"
	// AnnotationCommitStatus is "true" for statuses on the commits of pull requests, or says how to reach a provider.
	AnnotationCommitStatus = "appsetstatus.io/commit-status"
	// AnnotationExpireAfter is how long a pull request keeps its Applications without a push, such as "14d" or "36h".
	AnnotationExpireAfter = "appsetstatus.io/expire-after"
	// AnnotationSkipDrafts set to "true" gives a pull request no Application while it is a draft.
	AnnotationSkipDrafts = "appsetstatus.io/skip-drafts"
)

// Annotations that users put in a set's template.
const (
	// AnnotationSoak is how long the Application must have been ready before later groups go on.
	AnnotationSoak = "appsetstatus.io/soak"
	// AnnotationApproval set to "required" makes each release of the Application wait for an [ActionApprove].
	AnnotationApproval = "appsetstatus.io/approval"
	// AnnotationDeadline is how long, beyond its soak, an unfinished release keeps the next one from the Application's group.
	AnnotationDeadline = "appsetstatus.io/deadline"
	// AnnotationGates lists the checks that must pass on the Application's release before later groups get it.
	AnnotationGates = "appsetstatus.io/gates"
	// AnnotationAnalysis lists the AnalysisTemplates of Argo Rollouts that decide gates of the same names.
	AnnotationAnalysis = "appsetstatus.io/analysis"
	// AnnotationMovedFrom is [SET/]NAME of the Application whose workloads this one takes over.
	AnnotationMovedFrom = "appsetstatus.io/moved-from"
	// AnnotationURL is where the Application can be visited, and the link of its commit status.
	AnnotationURL = "appsetstatus.io/url"
)

// AnnotationExcused says why a cluster Secret or an Application holds up no other cluster and does not count
// toward the verdict.
const AnnotationExcused = "appsetstatus.io/excused"

// Annotations that the controller writes on an Application.
const (
	// AnnotationAutomatedSync says why its automated sync is turned off.
	AnnotationAutomatedSync = "appsetstatus.io/automated-sync"
	// AnnotationRelease has the number of the last release that changed it, and a digest of what that gave it.
	AnnotationRelease = "appsetstatus.io/release"
	// AnnotationPins has, as JSON, the branch, tag or range that each pinned source follows.
	AnnotationPins = "appsetstatus.io/pins"
	// AnnotationComparing is present while Argo CD compares it with a release that may need no approval.
	AnnotationComparing = "appsetstatus.io/comparing"
)

// Reasoned returns the reason in a value of [AnnotationPaused] or [AnnotationExcused], or nothing if the value says no.
func Reasoned(value string) string {
	switch strings.ToLower(strings.TrimSpace(value)) {
	case "", "false", "no", "off", "0":
		return ""
	}
	return value
}
