package controller

import (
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
	return startWatching(mgr, writer.Start, func(before, after client.Object) {
		if after == nil {
			writer.Deleted(before.GetUID())
		}
	}, &argo.ApplicationSet{})
}
