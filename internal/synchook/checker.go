// Package synchook checks the hooks of a sync that Argo CD reports as succeeded.
//
// Argo CD makes a hook anew under the same name, and then asks its cache how that has ended. The cache may still have
// the last run, whose success then ends the sync while the new run has only begun. Nothing in the Application gives
// that away, so the hook is read in its cluster.
package synchook

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const (
	concurrentChecks    = 100
	firstPoll, lastPoll = 500 * time.Millisecond, 10 * time.Second
	// patience is how long after its end a sync waits for a hook that cannot be read, before Argo CD's report stands.
	patience = time.Minute
)

// Reader says how a hook of an Application stands in its cluster.
type Reader func(ctx context.Context, app *argo.Application, hook argo.SyncHook) (Run, error)

// Checker follows the last sync of each Application of a set, until its hooks have ended.
type Checker struct {
	read  Reader
	clock clock.PassiveClock
	queue workqueue.TypedRateLimitingInterface[client.ObjectKey]

	mutex  sync.Mutex
	checks map[client.ObjectKey]*check
	// untried has the checks that have had no reading yet.
	untried map[client.ObjectKey]bool
	// logged has the destinations that the log has called unreadable.
	logged sync.Map
}

// NewChecker returns a checker that reads nothing until it runs.
func NewChecker(read Reader, clock clock.WithTicker) *Checker {
	return &Checker{
		read: read, clock: clock, checks: map[client.ObjectKey]*check{}, untried: map[client.ObjectKey]bool{},
		queue: workqueue.NewTypedRateLimitingQueueWithConfig(
			workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](firstPoll, lastPoll),
			workqueue.TypedRateLimitingQueueConfig[client.ObjectKey]{Clock: clock},
		),
	}
}

// Track must be given each version of an Application in order, and nil once it is gone.
func (c *Checker) Track(key client.ObjectKey, app *argo.Application) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch known := c.checks[key]; {
	case known.covers(app):
		if known.app = app; reflect.DeepEqual(known.sync, reportedSync(app)) {
			known.sync = reportedSync(app) // Or it would be in memory twice.
		}
	case len(hooksOf(app)) > 0:
		c.checks[key], c.untried[key] = newCheck(app), true
		c.queue.Forget(key)
		c.queue.Add(key)
	case known != nil:
		delete(c.checks, key)
		delete(c.untried, key)
	}
}

// Correct returns the Application with its last sync as the hooks show it: running until they are known to have ended,
// and failed if one has. It takes any version, also one that it has returned, and copies only what it changes.
func (c *Checker) Correct(app *argo.Application) *argo.Application {
	reported := reportedSync(app)
	if reported == nil || reported.Phase != "Succeeded" {
		return app
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	known := c.checks[client.ObjectKeyFromObject(app)]
	if !known.covers(app) {
		known = newCheck(app)
	}
	state := known.correct(reported)
	if state == app.Status.OperationState || reflect.DeepEqual(state, app.Status.OperationState) {
		return app
	}
	corrected := *app
	corrected.Status.OperationState = state
	return &corrected
}

// Run reads hooks until ctx ends. It calls changed when Correct may have another answer for an Application.
func (c *Checker) Run(ctx context.Context, changed func(client.ObjectKey)) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	var workers sync.WaitGroup
	for range concurrentChecks {
		workers.Go(func() {
			for key, ended := c.queue.Get(); !ended; key, ended = c.queue.Get() {
				c.poll(ctx, key, changed)
				c.queue.Done(key)
			}
		})
	}
	workers.Wait()
}

// WaitForReadings returns once the hooks of every sync have had a first reading, or ctx has ended.
func (c *Checker) WaitForReadings(ctx context.Context) {
	_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return len(c.untried) == 0, nil
	})
}

func (c *Checker) poll(ctx context.Context, key client.ObjectKey, changed func(client.ObjectKey)) {
	c.mutex.Lock()
	known := c.checks[key]
	before := *cmp.Or(known, &check{})
	c.mutex.Unlock()
	if !before.open() {
		c.queue.Forget(key)
		return
	}
	found := c.readHooks(ctx, before)
	if ctx.Err() != nil {
		return
	}
	c.mutex.Lock()
	known.findings = found
	c.mutex.Unlock()
	changed(key)

	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.checks[key] == known {
		delete(c.untried, key)
	}
	if found.open() {
		c.queue.AddRateLimited(key)
	} else {
		c.queue.Forget(key)
	}
}

// readHooks takes Argo CD's word for a hook of which there is no evidence, but not for one that was seen running.
func (c *Checker) readHooks(ctx context.Context, before check) (found findings) {
	patient := c.clock.Since(time.Unix(readiness.Seconds(before.sync.FinishedAt), 0)) < patience
	for i, hook := range slices.Concat(before.running, before.unread) {
		seenRunning := i < len(before.running)
		switch run, err := c.read(ctx, before.app, hook); {
		case err != nil && seenRunning, run.Phase == Running:
			found.running = append(found.running, hook)
		case err != nil && patient && !errors.Is(err, errNoAccess):
			found.unread = append(found.unread, hook)
		case err != nil:
			c.logUnreadable(ctx, before.app, hook, err)
		case run.Phase == Failed:
			return findings{failed: hook, failure: cmp.Or(run.Message, "it gives no cause")}
		case run.Phase == Absent && seenRunning:
			return findings{failed: hook, failure: deletedEarly}
		}
	}
	return found
}

func (c *Checker) logUnreadable(ctx context.Context, app *argo.Application, hook argo.SyncHook, err error) {
	destination := app.Placement().Destination
	cluster := cmp.Or(destination.Server, destination.Name)
	if _, logged := c.logged.LoadOrStore(cluster, true); !logged && ctx.Err() == nil {
		log.FromContext(ctx).Info("Taking Argo CD's word for sync hooks that cannot be read",
			"cluster", cluster, "hook", hook.String(), "cause", redact.Text(err.Error()))
	}
}
