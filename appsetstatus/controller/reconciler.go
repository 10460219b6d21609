package controller

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/pipeline"
)

// errOutdated ends a pass that was working from something stale. It is no fault, so it is neither logged nor reported.
var errOutdated = errors.New("changed meanwhile")

const (
	maxOutdatedDelay = 2 * time.Second
	// restPerEntry is several times what an entry costs a pass.
	restPerEntry = 100 * time.Microsecond
	maxRest      = time.Second
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

type reconciler struct {
	config *config
	// lifetime ends with the manager. Renderings run under it, since they outlast the pass that starts them.
	lifetime context.Context

	cache        client.Reader
	api          client.Client
	applications *applicationCache
	installation argo.Installation
	pipeline     *pipeline.Pipeline
	writer       apply.Writer
	events       record.EventRecorder
	metrics      *metrics

	states states
	// queue is set before the first pass.
	queue queue
}

// Reconcile brings one set's Applications and status in line with what it asks for.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &argo.ApplicationSet{}
	if err := r.cache.Get(ctx, request.NamespacedName, set); err != nil {
		if client.IgnoreNotFound(err) == nil {
			r.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	state := r.states.of(set)
	ctx, cancel := state.inbox.interruptible(ctx)
	defer cancel()

	state.readMail()
	next, err := r.reconcile(ctx, state.newerOf(set), state)
	switch {
	case errors.Is(err, errOutdated) || ctx.Err() != nil:
		// Usually the newer state is at hand; a watch that lags is waited for more and more patiently.
		state.outdatedDelay = min(2*state.outdatedDelay+time.Millisecond, maxOutdatedDelay)
		return reconcile.Result{RequeueAfter: state.outdatedDelay}, nil
	case err != nil || next.IsZero():
		return reconcile.Result{}, err
	default:
		return reconcile.Result{RequeueAfter: max(time.Until(next), time.Millisecond)}, nil
	}
}

// reconcile returns when the set needs another pass even if nothing changes, or zero.
func (r *reconciler) reconcile(ctx context.Context, set *argo.ApplicationSet, state *setState) (time.Time, error) {
	if !r.config.selects(set) {
		return time.Time{}, nil
	}
	if set.DeletionTimestamp != nil {
		state.desire.abandon()
		return r.finalize(ctx, set, state)
	}
	if r.updateDesire(set, state) {
		state.unpublished = true
		if state.desire.fresh {
			state.ledger.RetryNow()
		}
	}
	started := time.Now()
	switch {
	case !state.desire.serves(set):
		return time.Time{}, nil // The rendering enqueues the set when it ends.
	case started.Before(state.desire.awaitedUntil()):
		return state.desire.awaitedUntil(), nil
	case !state.unpublished && started.Before(state.restUntil):
		return state.restUntil, nil
	}
	if err := r.loadStatus(ctx, set, state); err != nil {
		return time.Time{}, err
	}

	p := r.newPass(set, state, started)
	same, err := p.run(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if !same {
		state.desire.fresh = false
		// A set whose Applications never stop changing still gets only a share of one core.
		state.restUntil = time.Now().Add(min(time.Duration(state.status.Summary.Total)*restPerEntry, maxRest))
		if err := r.publish(ctx, p); err != nil {
			return time.Time{}, err
		}
		r.metrics.observePass(set, time.Since(started))
	}
	state.last, state.outdatedDelay = p.leaveBehind(), 0
	return earliest(p.recheckAt, p.replanAt, state.desire.dueAt(time.Now())), nil
}

func (r *reconciler) enqueue(key client.ObjectKey) {
	r.queue.Add(reconcile.Request{NamespacedName: key})
}

func (r *reconciler) forget(key client.ObjectKey) {
	if state := r.states.find(key); state != nil {
		state.desire.abandon()
	}
	r.states.forget(key)
	r.metrics.forget(key)
}

func (s *setState) readMail() {
	mail := s.inbox.take()
	if mail.regenerate {
		s.desire.ask(mail.readAfter)
	}
	s.relisted = s.relisted || mail.relisted
	for _, name := range mail.lostReports {
		delete(s.reports, name)
	}
}

// newerOf returns the cached set, unless the API server has since told the controller better.
func (s *setState) newerOf(cached *argo.ApplicationSet) *argo.ApplicationSet {
	if s.newest != nil {
		ours, theirs := versionNumber(s.newest.ResourceVersion), versionNumber(cached.ResourceVersion)
		// While the CRD changes, a watch may still show a version through the old schema. Only a new listing corrects that.
		oldSchema := ours == theirs && holdsOurFields(s.newest) != holdsOurFields(cached) && !s.relisted
		if ours > theirs || oldSchema {
			return s.newest
		}
	}
	s.newest = nil
	return cached
}
