package controller

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/rollout"
)

// Argo CD rewrites the status of every Application every few minutes, so a large set is never without news. Nearly all
// of it leaves the plan as it is, and most of it the set's status too. A pass then follows the last one, and looks only
// at the Applications that changed.

const (
	// maxFollowing bounds the harm of a change that no watch told of.
	maxFollowing = 5 * time.Minute
	// nameRetry is how often a set looks at an Application that has a wanted name, whose events go to its own owner.
	nameRetry = 30 * time.Second
)

// findings are what planning and writing came to. They hold while nothing changes but the status of Applications.
type findings struct {
	decision rollout.Decision
	held     *appsetstatus.HeldDeletions
	// comparison is set in observe mode.
	comparison *appsetstatus.Comparison
	steps      map[string]*apply.Step
	// owned are the Applications as they are after the writes, and ownedNames their sorted names.
	owned             map[string]*argo.Application
	ownedNames        []string
	wantsAnothersName bool
	// replanAt is when time alone changes the plan, or zero.
	plannedAt, replanAt time.Time
}

// lastPass is what a pass that ended well leaves for the next to follow.
type lastPass struct {
	findings
	desired    *pipeline.Desired
	setVersion string
	recheckAt  time.Time
}

// gatherFindings keeps the steps without their plan, which would hold on to every Application as it was.
func (p *pass) gatherFindings() {
	p.steps = make(map[string]*apply.Step, len(p.plan.Wanted))
	p.owned = make(map[string]*argo.Application, len(p.plan.Wanted))
	for _, app := range p.plan.Leaving {
		p.owned[app.Name] = app
	}
	for step := range p.plan.Steps {
		if step.Live == nil {
			continue
		}
		p.steps[step.Name] = step
		if apply.Owns(p.set, step.Live) {
			p.owned[step.Name] = step.Live
		}
	}
	p.ownedNames = slices.Sorted(maps.Keys(p.owned))
	p.decision.Members = nil
	p.plannedAt, p.replanAt = p.now, earliest(p.replanAt, p.state.ledger.RetryAt(p.now))
	if p.wantsAnothersName = p.plan.WantsAnothersName(); p.wantsAnothersName {
		p.replanAt = earliest(p.replanAt, p.now.Add(nameRetry))
	}
}

// leaveBehind returns nil if the next pass must plan anew whatever changes: in a rollout, health decides the writes.
func (p *pass) leaveBehind() *lastPass {
	if p.state.desire.Strategy.Active() || p.judge.err != nil {
		return nil
	}
	return &lastPass{findings: p.findings, desired: p.state.desire.Desired, setVersion: p.set.ResourceVersion, recheckAt: p.recheckAt}
}

// progress is what has changed since the last pass.
type progress struct {
	outcomes []appsetstatus.Outcome
	// shows reports whether the set's status may differ.
	shows bool
}

// follow takes over the findings of the last pass, unless more has changed than the status of the named Applications.
func (p *pass) follow(ctx context.Context, last *lastPass, changed map[string]bool) (since progress, ok bool) {
	if last == nil || last.desired != p.state.desire.Desired || last.setVersion != p.set.ResourceVersion ||
		p.reached(earliest(last.replanAt, last.plannedAt.Add(maxFollowing))) {
		return since, false
	}
	p.judge = p.newJudge(ctx)
	since.shows = p.reached(last.recheckAt)
	for name := range changed {
		step, app := last.steps[name], p.applications.get(p.set.Namespace, name)
		if step == nil || app == nil {
			return since, false
		}
		if versionNumber(app.ResourceVersion) < versionNumber(step.Live.ResourceVersion) {
			continue // The cache has yet to see our own write.
		}
		was, before := step.Live.Status, p.outcome(ctx, step)
		if !step.Follow(app) || p.awaitsRefresh(step) {
			return since, false
		}
		if last.owned[name] != nil {
			last.owned[name] = app
		}
		if now := p.outcome(ctx, step); now.State(appsetstatus.Ready) != before.State(appsetstatus.Ready) {
			since.outcomes = append(since.outcomes, now)
		}
		// Argo CD's list of resources has these two, and the set's hook sees everything.
		since.shows = since.shows || len(since.outcomes) > 0 || p.state.verdicts.setHook.hook != nil ||
			was.Sync.Status != app.Status.Sync.Status || was.Health.Status != app.Status.Health.Status
	}
	if p.judge.err != nil || ctx.Err() != nil {
		return since, false
	}
	p.findings = last.findings
	return since, true
}

// reached reports whether a time that may be zero, for never, has come.
func (p *pass) reached(at time.Time) bool { return !at.IsZero() && !p.now.Before(at) }
