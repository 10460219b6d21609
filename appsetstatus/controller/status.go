package controller

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/redact"
)

const warningCRDReset = "the ApplicationSet CRD lacks the status fields of appsetstatus, as it does after an upgrade of Argo CD; " +
	"the entries are in ApplicationSetReport objects until 'appsetstatus crds install' is run"

// longBatch is a number of writes that takes the API server several seconds.
const longBatch = 500

// computeStatus returns the status with every entry, also from partial outcomes.
func (p *pass) computeStatus(ctx context.Context, outcomes []appsetstatus.Outcome, partial bool) appsetstatus.Status {
	previous := *p.state.status
	previous.Conditions, previous.Revision = p.set.Status.Conditions, p.revision
	warnings := slices.Concat(p.state.desire.Warnings, p.state.desire.Strategy.Warnings(), p.decision.Warnings)
	if p.config.Mode == Manage && !holdsOurFields(p.set) {
		warnings = append(warnings, warningCRDReset)
	}
	status := appsetstatus.Compute(appsetstatus.Input{
		Generation: p.set.Generation, Stamp: p.settings.Stamp, Outcomes: outcomes, Partial: partial, Warnings: warnings,
		Previous: previous, Now: p.now, StallAfter: p.config.StallAfter, MinReady: p.settings.MinApplications,
		Judge: func(status appsetstatus.Status, builtIn appsetstatus.Verdict) appsetstatus.Verdict {
			return p.verdict(ctx, status, builtIn)
		},
	})
	status.HeldDeletions, status.Waves, status.Comparison = p.held, p.decision.Waves, p.comparison
	status.Sources = p.state.desire.Sources
	p.setArgoConditions(&status)
	if appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).Reason == appsetstatus.ReasonHookFailed {
		p.recheck(p.now.Add(hookRetry))
	}
	for _, failure := range status.Failures {
		if at := failure.StallsAt(p.config.StallAfter); at.After(p.now) {
			p.recheck(at)
		}
	}
	return status
}

func (p *pass) outcome(ctx context.Context, step *apply.Step) appsetstatus.Outcome {
	outcome := step.Outcome
	switch {
	case !step.State(appsetstatus.ResourcesApplied).IsTrue():
	case step.Waiting.Status != "":
		outcome.Record(appsetstatus.Ready, step.Waiting)
	default:
		outcome.Record(appsetstatus.Ready, p.judge.application(ctx, step))
	}
	return outcome
}

// verdict lets the set's annotations overrule the built-in one. A set whose wishes are unclear is never ready.
func (p *pass) verdict(ctx context.Context, status appsetstatus.Status, builtIn appsetstatus.Verdict) appsetstatus.Verdict {
	stall := func(err error, reason appsetstatus.Reason) appsetstatus.Verdict {
		return appsetstatus.Verdict{Ready: pipeline.StateOf(err, reason), Stalled: true}
	}
	setHook := p.state.verdicts.setHook
	if problems := p.settings.Problems; len(problems) > 0 {
		return stall(problems[0], appsetstatus.ReasonInvalidSettings)
	}
	if err := cmp.Or(p.judge.err, setHook.err); err != nil {
		return stall(err, appsetstatus.ReasonHookFailed)
	}
	if setHook.hook != nil {
		state, err := setHook.hook.Set(ctx, p.set, status, p.owned)
		if err != nil {
			return stall(err, appsetstatus.ReasonHookFailed)
		}
		state.Message = redact.Text(state.Message)
		return appsetstatus.Verdict{Ready: state, Stalled: state.IsFalse()}
	}
	if p.settings.ReadyWhen == readiness.Ignore {
		p.setArgoConditions(&status)
		return argoVerdict(status.Conditions)
	}
	return builtIn
}

// withdrawReady keeps a set from reading Ready all through a long batch of writes, or after a crash in it. The rest of
// the status waits for the batch: it also holds the state of deletions, which are not decided yet.
func (p *pass) withdrawReady(ctx context.Context, steps []*apply.Step) error {
	unsettling := 0
	for _, step := range steps {
		if step.Action == apply.Create || step.Action == apply.Update && step.Change.SpecChanged {
			unsettling++
		}
	}
	status := p.set.Status
	overruled := p.state.verdicts.setHook.hook != nil || p.settings.ReadyWhen == readiness.Ignore
	if unsettling < longBatch || overruled || !appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).State().IsTrue() {
		return nil
	}
	writing := appsetstatus.Waiting(appsetstatus.ReasonPending, fmt.Sprintf("Creating or updating %d Applications", unsettling))
	status.Status = status.WithVerdict(appsetstatus.Verdict{Ready: writing}, p.now)
	p.state.unpublished = true
	_, err := p.writeStatus(ctx, status)
	return err
}
