package reconcile

import (
	"cmp"
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// nameRetry is how often a set looks at an Application that has a wanted name, whose events go to its own owner.
const nameRetry = 30 * time.Second

// mode is what differs between managing a set and observing it.
type mode interface {
	// act makes a plan, and the writes that are its to make.
	act(ctx context.Context, g given) (acted, error)
	// revise does the same for a part of the set.
	revise(ctx context.Context, g given, r *revision) (done acted, revised bool, err error)
	// finalize handles a set that is being deleted.
	finalize(ctx context.Context, set *argo.ApplicationSet) (retryAt time.Time, err error)
	// stamp says which Applications are still to be refreshed for the set's revision stamp.
	stamp(g given) plan.Stamp
}

// acted is a plan and what became of it.
type acted struct {
	plan    *plan.Plan
	live    map[string]*argo.Application
	results []apply.Result
	// validator is nil for an observer.
	validator *pipeline.Validator
	// conditions is nil where Argo CD writes its own.
	conditions *publish.ArgoConditions
	// replanAt is when to go on with what is left undone, or zero.
	replanAt time.Time
	// depended says that another set depends on this one.
	depended bool
}

// planAndAct goes over every Application.
func (s *setReconciler) planAndAct(ctx context.Context, g given, because string) (findings, error) {
	log.FromContext(ctx).V(1).Info("Planning", "because", because)
	s.triggers.waitsForName.Store(true) // Until the plan says otherwise: a name may come free while it is made.
	done, err := s.mode.act(ctx, g)
	if err != nil {
		return findings{}, err
	}
	s.renderer.MarkUsed(g.rendering.Rendering)
	now := standing{plannedAt: s.Clock.Now(), incomplete: g.rendering.Incomplete(), warnings: s.warnings(g)}
	now.owned = publish.NewOwned(len(done.plan.Wanted))
	outcomes := s.outcomes(ctx, g.set, done, &now.owned, &now.report)

	waitsForName := done.plan.AwaitsPredecessor
	for i := range done.plan.Wanted {
		if name := done.plan.Wanted[i].Name; done.live[name] != nil && now.owned.Applications[name] == nil {
			waitsForName = true
		}
	}
	if s.triggers.waitsForName.Store(waitsForName); waitsForName {
		done.replanAt = schedule.Earliest(done.replanAt, g.now.Add(nameRetry))
	}
	knowsClusters := done.validator != nil && done.validator.Destinations != nil
	now.revisable = knowsClusters && done.plan.Revisable() && !waitsForName && !s.judge.Failed()
	return s.conclude(ctx, g, done, now, appsetstatus.Input{Outcomes: outcomes}), nil
}

// conclude adds to the outcomes of a plan, or of its revision, all else that the status and the next pass need.
func (s *setReconciler) conclude(ctx context.Context, g given, done acted, now standing, in appsetstatus.Input) findings {
	now.set = g.set
	now.rendering = g.rendering.Rendering
	now.revision = g.revision
	now.controls = g.settings.Controls
	now.validator = done.validator
	now.depended = done.depended
	now.applicationStatus = done.plan.Rollout.ApplicationStatus
	now.conditions = done.conditions
	now.written = nil
	if g.rendering.Strategy.Active() {
		for _, result := range done.results {
			now.written = append(now.written, result.Step.Name)
		}
	}
	replanAt := schedule.Earliest(done.plan.ExpiresAt, done.replanAt, s.ledger.RetryAt(g.now))

	in.Generation = g.set.Generation
	in.Warnings = now.warnings
	if warning := s.publisher.CRDWarning(); warning != "" {
		in.Warnings = append(slices.Clip(in.Warnings), warning)
	}
	beside := appsetstatus.Status{
		HeldDeletions: done.plan.Held, LastDeletions: done.plan.LastDeletions(deleted(done.results), g.settings.Guard.Limit, g.now),
		Waves: done.plan.Rollout.Waves, Comparison: done.plan.Comparison, Sources: g.rendering.Sources, Claims: done.plan.Claims,
	}
	if done.depended {
		beside.Clusters = now.report.Clusters(g.rendering.UsesClusters, g.rendering.Clusters)
	}
	found := s.compute(ctx, g, sketch{Input: in, beside: beside, owned: now.owned, conditions: done.conditions})
	found.update.ApplicationStatus = now.applicationStatus
	found.update.Urgent = g.rendering.IsNew
	found.update.Served = served(g)
	found.replanAt = replanAt
	found.standing = now
	return found
}

// deleted returns the steps whose Applications have gone with their workloads.
func deleted(results []apply.Result) (steps []*plan.Step) {
	for _, result := range results {
		if result.Succeeded && result.Step.Action == plan.Delete {
			steps = append(steps, result.Step)
		}
	}
	return steps
}

func (s *setReconciler) warnings(g given) []string {
	warnings := slices.Concat(g.rendering.Warnings, g.rendering.Strategy.Warnings(), annotationWarnings(g, s.Publishing.Observing))
	if s.Publishing.Observing {
		return warnings
	}
	return append(warnings, g.rendering.Strategy.UnusedWaves(g.rendering.Rendered)...)
}

// served returns the requests that a status from the present rendering answers.
func served(g given) []string {
	requests := []string{appsetstatus.AnnotationConfirmDeletions, appsetstatus.AnnotationApprove}
	if g.rendering.RefreshServed {
		return append(requests, argo.AnnotationSetRefresh)
	}
	return requests
}

// planInput has all that the plans of both modes depend on.
func (s *setReconciler) planInput(ctx context.Context, g given) (plan.Input, *pipeline.Validator, error) {
	if err := s.loadPredecessors(ctx, g); err != nil {
		return plan.Input{}, nil, err
	}
	validator := pipeline.NewValidator(ctx, s.Pipeline.Generator.Installation)
	in := s.baseInput(g, validator)
	in.Items = validator.ValidateAll(ctx, g.rendering.Items)
	in.Live = s.live(g.set, in.Items)
	in.Previous = plan.Recall(&g.previous.Status, g.set.Generation)
	in.Previous.Doubted = g.previous.Doubted
	s.judge.Retain(in.Live)
	s.diffs.Retain(in.Live)
	in.Diff = s.diffs.FuncFor(ctx, s.diffInput(g, in))
	return in, validator, nil
}

// baseInput has what concerns no single Application.
func (s *setReconciler) baseInput(g given, validator *pipeline.Validator) plan.Input {
	return plan.Input{
		Set: g.set, Spec: g.rendering.Spec, Strategy: g.rendering.Strategy, Failures: s.ledger.Failures(), Destinations: validator.Destinations,
		Policy: s.Policy.For(g.rendering.Spec, s.PolicyOverride), Guard: g.settings.Guard, Now: g.now,
	}
}

// loadPredecessors is for the sets that this one may take Applications over from, which another shard may serve.
func (s *setReconciler) loadPredecessors(ctx context.Context, g given) error {
	owners := map[string]bool{}
	for app := range g.rendering.Rendered {
		set, _, _ := plan.Predecessor(app)
		owners[set] = true
		if live := s.Applications.Get(g.set.Namespace, app.Name); live != nil {
			owners[argo.OwnerName(live)] = true
		}
	}
	delete(owners, "")
	for owner := range owners {
		if err := s.Applications.Load(ctx, client.ObjectKey{Namespace: g.set.Namespace, Name: owner}); err != nil {
			return err
		}
	}
	return nil
}

func (s *setReconciler) diffInput(g given, in plan.Input) diff.Input {
	key := client.ObjectKeyFromObject(g.set)
	return diff.Input{
		Set: g.set, Spec: g.rendering.Spec, Preserved: s.Preserved, Live: in.Live,
		Workers: s.Pipeline.Workers, Lifetime: s.renderer.SpecLifetime(),
		// An observer expects what Argo CD writes, which knows nothing of our annotations.
		Desired: pipeline.Applications(in.Items, s.Publishing.Observing && g.rendering.Strategy.Annotated()),
		Replan: func() {
			s.triggers.replan("the ignore rules have been applied")
			s.Enqueue(key)
		},
	}
}

// live returns the Applications that the set owns or wants, and their predecessors, as its own writes have left them.
func (s *setReconciler) live(set *argo.ApplicationSet, wanted []*pipeline.Item) map[string]*argo.Application {
	version := s.Applications.Version() // Before the cache is read, or it could vouch for a change that the view lacks.
	owned := s.Applications.OwnedBy(set)
	live := make(map[string]*argo.Application, max(len(owned), len(wanted)))
	for _, app := range owned {
		live[app.Name] = app
	}
	add := func(name string) {
		if name == "" || live[name] != nil {
			return
		}
		if app := s.Applications.Get(set.Namespace, name); app != nil {
			live[name] = app
		}
	}
	addPredecessor := func(app *argo.Application) {
		_, name, _ := plan.Predecessor(app)
		add(name)
	}
	for _, item := range wanted {
		add(item.Name)
		addPredecessor(item.Rendered)
	}
	for _, app := range owned {
		addPredecessor(app)
	}
	s.ledger.Correct(live, version, s.Clock.Now())
	return live
}

// outcomes joins each step with the result of its write and the health of its Application. It brings owned and report up
// to date with them.
func (s *setReconciler) outcomes(ctx context.Context, set *argo.ApplicationSet, done acted, owned *publish.Owned, report *depend.Report) []appsetstatus.Outcome {
	results := make(map[*plan.Step]*apply.Result, len(done.results))
	for i := range done.results {
		results[done.results[i].Step] = &done.results[i]
	}
	defer owned.Sort()
	for _, app := range done.plan.Leaving {
		owned.Put(app)
	}
	outcomes := make([]appsetstatus.Outcome, 0, len(done.plan.Wanted)+len(done.plan.Unwanted))
	for step := range done.plan.Steps {
		var result apply.Result
		if written := results[step]; written != nil {
			result = *written
		}
		if result.Succeeded && step.Action.Removes() {
			continue
		}
		app := cmp.Or(result.Latest, step.Live)
		if set.Owns(app) {
			owned.Put(app)
		}
		outcome := result.Amend(step.Outcome)
		if s.OwnerLabel != "" {
			outcome.Owner = step.Label(s.OwnerLabel, step.Live, set)
		}
		switch {
		case !outcome.State(appsetstatus.ResourcesApplied).IsTrue():
		case step.Waiting.Status != "":
			outcome.Record(appsetstatus.Ready, step.Waiting)
		default:
			outcome.Record(appsetstatus.Ready, s.judge.Application(ctx, app, step.Origin))
		}
		if wanted := len(outcomes) < len(done.plan.Wanted); wanted && done.depended {
			noteUnfinished(report, step, outcome)
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
