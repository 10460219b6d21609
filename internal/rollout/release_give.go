package rollout

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// give decides which release each member of a group gets, and which of them the next group may have.
func (d *decider) give(l *lane, g *group) {
	followed := g != l.groups[len(l.groups)-1]
	shared := ceiling{index: len(d.History) - 1}
	if followed {
		shared = d.ceilingOf(l, g, g.members)
	}
	var candidates []*member
	next := map[*member]*release.Version{}
	for _, m := range g.members {
		limit := shared
		// One that holds up nobody else in its group must still get to finish.
		if (!followed || m.Excused) && (followed || d.HasDependents || m.soaking() || m.awaitsGate()) {
			if own := d.ceilingOf(l, g, []*member{m}); own.index < limit.index {
				limit = own
			}
		}
		if v := d.choose(l, m, limit); v != nil {
			m.turn, next[m], candidates = true, v, append(candidates, m)
		}
	}
	for _, m := range d.inTurn(g, candidates) {
		m.take(next[m], next[m].Pins)
	}
	d.closeUnfinishedReleases(l, g)
}

// giveUngrouped is for those that match no step. No group holds them, and they hold none.
func (d *decider) giveUngrouped(l *lane) {
	for _, m := range l.members {
		if m.group != nil {
			continue
		}
		if v := d.choose(l, m, ceiling{index: len(d.History) - 1}); v != nil {
			m.take(v, v.Pins)
		}
	}
}

// ceiling is the newest release that some members may take without interrupting one that is under way among them.
type ceiling struct {
	index int
	// closed is what a later one waits for.
	closed gate
}

func (d *decider) ceilingOf(l *lane, g *group, members []*member) ceiling {
	limit := ceiling{index: len(d.History) - 1}
	var busy, unfinished []*member
	counted, failed, present := 0, 0, 0
	for _, m := range members {
		if m.Excused && len(members) > 1 {
			continue
		}
		counted, present = counted+1, max(present, m.number)
		if m.busy() {
			busy, unfinished = append(busy, m), append(unfinished, m)
		} else if m.hasFailed() {
			failed, unfinished = failed+1, append(unfinished, m)
		}
	}
	// A hot fix goes first, and everything else waits for it.
	if promoted := d.History.Index(d.Promoted); slices.ContainsFunc(members, func(m *member) bool { return m.isBehind(promoted) }) && promoted >= 0 &&
		present <= d.Promoted && d.anyMayTake(l, members, promoted) {
		return ceiling{promoted, behindOrder(fmt.Sprintf("waits for release %d, which is promoted", d.Promoted))}
	}
	if failed > d.Tolerance.of(counted) {
		return limit // The release is not going to finish, and the next may be the fix.
	}
	// Under maxUpdate, those that have had their turn must let the others catch up.
	if index := d.History.Index(present); d.rolling() && index >= 0 && d.anyMayTake(l, members, index) {
		limit = ceiling{index, behindOrder(fmt.Sprintf("waits for %s to finish release %d", d.groupName(g.number), present))}
	}
	if len(busy) == 0 || d.tolerates(unfinished, counted) {
		return limit
	}
	for _, m := range busy {
		number := m.number
		if m.pinning.Trial != nil {
			number = release.NumberOf(m.pinning.Trial.Release)
		} else if m.equal != nil {
			number = m.equal.Number
		}
		limit.index = min(limit.index, m.lastIndexOf(number))
	}
	limit.closed = d.behind(g, busy)
	return limit
}

func (d *decider) anyMayTake(l *lane, members []*member, index int) bool {
	return slices.ContainsFunc(members, func(m *member) bool {
		return m.isBehind(index) && !m.Excused && !m.failed && !m.Refused && m.Unresolved.Status == "" && d.obstacle(l, m, index).open() &&
			(!m.template.needsApproval || d.approvalOf(m, index) != nil)
	})
}

// choose is the one place that decides whether an Application may get a release. It returns the version that only
// maxUpdate can still hold back, and otherwise records what the member waits for.
func (d *decider) choose(l *lane, m *member, limit ceiling) *release.Version {
	defer m.showFailedGateOrWindow()
	switch newest := len(d.History) - 1; {
	case m.failed:
	case d.RolledBack > 0 && newest >= 0:
		d.rollBack(m)
	case m.Unresolved.Status != "":
		m.wait(gate{State: m.Unresolved})
	case newest < 0:
	case m.equal != nil && m.Hold.Status == "":
		m.take(m.equal, m.standstill.Pinning.Pins)
	case m.outdated && !d.followTrial(m):
		var open []int
		for i := limit.index; i >= 0 && (open == nil || m.template.needsApproval); i-- {
			if m.isBehind(i) && !l.unfinished[i] && d.obstacle(l, m, i).open() {
				open = append(open, i)
			}
		}
		switch {
		case open == nil:
			d.noteEarlyApproval(m)
			d.showWait(m, cmp.Or(d.obstacle(l, m, newest), limit.closed))
		case m.template.needsApproval:
			return m.unlessQueued(d.approved(m, open))
		default:
			return m.unlessQueued(m.versions[open[0]])
		}
	}
	return nil
}

