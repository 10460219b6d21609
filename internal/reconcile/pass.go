package reconcile

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// A set whose Applications never stop changing rests between passes, and so gets only a share of one core.
const (
	// restPerEntry is several times what an entry costs a pass.
	restPerEntry = 100 * time.Microsecond
	maxRest      = time.Second
)

// nameRetry is how often a set looks at an Application that has a wanted name, whose events go to its own owner.
const nameRetry = 30 * time.Second

// setReconciler makes the passes over one set, one at a time. Each of its parts owns its state.
type setReconciler struct {
	*Options
	uid       types.UID
	triggers  triggers
	renderer  *rendering.Renderer
	relations *relations
	gatherer  *gatherer
	mode      mode
	reporter  *reporter
	publisher *publish.Publisher

	// last is nil unless the next pass may revise it.
	last          *planState
	restUntil     time.Time
	outdatedDelay time.Duration
}

// mode is what differs between managing a set and observing it.
type mode interface {
	// addRequests completes the settings of a pass that has a rendering.
	addRequests(ctx context.Context, pass *passInput) error
	// apply makes a plan for the whole set, and the writes that are its to make.
	apply(ctx context.Context, pass passInput) (applyResult, error)
	// applyPart does the same for a part of the set. It reports false if the set needs a whole plan after all.
	applyPart(ctx context.Context, pass passInput, part *scope) (applied applyResult, ok bool, err error)
	// finalize handles a set that is being deleted.
	finalize(ctx context.Context, set *argo.ApplicationSet) (retryAt time.Time, err error)
	// stamp says which Applications are still to be refreshed for the set's revision stamp.
	stamp(pass passInput) plan.Stamp
}

// passInput is what a pass starts from. It does not change.
type passInput struct {
	set       *argo.ApplicationSet
	settings  annotations.Settings
	rendering rendering.State
	previous  *publish.Previous
	// revision has the stamp that the status will claim.
	revision *appsetstatus.Revision
	now      time.Time
}

// applyResult is a plan and what became of it.
type applyResult struct {
	gathered
	plan    *plan.Plan
	results []apply.Result
	// replanAt is when to go on with what is left undone, or zero.
	replanAt time.Time
}

// passResult is what a pass has come to.
type passResult struct {
	// update is nil if the status is sure to be the same as before.
	update *publish.Update
	// recheckAt is when time alone changes the status or what is stored of it, or zero.
	recheckAt time.Time
	// state is nil if there is no plan to revise.
	state *planState
}

// pass returns when the set needs another even if nothing changes, or zero.
func (s *setReconciler) pass(ctx context.Context, set *argo.ApplicationSet) (time.Time, error) {
	if !s.Selects(set) {
		return time.Time{}, nil
	}
	if set.Unreadable != "" {
		s.publisher.AnnounceUnreadable(ctx)
		return time.Time{}, nil
	}
	key := client.ObjectKeyFromObject(set)
	if err := s.Applications.Load(ctx, key, key); err != nil {
		return time.Time{}, errors.Join(err, s.withdrawReadyFor(ctx, err))
	}
	if set.DeletionTimestamp != nil {
		s.renderer.Stop()
		retryAt, err := s.mode.finalize(ctx, set)
		return retryAt, errors.Join(err, s.reporter.reportDeletion(ctx, s.gatherer.owned(set)))
	}
	started := s.Clock.Now()
	latest := s.renderer.Latest(set)
	if until, because := s.waitUntil(latest); started.Before(until) {
		log.FromContext(ctx).V(1).Info("Waiting", "because", because)
		return until, nil
	}

	result, err := s.examine(ctx, passInput{set: set, rendering: latest, now: started})
	if err != nil {
		return time.Time{}, errors.Join(err, s.withdrawReadyFor(ctx, err))
	}
	if result.update != nil {
		s.restUntil = s.Clock.Now().Add(min(time.Duration(result.update.Status.Summary.Total)*restPerEntry, maxRest))
		retryAt, err := s.publisher.Store(ctx, *result.update)
		s.renderer.Notice(s.publisher.Set()) // Tell it that the refresh annotation is gone, so that it notices the next one.
		if err != nil {
			return time.Time{}, err
		}
		if s.Stored != nil && latest.Rendering != nil {
			s.Stored(set, &result.update.Status, latest.Desired)
		}
		result.recheckAt = schedule.Earliest(result.recheckAt, retryAt)
		s.Publishing.Metrics.ObservePass(set, s.Clock.Since(started))
	}
	next := schedule.Earliest(result.recheckAt, s.renderer.DueAt())
	if s.last = result.state; s.last != nil {
		s.last.setVersion, s.last.recheckAt = s.publisher.Set().ResourceVersion, result.recheckAt
		next = schedule.Earliest(next, s.last.replanAt)
	}
	return next, nil
}

func (s *setReconciler) waitUntil(latest rendering.State) (until time.Time, because string) {
	if latest.IsNew || s.publisher.Urgent() || latest.AwaitUntil.After(s.restUntil) {
		return latest.AwaitUntil, "a rendering is under way"
	}
	return s.restUntil, "the set rests after its last pass"
}

