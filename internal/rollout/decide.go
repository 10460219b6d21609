package rollout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// decider is one call of Decide.
type decider struct {
	Strategy
	Input
	decision Decision
	members  []member
	order    *order
	// earlier is of the lane that is being decided.
	earlier earlier
	grants  map[string]*appsetstatus.Grant
	windows map[string][]window
	// summaries are by the number of the group.
	summaries map[int]*appsetstatus.Wave
}

// Decide returns what may happen now. The same input, in any order of its members, gives the same decision.
func (s Strategy) Decide(in Input) Decision {
	d := s.newDecider(in)
	if !s.Active() {
		return d.decision
	}
	cache := cmp.Or(in.Cache, &Cache{})
	cache.load(s, in.Members)
	return d.decide(cache)
}

// Revise decides for the members of the last decision with the same cache, of which in.Members has those that changed.
// It reports false if one of them is new.
func (s Strategy) Revise(in Input) (Decision, bool) {
	d := s.newDecider(in)
	if !s.Active() {
		return d.decision, true
	}
	if !in.Cache.replace(s, in.Members) {
		return Decision{}, false
	}
	return d.decide(in.Cache), true
}

func (s Strategy) newDecider(in Input) *decider {
	d := &decider{
		Strategy: s, Input: in, decision: Decision{Members: make([]MemberDecision, len(in.Members))},
		grants: indexGrants(in.Grants), windows: map[string][]window{}, summaries: map[int]*appsetstatus.Wave{},
	}
	if s.stepless {
		d.decision.RolloutProgressing = new(rolloutComplete)
	}
	if s.stepless || s.stepsError != "" {
		d.decision.InvalidRolloutConfig = configCondition(s.stepsError)
	}
	return d
}

func (d *decider) decide(cache *Cache) Decision {
	if cache.order == nil {
		cache.order = d.formOrder(cache.members)
	}
	d.members = cache.members
	d.order = cache.order
	d.assessMembers()
	d.advanceLanes()
	d.tell()
	if d.flat {
		return d.decision
	}
	for _, number := range slices.Sorted(maps.Keys(d.summaries)) {
		d.decision.Waves = append(d.decision.Waves, *d.summaries[number])
	}
	if d.rolling() {
		d.reportSteps()
	}
	return d.decision
}

// tell hands out the decisions on the members that were given, and the news on the others.
func (d *decider) tell() {
	for i := range d.members {
		m := &d.members[i]
		if m.given == notGiven && !m.hasNews() {
			continue
		}
		m.told = m.decision
		m.told.Rollout = new(m.state)
		if m.given == notGiven {
			d.decision.Others = append(d.decision.Others, Other{m.Name, m.told})
		} else {
			d.decision.Members[m.given] = m.told
		}
		m.given = notGiven
	}
}

func (d *decider) advanceLanes() {
	adrift := &lane{lineup: d.order.adrift}
	lost := adrift.lost()
	var behindAdrift gate
	for _, g := range adrift.groups {
		d.leave(adrift, g)
		d.summarize(g, false)
		if behindAdrift.open() {
			behindAdrift = d.behind(g, g.members)
		}
	}
	for _, formed := range d.order.lanes {
		l := &lane{lineup: formed}
		d.earlier = newEarlier(l.members)
		lost := cmp.Or(l.lost(), lost)
		for _, g := range l.groups {
			if g.number != d.order.first && !lost.open() {
				l.closed = lost
			} else if l.closed.open() && !behindAdrift.open() && g.number > adrift.groups[0].number {
				l.closed = behindAdrift
			}
			d.advance(l, g)
			d.summarize(g, !l.closed.open())
			d.earlier.add(d.leave(l, g))
		}
	}
}

// assessMembers starts each member's decision afresh, from what follows from the member alone.
func (d *decider) assessMembers() {
	var inherited map[string]*argo.RolloutEntry
	if d.rolling() {
		inherited = make(map[string]*argo.RolloutEntry, len(d.Inherited))
		for i := range d.Inherited {
			inherited[d.Inherited[i].Application] = &d.Inherited[i]
		}
	}
	for i := range d.members {
		m := &d.members[i]
		if m.given == notGiven {
			m.Previous = m.told.Rollout
		}
		m.assessment = assessment{inherited: inherited[m.Name]}
		m.state = appsetstatus.Rollout{Lane: m.Lane, Revision: m.deployedRevision()}
		if !d.flat {
			m.state.Wave = m.group
		}
		m.decision.Rollout = &m.state
		m.assess(d.Strategy, d.CanUpdate)
		m.keepApproval()
		d.soak(m)
		m.decision.Warnings = d.warn(m)
	}
}

func (d *decider) warn(m *member) (warnings []string) {
	if m.failed {
		return nil
	}
	if m.group == nil {
		warnings = append(warnings, "matches no RollingSync step, so it is synced only by hand")
	}
	if m.template.hasOperation {
		warnings = append(warnings, "the template's operation is left out, since the rollout decides when to sync")
	}
	if m.livePolicy.automated() && !m.outdated {
		warnings = append(warnings, "can sync out of order: the policy or an ignore rule keeps its automated sync on")
	}
	if m.wouldEmpty() {
		warnings = append(warnings, "is not synced, since that would prune every resource: sync it by hand or set allowEmpty")
	}
	if m.phase.needsSync() && m.group != nil && !d.maySync() {
		warnings = append(warnings, "is not synced, since the policy forbids updates")
	}
	return warnings
}

func (d *decider) maySync() bool { return d.waves || d.CanUpdate }

