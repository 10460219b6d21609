package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// snapshot is what the last pass over a set tells event handlers and metrics. It never changes.
type snapshot struct {
	usesClusters, usesHooks, sourceFailed, wantsAnothersName bool

	labels               map[string]string
	owned, heldDeletions int
	conditions           []appsetstatus.Condition
	// causes counts every entry.
	causes map[cause]int
}

// cause is the condition that explains an entry, without its message.
type cause struct {
	stage  string
	status metav1.ConditionStatus
	reason appsetstatus.Reason
}

func (p *pass) takeSnapshot() *snapshot {
	status := p.state.status
	s := &snapshot{
		usesClusters: p.state.desire.UsesClusters, wantsAnothersName: p.wantsAnothersName,
		usesHooks: p.settings.SetHook.ConfigMap != "" || p.settings.ApplicationHook.ConfigMap != "",
		labels:    p.set.Labels, owned: len(p.owned), conditions: status.Conditions, causes: map[cause]int{},
	}
	_, s.sourceFailed = p.state.desire.SourceFailure()
	if status.HeldDeletions != nil {
		s.heldDeletions = status.HeldDeletions.Count
	}
	for i := range status.Applications {
		condition := status.Applications[i].Cause()
		s.causes[cause{condition.Type, condition.Status, condition.Reason}]++
	}
	return s
}
