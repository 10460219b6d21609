// Package reconcile makes the passes over sets. A pass gathers its input, makes a plan, writes, computes a status and
// stores it. See [setReconciler.pass].
package reconcile

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/analysis"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
)

const maxOutdatedDelay = 2 * time.Second

// Options are the surroundings of a reconciler, and its settings.
type Options struct {
	Clock clock.PassiveClock
	// Cache has the sets of all shards, with [DependencyIndex], and API reads from no cache.
	Cache, API   client.Reader
	Applications Applications
	Pipeline     *pipeline.Pipeline
	Writer       apply.Writer
	Publishing   *publish.Options
	// Enqueue asks for a pass over a set.
	Enqueue func(client.ObjectKey)
	// Lifetime and Go are for renderings: see [rendering.Options].
	Lifetime context.Context
	Go       func(run func())
	// Selects reports whether a set is this instance's to serve.
	Selects func(metav1.Object) bool
	// Stored, unless nil, hears of each status that follows from a rendering. The status has every entry. It does not
	// block, and reads both from another goroutine until its next call for the set, so neither may change afterwards.
	Stored func(*argo.ApplicationSet, *appsetstatus.Status, *pipeline.Desired)

	Policy         plan.Policy
	PolicyOverride bool
	Preserved      argo.PreservedFields
	HaltOnError    bool
	MaxDeletions   plan.Limit
	StallAfter     time.Duration
	// OwnerLabel, unless empty, gives each entry its owner.
	OwnerLabel string
}

// Applications is a cache that hands out its own pointers, so that an unchanged Application can be told at a glance.
type Applications interface {
	// Load must precede a look at the Applications of a set by the user, which is that set or another. Until then, and
	// after Unload, a shard may have only their names and owner.
	Load(ctx context.Context, set, user client.ObjectKey) error
	Unload(user client.ObjectKey)
	// Get returns nil for an Application that is not there.
	Get(namespace, name string) *argo.Application
	OwnedBy(set *argo.ApplicationSet) []*argo.Application
	// Version is a resource version up to which the cache has had every change.
	Version() uint64
}

// Reconciler serves all sets for one term of leadership. What it remembers only saves work: the cluster holds the rest.
type Reconciler struct {
	options   *Options
	interests interests

	mutex sync.Mutex
	sets  map[client.ObjectKey]*setReconciler
}

// New returns a reconciler that observes or manages, as its publishers do.
func New(options Options) *Reconciler {
	r := &Reconciler{options: &options, sets: map[client.ObjectKey]*setReconciler{}}
	r.interests.in = map[client.ObjectKey]map[client.ObjectKey]bool{}
	return r
}

// Reconcile brings one set's Applications and status in line with what it asks for.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	set := &argo.ApplicationSet{}
	if err := r.options.Cache.Get(ctx, request.NamespacedName, set); err != nil {
		if client.IgnoreNotFound(err) == nil {
			r.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if !r.options.Selects(set) {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	s := r.serve(set)
	ctx, cancel := s.triggers.interruptible(ctx)
	defer cancel()

	next, err := s.pass(ctx, s.publisher.Begin(set))
	if errors.Is(err, publish.ErrOutdated) || ctx.Err() != nil {
		log.FromContext(ctx).V(1).Info("Starting over", "because", "the set changed during the pass")
		// Usually the newer state is at hand; a watch that lags is waited for more and more patiently.
		s.outdatedDelay = min(2*s.outdatedDelay+time.Millisecond, maxOutdatedDelay)
		return reconcile.Result{RequeueAfter: s.outdatedDelay}, nil
	}
	s.outdatedDelay = 0
	if err != nil || next.IsZero() {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(next.Sub(r.options.Clock.Now()), time.Millisecond)}, nil
}

// serve returns the reconciler of a set, which is new if an earlier set had the same name.
func (r *Reconciler) serve(set *argo.ApplicationSet) *setReconciler {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := client.ObjectKeyFromObject(set)
	if s := r.sets[key]; s != nil && s.uid == set.UID {
		return s
	} else if s != nil {
		s.renderer.Stop()
	}
	r.sets[key] = r.newSetReconciler(set)
	return r.sets[key]
}

func (r *Reconciler) newSetReconciler(set *argo.ApplicationSet) *setReconciler {
	key, o := client.ObjectKeyFromObject(set), r.options
	s := &setReconciler{
		Options: o, uid: set.UID, publisher: publish.New(o.Publishing), relations: &relations{Options: o, interests: &r.interests},
		renderer: rendering.New(rendering.Options{
			Pipeline: o.Pipeline, Clock: o.Clock, Lifetime: o.Lifetime, Go: o.Go, Done: func() { o.Enqueue(key) },
			HasPins: func(set *argo.ApplicationSet) bool {
				return !o.Publishing.Observing && slices.ContainsFunc(o.Applications.OwnedBy(set), func(app *argo.Application) bool {
					return app.IsPinned() || app.StoppedFor() == argo.StopForRollout
				})
			},
		}),
	}
	s.gatherer = &gatherer{
		Options: o, renderer: s.renderer, judge: judge.New(o.Pipeline.Generator.Installation, set.Namespace), ledger: apply.NewLedger(),
		replan: func(because string) { r.replan(key, s, because) },
	}
	s.reporter = &reporter{Options: o, judge: s.gatherer.judge, ledger: s.gatherer.ledger, publisher: s.publisher}
	if o.Publishing.Observing {
		s.mode = &observer{Options: o, renderer: s.renderer, gatherer: s.gatherer}
		return s
	}
	s.mode = &manager{
		Options: o, renderer: s.renderer, gatherer: s.gatherer, relations: s.relations, publisher: s.publisher,
		search: successorSearch{Options: o, served: r.find, interests: &r.interests}, created: map[string]bool{},
		analyses: analysis.Runs{API: o.Publishing.API, Owner: s.publisher},
	}
	return s
}

// find returns nil for a set that has had no pass and no event.
func (r *Reconciler) find(key client.ObjectKey) *setReconciler {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.sets[key]
}

func (r *Reconciler) all() map[client.ObjectKey]*setReconciler {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return maps.Clone(r.sets)
}

func (r *Reconciler) forget(key client.ObjectKey) {
	r.options.Applications.Unload(key) // Not under the mutex, which the cache's handlers take.
	r.interests.forget(key)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if s := r.sets[key]; s != nil {
		s.renderer.Stop()
	}
	delete(r.sets, key)
	r.options.Publishing.Metrics.Forget(key)
}
