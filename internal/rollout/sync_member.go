package rollout

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

func (m *member) assessSync(canUpdate bool) {
	if m.Live == nil {
		return
	}
	m.outdated = m.Outdated && canUpdate
	m.remember()
	switch {
	case m.Operation != readiness.Idle:
		m.phase = phaseSyncing
	// Times are whole seconds. Within one, Synced shows that the comparison came second; OutOfSync shows nothing.
	case m.ComparedBeforeSyncEnded(), m.comparedAsSyncEnded() && outOfSync(m.Live):
		m.phase = phaseSyncFinished
	case !m.Current, m.ComparisonFailed, m.Live.DeletionTimestamp != nil:
		m.phase = phaseUnknown
	default:
		if synced(m.Live) {
			m.decision.Rollout.Synced = m.targetDigest
		}
		m.phase = m.settledPhase()
	}
}

func (m *member) settledPhase() phase {
	changed := outOfSync(m.Live) && !m.drifted()
	switch {
	// A rule that accepts OutOfSync must not let a group through whose sync is still to come.
	case !m.syncAttempted() && (changed || m.lastSyncFailed()):
		return phaseNeedsSync
	case m.Ready.IsTrue():
		return phaseReady
	case m.drifted():
		return phaseDrifted
	}
	return phaseNotReady
}

func (m *member) drifted() bool { return m.decision.Rollout.Synced != "" && outOfSync(m.Live) }

func (m *member) comparedAsSyncEnded() bool {
	return m.LastSync != nil && m.ComparedAt != 0 && m.ComparedAt == readiness.Seconds(m.LastSync.FinishedAt)
}

// syncAttempted reports whether the last sync was of the present spec and revisions.
func (m *member) syncAttempted() bool {
	return m.LastSyncTarget == readiness.PresentTarget && m.decision.Rollout.SupersededSync == nil
}

func (m *member) lastSyncFailed() bool {
	return m.LastSyncTarget == readiness.PresentTarget && m.LastSync.Phase != "Succeeded"
}

// remember carries over the stored state that still holds.
func (m *member) remember() {
	state := m.decision.Rollout
	state.Spec = m.specDigest
	if m.LastSync != nil && m.lastSuperseded() {
		state.SupersededSync = m.LastSync.StartedAt
	}
	if m.wasSynced() {
		state.Synced = m.targetDigest
	}
}

// lastSuperseded reports whether the spec changed after the last operation started. An operation records only its
// sources, so a new destination or sync option would go unnoticed otherwise.
func (m *member) lastSuperseded() bool {
	if previous := m.Previous; previous != nil {
		alreadyKnown := previous.SupersededSync != nil && previous.SupersededSync.Equal(m.LastSync.StartedAt)
		return alreadyKnown || previous.Spec != m.specDigest
	}
	entry := m.inherited
	return entry != nil && slices.Contains([]string{statusWaiting, statusPending}, entry.Status) &&
		readiness.Seconds(m.LastSync.StartedAt) < readiness.Seconds(&entry.LastTransitionTime)
}

func (m *member) wasSynced() bool {
	if m.Previous != nil {
		return m.Previous.Synced == m.targetDigest
	}
	return m.wasHealthy() && m.LastSyncTarget.HasPresentSources()
}

// wasHealthy reports whether status.applicationStatus has it Healthy at its present revisions.
func (m *member) wasHealthy() bool {
	return m.inherited != nil && m.inherited.Status == statusHealthy && slices.Equal(m.inherited.TargetRevisions, m.Revisions)
}

// due reports whether the engine has a change to sync, once the order allows it.
func (m *member) due() bool {
	return m.phase == phaseNeedsSync && !m.failed && !m.outdated && !m.wouldEmpty()
}

// wouldEmpty is the case that automated sync refuses without allowEmpty, and that a requested sync would not.
func (m *member) wouldEmpty() bool {
	return m.PrunesEverything && m.template.Prunes() && !m.template.Automated.AllowEmpty
}

// pending reports whether something of it is still to go out, so that a closed group is what it waits for.
func (m *member) pending() bool {
	awaitsComparison := m.phase != phaseSyncing && !m.Current && !m.ComparisonFailed
	unfinished := m.phase == phaseMissing || m.outdated || m.phase.needsSync() || awaitsComparison
	return unfinished && !m.failed
}
