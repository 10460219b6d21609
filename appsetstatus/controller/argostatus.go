package controller

import (
	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// This file keeps the fields and conditions that Argo CD's UI, CLI and alerts read.

const (
	argoReasonUpToDate appsetstatus.Reason = "ApplicationSetUpToDate"
	argoReasonError    appsetstatus.Reason = "ErrorOccurred"
)

// setArgoConditions does nothing in observe mode, where they are Argo CD's to write.
func (p *pass) setArgoConditions(status *appsetstatus.Status) {
	if p.config.Mode == Observe {
		return
	}
	const upToDate = "No Application failed to generate, render or apply"
	errorOccurred, resources := appsetstatus.Failed(argoReasonUpToDate, upToDate), appsetstatus.Passed(argoReasonUpToDate, upToDate)
	generated := appsetstatus.Passed("ParametersGenerated", "All parameters were generated")
	if failure, failed := status.EarliestFailure(); failed && failure.Stage != appsetstatus.Ready {
		message := failure.String()
		errorOccurred, resources = appsetstatus.Passed(p.argoReason(failure), message), appsetstatus.Failed(argoReasonError, message)
		if failure.Stage != appsetstatus.ResourcesApplied {
			generated = appsetstatus.Failed(argoReasonError, message)
		}
	}
	status.SetCondition(argo.ConditionErrorOccurred, errorOccurred, p.now)
	status.SetCondition(argo.ConditionResourcesUpToDate, resources, p.now)
	status.SetCondition(string(appsetstatus.ParametersGenerated), generated, p.now)
	if rolling := p.decision.RolloutProgressing; rolling != nil {
		status.SetCondition(argo.ConditionRolloutProgressing, *rolling, p.now)
	} else {
		status.RemoveCondition(argo.ConditionRolloutProgressing)
	}
}

func (p *pass) argoReason(failure appsetstatus.Failure) appsetstatus.Reason {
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
	case p.policy.CanUpdate():
		return "UpdateApplicationError"
	default:
		return "CreateApplicationError"
	}
}

// argoHealth is status.health: it says whether the Applications were written, not whether they are healthy.
func argoHealth(conditions []appsetstatus.Condition) *argo.Health {
	for _, rule := range [...]struct{ condition, health string }{
		{argo.ConditionErrorOccurred, "Degraded"}, {argo.ConditionRolloutProgressing, "Progressing"}, {argo.ConditionResourcesUpToDate, "Healthy"},
	} {
		if condition := appsetstatus.FindCondition(conditions, rule.condition); condition.State().IsTrue() {
			return &argo.Health{Status: rule.health, Message: condition.Message}
		}
	}
	return &argo.Health{Status: "Unknown", Message: "Argo CD has not reported on the set yet"}
}

// argoVerdict is the verdict under ready-when: ignore.
func argoVerdict(conditions []appsetstatus.Condition) appsetstatus.Verdict {
	switch health := argoHealth(conditions); health.Status {
	case "Healthy":
		return appsetstatus.Verdict{Ready: appsetstatus.Passed(appsetstatus.ReasonReady, health.Message)}
	case "Degraded":
		return appsetstatus.Verdict{Ready: appsetstatus.Failed(appsetstatus.ReasonDegraded, health.Message), Stalled: true}
	default:
		return appsetstatus.Verdict{Ready: appsetstatus.Waiting(appsetstatus.ReasonProgressing, health.Message)}
	}
}

// sampleResources is the length of a list of resources that cannot be whole. Thousands would make each write of the
// set, by anyone, take the API server most of a second, for a list that still lacks most Applications.
const sampleResources = 200

// argoResources lists the Applications by name, or only the first ones if there are more than the limit; zero is none.
func (p *pass) argoResources() []argo.Resource {
	names := p.ownedNames
	if limit := p.config.MaxResourcesInStatus; limit > 0 && len(names) > limit {
		names = names[:min(limit, sampleResources)]
	}
	var resources []argo.Resource
	for _, name := range names {
		app := p.owned[name]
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
