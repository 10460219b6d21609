package reconcile

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// maxPlanAge bounds the harm of a change that no watch told of.
const maxPlanAge = 5 * time.Minute

// findings are what a pass has come to.
type findings struct {
	// update is nil if the status is sure to be the same as before.
	update *publish.Update
	// recheckAt is when time alone changes the status or what is stored of it, and replanAt the plan; or zero.
	recheckAt, replanAt time.Time
	standing
	// setVersion is that which the pass left the set at.
	setVersion string
}

// standing is what a plan was made from and what it left, for the next pass to build on.
type standing struct {
	// rendering is nil if there was no plan.
	rendering *rendering.Rendering
	set       *argo.ApplicationSet
	revision  *appsetstatus.Revision
	controls  plan.Controls
	validator *pipeline.Validator
	// plannedAt is when a plan last went over every Application.
	plannedAt                       time.Time
	revisable, incomplete, depended bool

	owned             publish.Owned
	report            depend.Report
	warnings          []string
	applicationStatus []argo.RolloutEntry
	conditions        *publish.ArgoConditions
	// written has the Applications of a rollout that it was decided on before they were written.
	written []string
}

func (f *findings) expired(now time.Time) bool {
	return schedule.Reached(schedule.Earliest(f.replanAt, f.plannedAt.Add(maxPlanAge)), now)
}

// forNextPass returns nil if the next pass must plan anew whatever changes.
func (f findings) forNextPass(set *argo.ApplicationSet) *findings {
	if f.rendering == nil {
		return nil
	}
	f.update = nil
	f.setVersion = set.ResourceVersion
	return &f
}

// sketch is what each kind of pass contributes to a status.
type sketch struct {
	appsetstatus.Input
	// beside has the fields that do not follow from the entries.
	beside appsetstatus.Status
	owned  publish.Owned
	// conditions, unless nil, replaces Argo CD's conditions.
	conditions *publish.ArgoConditions
	// notReady, unless empty, says why the set is not ready even if all of its entries are.
	notReady string
}

// compute returns the findings with a status that has every entry.
func (s *setReconciler) compute(ctx context.Context, g given, in sketch) findings {
	finish := func(status appsetstatus.Status) appsetstatus.Status {
		status.LastDeletions = in.beside.LastDeletions
		status.Waves = in.beside.Waves
		status.Comparison = in.beside.Comparison
		status.Sources = in.beside.Sources
		status.Clusters = in.beside.Clusters
		status.Claims = in.beside.Claims
		if in.Health != nil {
			status.Warnings = in.beside.Warnings
		}
		if in.conditions != nil {
			in.conditions.SetIn(&status, g.now)
		}
		return status
	}
	in.Previous = g.previous.Status
	in.Previous.Conditions = s.publisher.Set().Status.Conditions
	if in.Previous.Revision = g.revision; g.revision != nil {
		in.Stamp = g.revision.Stamp
	}
	in.HeldDeletions = in.beside.HeldDeletions
	in.Now = g.now
	in.StallAfter = s.StallAfter
	in.MinReady = g.settings.MinApplications
	in.Judge = func(status appsetstatus.Status, builtIn appsetstatus.Verdict) appsetstatus.Verdict {
		if s.judge.Overrules() {
			status = finish(status)
		}
		verdict := s.judge.Set(ctx, g.set, status, in.owned.Applications, builtIn)
		if verdict.Ready.IsTrue() && in.notReady != "" {
			return pending(in.notReady)
		}
		return verdict
	}
	status := finish(appsetstatus.Compute(in.Input))

	found := findings{update: &publish.Update{Status: status, Owned: in.owned, Partial: in.Partial}}
	if in.Partial {
		found.update.Changed = slices.Collect(maps.Keys(in.Health))
		for i := range in.Outcomes {
			found.update.Changed = append(found.update.Changed, in.Outcomes[i].Name)
		}
	} else {
		shareConditions(status.Applications)
	}
	if appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).Reason == appsetstatus.ReasonHookFailed {
		found.recheckAt = g.now.Add(judge.HookRetry)
	}
	for _, failure := range status.Failures {
		if at := failure.StallsAt(s.StallAfter); at.After(g.now) {
			found.recheckAt = schedule.Earliest(found.recheckAt, at)
		}
	}
	return found
}

// shareConditions keeps one copy of the conditions that many entries have.
func shareConditions(entries []appsetstatus.Entry) {
	const maxDistinct = 4096
	distinct := map[[4]appsetstatus.Condition][]appsetstatus.Condition{}
	for i := range entries {
		key := [4]appsetstatus.Condition(entries[i].Conditions)
		if shared, known := distinct[key]; known {
			entries[i].Conditions = shared
		} else if len(distinct) < maxDistinct {
			distinct[key] = entries[i].Conditions
		}
	}
}

// withNewHealth sketches the previous status again.
func withNewHealth(previous *publish.Previous, health map[string]appsetstatus.State, owned publish.Owned) sketch {
	return sketch{
		Input:  appsetstatus.Input{Generation: previous.Status.ObservedGeneration, Partial: true, Health: health},
		beside: previous.Status, owned: owned,
	}
}
