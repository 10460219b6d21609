package rollout

import (
	"cmp"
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
	grants  map[string]*Grant
	windows map[string][]window
	// summaries are by the number of the group.
	summaries map[int]*appsetstatus.Wave
	// inUse is by the index of the release.
	inUse []bool
}

// Decide returns what may happen now. The same input, in any order of its members, gives the same decision.
func (s Strategy) Decide(in Input) Decision {
	d := s.newDecider(in)
	if !s.Active() {
		return d.decision
	}
	cache := cmp.Or(in.Cache, &Cache{})
	cache.load(s, &in)
	return d.decide(cache)
}

// Revise decides for the members of the last decision with the same cache, of which in.Members has those that changed.
// It reports false if one of them is new.
func (s Strategy) Revise(in Input) (Decision, bool) {
	d := s.newDecider(in)
	if !s.Active() {
		return d.decision, true
	}
	if !in.Cache.replace(s, &in) {
		return Decision{}, false
	}
	return d.decide(in.Cache), true
}

func (s Strategy) newDecider(in Input) *decider {
	d := &decider{
		Strategy: s, Input: in, decision: Decision{Members: make([]MemberDecision, len(in.Members))},
		windows: map[string][]window{}, summaries: map[int]*appsetstatus.Wave{}, inUse: make([]bool, len(in.History)),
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
	if cache.grants == nil {
		cache.grants = indexGrants(d.Grants)
	}
	d.members, d.grants = cache.members, cache.grants
	d.order = cache.order
	d.assessMembers()
	d.advanceLanes()
	if d.releases {
		d.sumUpReleases()
	}
	d.emitDecisions()
	if !d.Ordered() {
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

// emitDecisions hands out the decisions on the members that were given, and the news on the others.
func (d *decider) emitDecisions() {
	for i := range d.members {
		m := &d.members[i]
		if m.inputIndex == notInInput && !m.decisionChanged() {
			continue
		}
		m.emitted = m.decision
		m.emitted.Rollout = new(m.state)
		if m.inputIndex == notInInput {
			d.decision.Others = append(d.decision.Others, Other{m.Name, m.emitted})
		} else {
			d.decision.Members[m.inputIndex] = m.emitted
		}
		m.inputIndex = notInInput
	}
}

func (d *decider) advanceLanes() {
	unknownLane := &lane{laneMembers: d.order.unknownLane}
	lost := unknownLane.behindUnplaced()
	var behindUnknownLane gate
	for _, g := range unknownLane.groups {
		d.finishGroup(unknownLane, g)
		d.summarize(g, false)
		if behindUnknownLane.open() {
			behindUnknownLane = d.behind(g, g.members)
		}
	}
	for _, formed := range d.order.lanes {
		l := &lane{laneMembers: formed, unfinished: make([]bool, len(d.History))}
		if d.releases {
			d.giveUngrouped(l)
		} else {
			d.earlier = newEarlier(l.members)
		}
		lost := cmp.Or(l.behindUnplaced(), lost)
		for _, g := range l.groups {
			if g.number != d.order.first && !lost.open() {
				l.closed, l.blocked = lost, true
			} else if !behindUnknownLane.open() && g.number > unknownLane.groups[0].number {
				l.closed, l.blocked = cmp.Or(l.closed, behindUnknownLane), true
			}
			if d.releases {
				d.give(l, g)
			} else {
				d.sync(l, g)
			}
			d.summarize(g, !l.closed.open())
			if leaders := d.finishGroup(l, g); !d.releases {
				d.earlier.add(leaders)
			}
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
		if m.inputIndex == notInInput {
			m.Previous = m.emitted.Rollout
		}
		m.assessment = assessment{inherited: inherited[m.Name]}
		m.state = appsetstatus.Rollout{Lane: m.Lane, Revision: m.deployedRevision()}
		if d.Ordered() {
			m.state.Wave = m.group
		}
		m.decision.Rollout = &m.state
		if d.releases {
			d.assessRelease(m)
		} else {
			m.assessSync(d.CanUpdate)
		}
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
	if d.releases {
		return warnings
	}
	if m.livePolicy.IsAutomated() && !m.outdated {
		warnings = append(warnings, "can sync out of order: the policy or an ignore rule keeps its automated sync on")
	}
	if m.wouldEmpty() {
		warnings = append(warnings, "is not synced, since that would prune every resource: sync it by hand or set allowEmpty")
	}
	if m.phase.needsSync() && m.group != nil && !d.CanUpdate {
		warnings = append(warnings, "is not synced, since the policy forbids updates")
	}
	return warnings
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
		switch waiting := m.decision.Waiting; {
		case !m.Excused && (waiting.IsFalse() || d.releases && m.Ready.IsFalse()):
			wave.Failed++
		case waiting.Status != "":
			wave.Waiting = wave.Waiting || closed || m.revisionUnconfirmed
		case m.Excused && !m.done():
		case m.failed, m.Live != nil && !m.outdated && m.Ready.IsFalse():
			wave.Failed++
		case m.done():
			wave.Ready++
		}
	}
}
