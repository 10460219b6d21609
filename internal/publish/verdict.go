package publish

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// These reasons tell a condition of Argo CD that only mirrors the verdict from one with its usual meaning.
const (
	reasonReconciling appsetstatus.Reason = appsetstatus.ConditionReconciling
	reasonStalled     appsetstatus.Reason = appsetstatus.ConditionStalled
)

// showVerdict puts the verdict where Argo CD's pages look. They take the headline from the last condition, and the heart
// from the first that is true of ErrorOccurred, RolloutProgressing and ResourcesUpToDate.
func (p *Publisher) showVerdict(status *appsetstatus.Status) {
	ready := appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready)
	if ready.Status == "" {
		return
	}
	p.setCondition(status, appsetstatus.ConditionVerdict, ready.State())
	if p.Observing {
		return
	}
	// Only the status changes, since the reason is in a metric and the message tells who wrote the condition.
	upToDate := appsetstatus.FindCondition(status.Conditions, argo.ConditionResourcesUpToDate).State()
	if upToDate.Status != "" && !upToDate.IsFalse() {
		upToDate.Status = metav1.ConditionTrue
		if p.MirrorVerdict && !ready.State().IsTrue() {
			upToDate.Status = metav1.ConditionUnknown
		}
		p.setCondition(status, argo.ConditionResourcesUpToDate, upToDate)
	}

	holds := func(conditionType string) bool {
		return p.MirrorVerdict && appsetstatus.FindCondition(status.Conditions, conditionType).State().IsTrue()
	}
	reconciling, stalled := holds(appsetstatus.ConditionReconciling), holds(appsetstatus.ConditionStalled)

	switch occurred := appsetstatus.FindCondition(status.Conditions, argo.ConditionErrorOccurred).State(); {
	case upToDate.IsFalse() && occurred.Status != "" && occurred.Reason != reasonStalled:
		// A failure that may pass by itself does not turn the heart red yet.
		occurred.Status = metav1.ConditionTrue
		if reconciling {
			occurred.Status = metav1.ConditionUnknown
		}
		p.setCondition(status, argo.ConditionErrorOccurred, occurred)
	case stalled:
		p.setCondition(status, argo.ConditionErrorOccurred, appsetstatus.Passed(reasonStalled, ready.Message))
	case occurred.Reason == reasonStalled:
		p.setCondition(status, argo.ConditionErrorOccurred, appsetstatus.Failed(argoReasonUpToDate, argoMessageUpToDate))
	}

	switch rollout := appsetstatus.FindCondition(status.Conditions, argo.ConditionRolloutProgressing); {
	case rollout.State().IsTrue() && rollout.Reason != reasonReconciling: // A RollingSync is under way.
	case reconciling:
		p.setCondition(status, argo.ConditionRolloutProgressing, appsetstatus.Passed(reasonReconciling, "The set is not ready yet"))
	case rollout.Reason == reasonReconciling:
		status.RemoveCondition(argo.ConditionRolloutProgressing)
	}
}

// setCondition keeps the transition time that the set has, which an earlier step of the pass may have moved.
func (p *Publisher) setCondition(status *appsetstatus.Status, conditionType string, state appsetstatus.State) {
	status.SetCondition(conditionType, state, p.Clock.Now())
	if stored := appsetstatus.FindCondition(p.set.Status.Conditions, conditionType); stored.Status == state.Status {
		i := slices.IndexFunc(status.Conditions, func(c appsetstatus.Condition) bool { return c.Type == conditionType })
		status.Conditions[i].LastTransitionTime = stored.LastTransitionTime
	}
}
