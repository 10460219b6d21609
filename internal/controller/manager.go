package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/lease"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
	"github.com/appsetstatus/appsetstatus/internal/synchook"
)

// runManager builds everything that has state, and runs it until ctx ends or the lease is lost.
func runManager(ctx context.Context, restConfig *rest.Config, c *config, endpoints *endpoints) error {
	ctx, cancel := context.WithCancel(log.IntoContext(ctx, c.Logger))
	defer cancel()
	fence, err := newFence(ctx, restConfig, c, endpoints.address)
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	schemeErr := errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme), appsetstatus.AddToScheme(scheme))
	httpClient, httpErr := rest.HTTPClientFor(restConfig)
	if err := errors.Join(schemeErr, httpErr); err != nil {
		return err
	}
	argoAPI, err := newArgoClient(restConfig, httpClient, scheme)
	if err != nil {
		return err
	}
	sets := argoResource{api: argoAPI, name: argo.SetResource.Resource, namespace: c.namespaces.watched(), decode: decodeSet}
	mgr, err := newManager(ctx, restConfig, scheme, sets, c, fence)
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("a CRD is missing; run 'appsetstatus crds install --mode=%s': %w", c.Mode, err)
	} else if err != nil {
		return err
	}
	queue := newQueue(ctx)
	options, err := reconcilerOptions(ctx, mgr, c, fence)
	if err != nil {
		return err
	}
	c.Logger.Info("Starting", "mode", c.Mode, "namespace", c.Namespace, "dryRun", c.DryRun)
	clusters := synchook.NewClusters(options.Pipeline.Generator.Installation, options.API, restConfig, options.Clock)
	hooks := synchook.NewChecker(clusters.Read, clock.RealClock{})
	options.Writer.Correct = hooks.Correct
	// Before the lease is taken, since that tells users that the verdicts are being kept true.
	applications := fillApplicationCache(ctx, argoResource{api: argoAPI, name: argo.ApplicationResource.Resource, namespace: sets.namespace, decode: decodeApplication},
		newShardFilter(ctx, options.API, c), hooks)
	if ctx.Err() != nil {
		return nil //nolint:nilerr // The end of ctx is how the controller is told to stop.
	}
	options.Applications = applications
	options.Pipeline.Live = applications.Get
	options.Enqueue = func(key client.ObjectKey) { queue.Add(request{NamespacedName: key}) }
	if err := addNotifier(mgr, c, fence, &options); err != nil {
		return err
	}
	if err := addFailureEvents(mgr, c, &options); err != nil {
		return err
	}
	reconciler := reconcile.New(options)
	unfenced, err := newAPIClient(mgr, mgr.GetHTTPClient(), c)
	if err != nil {
		return err
	}
	webhook := refresher{c, mgr.GetCache(), unfenced, reconciler, applications}.handler(options.Pipeline)
	current := &term{metrics: options.Publishing.Metrics.Registry, webhook: webhook}
	err = errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &argo.ApplicationSet{}, reconcile.DependencyIndex, reconcile.Dependencies),
		addWatches(mgr, reconciler, queue, applications, c.ConcurrentSets),
		mgr.Add(onEveryReplica(webhook.Start)),
		mgr.Add(onEveryReplica(func(ctx context.Context) error {
			applications.checkHooks(log.IntoContext(ctx, c.Logger))
			return nil
		})),
		scriptWatch{
			cache: mgr.GetCache(), namespace: c.Namespace, expected: c.scriptExpected,
			events: options.Publishing.Events, metrics: options.Publishing.Metrics.Registry, logger: c.Logger,
		}.addTo(mgr),
		mgr.Add(onEveryReplica(func(ctx context.Context) error {
			// A replica that does not lead fills its caches too: it serves the webhook, and takes over sooner.
			for _, object := range []client.Object{&argo.ApplicationSet{}, &argo.AppProject{}, &corev1.Secret{}, &corev1.ConfigMap{}} {
				if _, err := mgr.GetCache().GetInformer(ctx, object); err != nil && ctx.Err() == nil {
					return err
				}
			}
			current.synced.Store(ctx.Err() == nil)
			return nil
		})),
	)
	if err == nil && c.Mode != Observe {
		err = mgr.Add(watchRequests(mgr, c.namespaces.watched(), reconciler))
	}
	if err != nil {
		return err
	}
	endpoints.term.Store(current)
	defer endpoints.term.Store(nil)
	if err = mgr.Start(ctx); err != nil && err.Error() == errLeaseLost.Error() { // The manager has no sentinel for it.
		return errLeaseLost
	}
	return err
}

