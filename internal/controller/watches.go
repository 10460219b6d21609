package controller

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimecontroller "sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	runtimereconcile "sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
)

// maxWaitForHooks bounds how long the first passes wait for the sync hooks to be read.
const maxWaitForHooks = 30 * time.Second

type (
	request = runtimereconcile.Request
	queue   = workqueue.TypedRateLimitingInterface[request]
)

func newQueue(ctx context.Context) queue {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[request](100*time.Millisecond, 30*time.Second)
	q := workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[request]{Name: "applicationset"})
	context.AfterFunc(ctx, q.ShutDown)
	return q
}

// addWatches registers the reconciler, and what wakes it.
func addWatches(mgr manager.Manager, r *reconcile.Reconciler, q queue, applications *applicationCache, workers int) error {
	c, err := runtimecontroller.New("applicationset", mgr, runtimecontroller.Options{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		NewQueue:                func(string, workqueue.TypedRateLimiter[request]) queue { return q },
	})
	if err != nil {
		return err
	}
	cache := mgr.GetCache()
	return errors.Join(
		c.Watch(source.Kind(cache, &argo.ApplicationSet{}, onChange(r.SetChanged))),
		c.Watch(source.Kind(cache, &corev1.Secret{}, onLaterChange(r.SecretChanged))),
		c.Watch(source.Kind(cache, &corev1.ConfigMap{}, onLaterChange(r.ConfigMapChanged))),
		c.Watch(source.Kind(cache, &argo.AppProject{}, onLaterChange(r.ProjectChanged))),
		c.Watch(source.Kind(cache, publish.ReportMetadata("", ""), onLaterChange(r.ReportChanged))),
		c.Watch(source.Func(func(ctx context.Context, _ queue) error {
			// Or a restart would take Ready from every Application that has hooks.
			ctx, cancel := context.WithTimeout(ctx, maxWaitForHooks)
			defer cancel()
			applications.hooks.WaitForReadings(ctx)
			applications.handler.Store(new(applicationHandler(r)))
			return nil
		})),
	)
}

// onChange calls changed with nil for an object that did not exist before, or does not now.
func onChange[T client.Object](changed func(before, after T)) handler.TypedFuncs[T, request] {
	var none T
	return handler.TypedFuncs[T, request]{
		CreateFunc: func(_ context.Context, e event.TypedCreateEvent[T], _ queue) { changed(none, e.Object) },
		UpdateFunc: func(_ context.Context, e event.TypedUpdateEvent[T], _ queue) { changed(e.ObjectOld, e.ObjectNew) },
		DeleteFunc: func(_ context.Context, e event.TypedDeleteEvent[T], _ queue) { changed(e.Object, none) },
	}
}

// onLaterChange leaves out the objects that were there at the start, which the first pass sees anyway.
func onLaterChange[T client.Object](changed func(before, after T)) handler.TypedFuncs[T, request] {
	funcs := onChange(changed)
	create := funcs.CreateFunc
	funcs.CreateFunc = func(ctx context.Context, e event.TypedCreateEvent[T], q queue) {
		if !e.IsInInitialList {
			create(ctx, e, q)
		}
	}
	return funcs
}

// eventHandler is onChange for an informer.
func eventHandler(changed func(before, after client.Object)) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { changed(nil, object.(client.Object)) },
		UpdateFunc: func(before, after any) { changed(before.(client.Object), after.(client.Object)) },
		DeleteFunc: func(object any) {
			if gone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
				object = gone.Obj
			}
			changed(object.(client.Object), nil)
		},
	}
}

// startWatching runs start on the leader, once changed hears of the objects of some kinds.
func startWatching(mgr manager.Manager, start manager.RunnableFunc, changed func(before, after client.Object), kinds ...client.Object) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		for _, kind := range kinds {
			informer, err := mgr.GetCache().GetInformer(ctx, kind)
			if err == nil {
				_, err = informer.AddEventHandler(eventHandler(changed))
			}
			if err != nil && ctx.Err() == nil {
				return err
			}
		}
		return start(ctx)
	}))
}

// signal wakes whoever waits on a channel with room for one, unless that is due anyway.
func signal(changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}
