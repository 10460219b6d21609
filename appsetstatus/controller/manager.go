package controller

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// runManager builds everything that has state, and runs it until ctx ends or the lease is lost.
func runManager(ctx context.Context, restConfig *rest.Config, c *config, endpoints *endpoints) error {
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, c.Logger))
	defer cancel()
	mgr, err := newManager(restConfig, c, endpoints.address)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("a CRD is missing; run 'appsetstatus crds install --mode=%s': %w", c.Mode, err)
	} else if err != nil {
		return err
	}
	r, err := newReconciler(ctx, mgr, c)
	if err != nil {
		return err
	}
	webhook := r.newWebhook()
	current := &term{metrics: r.metrics.registry, webhook: webhook}
	err = errors.Join(
		r.watch(mgr),
		mgr.Add(onEveryReplica(r.applications.run)),
		mgr.Add(onEveryReplica(webhook.Start)),
		mgr.Add(onEveryReplica(func(ctx context.Context) error {
			// A replica that does not lead fills its caches too: it serves the webhook, and takes over sooner.
			for _, object := range []client.Object{&argo.ApplicationSet{}, &argo.AppProject{}, &corev1.Secret{}, &corev1.ConfigMap{}} {
				if _, err := mgr.GetCache().GetInformer(ctx, object); err != nil && ctx.Err() == nil {
					return err
				}
			}
			current.synced.Store(r.applications.waitUntilSynced(ctx))
			return nil
		})),
	)
	if err != nil {
		return err
	}
	endpoints.term.Store(current)
	defer endpoints.term.Store(nil)
	c.Logger.Info("Starting", "mode", c.Mode, "namespace", c.Namespace, "dryRun", c.DryRun)
	if err = mgr.Start(ctx); err != nil && err.Error() == errLeaseLost.Error() { // The manager has no sentinel for it.
		return errLeaseLost
	}
	return err
}

func newManager(restConfig *rest.Config, c *config, address string) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme), appsetstatus.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	lease, err := newLease(restConfig, c, address)
	if err != nil {
		return nil, err
	}
	return manager.New(restConfig, manager.Options{
		Scheme: scheme,
		Logger: c.Logger,
		Cache: cache.Options{
			DefaultNamespaces:            map[string]cache.Config{c.Namespace: {}},
			DefaultTransform:             cache.TransformStripManagedFields(),
			DefaultUnsafeDisableDeepCopy: ptr.To(true),
			SyncPeriod:                   &c.ResyncPeriod,
			ByObject: map[client.Object]cache.ByObject{
				&argo.ApplicationSet{}: {Namespaces: map[string]cache.Config{c.namespaces.watched(): {LabelSelector: c.selector}}},
				reportMetadata():       {Namespaces: map[string]cache.Config{c.namespaces.watched(): {}}},
			},
		},
		LeaderElection:                      lease != nil,
		LeaderElectionID:                    c.leaseName(),
		LeaderElectionResourceLockInterface: lease,
		LeaderElectionReleaseOnCancel:       true,
		Metrics:                             metricsserver.Options{BindAddress: "0"},
		Controller:                          runtimeconfig.Controller{SkipNameValidation: ptr.To(true)},
	})
}

func newReconciler(ctx context.Context, mgr manager.Manager, c *config) (*reconciler, error) {
	api, err := newAPIClient(mgr, mgr.GetHTTPClient(), c)
	if err != nil {
		return nil, err
	}
	writer, err := newWriter(ctx, mgr, api, c)
	if err != nil {
		return nil, err
	}
	r := &reconciler{
		config: c, lifetime: ctx, cache: mgr.GetCache(), api: api, writer: writer,
		installation: argo.Installation{
			Reader:    homeCachedReader{home: c.Namespace, cache: mgr.GetCache(), Reader: api},
			Namespace: c.Namespace,
		},
	}
	r.metrics = newMetrics(r)
	if r.applications, err = newApplicationCache(mgr, c.namespaces.watched()); err != nil {
		return nil, err
	}
	if r.events, err = newRecorder(ctx, mgr, c); err != nil {
		return nil, err
	}
	r.pipeline, err = r.newPipeline(mgr)
	return r, err
}

// onEveryReplica runs whether or not this replica leads.
type onEveryReplica func(context.Context) error

func (f onEveryReplica) Start(ctx context.Context) error { return f(ctx) }

func (onEveryReplica) NeedLeaderElection() bool { return false }
