package publish

import (
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// This file keeps the fields and conditions that Argo CD's UI, CLI and alerts read.

const (
	argoReasonUpToDate appsetstatus.Reason = "ApplicationSetUpToDate"
	argoReasonError    appsetstatus.Reason = "ErrorOccurred"

	argoMessageUpToDate = "No Application failed to generate, render or apply"
	// sampleResources is the length of a list of resources that cannot be whole. Thousands would make each write of the
	// set, by anyone, take the API server most of a second, for a list that still lacks most Applications.
	sampleResources = 200
)

// ArgoConditions has what Argo CD's conditions depend on besides the entries.
type ArgoConditions struct {
	CanUpdate bool
	// RolloutProgressing and InvalidRolloutConfig are nil unless RollingSync is on.
	RolloutProgressing, InvalidRolloutConfig *appsetstatus.State
}

// SetIn puts the conditions into a status that has every entry.
func (a ArgoConditions) SetIn(status *appsetstatus.Status, now time.Time) {
	errorOccurred := appsetstatus.Failed(argoReasonUpToDate, argoMessageUpToDate)
	resources := appsetstatus.Passed(argoReasonUpToDate, argoMessageUpToDate)
	generated := appsetstatus.Passed("ParametersGenerated", "All parameters were generated")
	if failure, failed := status.EarliestFailure(); failed && failure.Stage != appsetstatus.Ready {
		errorOccurred = appsetstatus.Passed(a.reason(failure), failure.String())
		resources = appsetstatus.Failed(argoReasonError, errorOccurred.Message)
		if failure.Stage != appsetstatus.ResourcesApplied {
			generated = resources
		}
	}
	status.SetCondition(argo.ConditionErrorOccurred, errorOccurred, now)
	status.SetCondition(argo.ConditionResourcesUpToDate, resources, now)
	status.SetCondition(string(appsetstatus.ParametersGenerated), generated, now)
	setOrRemove(status, argo.ConditionRolloutProgressing, a.RolloutProgressing, now)
	setOrRemove(status, argo.ConditionInvalidRolloutConfig, a.InvalidRolloutConfig, now)
}

func setOrRemove(status *appsetstatus.Status, conditionType string, state *appsetstatus.State, now time.Time) {
	if state == nil {
		status.RemoveCondition(conditionType)
		return
	}
	status.SetCondition(conditionType, *state, now)
}

func (a ArgoConditions) reason(failure appsetstatus.Failure) appsetstatus.Reason {
	written := failure.Reason == appsetstatus.ReasonRejected || failure.Reason == appsetstatus.ReasonAPIUnavailable ||
		failure.Reason == appsetstatus.ReasonOwnedByOther || failure.Reason == appsetstatus.ReasonInvalidName
	switch {
	case failure.Stage == appsetstatus.ParametersGenerated:
		return "ApplicationGenerationFromParamsError"
	case failure.Stage == appsetstatus.TemplateRendered:
		return "RenderTemplateParamsError"
	case failure.Reason == appsetstatus.ReasonDeleteFailed:
		return "DeleteApplicationError"
	case !written:
		return "ApplicationValidationError"
	case a.CanUpdate:
		return "UpdateApplicationError"
	default:
		return "CreateApplicationError"
	}
}

// hasOurArgoConditions reports whether they are as we would write them for these entries, and so not Argo CD's own.
func hasOurArgoConditions(status appsetstatus.Status) bool {
	ours := status
	ArgoConditions{}.SetIn(&ours, time.Time{})
	stored := appsetstatus.FindCondition(status.Conditions, argo.ConditionResourcesUpToDate)
	expected := appsetstatus.FindCondition(ours.Conditions, argo.ConditionResourcesUpToDate)
	// The status may mirror the verdict.
	return stored.Reason == expected.Reason && stored.Message == expected.Message
}

// argoResources lists the Applications by name, or only the first ones if there are more than the limit; zero is none.
func argoResources(owned Owned, limit int) (resources []argo.Resource) {
	names := owned.Names
	if limit > 0 && len(names) > limit {
		names = names[:min(limit, sampleResources)]
	}
	for _, name := range names {
		app := owned.Applications[name]
		resource := argo.Resource{
			Group: argo.GroupVersion.Group, Version: argo.GroupVersion.Version, Kind: "Application",
			Namespace: app.Namespace, Name: name, Status: app.Status.Sync.Status,
		}
		if health := app.Status.Health.Status; health != "" {
			resource.Health = &argo.Health{Status: health}
		}
		resources = append(resources, resource)
	}
	return resources
}
