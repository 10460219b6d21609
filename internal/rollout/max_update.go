package rollout

import (
	"cmp"
	"fmt"
	"slices"
)

// inTurn returns as many candidates as maxUpdate allows, and has the others wait. Those that are unhealthy go first, so
// that a fix is tried on them before it touches any other.
func (d *decider) inTurn(g *group, candidates []*member) []*member {
	if len(candidates) == 0 || !d.rolling() {
		return candidates
	}
	limit := d.steps[g.number-1].limit(len(g.members))
	if limit == 0 && d.releases {
		return candidates // They get their pins, and are synced by hand.
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(candidates, func(a, b *member) int {
		return cmp.Or(rank[a.disrupted()]-rank[b.disrupted()], a.state.Release-b.state.Release, byName(a, b))
	})
	updating := g.filter(func(m *member) bool {
		reusesItsPlace := m.turn && m.disrupted()
		return m.updating() && !reusesItsPlace && !m.Excused
	})
	givenUp := 0
	for _, m := range updating {
		if m.phase == phaseNotReady && m.Ready.IsFalse() {
			givenUp++
		}
	}
	occupied := len(updating) - min(givenUp, d.Tolerance.of(len(g.members)))
	free := min(max(0, limit-occupied), len(candidates))
	full := fmt.Sprintf("waits for a sync by hand, since %s has maxUpdate 0", d.groupName(g.number))
	if limit > 0 {
		full = fmt.Sprintf("waits its turn in %s, which updates %d at a time: %s", d.groupName(g.number), limit,
			list(append(updating, candidates[:free]...), nil))
	}
	for _, m := range candidates[free:] {
		m.wait(behindOrder(full))
	}
	return candidates[:free]
}

// updating reports whether it takes up one of its step's maxUpdate.
func (m *member) updating() bool {
	switch m.phase {
	case phaseMissing, phaseReady:
		return false
	case phaseSyncing, phaseSyncFinished, phaseNotReady:
		return true
	default:
		return m.state.Since != nil || m.disrupted()
	}
}

// disrupted reports whether an earlier sync left it unhealthy or, under releases, whether it is anything but ready.
func (m *member) disrupted() bool {
	if m.releasePosition != nil {
		return m.Live != nil && m.phase != phaseReady && (m.state.Since != nil || m.phase == phaseNotReady || m.Live.Status.Health.Status != "Healthy")
	}
	return m.LastSync != nil && m.Live.Status.Health.Status != "Healthy"
}
