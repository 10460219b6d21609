// Package notify tells people of what happens to their Applications: through the services of Argo CD Notifications, and
// by statuses on commits. [decide] compares a set's status with the record of what was told. The [Notifier] delivers
// the difference and keeps the record, apart from the passes over sets, which it never delays.
package notify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	events "k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const (
	// debounce gathers the statuses that follow each other closely into one decision.
	debounce = 500 * time.Millisecond
	// restFactor gives a large set only a share of one core.
	restFactor = 20
	workers    = 4
	// shutdownGrace is how long a controller that stops goes on delivering and recording.
	shutdownGrace = 3 * time.Second

	eventReason = "NotNotified"
)

// Options are the surroundings of a notifier.
type Options struct {
	// Cache has the sets, and API reads from no cache.
	Cache        client.Reader
	API          client.Client
	Installation argo.Installation
	// Application returns nil for one that is not there.
	Application func(namespace, name string) *argo.Application
	Selects     func(metav1.Object) bool
	// Leads returns an error unless this replica is sure of its lease.
	Leads      func() error
	Providers  *scm.Client
	Events     events.EventRecorder
	Metrics    prometheus.Registerer
	Logger     logr.Logger
	StallAfter time.Duration
}

// Notifier serves all sets for one term of leadership.
type Notifier struct {
	Options
	queue      workqueue.TypedRateLimitingInterface[client.ObjectKey]
	deliveries *prometheus.CounterVec
	inFlight   sync.WaitGroup

	mutex sync.Mutex
	sets  map[client.ObjectKey]*setState

	settingsMutex sync.Mutex
	settings      *settings
	// settingsVersion tells when they must be parsed again, and logged has what was said of them since.
	settingsVersion string
	logged          map[string]bool
}

// setState has the state of one set.
type setState struct {
	key    client.ObjectKey
	latest atomic.Pointer[snapshot]
	// deleted says that the report with the record was, perhaps by somebody else.
	deleted atomic.Bool
	// These belong to the worker that has the set.
	restUntil time.Time
	problems  []string

	mutex sync.Mutex
	// sent is nil until it was read from the cluster.
	sent     record
	unsaved  bool
	attempts map[string]*attempt
	// statusesPausedUntil is when the provider's limits allow the next status: a pending one (true), or a result.
	statusesPausedUntil map[bool]time.Time
	sendingStatuses     bool
}

// New returns a notifier that does nothing until it is started.
func New(options Options) *Notifier {
	configureEngine()
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](time.Second, time.Minute)
	n := &Notifier{Options: options, queue: workqueue.NewTypedRateLimitingQueue(limiter), sets: map[client.ObjectKey]*setState{}}
	n.deliveries = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "appsetstatus_notifications_total", Help: "Attempts to deliver a message or a commit status, by result: Success or Failure.",
	}, []string{"trigger", "service", "result"})
	options.Metrics.MustRegister(n.deliveries)
	return n
}

// Stored takes the latest status of a set, and returns at once.
func (n *Notifier) Stored(set *argo.ApplicationSet, status *appsetstatus.Status, desired *pipeline.Desired) {
	key := client.ObjectKeyFromObject(set)
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if state := n.sets[key]; state == nil || state.latest.Load().set.UID != set.UID {
		n.sets[key] = &setState{key: key, attempts: map[string]*attempt{}, statusesPausedUntil: map[bool]time.Time{}}
	}
	n.sets[key].latest.Store(&snapshot{set, status, desired})
	n.queue.AddAfter(key, debounce)
}

func (n *Notifier) allSets() []*setState {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return slices.Collect(maps.Values(n.sets))
}

func (n *Notifier) find(key client.ObjectKey) *setState {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.sets[key]
}

func (n *Notifier) forget(state *setState) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.sets[state.key] == state {
		delete(n.sets, state.key)
	}
}

// Start runs until ctx ends. It then records what is delivered within a moment, or the next leader would repeat it.
func (n *Notifier) Start(ctx context.Context) error {
	grace, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for n.work(ctx, grace) {
			}
		})
	}
	<-ctx.Done()
	defer time.AfterFunc(shutdownGrace, cancel).Stop()
	n.queue.ShutDown()
	running.Wait()
	n.inFlight.Wait()

	last, cancelLast := context.WithTimeout(context.WithoutCancel(ctx), shutdownGrace)
	defer cancelLast()
	for _, state := range n.allSets() {
		if err := n.save(last, state); err != nil {
			n.Logger.Error(err, "Some notifications may be sent again", "applicationset", state.key)
		}
	}
	return nil
}

