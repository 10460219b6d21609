package controller

import (
	"context"
	"errors"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// maxPlans bounds how often a pass plans again because Applications changed under its writes.
const maxPlans = 4

// pass is one run over a set, from what it asks for to its new status.
type pass struct {
	*reconciler
	set      *argo.ApplicationSet
	state    *setState
	settings annotations.Settings
	policy   apply.Policy
	now      time.Time
	revision *appsetstatus.Revision
	judge    *judge

	// previous has the entries of the last status by name. Like plan, it is nil in a pass that follows the last.
	previous map[string]*appsetstatus.Entry
	plan     *apply.Plan
	findings
	// recheckAt is when time alone changes the status, or what is stored of it; or zero.
	recheckAt time.Time
}

func (r *reconciler) newPass(set *argo.ApplicationSet, state *setState, now time.Time) *pass {
	p := &pass{
		reconciler: r, set: set, state: state, now: now,
		settings: annotations.Read(set.Annotations, r.config.maxDeletions), policy: r.config.policyOf(state.desire.Spec),
	}
	p.revision = state.status.Revision.Next(p.settings.Stamp, now)
	p.settings.Guard.Inherited = managedByArgo(set, state.status)
	return p
}

// managedByArgo reports whether the last controller to manage the set was Argo CD's, which erases our fields.
func managedByArgo(set *argo.ApplicationSet, previous *appsetstatus.Status) bool {
	ours := previous.ObservedGeneration > 0 && previous.Comparison == nil
	return !ours && appsetstatus.FindCondition(set.Status.Conditions, argo.ConditionErrorOccurred).Status != ""
}

// run leaves the new status in the set's state, or reports that it is sure to be the same as the stored one.
func (p *pass) run(ctx context.Context) (same bool, err error) {
	last := p.state.last
	p.state.last = nil // Until this pass has ended well.
	changed, replan := p.state.inbox.takeChanges()
	if replan {
		last = nil
	}
	since, follows := p.follow(ctx, last, changed)
	if follows && !since.shows {
		p.recheck(last.recheckAt)
		return true, nil
	}
	if !follows {
		if since.outcomes, err = p.planAndAct(ctx); err != nil {
			return false, err
		}
	}
	status := p.computeStatus(ctx, since.outcomes, follows)
	if err := ctx.Err(); err != nil {
		return false, err // A hook that was cut short has not failed.
	}
	p.state.status = &status
	return false, nil
}

// planAndAct goes over every Application, and returns all outcomes.
func (p *pass) planAndAct(ctx context.Context) ([]appsetstatus.Outcome, error) {
	entries := p.state.status.Applications
	p.previous = make(map[string]*appsetstatus.Entry, len(entries))
	for i := range entries {
		p.previous[entries[i].Name] = &entries[i]
	}
	p.judge = p.newJudge(ctx)
	act := p.manage
	if p.config.Mode == Observe {
		act = p.observe
	}
	if err := act(ctx); err != nil {
		return nil, err
	}
	p.gatherFindings()
	outcomes := make([]appsetstatus.Outcome, 0, len(p.plan.Wanted)+len(p.plan.Unwanted))
	for step := range p.plan.Steps {
		outcomes = append(outcomes, p.outcome(ctx, step))
	}
	return outcomes, nil
}

func (p *pass) makePlan(ctx context.Context) {
	items := p.pipeline.Validate(ctx, p.state.desire.Desired)
	live, caughtUp := p.applications.view(p.set, items)
	p.state.ledger.Correct(live, caughtUp, p.now)
	p.plan = p.state.ledger.Plan(ctx, apply.Input{
		Set: p.set, Items: items, Live: live, Previous: p.previous,
		SameGeneration: p.state.status.ObservedGeneration == p.set.Generation,
		Rules:          p.state.desire.rules, Policy: p.policy, Halt: p.config.HaltOnError && p.config.Mode == Manage, Now: p.now,
	})
}

func (p *pass) manage(ctx context.Context) (err error) {
	if p.state.desire.Strategy.ReverseDeletion() {
		if p.set, err = p.setFinalizer(ctx, p.state, p.set, true); err != nil {
			return err
		}
	}
	for attempt := 1; ; attempt++ {
		p.makePlan(ctx)
		p.orderRollout(ctx)
		p.refreshForStamp()
		stale, err := p.write(ctx)
		if err == nil && (!stale || attempt == maxPlans) {
			var staleDeletion bool
			staleDeletion, err = p.prune(ctx)
			stale = stale || staleDeletion
		}
		if err != nil || !stale {
			return err
		}
		if attempt == maxPlans {
			// What is still unwritten reads Pending; the others must not wait for it.
			p.replanAt = p.now
			return nil
		}
	}
}

func (p *pass) write(ctx context.Context) (stale bool, err error) {
	steps := p.plan.Writes()
	if len(steps) == 0 {
		return false, nil
	}
	if err := p.confirmCurrent(ctx, p.set); err != nil {
		return false, err
	}
	// Any other failure must not hold up the Applications. The status after the batch meets it too, and reports it.
	if err := p.withdrawReady(ctx, steps); errors.Is(err, errOutdated) {
		return false, err
	}
	stale = p.writer.Write(ctx, p.set, steps)
	p.noteWrites(ctx, steps)
	return stale, ctx.Err()
}

func (p *pass) prune(ctx context.Context) (stale bool, err error) {
	var released []*apply.Step
	released, p.held = p.plan.ReleaseDeletions(p.settings.Guard)
	due := p.plan.Due(released, p.state.desire.Strategy.NextDeletions)
	if len(due) == 0 {
		return false, nil
	}
	if !p.state.desire.fresh {
		// A cached answer may be out of date, and a deletion cannot be taken back.
		p.state.desire.ask(time.Now())
		return false, nil
	}
	destinations, err := p.installation.Destinations(ctx)
	if err != nil {
		return false, err
	}
	if err := p.confirmCurrent(ctx, p.set); err != nil {
		return false, err
	}
	stale = p.writer.Delete(ctx, due, destinations)
	p.noteWrites(ctx, due)
	return stale, ctx.Err()
}

func (p *pass) observe(ctx context.Context) error {
	p.makePlan(ctx)
	if !p.state.desire.fresh && p.plan.Unseen() {
		p.state.desire.ask(time.Now())
	}
	p.writer.DryRun(ctx, p.set, p.plan)
	p.comparison, p.replanAt = p.plan.Await(p.config.StallAfter)
	return ctx.Err()
}

func (p *pass) recheck(at time.Time) { p.recheckAt = earliest(p.recheckAt, at) }