// examine revises the last plan if it can, and otherwise makes a new one.
func (s *setReconciler) examine(ctx context.Context, pass passInput) (result passResult, err error) {
	last := s.last
	s.last = nil // Until this pass has ended well.
	if pass.previous, err = s.publisher.Previous(ctx); err != nil {
		return result, err
	}
	pass.settings = s.relations.readSettings(ctx, pass.set)
	s.triggers.usesHooks.Store(pass.settings.SetHook.ConfigMap != "" || pass.settings.ApplicationHook.ConfigMap != "")
	pass.revision = pass.previous.Status.Revision
	if pass.rendering.Rendering != nil {
		// A stamp counts only once the sources were read for it.
		pass.revision = pass.revision.Next(pass.rendering.Set.Annotations[appsetstatus.AnnotationRevision], pass.now)
	}
	logger, changes := log.FromContext(ctx).V(1), s.triggers.take()
	s.gatherer.begin(ctx, pass)

	if pass.rendering.Rendering == nil {
		logger.Info("Reporting health alone", "because", "the present spec has not been rendered yet")
		result, err = s.reporter.reportHealth(ctx, pass, s.gatherer.owned(pass.set))
		return result, errors.Join(err, ctx.Err()) // A hook that was cut short has not failed.
	}
	if err := s.mode.addRequests(ctx, &pass); err != nil {
		return result, err
	}
	s.triggers.mayLackApplications.Store(true)
	because := last.whyNotRevise(pass, changes)
	if because == "" {
		logger.Info("Revising the last plan", "applications", len(changes.applications))
		result, because, err = s.revise(ctx, pass, last, changes)
	}
	if because != "" && err == nil {
		logger.Info("Planning", "because", because)
		result, err = s.planAll(ctx, pass)
	}
	status := &pass.previous.Status
	if result.update != nil {
		status = &result.update.Status
	}
	s.triggers.mayLackApplications.Store(!appsetstatus.FindCondition(status.Conditions, appsetstatus.ResourcesApplied).State().IsTrue())
	return result, errors.Join(err, ctx.Err())
}

// planAll goes over every Application.
func (s *setReconciler) planAll(ctx context.Context, pass passInput) (passResult, error) {
	s.triggers.waitsForName.Store(true) // Until the plan says otherwise: a name may come free while it is made.
	applied, err := s.mode.apply(ctx, pass)
	if err != nil {
		return passResult{}, err
	}
	s.renderer.MarkUsed(pass.rendering.Rendering)
	state := &planState{plannedAt: s.Clock.Now(), owned: publish.NewOwned(len(applied.plan.Wanted))}
	outcomes := s.reporter.outcomes(ctx, applied, state)
	s.reporter.takePlan(pass, applied, state)

	waitsForName := applied.plan.AwaitsPredecessor
	for i := range applied.plan.Wanted {
		if name := applied.plan.Wanted[i].Name; applied.Live[name] != nil && state.owned.Applications[name] == nil {
			waitsForName = true
		}
	}
	if s.triggers.waitsForName.Store(waitsForName); waitsForName {
		state.replanAt = schedule.Earliest(state.replanAt, pass.now.Add(nameRetry))
	}
	state.revisable = applied.Destinations != nil && applied.retryAt.IsZero() && applied.plan.Revisable() && !waitsForName && !s.reporter.judge.Failed()
	return s.reporter.report(ctx, pass, state, appsetstatus.Input{Outcomes: outcomes}), nil
}

// revise goes over what has changed, or says why that will not do. An Application of which only the status has changed
// is judged anew, and needs no plan unless others may wait for it.
func (s *setReconciler) revise(ctx context.Context, pass passInput, state *planState, changes changes) (_ passResult, whyNot string, _ error) {
	part, whyNot := s.gatherer.scope(ctx, pass, state, changes, s.mode.stamp(pass))
	if whyNot != "" {
		return passResult{}, whyNot, nil
	}
	health, shows := s.reporter.rejudge(ctx, part.statusOnly, state)
	in := appsetstatus.Input{Partial: true, Health: health}
	if part.needsPlan {
		applied, ok, err := s.mode.applyPart(ctx, pass, part)
		if !ok {
			return passResult{}, "the change concerns more than some Applications", err
		}
		in.Outcomes = s.reporter.outcomes(ctx, applied, state)
		s.reporter.takePlan(pass, applied, state)
	}
	if s.reporter.judge.Failed() {
		return passResult{}, "the failure of a hook stands for every Application", nil
	}
	s.renderer.MarkUsed(pass.rendering.Rendering)
	if !part.needsPlan && !shows && !schedule.Reached(state.recheckAt, pass.now) {
		return passResult{state: state, recheckAt: state.recheckAt}, "", nil
	}
	return s.reporter.report(ctx, pass, state, in), "", nil
}

// withdrawReadyFor keeps a set from reading Ready while its passes fail before they reach its status.
func (s *setReconciler) withdrawReadyFor(ctx context.Context, cause error) error {
	if errors.Is(cause, publish.ErrOutdated) || ctx.Err() != nil {
		return nil //nolint:nilerr // The pass starts over, and its caller has the cause.
	}
	message := "The controller cannot go over the set: " + redact.Stable(redact.Text(cause.Error()))
	return s.publisher.WithdrawReady(ctx, pending(message))
}
