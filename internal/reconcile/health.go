package reconcile

import (
	"context"
	"fmt"
	"maps"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/publish"
)

// reportHealth keeps the last status true while there is nothing to plan with, as after a restart or an edit while Git
// hangs. It can take Ready away, but never grant it.
func (r *reporter) reportHealth(ctx context.Context, pass passInput, live map[string]*argo.Application) (passResult, error) {
	previous := &pass.previous.Status
	if appsetstatus.FindCondition(pass.set.Status.Conditions, appsetstatus.ConditionObserved).Status == "" && previous.ObservedGeneration <= 0 {
		return passResult{}, nil
	}
	health, unlisted := r.healthOfEntries(ctx, previous, live)

	owned := publish.NewOwned(len(live))
	for _, app := range live {
		owned.Put(app)
	}
	owned.Sort()
	in := statusInput{Input: appsetstatus.Input{Generation: previous.ObservedGeneration, Partial: true, Health: health}, fields: *previous, owned: owned}
	// The entries of a status that is in doubt must not come to look like our own.
	verdictOnly := pass.previous.Doubted || previous.Summary.Omitted > 0
	if verdictOnly {
		in.Outcomes = unlisted
	}
	edited := previous.ObservedGeneration > 0 && previous.ObservedGeneration != pass.set.Generation
	if edited || !appsetstatus.FindCondition(pass.set.Status.Conditions, appsetstatus.Ready).State().IsTrue() {
		in.notReady = fmt.Sprintf("Waiting for the generators of generation %d", pass.set.Generation)
	}
	result := r.compute(ctx, pass, in)
	if !verdictOnly {
		result.update.ApplicationStatus = pass.set.Status.ApplicationStatus
		return result, nil
	}
	conditions := result.update.Status.Conditions
	return passResult{}, r.publisher.WithdrawReady(ctx, appsetstatus.Verdict{
		Ready:   appsetstatus.FindCondition(conditions, appsetstatus.Ready).State(),
		Stalled: appsetstatus.FindCondition(conditions, appsetstatus.ConditionStalled).State().IsTrue(),
	})
}

// healthOfEntries returns the health that differs from the entries', and outcomes for the Applications that have none.
func (r *reporter) healthOfEntries(
	ctx context.Context, status *appsetstatus.Status, live map[string]*argo.Application,
) (health map[string]appsetstatus.State, unlisted []appsetstatus.Outcome) {
	health = map[string]appsetstatus.State{}
	rest := maps.Clone(live)
	for i := range status.Applications {
		entry := &status.Applications[i]
		delete(rest, entry.Name)
		if !entry.FollowsHealth() {
			continue
		}
		state := appsetstatus.Waiting(appsetstatus.ReasonMissing, "the Application does not exist")
		if app := live[entry.Name]; app != nil {
			state = r.judge.Application(ctx, app, entry.Origin)
		}
		if state != appsetstatus.FindCondition(entry.Conditions, appsetstatus.Ready).State() {
			health[entry.Name] = state
		}
	}
	for name, app := range rest {
		if app.DeletionTimestamp == nil {
			outcome := appsetstatus.Outcome{Name: name}
			outcome.Record(appsetstatus.Ready, r.judge.Application(ctx, app, ""))
			unlisted = append(unlisted, outcome)
		}
	}
	return health, unlisted
}
