package rollout

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// sync decides for one step of a plain RollingSync, which holds only syncs, as in Argo CD.
func (d *decider) sync(l *lane, g *group) {
	var candidates []*member
	for _, m := range g.members {
		closed := cmp.Or(gate{State: m.Hold}, l.closed, l.closedOn[m.Cluster.Server])
		if !closed.open() {
			// A queued or retrying sync would pick up the new spec.
			m.decision.HoldWrite = m.outdated && m.phase == phaseSyncing
			if m.pending() {
				m.wait(closed)
			}
		}
		if !m.failed && d.CanUpdate && d.admit(l, m, closed) {
			m.turn = true
			candidates = append(candidates, m)
		}
	}
	for _, m := range d.inTurn(g, candidates) {
		m.decision.Operation = syncOperation(m, d.groupName(g.number), g == l.groups[0])
		m.decision.Waiting = appsetstatus.Waiting(appsetstatus.ReasonProgressing, "syncing")
		m.decision.Rollout.Synced = ""
	}
}

// admit reports whether a member needs a sync that may start now. Otherwise it records what is awaited.
func (d *decider) admit(l *lane, m *member, closed gate) bool {
	if m.phase == phaseSyncFinished && m.comparedAsSyncEnded() {
		d.refresh(m, m.ComparedAt, true)
	}
	if !m.phase.settled() || m.outdated || !m.pending() && !d.earlier.rollsOutOtherThan(m.heads) {
		return false
	}
	closed = cmp.Or(closed, behindOrder(d.confirm(m, closed.open())), behindOrder(d.confirmExcused(l, m)))
	if closed.open() && m.due() {
		closed = d.window(m)
	}
	if !closed.open() {
		m.wait(closed)
	}
	return m.due() && closed.open()
}
