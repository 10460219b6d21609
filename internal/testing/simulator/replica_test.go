package simulator

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/lease"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// replica is one process of the controller. It stands in for the package controller: its caches, queue and terms.
type replica struct {
	world *world
	name  string
	// term is nil while the process is dead.
	term           *term
	paused, cutOff bool
	// lagging has the kinds whose watches are stuck.
	lagging [kinds]bool
}

// term is all that a replica forgets when it starts over.
type term struct {
	*replica
	election
	ctx        context.Context
	cancel     context.CancelFunc
	observing  bool
	reconciler *reconcile.Reconciler
	git        *gitClient

	cache store
	// cached and handled count the changes that have reached the cache, and its handlers.
	cached, handled [kinds]int
	seenVersion     uint64

	queue []*queueItem
	// requests counts how often a pass was asked for.
	requests int
	// passBegan is when the last pass did, and used is the last reading that had ended by then.
	passBegan      time.Time
	used, lastRead *reading
	renderings     []*task
	// statuses has the last that each set's passes computed, before any CRD pruned it.
	statuses map[string]*appsetstatus.Status
	// plannedVersion is that of the API server when a whole plan was last forced, at plannedAt.
	plannedVersion uint64
	plannedAt      time.Time
}

// queueItem is a set's place in the queue of passes.
type queueItem struct {
	set       string
	queued    bool
	requeueAt time.Time
	pass      *task
}

func (t *term) enqueue(key client.ObjectKey) {
	t.requests++
	i := slices.IndexFunc(t.queue, func(item *queueItem) bool { return item.set == key.Name })
	if i < 0 {
		i = len(t.queue)
		t.queue = append(t.queue, &queueItem{set: key.Name})
	}
	t.queue[i].queued = true
	// The reconciler wakes its sets in the order of a map, which must not reach the history.
	slices.SortFunc(t.queue, func(a, b *queueItem) int { return strings.Compare(a.set, b.set) })
}

func (r *replica) identity() string { return appsetstatus.LeaseHolderPrefix + r.name }

