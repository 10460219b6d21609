package controller

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/failureevents"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
)

// addFailureEvents has each stored status told in Events, besides whoever hears of it already. It runs only on the leader.
func addFailureEvents(mgr manager.Manager, c *config, options *reconcile.Options) error {
	if c.DryRun {
		return nil
	}
	writer := failureevents.New(failureevents.Options{
		Cache: mgr.GetCache(), API: options.Publishing.API, Installation: options.Pipeline.Generator.Installation,
		Application: options.Applications.Get, Selects: c.selects, Clock: options.Clock, Logger: c.Logger.WithName("events"),
	})
	others := options.Stored
	options.Stored = func(set *argo.ApplicationSet, status *appsetstatus.Status, desired *pipeline.Desired) {
		writer.Stored(set, status, desired)
		if others != nil {
			others(set, status, desired)
		}
	}
	options.Pipeline.Salvage = true

	handler := toolscache.ResourceEventHandlerFuncs{DeleteFunc: func(object any) {
		if gone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = gone.Obj
		}
		if set, ok := object.(client.Object); ok {
			writer.Deleted(set.GetUID())
		}
	}}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		informer, err := mgr.GetCache().GetInformer(ctx, &argo.ApplicationSet{})
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		return writer.Start(ctx)
	}))
}
