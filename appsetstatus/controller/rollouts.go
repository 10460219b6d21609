package controller

import (
	"cmp"
	"context"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/rollout"
)

// orderRollout holds back the writes whose wave has not come, and adds the syncs and refreshes of those whose has.
func (p *pass) orderRollout(ctx context.Context) {
	strategy, steps := p.state.desire.Strategy, p.plan.Wanted
	members := make([]rollout.Member, len(steps))
	for i := range steps {
		step := &steps[i]
		members[i] = rollout.Member{Name: cmp.Or(step.Name, step.Origin), Rendered: step.Rendered, Live: step.Live}
		if strategy.Active() {
			p.describeMember(ctx, &members[i], step)
		}
	}
	p.decision = strategy.Decide(rollout.Input{
		Members: members, Now: p.now, Inherited: p.set.Status.ApplicationStatus, CanUpdate: p.policy.CanUpdate(), Cache: &p.state.rollouts,
	})
	if p.decision.RequeueAfter > 0 {
		p.replanAt = earliest(p.replanAt, p.now.Add(p.decision.RequeueAfter))
	}
	for i, decided := range p.decision.Members {
		step := &steps[i]
		step.Rollout, step.Operation, step.Refresh, step.Waiting = decided.Rollout, decided.Operation, decided.Refresh, decided.Waiting
		step.Warnings = append(slices.Clip(step.Warnings), decided.Warnings...)
		if decided.HoldWrite && step.Action != apply.None {
			step.Hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, decided.Waiting.Message))
		}
	}
}

func (p *pass) describeMember(ctx context.Context, member *rollout.Member, step *apply.Step) {
	applied := step.State(appsetstatus.ResourcesApplied)
	// One that is held for another reason can no more be written than one that failed.
	member.Failed = step.Action == apply.None && !applied.IsTrue()
	member.Outdated = step.Action == apply.Update && step.Change.SpecChanged
	if step.Live != nil {
		member.Ready, member.PrunesEverything = p.judge.application(ctx, step), step.Live.Status.Resources.AllPruned
	}
	if previous := p.previous[member.Name]; previous != nil {
		member.Previous = previous.Rollout
	}
}

// refreshForStamp asks Argo CD to compare each Application again, once for each revision stamp.
func (p *pass) refreshForStamp() {
	if p.revision == nil {
		p.state.refreshed = refreshed{}
		return
	}
	if p.state.refreshed.stamp != p.revision.Stamp {
		p.state.refreshed = refreshed{stamp: p.revision.Stamp, names: map[string]bool{}}
	}
	for i := range p.plan.Wanted {
		if step := &p.plan.Wanted[i]; p.awaitsRefresh(step) {
			step.Refresh = true
		}
	}
}

func (p *pass) awaitsRefresh(step *apply.Step) bool {
	if p.revision == nil || step.Live == nil || p.state.refreshed.names[step.Name] || step.State(appsetstatus.ResourcesApplied).IsFalse() {
		return false
	}
	// A time within the stamp's own second proves nothing; after a restart it does, since the refresh came first.
	comparedAt := step.Live.Status.ReconciledAt
	return p.revision != p.state.status.Revision || comparedAt != nil && comparedAt.Before(&p.revision.Since)
}

// refreshed has the Applications that were asked for a comparison since the set got this stamp.
type refreshed struct {
	stamp string
	names map[string]bool
}