// work reports whether there may be more. The deliveries that it begins end with grace.
func (n *Notifier) work(ctx, grace context.Context) bool {
	key, shutDown := n.queue.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer n.queue.Done(key)
	state := n.find(key)
	if state == nil {
		return true
	}
	again, err := n.process(ctx, grace, state)
	if err != nil && ctx.Err() == nil {
		n.Logger.Error(err, "Cannot notify", "applicationset", key)
		n.queue.AddRateLimited(key)
		return true
	}
	n.queue.Forget(key)
	if !again.IsZero() {
		n.queue.AddAfter(key, time.Until(again))
	}
	return true
}

// process returns when the set needs another look even if nothing changes, or zero.
func (n *Notifier) process(ctx, grace context.Context, state *setState) (again time.Time, err error) {
	latest, set := state.latest.Load(), &argo.ApplicationSet{}
	if err := n.Cache.Get(ctx, state.key, set); client.IgnoreNotFound(err) != nil {
		return again, err
	}
	if set.UID != latest.set.UID || set.DeletionTimestamp != nil || !n.Selects(set) {
		n.forget(state)
		return again, nil
	}
	if time.Now().Before(state.restUntil) {
		return state.restUntil, n.save(ctx, state)
	}
	settings, err := n.currentSettings(ctx)
	if err != nil {
		return again, err
	}
	again, err = n.decideAndDeliver(ctx, grace, state, latest, settings)
	return again, errors.Join(err, n.save(ctx, state))
}

func (n *Notifier) decideAndDeliver(ctx, grace context.Context, state *setState, latest *snapshot, settings *settings) (again time.Time, err error) {
	state.mutex.Lock()
	defer state.mutex.Unlock()
	if state.sent == nil {
		if state.sent, err = loadRecord(ctx, n.API, latest.set); err != nil {
			return again, fmt.Errorf("reading what was told: %w", err)
		}
	}
	started := time.Now()
	decided := decide(decisionInput{
		snapshot: *latest, settings: settings, sent: state.sent, now: started, stallAfter: n.StallAfter,
		application: func(name string) *argo.Application { return n.Application(state.key.Namespace, name) },
		project: func(name string) *argo.AppProject {
			project, _ := n.Installation.Project(ctx, name) // The cache fails only for one that is not there.
			return project
		},
	})
	state.restUntil = time.Now().Add(restFactor * time.Since(started))
	if ctx.Err() != nil {
		return again, nil //nolint:nilerr // Projects may have seemed to be missing.
	}
	n.warnOfUndeclared(settings, decided.onApplications)
	retryAt, problems := n.dispatch(grace, state, decided.changes, settings)
	problems = append(problems, decided.problems...)
	for _, problem := range problems {
		if !slices.Contains(state.problems, problem) {
			n.Events.Event(latest.set, corev1.EventTypeWarning, eventReason, problem)
		}
	}
	state.problems = problems
	return schedule.Earliest(decided.recheckAt, retryAt), nil
}

func (n *Notifier) save(ctx context.Context, state *setState) error {
	state.mutex.Lock()
	if len(state.sent) == 0 && slices.ContainsFunc(slices.Collect(maps.Values(state.attempts)), func(a *attempt) bool { return a.inFlight }) {
		state.mutex.Unlock()
		return nil // The report would be deleted only to be created again.
	}
	reportDeleted := state.deleted.Swap(false) && len(state.sent) > 0
	due, sent, set := state.unsaved, maps.Clone(state.sent), state.latest.Load().set
	state.unsaved = false
	state.mutex.Unlock()
	if reportDeleted && !due {
		// The deletion may be one of our own, from before the last write.
		stored, err := loadRecord(ctx, n.API, set)
		due = err != nil || len(stored) == 0
	}
	if !due {
		return nil
	}
	if err := saveRecord(ctx, n.API, set, sent); err != nil {
		state.mutex.Lock()
		defer state.mutex.Unlock()
		state.unsaved = true
		return fmt.Errorf("recording what was told: %w", err)
	}
	return nil
}
