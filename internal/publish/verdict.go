package publish

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// reasonMirrored tells a RolloutProgressing that only mirrors the verdict from that of a RollingSync.
const reasonMirrored appsetstatus.Reason = appsetstatus.ConditionReconciling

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

	rollout := appsetstatus.FindCondition(status.Conditions, argo.ConditionRolloutProgressing)
	ofRollingSync := rollout.Status != "" && rollout.Reason != reasonMirrored
	reconciling := appsetstatus.FindCondition(status.Conditions, appsetstatus.ConditionReconciling).State().IsTrue()
	switch {
	case ofRollingSync:
	case p.MirrorVerdict && reconciling:
		p.setCondition(status, argo.ConditionRolloutProgressing, appsetstatus.Passed(reasonMirrored, "The set is not ready yet"))
	default:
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
