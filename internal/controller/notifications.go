package controller

import (
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/lease"
	"github.com/appsetstatus/appsetstatus/internal/notify"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// addNotifier connects a notifier to the reconciler's options, if one is asked for. It runs only on the leader.
func addNotifier(mgr manager.Manager, c *config, fence *lease.Fence, options *reconcile.Options) error {
	if !c.Notifications || c.DryRun {
		return nil
	}
	leads := func() error { return nil }
	if fence != nil {
		leads = fence.Check
	}
	generator := options.Pipeline.Generator
	notifier := notify.New(notify.Options{
		Cache: mgr.GetCache(), API: options.Publishing.API, Installation: generator.Installation, Application: options.Applications.Get,
		Selects: c.selects, Leads: leads, Providers: generator.SCM.(*scm.Client), StallAfter: c.StallAfter,
		Events: options.Publishing.Events, Metrics: options.Publishing.Metrics.Registry, Logger: c.Logger.WithName("notifications"),
	})
	options.Stored = notifier.Stored
	options.Pipeline.Salvage = true
	return startWatching(mgr, notifier.Start, notifier.Changed,
		&argo.ApplicationSet{}, &argo.AppProject{}, &corev1.ConfigMap{}, &corev1.Secret{}, publish.ReportMetadata("", ""))
}
