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
func (s *setReconciler) reportHealth(ctx context.Context, g given) (findings, error) {
	previous := &g.previous.Status
	if appsetstatus.FindCondition(g.set.Status.Conditions, appsetstatus.ConditionObserved).Status == "" && previous.ObservedGeneration <= 0 {
		return findings{}, nil
	}
	live := s.live(g.set, nil)
	maps.DeleteFunc(live, func(_ string, app *argo.Application) bool { return !g.set.Owns(app) })
	health, unlisted := s.healthOfEntries(ctx, previous, live)

	owned := publish.NewOwned(len(live))
	for _, app := range live {
		owned.Put(app)
	}
	owned.Sort()
	in := withNewHealth(g.previous, health, owned)
	// The entries of a status that is in doubt must not come to look like our own.
	verdictOnly := g.previous.Doubted || previous.Summary.Omitted > 0
	if verdictOnly {
		in.Outcomes = unlisted
	}
	edited := previous.ObservedGeneration > 0 && previous.ObservedGeneration != g.set.Generation
	if edited || !appsetstatus.FindCondition(g.set.Status.Conditions, appsetstatus.Ready).State().IsTrue() {
		in.notReady = fmt.Sprintf("Waiting for the generators of generation %d", g.set.Generation)
	}
	found := s.compute(ctx, g, in)
	if !verdictOnly {
		found.update.ApplicationStatus = g.set.Status.ApplicationStatus
		return found, nil
	}
	conditions := found.update.Status.Conditions
	return findings{}, s.publisher.WithdrawReady(ctx, appsetstatus.Verdict{
		Ready:   appsetstatus.FindCondition(conditions, appsetstatus.Ready).State(),
		Stalled: appsetstatus.FindCondition(conditions, appsetstatus.ConditionStalled).State().IsTrue(),
	})
}

// healthOfEntries returns the health that differs from the entries', and outcomes for the Applications that have none.
func (s *setReconciler) healthOfEntries(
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
			state = s.judge.Application(ctx, app, entry.Origin)
		}
		if state != appsetstatus.FindCondition(entry.Conditions, appsetstatus.Ready).State() {
			health[entry.Name] = state
		}
	}
	for name, app := range rest {
		if app.DeletionTimestamp == nil {
			outcome := appsetstatus.Outcome{Name: name}
			outcome.Record(appsetstatus.Ready, s.judge.Application(ctx, app, ""))
			unlisted = append(unlisted, outcome)
		}
	}
	return health, unlisted
}
