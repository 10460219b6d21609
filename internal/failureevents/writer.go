// Package failureevents shows each failure to those who have no right on its set: in an Event on its Application, or else
// on its AppProject, and in a list on the set. Unlike those of a recorder, these Events are renewed while their cause
// lasts, and cleared when it ends. They are written apart from the passes over sets, which they never delay.
package failureevents

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

const (
	// RenewAfter is well within the hour for which an API server keeps an Event by default.
	RenewAfter = 20 * time.Minute
	// debounce gathers the statuses that follow each other closely.
	debounce = time.Second
	// writesPerSecond is for all sets together.
	writesPerSecond = 20
)

// Options are the surroundings of a writer.
type Options struct {
	// Cache has the sets, and API reads from no cache.
	Cache        client.Reader
	API          client.Client
	Installation argo.Installation
	// Application returns nil for one that is not there.
	Application func(namespace, name string) *argo.Application
	Selects     func(metav1.Object) bool
	Clock       clock.PassiveClock
	Logger      logr.Logger
}

// Writer serves all sets for one term of leadership.
type Writer struct {
	Options
	queue   workqueue.TypedRateLimitingInterface[types.UID]
	limiter *rate.Limiter

	mutex  sync.Mutex
	latest map[types.UID]snapshot

	// written has the Events of each set that are not cleared, and listed the namespaces in which those of earlier
	// terms were looked for. Both belong to the one worker.
	written map[types.UID]map[client.ObjectKey]*corev1.Event
	listed  map[string]bool
}

// New returns a writer that does nothing until it is started.
func New(options Options) *Writer {
	return &Writer{
		Options: options, limiter: rate.NewLimiter(writesPerSecond, MaxNamed),
		queue:  workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[types.UID](time.Second, RenewAfter)),
		latest: map[types.UID]snapshot{}, written: map[types.UID]map[client.ObjectKey]*corev1.Event{}, listed: map[string]bool{},
	}
}

// Stored takes the latest status of a set, and returns at once.
func (w *Writer) Stored(set *argo.ApplicationSet, status *appsetstatus.Status, desired *pipeline.Desired) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.latest[set.UID] = snapshot{set.WithoutStatus(), status, desired}
	w.queue.AddAfter(set.UID, debounce)
}

// Deleted says that a set is gone.
func (w *Writer) Deleted(set types.UID) { w.queue.Add(set) }

// Start runs until ctx ends.
func (w *Writer) Start(ctx context.Context) error {
	defer context.AfterFunc(ctx, w.queue.ShutDown)()
	for {
		uid, shutDown := w.queue.Get()
		if shutDown || ctx.Err() != nil {
			return nil //nolint:nilerr // The end of ctx is how it is told to stop.
		}
		if renewAt, err := w.process(ctx, uid); err == nil {
			w.queue.Forget(uid)
			if !renewAt.IsZero() {
				w.queue.AddAfter(uid, renewAt.Sub(w.Clock.Now()))
			}
		} else if ctx.Err() == nil {
			w.Logger.Error(err, "Cannot write the Events of failures")
			w.queue.AddRateLimited(uid)
		}
		w.queue.Done(uid)
	}
}

// process brings the Events of a set in line with its status. It returns when one is to be renewed, or zero.
func (w *Writer) process(ctx context.Context, uid types.UID) (renewAt time.Time, err error) {
	w.mutex.Lock()
	latest, known := w.latest[uid]
	w.mutex.Unlock()
	if !known {
		return renewAt, nil
	}
	set := &argo.ApplicationSet{}
	if err := w.Cache.Get(ctx, client.ObjectKeyFromObject(latest.set), set); client.IgnoreNotFound(err) != nil {
		return renewAt, err
	}
	if set.UID == uid && !w.Selects(set) {
		w.forget(uid) // Its Events are another shard's now.
		return renewAt, nil
	}
	for _, namespace := range []string{w.Installation.Namespace, latest.set.Namespace} {
		if err := w.recall(ctx, namespace); err != nil {
			return renewAt, err
		}
	}
	if set.UID != uid {
		if _, err = w.write(ctx, uid, nil); err == nil {
			w.forget(uid)
		}
		return renewAt, err
	}
	return w.write(ctx, uid, wantedEvents(latest, lookups{
		application: func(name string) *argo.Application { return w.Application(set.Namespace, name) },
		project: func(name string) *argo.AppProject {
			project, _ := w.Installation.Project(ctx, name) // The cache fails only for one that is not there.
			return project
		},
	}))
}

