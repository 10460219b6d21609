package controller

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// watch registers the controller, and what wakes it.
func (r *reconciler) watch(mgr manager.Manager) error {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](100*time.Millisecond, 30*time.Second)
	r.queue = workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: "applicationset"})
	context.AfterFunc(r.lifetime, r.queue.ShutDown)
	c, err := runtimecontroller.New("applicationset", mgr, runtimecontroller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: r.config.ConcurrentSets,
		NewQueue:                func(string, workqueue.TypedRateLimiter[reconcile.Request]) queue { return r.queue },
	})
	if err != nil {
		return err
	}
	cache := mgr.GetCache()
	return errors.Join(
		c.Watch(source.Kind(cache, &argo.ApplicationSet{}, onChange(r.setChanged))),
		c.Watch(source.Kind(cache, &corev1.Secret{}, onLaterChange(r.secretChanged))),
		c.Watch(source.Kind(cache, &corev1.ConfigMap{}, onLaterChange(r.configMapChanged))),
		c.Watch(source.Kind(cache, &argo.AppProject{}, onLaterChange(r.projectChanged))),
		c.Watch(source.Kind(cache, reportMetadata(), onLaterChange(r.reportChanged))),
		c.Watch(applicationSource{r}),
	)
}

// onChange calls changed with nil for an object that did not exist before, or does not now.
func onChange[T client.Object](changed func(before, after T)) handler.TypedFuncs[T, reconcile.Request] {
	var none T
	return handler.TypedFuncs[T, reconcile.Request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], _ queue) { changed(none, e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], _ queue) { changed(e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], _ queue) { changed(e.Object, none) },
	}
}

// onLaterChange leaves out the objects that were there at the start, which the first pass sees anyway.
func onLaterChange[T client.Object](changed func(before, after T)) handler.TypedFuncs[T, reconcile.Request] {
	funcs := onChange(changed)
	create := funcs.CreateFunc
	funcs.CreateFunc = func(ctx context.Context, e event.TypedCreateEvent[T], q queue) {
		if !e.IsInInitialList {
			create(ctx, e, q)
		}
	}
	return funcs
}

func (r *reconciler) setChanged(before, after *argo.ApplicationSet) {
	set := cmp.Or(after, before)
	if !r.config.namespaces.has(set.Namespace) {
		return
	}
	key := client.ObjectKeyFromObject(set)
	defer r.enqueue(key)
	if state := r.states.find(key); state != nil && before != nil && (after == nil || after.Generation != before.Generation) {
		state.inbox.interrupt()
	}
	switch {
	case after == nil:
	case before == after:
		r.states.of(after).inbox.regenerate(time.Time{}) // A resync.
	case before != nil && before.ResourceVersion == after.ResourceVersion:
		r.states.of(after).inbox.noticeRelist()
	case before == nil || !revisionOf(before).covers(revisionOf(after)):
		state := r.states.of(after)
		state.inbox.noticeChange(after)
		if _, refresh := after.Annotations[argo.AnnotationSetRefresh]; refresh && r.config.Mode == Observe {
			state.inbox.regenerate(time.Now()) // Argo CD may remove the annotation before a pass sees it.
		}
	}
}

func (r *reconciler) secretChanged(before, after *corev1.Secret) {
	if before != nil && after != nil && maps.EqualFunc(before.Data, after.Data, bytes.Equal) &&
		maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations) {
		return
	}
	isCluster := func(secret *corev1.Secret) bool {
		return secret != nil && secret.Labels[argo.LabelSecretType] == "cluster"
	}
	cluster := isCluster(before) || isCluster(after)
	r.wakeAll(func(last *snapshot) wakeUp {
		switch {
		case cluster && last.usesClusters:
			return regenerate
		case cluster:
			return replan
		}
		return retryIf(last.sourceFailed)
	})
}

func (r *reconciler) configMapChanged(before, after *corev1.ConfigMap) {
	if before != nil && after != nil && maps.Equal(before.Data, after.Data) {
		return
	}
	settings := cmp.Or(after, before).Name == "argocd-cm"
	r.wakeAll(func(last *snapshot) wakeUp {
		if !last.sourceFailed && (settings || last.usesHooks) {
			return replan
		}
		return retryIf(last.sourceFailed)
	})
}

func (r *reconciler) projectChanged(before, after *argo.AppProject) {
	// Projects change for many reasons that do not concern us, such as a new token.
	if before == nil || after == nil || !reflect.DeepEqual(before.Spec, after.Spec) {
		r.wakeAll(func(*snapshot) wakeUp { return regenerate })
	}
}

func (r *reconciler) reportChanged(before, after *metav1.PartialObjectMetadata) {
	if after != nil {
		return
	}
	key := client.ObjectKey{Namespace: before.Namespace, Name: apply.OwnerName(before)}
	if state := r.states.find(key); state != nil {
		state.inbox.reportLost(before.Name)
		r.enqueue(key)
	}
}

func (r *reconciler) applicationChanged(before, after *argo.Application) {
	app := cmp.Or(after, before)
	r.applications.notice(app)
	for _, version := range [...]*argo.Application{before, after} {
		if version == nil {
			continue
		}
		key := client.ObjectKey{Namespace: app.Namespace, Name: apply.OwnerName(version)}
		if state := r.states.find(key); state != nil {
			state.inbox.noticeApplication(app.Name)
			r.enqueue(key)
		}
	}
	if before != nil && (after == nil || !reflect.DeepEqual(before.OwnerReferences, after.OwnerReferences)) {
		r.states.eachWaitingForName(func(key client.ObjectKey, state *setState) {
			state.inbox.askToReplan()
			r.enqueue(key)
		})
	}
}

// wakeUp is how much of its work a set must do again.
type wakeUp int

const (
	sleepOn wakeUp = iota
	replan
	regenerate
	// reread also rules out cached answers of the sources.
	reread
)

func retryIf(failed bool) wakeUp {
	if failed {
		return reread
	}
	return sleepOn
}

func (r *reconciler) wakeAll(decide func(last *snapshot) wakeUp) {
	now := time.Now()
	for key, state := range r.states.all() {
		// The last pass says nothing about a rendering under way, which may have read the object before it changed.
		how := regenerate
		if last := state.snapshot.Load(); last != nil {
			how = decide(last)
		}
		switch {
		case how == reread:
			state.inbox.regenerate(now)
		case how == regenerate || state.rendering.Load():
			state.inbox.regenerate(time.Time{})
		case how == sleepOn:
			continue
		}
		state.inbox.askToReplan()
		r.enqueue(key)
	}
}

// applicationSource feeds the controller from the cache of Applications, and keeps it waiting until that is full.
type applicationSource struct{ *reconciler }

func (s applicationSource) Start(context.Context, queue) error {
	as := func(object any) *argo.Application {
		if gone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		app, _ := object.(*argo.Application)
		return app
	}
	_, err := s.applications.informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { s.applicationChanged(nil, as(object)) },
		UpdateFunc: func(before, after any) { s.applicationChanged(as(before), as(after)) },
		DeleteFunc: func(object any) { s.applicationChanged(as(object), nil) },
	})
	return err
}

func (s applicationSource) WaitForSync(ctx context.Context) error {
	if !s.applications.waitUntilSynced(ctx) && !errors.Is(ctx.Err(), context.Canceled) {
		return errors.New("timed out listing Applications")
	}
	return nil
}

func (applicationSource) String() string { return "Applications" }