// advance decides for one group.
func (d *decider) advance(l *lane, g *group) {
	var candidates []*member
	for _, m := range g.members {
		closed := d.gateOf(l, m)
		if closed.open() && d.holds(m) && !m.failed {
			closed = d.approval(m)
		}
		if !closed.open() {
			m.decision.HoldWrite = d.holds(m)
			if m.pending() {
				m.wait(closed)
			}
		}
		if !m.failed && d.maySync() && d.admit(l, m, closed) {
			candidates = append(candidates, m)
		}
	}
	d.start(g, candidates, g == l.groups[0])
}

// gateOf returns what holds back both the spec and the sync of a member.
func (d *decider) gateOf(l *lane, m *member) gate {
	closed := cmp.Or(gate{State: m.Hold}, l.closed, l.closedOn[m.Cluster.Server])
	mayGoOut := m.pending() || m.Live != nil && outOfSync(m.Live)
	if !closed.open() || d.Upstream == nil || !mayGoOut {
		return closed
	}
	heads := m.heads
	if m.outdated {
		heads = nil // They are of the spec that is being replaced.
	}
	if awaited := d.Upstream(m.Cluster, heads); awaited != "" {
		return waitingFor(appsetstatus.ReasonWaitingForDependency, awaited)
	}
	return gate{}
}

// admit reports whether a member needs a sync that may start now. Otherwise it records what is awaited.
func (d *decider) admit(l *lane, m *member, closed gate) bool {
	if m.phase == phaseSyncFinished && m.comparedAsSyncEnded() {
		d.refresh(m, m.ComparedAt, true)
	}
	if !m.phase.settled() || m.outdated {
		return false
	}
	wanted := m.due() || d.needsHealing(m)
	if !wanted && !m.pending() && !d.earlier.rollsOutOtherThan(m.heads) {
		return false
	}
	closed = cmp.Or(closed, behindOrder(d.confirm(m, closed.open())), behindOrder(d.confirmExcused(l, m)))
	// Healing only restores what has gone out already.
	if closed.open() && m.due() {
		closed = d.approval(m)
	}
	if closed.open() && wanted {
		closed = d.window(m)
	}
	if !closed.open() {
		m.wait(closed)
	}
	return wanted && closed.open()
}

// holds reports whether a member must stay as it is while its gate is closed.
func (d *decider) holds(m *member) bool {
	// RollingSync by itself holds only syncs, as in Argo CD.
	holdsSpecs := d.waves || d.Upstream != nil || m.template.needsApproval
	switch {
	case m.phase == phaseMissing:
		return holdsSpecs
	case !m.outdated:
		return false
	case m.phase == phaseSyncing:
		// A queued or retrying sync would pick up the new spec.
		return true
	}
	// The write that turns automated sync off must not wait, or a commit could overtake it.
	turnsAutomatedOff := m.livePolicy.automated() && !d.ignoresSyncPolicy
	return holdsSpecs && !turnsAutomatedOff
}

func (d *decider) needsHealing(m *member) bool {
	heals := d.waves && m.template.selfHeals() && !m.wouldEmpty()
	if !heals || !outOfSync(m.Live) || m.lastSyncFailed() {
		return false
	}
	wait := m.healsAt().Sub(d.Now)
	if wait > 0 {
		d.requeue(wait)
	}
	return wait <= 0
}

// start syncs as many candidates as maxUpdate allows. Those that are unhealthy go first, so that a fix is tried on
// them before it touches any other.
func (d *decider) start(g *group, candidates []*member, first bool) {
	if len(candidates) == 0 {
		return
	}
	limit := unlimited
	if d.rolling() {
		limit = d.steps[g.number-1].limit(len(g.members))
	}
	rank := map[bool]int{true: 0, false: 1}
	slices.SortFunc(candidates, func(a, b *member) int {
		return cmp.Or(rank[a.disrupted()]-rank[b.disrupted()], byName(a, b))
	})
	updating := g.filter(func(m *member) bool {
		reusesItsPlace := m.disrupted() && m.due() && !m.revisionUnconfirmed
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
	for _, m := range candidates[:free] {
		m.decision.Operation = syncOperation(m, d.groupName(g.number), first && d.Upstream == nil && !m.template.needsApproval)
		m.decision.Waiting = appsetstatus.Waiting(appsetstatus.ReasonProgressing, "syncing")
		m.decision.Rollout.Synced = ""
	}
	full := fmt.Sprintf("waits for a sync by hand, since %s has maxUpdate 0", d.groupName(g.number))
	if limit > 0 {
		full = fmt.Sprintf("waits its turn in %s, which updates %d at a time: %s", d.groupName(g.number), limit,
			list(append(updating, candidates[:free]...), nil))
	}
	for _, m := range candidates[free:] {
		m.wait(behindOrder(full))
	}
}

func (d *decider) requeue(after time.Duration) {
	if d.decision.RequeueAfter == 0 || after < d.decision.RequeueAfter {
		d.decision.RequeueAfter = after
	}
}

func (m *member) wait(closed gate) {
	m.decision.Waiting = closed.State
	m.decision.Rollout.WaitsFor = closed.blocker
}

// summarize adds a group of one lane to the summary of its wave.
func (d *decider) summarize(g *group, closed bool) {
	if d.summaries[g.number] == nil {
		d.summaries[g.number] = &appsetstatus.Wave{Number: g.number}
	}
	wave := d.summaries[g.number]
	wave.Total += len(g.members)
	for _, m := range g.members {
		switch {
		case m.decision.Waiting.Status != "":
			wave.Waiting = wave.Waiting || closed || m.revisionUnconfirmed
		case m.Excused && !m.done():
		case m.failed, m.Live != nil && !m.outdated && m.Ready.IsFalse():
			wave.Failed++
		case m.done():
			wave.Ready++
		}
	}
}