func (w *Writer) forget(uid types.UID) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	delete(w.latest, uid)
	delete(w.written, uid)
}

// recall finds the Events of earlier terms, once for each namespace. Without the right to, it leaves them to expire.
func (w *Writer) recall(ctx context.Context, namespace string) error {
	if w.listed[namespace] {
		return nil
	}
	var list corev1.EventList
	err := w.API.List(ctx, &list, client.InNamespace(namespace), client.HasLabels{appsetstatus.LabelSetUID})
	if apierrors.IsForbidden(err) {
		w.Logger.Info("Note: without the right to list Events, those of failures that ended during a restart stay until they expire", "namespace", namespace)
	} else if err != nil {
		return fmt.Errorf("listing the Events in %s: %w", namespace, err)
	}
	w.listed[namespace] = true
	for _, event := range list.Items {
		if event.Type == corev1.EventTypeWarning {
			w.remember(&event)
		}
	}
	return nil
}

func (w *Writer) remember(event *corev1.Event) {
	uid := types.UID(event.Labels[appsetstatus.LabelSetUID])
	if w.written[uid] == nil {
		w.written[uid] = map[client.ObjectKey]*corev1.Event{}
	}
	w.written[uid][client.ObjectKeyFromObject(event)] = event
}

// write stores the wanted Events that are new, changed or due, and clears the set's others.
func (w *Writer) write(ctx context.Context, uid types.UID, wanted []*corev1.Event) (renewAt time.Time, err error) {
	now, spare := metav1.NewTime(w.Clock.Now()), maps.Clone(w.written[uid])
	for _, event := range wanted {
		key := client.ObjectKeyFromObject(event)
		before := spare[key]
		delete(spare, key)
		event.FirstTimestamp, event.LastTimestamp, event.Count = now, now, 1
		if before != nil && before.Reason == event.Reason {
			event.FirstTimestamp = before.FirstTimestamp
		}
		if before != nil && before.Message == event.Message && now.Sub(before.LastTimestamp.Time) < RenewAfter {
			event = before
		} else if err := w.store(ctx, event, before != nil); err != nil {
			return renewAt, err
		}
		w.remember(event)
		renewAt = schedule.Earliest(renewAt, event.LastTimestamp.Add(RenewAfter))
	}
	for key, before := range spare {
		cleared := *before
		cleared.Type, cleared.Reason, cleared.LastTimestamp = corev1.EventTypeNormal, ReasonCleared, now
		cleared.Message = "No longer reported: " + before.Message
		if err := w.patch(ctx, &cleared); client.IgnoreNotFound(err) != nil {
			return renewAt, err
		}
		delete(w.written[uid], key)
	}
	return renewAt, nil
}

// store creates or replaces an Event. One that should exist may have expired, and a cleared one may still be there.
func (w *Writer) store(ctx context.Context, event *corev1.Event, shouldExist bool) error {
	if shouldExist {
		if err := w.patch(ctx, event); !apierrors.IsNotFound(err) {
			return err
		}
	}
	if err := w.limiter.Wait(ctx); err != nil {
		return err
	}
	if err := w.API.Create(ctx, event.DeepCopy()); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return w.patch(ctx, event)
}

func (w *Writer) patch(ctx context.Context, event *corev1.Event) error {
	body, err := json.Marshal(map[string]any{
		"type": event.Type, "reason": event.Reason, "message": event.Message,
		"firstTimestamp": event.FirstTimestamp, "lastTimestamp": event.LastTimestamp,
	})
	if err != nil {
		return err
	}
	if err := w.limiter.Wait(ctx); err != nil {
		return err
	}
	return w.API.Patch(ctx, event.DeepCopy(), client.RawPatch(types.MergePatchType, body))
}