// unlessQueued waits for a sync that has been asked for to start, or it would deploy the new spec at the old revision.
func (m *member) unlessQueued(v *release.Version) *release.Version {
	if m.Operation == readiness.Queued {
		return nil
	}
	return v
}

// obstacle returns what keeps a release from a member, apart from its own group and its approval.
func (d *decider) obstacle(l *lane, m *member, index int) gate {
	if m.Hold.Status != "" {
		return gate{State: m.Hold}
	}
	if l.blocked || l.unfinished[index] {
		return cmp.Or(l.closed, behindOrder("waits for an earlier group"))
	}
	for _, other := range l.excused[m.Cluster.Server] {
		if !other.hasFinished(other.versions[index]) {
			return cmp.Or(l.closedOn[m.Cluster.Server], behindOrder("waits for "+other.Name))
		}
	}
	if d.Upstream == nil {
		return gate{}
	}
	if awaited := d.Upstream(m.Cluster, d.History[index], m.versions[index]); awaited != "" {
		return waitingFor(appsetstatus.ReasonWaitingForDependency, awaited)
	}
	return gate{}
}

// showWait leaves one that is on its way to a version to show that, and names poor health that is no failure yet.
func (d *decider) showWait(m *member, closed gate) {
	if onItsWay := m.state.Since != nil && !m.runs && !m.Ready.IsTrue(); onItsWay && closed.Reason != appsetstatus.ReasonPaused && closed.Reason != appsetstatus.ReasonWaitingForApproval {
		return
	}
	if m.Live != nil && m.Live.Status.Health.Status != "Healthy" && m.Live.Status.Health.Status != "" {
		closed.Message += "; meanwhile it is " + m.Live.Status.Health.Status
	}
	m.wait(closed)
}

// showFailedGateOrWindow puts a failed gate before any wait, and a sync window in place of none.
func (m *member) showFailedGateOrWindow() {
	for _, g := range m.state.Gates {
		if m.runs && g.Verdict == appsetstatus.GateFailed && m.decision.Target == m.standstill {
			m.wait(gate{State: appsetstatus.Failed(appsetstatus.ReasonGateFailed, fmt.Sprintf("release %d failed the gate %s", m.state.Deployed, describeGate(g)))})
			return
		}
	}
	if m.decision.Waiting.Status == "" && !m.window.open() && !m.failed {
		m.wait(m.window)
	}
}

func describeGate(g appsetstatus.Gate) string {
	text := g.Name
	for _, detail := range []string{g.Message, g.URL} {
		if detail != "" {
			text += ": " + detail
		}
	}
	return text
}

// take gives the member a version, with these pins. Those of sources that a policy keeps from changing stay.
func (m *member) take(v *release.Version, pins argo.Pins) {
	m.leaveVersion()
	m.decision.HoldWrite, m.decision.Waiting = false, appsetstatus.State{}
	m.decision.Target = &Target{Spec: v.Spec, Pinning: argo.Pinning{Release: v.ID(), Pins: slices.Concat(pins, v.Pins)}, Repins: true}
	if m.standstill != nil {
		m.decision.Target.Pinning.Pins = append(m.decision.Target.Pinning.Pins, m.standstill.Pinning.Pins...)
	}
	if m.isBehind(len(m.versions)-1) && m.versions[len(m.versions)-1] != v {
		m.wait(behindOrder(fmt.Sprintf("gets release %d first", v.Number)))
	}
}

// rollBack keeps no order. It forgets what was finished, or a later group could take the bad release once it ends.
func (d *decider) rollBack(m *member) {
	var v *release.Version
	if index := d.History.Index(d.RolledBack); index >= 0 {
		v = d.History[index].Versions[m.Name]
	}
	back := waitingFor(appsetstatus.ReasonRolledBack, fmt.Sprintf("the set is rolled back to release %d: %s", d.RolledBack, d.RollbackCause))
	mayBeBehind := m.isBehind(len(m.versions)-1) || m.Unresolved.Status != ""
	switch {
	case v != nil && v != m.current && m.Hold.Status != "":
		m.wait(gate{State: m.Hold})
	case v != nil && v != m.current && (m.Live == nil || v.Number < m.number):
		m.take(v, v.Pins)
		m.wait(back)
	case mayBeBehind && (m.runs || m.Live == nil):
		m.wait(back)
	}
	m.state.Finished, m.state.Approval = nil, nil
}

// closeUnfinishedReleases closes the releases that a group has not finished.
func (d *decider) closeUnfinishedReleases(l *lane, g *group) {
	counted := g.filter(func(m *member) bool { return !m.Excused })
	newest := -1
	for i := range l.unfinished {
		if l.unfinished[i] {
			continue
		}
		unfinished := d.order.scratch[0][:0]
		for _, m := range counted {
			if !m.hasFinished(m.versions[i]) {
				unfinished = append(unfinished, m)
			}
		}
		if l.unfinished[i] = !d.tolerates(unfinished, len(counted)); !l.unfinished[i] {
			newest = i
		}
	}
	if newest >= 0 {
		d.inUse[newest] = true
	}
}
