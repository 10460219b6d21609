package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// reporter turns a plan, the results of its writes and the health of the Applications into a status.
type reporter struct {
	*Options
	judge     *judge.Judge
	ledger    *apply.Ledger
	publisher *publish.Publisher
}

// outcomes joins each step with the result of its write and the health of its Application. It brings the Applications
// and the report in the state up to date with them.
func (r *reporter) outcomes(ctx context.Context, applied applyResult, state *planState) []appsetstatus.Outcome {
	results := make(map[*plan.Step]*apply.Result, len(applied.results))
	for i := range applied.results {
		results[applied.results[i].Step] = &applied.results[i]
	}
	defer state.owned.Sort()
	for _, app := range applied.plan.Leaving {
		state.owned.Put(app)
	}
	outcomes := make([]appsetstatus.Outcome, 0, len(applied.plan.Wanted)+len(applied.plan.Unwanted))
	for step := range applied.plan.Steps {
		var result apply.Result
		if written := results[step]; written != nil {
			result = *written
		}
		if result.Succeeded && step.Action.Removes() {
			continue
		}
		app := cmp.Or(result.Latest, step.Live)
		if applied.Set.Owns(app) {
			state.owned.Put(app)
		}
		outcome := result.Amend(step.Outcome)
		if r.OwnerLabel != "" {
			outcome.Owner = step.Label(r.OwnerLabel, step.Live, applied.Set)
		}
		if outcome.State(appsetstatus.ResourcesApplied).IsTrue() {
			// Bad health is never hidden behind a wait.
			health := r.judge.Application(ctx, app, step.Origin)
			if onTrial := app != nil && app.Annotations[appsetstatus.AnnotationComparing] != ""; !health.IsFalse() || onTrial {
				health = cmp.Or(step.Waiting, health)
			}
			outcome.Record(appsetstatus.Ready, health)
		}
		if wanted := len(outcomes) < len(applied.plan.Wanted); wanted && applied.HasDependents {
			noteProgress(&state.report, step, outcome)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}

// noteProgress tells the dependent sets whether they must wait for a wanted Application.
func noteProgress(report *depend.Report, step *plan.Step, outcome appsetstatus.Outcome) {
	if outcome.State(appsetstatus.Ready).IsTrue() && !step.Unfinished {
		report.Finished(cmp.Or(step.Name, step.Origin))
		return
	}
	server := step.Cluster.Server
	if outcome.State(appsetstatus.ParametersGenerated).IsFalse() {
		server = "" // The generator may have had a row for any cluster.
	}
	report.Unfinished(cmp.Or(step.Name, step.Origin), server, step.Excused != "", step.Finished)
}

// rejudge returns the health that has changed, and reports whether the status would show any difference.
func (r *reporter) rejudge(ctx context.Context, apps []*argo.Application, state *planState) (health map[string]appsetstatus.State, shows bool) {
	health = map[string]appsetstatus.State{}
	for _, app := range apps {
		before := state.owned.Applications[app.Name]
		state.owned.Put(app)
		if verdict, changed := r.judge.Again(ctx, app); changed {
			health[app.Name] = verdict
		}
		// Argo CD's list of resources has these two.
		listed := before.Status.Sync.Status != app.Status.Sync.Status || before.Status.Health.Status != app.Status.Health.Status
		shows = shows || listed || r.judge.HasSetHook()
	}
	return health, shows || len(health) > 0
}

// takePlan puts into the state all else of a plan, or of its revision, that the status and the next pass need.
func (r *reporter) takePlan(pass passInput, applied applyResult, state *planState) {
	if state.rendering == nil || state.rendering.Desired != pass.rendering.Desired {
		state.warnings = setWarnings(pass, r.Publishing.Observing)
	}
	made := applied.plan
	state.set, state.rendering, state.revision, state.controls = pass.set.WithoutStatus(), pass.rendering.Rendering, pass.revision, pass.settings.Controls
	state.validator, state.windows, state.hasDependents = applied.validator, applied.Windows, applied.HasDependents
	state.history = applied.History
	state.replanAt = schedule.Earliest(state.replanAt, made.ExpiresAt, applied.replanAt, applied.retryAt, applied.pollAt,
		firstEnd(applied.Controls.Pauses), r.ledger.RetryAt(pass.now))
	state.written = nil
	var deleted []*plan.Step
	for _, result := range applied.results {
		if applied.Strategy.Active() {
			state.written = append(state.written, result.Step.Name)
		}
		if result.Succeeded && result.Step.Action == plan.Delete {
			deleted = append(deleted, result.Step)
		}
	}
	state.applicationStatus = made.Rollout.ApplicationStatus
	state.fields = appsetstatus.Status{
		HeldDeletions: made.Held, LastDeletions: made.LastDeletions(deleted, applied.Guard.Limit, pass.now),
		Waves: made.Rollout.Waves, Comparison: made.Comparison, Sources: pass.rendering.Sources, Claims: made.OwnClaims,
		Releases: releasesShown(&applied.Input), RolledBackTo: applied.Controls.RolledBack, RollbackCause: applied.Controls.RollbackCause,
		RollbackTarget: rollbackTarget(&applied.Input), Pauses: applied.Controls.Pauses,
	}
	resolved := cmp.Or(pass.rendering.Resolved, &pipeline.Resolved{})
	state.fields.Heads, state.fields.Unresolved = release.FirstHeads(resolved.Heads), resolved.Unresolved
	if applied.HasDependents {
		state.fields.Clusters = state.report.Clusters(pass.rendering.UsesClusters, pass.rendering.Clusters)
	}
	if !r.Publishing.Observing {
		state.conditions = &publish.ArgoConditions{
			CanUpdate: applied.Policy.CanUpdate(), RolloutProgressing: made.Rollout.RolloutProgressing, InvalidRolloutConfig: made.Rollout.InvalidRolloutConfig,
		}
	}
}

// report returns the status of a plan, whose entries the input has or updates.
func (r *reporter) report(ctx context.Context, pass passInput, state *planState, in appsetstatus.Input) passResult {
	in.Generation, in.Warnings = pass.set.Generation, state.warnings
	if warning := r.publisher.CRDWarning(); warning != "" {
		in.Warnings = append(slices.Clip(in.Warnings), warning)
	}
	result := r.compute(ctx, pass, statusInput{Input: in, fields: state.fields, owned: state.owned, conditions: state.conditions})
	result.state = state
	result.update.ApplicationStatus = state.applicationStatus
	result.update.Urgent = pass.rendering.IsNew
	result.update.Planned, result.update.Refreshed = true, pass.rendering.RefreshServed
	return result
}

// statusInput is what a status is computed from.
type statusInput struct {
	appsetstatus.Input
	// fields has those that do not follow from the entries.
	fields appsetstatus.Status
	owned  publish.Owned
	// conditions is nil where Argo CD writes its own.
	conditions *publish.ArgoConditions
	// notReady, unless empty, says why the set is not ready even if all of its entries are.
	notReady string
}

// compute returns a result whose status has every entry.
func (r *reporter) compute(ctx context.Context, pass passInput, in statusInput) passResult {
	finish := func(status appsetstatus.Status) appsetstatus.Status {
		status.LastDeletions, status.Waves, status.Comparison = in.fields.LastDeletions, in.fields.Waves, in.fields.Comparison
		status.Sources, status.Clusters, status.Claims = in.fields.Sources, in.fields.Clusters, in.fields.Claims
		status.Releases, status.Heads, status.Unresolved, status.RolledBackTo = in.fields.Releases, in.fields.Heads, in.fields.Unresolved, in.fields.RolledBackTo
		status.RollbackCause, status.RollbackTarget, status.Pauses = in.fields.RollbackCause, in.fields.RollbackTarget, in.fields.Pauses
		if in.fields.Warnings != nil {
			status.Warnings = in.fields.Warnings
		}
		if in.conditions != nil {
			in.conditions.SetIn(&status, pass.now)
		}
		return status
	}
	in.Previous = pass.previous.Status
	in.Previous.Conditions = r.publisher.Set().Status.Conditions
	if in.Previous.Revision = pass.revision; pass.revision != nil {
		in.Stamp = pass.revision.Stamp
	}
	in.HeldDeletions, in.Now, in.StallAfter, in.MinReady = in.fields.HeldDeletions, pass.now, r.StallAfter, pass.settings.MinApplications
	in.Judge = func(status appsetstatus.Status, builtIn appsetstatus.Verdict) appsetstatus.Verdict {
		if r.judge.Overrules() {
			status = finish(status)
		}
		verdict := r.judge.Set(ctx, pass.set, status, in.owned.Applications, builtIn)
		if verdict.Ready.IsTrue() && in.notReady != "" {
			return pending(in.notReady)
		}
		return verdict
	}
	status := finish(appsetstatus.Compute(in.Input))

	result := passResult{update: &publish.Update{Status: status, Owned: in.owned, Partial: in.Partial}}
	if in.Partial {
		result.update.Changed = slices.Collect(maps.Keys(in.Health))
		for i := range in.Outcomes {
			result.update.Changed = append(result.update.Changed, in.Outcomes[i].Name)
		}
	}
	if appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).Reason == appsetstatus.ReasonHookFailed {
		result.recheckAt = pass.now.Add(judge.HookRetry)
	}
	for _, failure := range status.Failures {
		if at := failure.StallsAt(r.StallAfter); at.After(pass.now) {
			result.recheckAt = schedule.Earliest(result.recheckAt, at)
		}
	}
	return result
}

func pending(message string) appsetstatus.Verdict {
	return appsetstatus.Verdict{Ready: appsetstatus.Waiting(appsetstatus.ReasonPending, message)}
}
