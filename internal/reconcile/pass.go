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
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/judge"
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

// setReconciler makes the passes over one set, one at a time. Each of its parts owns its state.
type setReconciler struct {
	*Options
	uid       types.UID
	triggers  triggers
	interests *interests
	renderer  *rendering.Renderer
	diffs     diff.Cache
	ledger    *apply.Ledger
	mode      mode
	judge     *judge.Judge
	publisher *publish.Publisher

	// last is nil unless the next pass may follow it.
	last          *findings
	restUntil     time.Time
	outdatedDelay time.Duration
}

// given is what a pass starts from. It does not change.
type given struct {
	set       *argo.ApplicationSet
	settings  annotations.Settings
	rendering rendering.State
	previous  *publish.Previous
	// revision has the stamp that the status will claim.
	revision *appsetstatus.Revision
	now      time.Time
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
	if err := s.Applications.Load(ctx, client.ObjectKeyFromObject(set)); err != nil {
		return time.Time{}, errors.Join(err, s.withdrawReadyFor(ctx, err))
	}
	if set.DeletionTimestamp != nil {
		s.renderer.Stop()
		retryAt, err := s.mode.finalize(ctx, set)
		return retryAt, errors.Join(err, s.reportDeletion(ctx))
	}
	started := s.Clock.Now()
	latest := s.renderer.Latest(set)
	if until, because := s.waitUntil(latest); started.Before(until) {
		log.FromContext(ctx).V(1).Info("Waiting", "because", because)
		return until, nil
	}

	found, err := s.examine(ctx, given{set: set, rendering: latest, now: started})
	if err != nil {
		return time.Time{}, errors.Join(err, s.withdrawReadyFor(ctx, err))
	}
	if found.update != nil {
		s.restUntil = s.Clock.Now().Add(min(time.Duration(found.update.Status.Summary.Total)*restPerEntry, maxRest))
		retryAt, err := s.publisher.Store(ctx, *found.update)
		s.renderer.Notice(s.publisher.Set()) // Or a new request could pass for the one that was just removed.
		if err != nil {
			return time.Time{}, err
		}
		if s.Stored != nil && latest.Rendering != nil {
			s.Stored(set, &found.update.Status, latest.Desired)
		}
		found.recheckAt = schedule.Earliest(found.recheckAt, retryAt)
		s.Publishing.Metrics.ObservePass(set, s.Clock.Since(started))
	}
	s.last = found.forNextPass(s.publisher.Set())
	return schedule.Earliest(found.recheckAt, found.replanAt, s.renderer.DueAt()), nil
}

func (s *setReconciler) waitUntil(latest rendering.State) (until time.Time, because string) {
	if latest.IsNew || s.publisher.Urgent() || latest.AwaitUntil.After(s.restUntil) {
		return latest.AwaitUntil, "a rendering is under way"
	}
	return s.restUntil, "the set rests after its last pass"
}

// examine takes the cheapest of four ways to a status that is true now.
func (s *setReconciler) examine(ctx context.Context, g given) (found findings, err error) {
	last := s.last
	s.last = nil // Until this pass has ended well.
	if g.previous, err = s.publisher.Previous(ctx); err != nil {
		return found, err
	}
	g.settings = s.readSettings(ctx, g.set)
	s.triggers.usesHooks.Store(g.settings.SetHook.ConfigMap != "" || g.settings.ApplicationHook.ConfigMap != "")
	g.revision = g.previous.Status.Revision
	if g.rendering.Rendering != nil {
		// A stamp counts only once the sources were read for it.
		g.revision = g.revision.Next(g.rendering.Set.Annotations[appsetstatus.AnnotationRevision], g.now)
	}
	logger, changes := log.FromContext(ctx).V(1), s.triggers.take()
	s.judge.Prepare(ctx, g.settings, g.revision, g.now)
	if g.rendering.IsNew && g.rendering.SourcesReread {
		s.ledger.RetryNow(g.now)
		s.diffs.ForgetErrors()
	}
	if g.rendering.Rendering == nil {
		logger.Info("Reporting health alone", "because", "the present spec has not been rendered yet")
		found, err = s.reportHealth(ctx, g)
	} else if because := s.whyNotFollow(g, last, changes); because == "" {
		logger.Info("Following the last plan", "because", "only the status of Applications changed", "applications", len(changes.applications))
		found, err = s.follow(ctx, g, *last, changes)
	} else if mayRevise(g, last, changes) {
		logger.Info("Revising the last plan", "because", because)
		found, err = s.reviseAndAct(ctx, g, last, changes)
	} else {
		found, err = s.planAndAct(ctx, g, because)
	}
	if err == nil {
		err = ctx.Err() // A hook that was cut short has not failed.
	}
	return found, err
}

// withdrawReadyFor keeps a set from reading Ready while its passes fail before they reach its status.
func (s *setReconciler) withdrawReadyFor(ctx context.Context, cause error) error {
	if errors.Is(cause, publish.ErrOutdated) || ctx.Err() != nil {
		return nil //nolint:nilerr // The pass starts over, and its caller has the cause.
	}
	message := "The controller cannot go over the set: " + redact.Stable(redact.Text(cause.Error()))
	return s.publisher.WithdrawReady(ctx, pending(message))
}

func pending(message string) appsetstatus.Verdict {
	return appsetstatus.Verdict{Ready: appsetstatus.Waiting(appsetstatus.ReasonPending, message)}
}