// start replaces the replica's term, if it has one.
func (r *replica) start() {
	r.kill()
	w := r.world
	t := &term{replica: r, observing: w.argo.managing, git: &gitClient{server: w.git}, seenVersion: w.api.version, statuses: map[string]*appsetstatus.Status{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.leaseName = map[bool]string{false: "58ac56fa.applicationsets.argoproj.io", true: "observe.appsetstatus.io"}[t.observing]
	t.fence = &lease.Fence{Interface: lock{term: t}, Clock: w}
	for k := range kinds {
		t.cache[k] = maps.Clone(w.api.store[k])
		t.cached[k] = len(w.api.changes[k])
	}
	api := newAPIClient(t)
	cache := reader{store: &t.cache, served: t.served, before: func(context.Context, kind) error { w.pause(); return nil }}
	t.reconciler = reconcile.New(reconcile.Options{
		Clock: w, Lifetime: t.ctx, Cache: cache, API: api, Applications: t, Go: t.render,
		Pipeline: &pipeline.Pipeline{
			Generator:        &generate.Generator{Installation: argo.Installation{Reader: cache, Namespace: namespace}, Git: t.git},
			Resolvers:        pipeline.Resolvers{Git: t.git},
			ProgressiveSyncs: true,
		},
		Writer: apply.Writer{Client: api, Concurrency: 1, Slots: semaphore.NewWeighted(math.MaxInt64)},
		Publishing: &publish.Options{
			API: api, Cache: cache, Clock: w, Events: &record.FakeRecorder{}, Metrics: metrics,
			Observing: t.observing, EntryBudget: w.entryBudget, ConcurrentReports: 1,
			Controller: appsetstatus.Controller{LeaseNamespace: namespace, LeaseName: t.leaseName, StandingBy: t.observing && !w.observing},
		},
		Enqueue: t.enqueue,
		Stored: func(set *argo.ApplicationSet, status *appsetstatus.Status, _ *pipeline.Desired) {
			t.statuses[set.Name] = status
		},
		Selects: func(metav1.Object) bool { return true },
		Policy:  plan.Sync, PolicyOverride: true, StallAfter: time.Hour,
	})
	r.term = t
}

var metrics = publish.NewMetrics(nil)

// kill ends the process at once: no further request of it reaches the API server.
func (r *replica) kill() {
	if t := r.term; t != nil {
		t.cancel()
		// The passes first, since they may begin a rendering.
		for _, item := range slices.Clone(t.queue) {
			for item.pass != nil && !item.pass.done {
				r.world.resume(item.pass)
			}
		}
		for _, rendering := range t.renderings {
			for !rendering.done {
				r.world.resume(rendering)
			}
		}
	}
	*r = replica{world: r.world, name: r.name}
}

func (r *replica) resume() {
	if r.term == nil {
		r.start()
	}
	r.paused = false
	r.cutOff = false
}

func (r *replica) appendMoves(moves []func()) []func() {
	t, w := r.term, r.world
	if t == nil || r.paused {
		return moves
	}
	if !w.now.Before(t.tickAt) {
		moves = append(moves, t.tick)
	}
	for k := range kinds {
		if t.cached[k] < len(w.api.changes[k]) && !r.lagging[k] && !r.cutOff {
			moves = append(moves, func() { t.updateCache(k) })
		}
		if t.leading && t.handled[k] < t.cached[k] {
			moves = append(moves, func() { t.handle(k) })
		}
	}
	for _, item := range t.queue {
		if item.pass.runnable() {
			moves = append(moves, func() { w.resume(item.pass) })
		} else if item.queued || schedule.Reached(item.requeueAt, w.now) {
			moves = append(moves, func() { t.beginPass(item) })
		}
	}
	t.renderings = slices.DeleteFunc(t.renderings, func(rendering *task) bool { return rendering.done })
	for _, rendering := range t.renderings {
		if rendering.runnable() {
			moves = append(moves, func() { w.resume(rendering) })
		}
	}
	return moves
}

// wakesAt returns when time alone gives the replica something to do.
func (r *replica) wakesAt() (at time.Time) {
	if t := r.term; t != nil && !r.paused {
		at = t.tickAt
		for _, item := range t.queue {
			at = schedule.Earliest(at, item.requeueAt)
		}
		if t.git.answersAt.After(r.world.now) {
			at = schedule.Earliest(at, t.git.answersAt)
		}
	}
	return at
}

func (t *term) updateCache(k kind) {
	next := t.world.api.changes[k][t.cached[k]]
	t.cached[k]++
	if t.cache[k][next.name] = next.after; next.after == nil {
		delete(t.cache[k], next.name)
	}
}

// lead starts the handlers, as the manager does once it is elected.
func (t *term) lead() {
	t.world.note("%s leads, observing: %v", t.name, t.observing)
	t.leading = true
	t.handled = t.cached
	for _, set := range all[*argo.ApplicationSet](&t.cache, sets) {
		t.reconciler.SetChanged(nil, set)
	}
}

func (t *term) handle(k kind) {
	next := t.world.api.changes[k][t.handled[k]]
	t.handled[k]++
	switch k {
	case sets:
		notify(t.reconciler.SetChanged, next)
	case secrets:
		notify[*corev1.Secret](t.reconciler.SecretChanged, next)
	case projects:
		notify(t.reconciler.ProjectChanged, next)
	case reports:
		t.reconciler.ReportChanged(metadataOf(next.before), metadataOf(next.after))
	case requests:
		if next.before == nil || next.after == nil {
			t.reconciler.RequestChanged(cmp.Or(next.before, next.after), next.before == nil)
		}
	case applications:
		t.seenVersion = next.version
		notify(t.reconciler.ApplicationChanged, next)
	}
}

func notify[T client.Object](changed func(before, after T), c change) {
	before, _ := c.before.(T)
	after, _ := c.after.(T)
	changed(before, after)
}

func (t *term) beginPass(item *queueItem) {
	w := t.world
	item.queued = false
	item.requeueAt = time.Time{}
	t.passBegan = w.now
	item.pass = newTask(func() {
		result, err := t.reconciler.Reconcile(t.ctx, runtimereconcile.Request{NamespacedName: client.ObjectKey{Namespace: namespace, Name: item.set}})
		if err != nil {
			result.RequeueAfter = 500 * time.Millisecond
		}
		if result.RequeueAfter > 0 {
			item.requeueAt = w.now.Add(result.RequeueAfter)
		}
	})
	item.pass.began = w.now
	item.pass.cached = t.cached
	// A pass that revises a plan learns of Applications from their events, which may be a moment behind the cache.
	item.pass.cached[applications] = t.handled[applications]
	// It takes up the latest rendering right after it has read the set.
	w.resume(item.pass)
	t.used = t.lastRead
	w.plot.passBegan(t)
	w.resume(item.pass)
}

func (t *term) render(run func()) {
	rendering := newTask(run)
	rendering.reading = &reading{}
	inner := rendering.next
	rendering.next = func() (struct{}, bool) {
		before := t.requests
		_, more := inner()
		// One that was abandoned asks for no pass.
		if t.requests > before {
			t.lastRead = rendering.reading
		}
		return struct{}{}, more
	}
	t.renderings = append(t.renderings, rendering)
}

func (t *term) served(clusters []string) {
	if reading := t.world.running.reading; reading != nil {
		reading.clusters = clusters
	}
}

func (t *term) Load(_ context.Context, _, _ client.ObjectKey) error { return nil }

func (t *term) Unload(client.ObjectKey) {}

func (t *term) Version() uint64 { return t.seenVersion }

func (t *term) Get(_, name string) *argo.Application { return t.cache.application(name) }

func (t *term) OwnedBy(set *argo.ApplicationSet) []*argo.Application {
	return slices.DeleteFunc(all[*argo.Application](&t.cache, applications), func(app *argo.Application) bool { return !set.Owns(app) })
}
