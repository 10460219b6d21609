package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// writeTimeout ends a write on a dead connection, which HTTP/1.1 has no ping to find. The API server gives up sooner.
const writeTimeout = 45 * time.Second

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
	writes, err := newWriteClient(ctx, mgr, c)
	if err != nil {
		return nil, err
	}
	r := &reconciler{
		config: c, lifetime: ctx, cache: mgr.GetCache(), api: api,
		writer: apply.Writer{Client: writes, Concurrency: c.ConcurrentWrites},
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

// newAPIClient returns a client that never reads from a cache.
func newAPIClient(mgr manager.Manager, httpClient *http.Client, c *config) (client.Client, error) {
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: httpClient, Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), DryRun: &c.DryRun})
	if err != nil {
		return nil, err
	}
	return client.WithFieldOwner(api, "appsetstatus"), nil
}

// newWriteClient returns the client that writes Applications, over connections of its own. The API server spends a
// fifth less on a create that comes over HTTP/1.1, and a burst of them holds up no watch.
func newWriteClient(ctx context.Context, mgr manager.Manager, c *config) (client.Client, error) {
	restConfig := rest.CopyConfig(mgr.GetConfig())
	restConfig.NextProtos = []string{"http/1.1"}
	restConfig.Timeout = cmp.Or(restConfig.Timeout, writeTimeout)
	httpClient, err := rest.HTTPClientFor(restConfig)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { utilnet.CloseIdleConnectionsFor(httpClient.Transport) })
	return newAPIClient(mgr, httpClient, c)
}

// homeCachedReader reads tenants' Secrets and ConfigMaps from the API server, which spares the controller the right to
// list them all, and the memory.
type homeCachedReader struct {
	client.Reader
	home  string
	cache client.Reader
}

func (r homeCachedReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if key.Namespace == r.home {
		return r.cache.Get(ctx, key, object, options...)
	}
	return r.Reader.Get(ctx, key, object, options...)
}

func (r homeCachedReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	return r.cache.List(ctx, list, options...)
}

// onEveryReplica runs whether or not this replica leads.
type onEveryReplica func(context.Context) error

func (f onEveryReplica) Start(ctx context.Context) error { return f(ctx) }

func (onEveryReplica) NeedLeaderElection() bool { return false }