func newManager(ctx context.Context, restConfig *rest.Config, scheme *runtime.Scheme, sets argoResource, c *config, fence *lease.Fence) (manager.Manager, error) {
	newInformer := func(source toolscache.ListerWatcher, kind runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		if _, isSet := kind.(*argo.ApplicationSet); isSet {
			source = sets.listWatch()
		}
		return toolscache.NewSharedIndexInformer(source, kind, resync, indexers)
	}
	return manager.New(restConfig, manager.Options{
		Scheme:         scheme,
		Logger:         c.Logger,
		MapperProvider: newMapper,
		NewCache: func(restConfig *rest.Config, options cache.Options) (cache.Cache, error) {
			informers, err := cache.New(restConfig, options)
			return termCache{informers, ctx}, err
		},
		Cache: cache.Options{
			DefaultNamespaces:            map[string]cache.Config{c.Namespace: {}},
			DefaultTransform:             cache.TransformStripManagedFields(),
			DefaultUnsafeDisableDeepCopy: ptr.To(true),
			NewInformer:                  newInformer,
			SyncPeriod:                   &c.ResyncPeriod,
			ByObject: map[client.Object]cache.ByObject{
				&argo.ApplicationSet{}:         {Namespaces: map[string]cache.Config{c.namespaces.watched(): {}}},
				publish.ReportMetadata("", ""): {Namespaces: map[string]cache.Config{c.namespaces.watched(): {}}},
			},
		},
		LeaderElection:                      fence != nil,
		LeaderElectionID:                    c.leaseName(),
		LeaderElectionResourceLockInterface: fence,
		LeaseDuration:                       new(lease.Duration),
		RenewDeadline:                       new(lease.RenewDeadline),
		LeaderElectionReleaseOnCancel:       true,
		Metrics:                             metricsserver.Options{BindAddress: "0"},
		Controller:                          runtimeconfig.Controller{SkipNameValidation: ptr.To(true)},
	})
}

// termCache ends the manager's wait for it with the term. A manager that is stopped before its cache is full, as when it
// may not list the sets, would otherwise spin for ever.
type termCache struct {
	cache.Cache
	term context.Context
}

func (c termCache) WaitForCacheSync(ctx context.Context) bool {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.term, cancel)()
	return c.Cache.WaitForCacheSync(ctx) || c.term.Err() != nil
}

// reconcilerOptions lets the reconciler write only through the fence, if there is one.
func reconcilerOptions(ctx context.Context, mgr manager.Manager, c *config, fence *lease.Fence) (reconcile.Options, error) {
	// Each report is large.
	const concurrentReports = 4
	api, err := newAPIClient(mgr, fence.Guard(mgr.GetHTTPClient()), c)
	if err != nil {
		return reconcile.Options{}, err
	}
	metrics := publish.NewMetrics(c.MetricLabels)
	metrics.Owners = c.OwnerLabel != ""
	installation := argo.Installation{Reader: homeCachedReader{home: c.Namespace, cache: mgr.GetCache(), Reader: api}, Namespace: c.Namespace}
	writer, writerErr := newWriter(ctx, mgr, api, fence, c)
	events, eventsErr := newRecorder(ctx, mgr, c)
	pipeline, pipelineErr := newPipeline(ctx, mgr, c, installation, metrics)

	self := appsetstatus.Controller{Selector: c.ShardSelector, StandingBy: c.standingBy}
	if fence != nil {
		self.LeaseNamespace = c.Namespace
		self.LeaseName = c.leaseName()
	}
	return reconcile.Options{
		Clock: clock.RealClock{}, Cache: mgr.GetCache(), API: api, Pipeline: pipeline, Writer: writer, Selects: c.selects,
		Lifetime: ctx, Go: func(run func()) { go run() },
		Publishing: &publish.Options{
			API: api, Cache: mgr.GetCache(), Clock: clock.RealClock{}, Events: events, Metrics: metrics,
			Observing: c.Mode == Observe, DryRun: c.DryRun, Controller: self, MirrorVerdict: c.MirrorVerdict, VerifiedRequests: c.VerifiedRequests,
			EntryBudget: appsetstatus.EntryBudget, MaxResources: c.MaxResourcesInStatus, ConcurrentReports: concurrentReports,
		},
		Policy: c.policy, PolicyOverride: c.PolicyOverride, HaltOnError: c.HaltOnError, MaxDeletions: c.maxDeletions, StallAfter: c.StallAfter,
		Preserved: argo.PreservedFields{Annotations: c.PreservedAnnotations, Labels: c.PreservedLabels}, OwnerLabel: c.OwnerLabel,
	}, errors.Join(writerErr, eventsErr, pipelineErr)
}

// onEveryReplica runs whether or not this replica leads.
type onEveryReplica func(context.Context) error

func (f onEveryReplica) Start(ctx context.Context) error { return f(ctx) }

func (onEveryReplica) NeedLeaderElection() bool { return false }
