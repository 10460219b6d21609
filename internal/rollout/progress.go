package rollout

import (
	"cmp"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// The values of status.applicationStatus[].status.
const (
	statusWaiting     = "Waiting"
	statusPending     = "Pending"
	statusProgressing = "Progressing"
	statusHealthy     = "Healthy"
)

var rolloutComplete = appsetstatus.Failed("ApplicationSetRolloutComplete", "every step is rolled out")

// reportSteps fills in what Argo CD's UI and health check read under RollingSync.
func (d *decider) reportSteps() {
	entries := make([]argo.RolloutEntry, 0, len(d.members))
	unfinished := unlimited
	for i := range d.members {
		m := &d.members[i]
		status := statusWaiting
		if m.Live != nil {
			entries = append(entries, d.entry(m))
			status = entries[len(entries)-1].Status
		}
		if m.group != nil && status != statusHealthy && !m.Excused {
			unfinished = min(unfinished, *m.group)
		}
	}
	slices.SortFunc(entries, func(a, b argo.RolloutEntry) int { return cmp.Compare(a.Application, b.Application) })
	// Elements that collide on a name have one Application.
	d.decision.ApplicationStatus = slices.CompactFunc(entries, func(a, b argo.RolloutEntry) bool {
		return a.Application == b.Application
	})

	progressing := rolloutComplete
	if unfinished != unlimited {
		progressing = appsetstatus.State{
			Status: metav1.ConditionTrue, Reason: "ApplicationSetModified", Message: "rolling out " + d.groupName(unfinished),
		}
	}
	d.decision.RolloutProgressing = &progressing
	d.decision.InvalidRolloutConfig = configCondition(d.stepsFault())
}

func (d *decider) entry(m *member) argo.RolloutEntry {
	entry := argo.RolloutEntry{
		Application: m.Name, Step: "-1", TargetRevisions: m.Revisions, LastTransitionTime: metav1.Unix(d.Now.Unix(), 0),
	}
	if m.group != nil {
		entry.Step = strconv.Itoa(*m.group)
	}
	entry.Status, entry.Message = m.stepStatus()
	if old := m.inherited; old != nil && old.Status == entry.Status && !old.LastTransitionTime.IsZero() {
		entry.LastTransitionTime = old.LastTransitionTime
	}
	return entry
}

func (m *member) stepStatus() (status, message string) {
	unchanged := m.Current && !m.outdated && !m.phase.needsSync()
	// As in Argo CD, Healthy outlasts later drift and degradation. The order does not rely on it.
	staysHealthy := m.wasHealthy() && m.decision.Rollout.Synced != ""
	healthy := m.phase == phaseReady || staysHealthy
	deployed := m.syncAttempted() || m.phase == phaseSyncFinished || synced(m.Live)
	switch {
	case m.decision.Operation != nil:
		return statusPending, "a sync was requested"
	case unchanged && healthy:
		return statusHealthy, "rolled out"
	case m.Operation == readiness.Running, m.Operation == readiness.Idle && unchanged && deployed:
		return statusProgressing, "not ready yet"
	case m.Operation == readiness.Queued:
		return statusPending, "a sync was requested"
	}
	return statusWaiting, cmp.Or(m.decision.Waiting.Message, "has a change that is not synced yet")
}
