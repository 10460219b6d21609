// Package syncer stands in for Argo CD's Application controller in cmd/sandbox, which has to run without Argo CD. It
// deploys one folder of plain YAML from Git to its own cluster with gitops-engine, and writes the status that Argo CD would.
//
// It knows nothing of Helm, Kustomize, several sources, credentials, project permissions, ignoreDifferences, self-healing
// or retries, and of sync windows only those that deny. Tests of how the controller works with Argo CD use the package argocd.
package syncer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	watchsource "sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	fieldManager = "sandbox-syncer"
	workers      = 4
)

// Options configure a syncer.
type Options struct {
	// Namespace holds the Applications.
	Namespace string
	// Mirrors has, for a repository's URL, the one to read in its place.
	Mirrors map[string]string
	// Logger gets the errors. The zero value drops them.
	Logger logr.Logger
}

type syncer struct {
	installation argo.Installation
	config       *rest.Config
	client       client.Client
	repositories repositories
	// resolutions maps an Application's name to its resolution.
	resolutions sync.Map

	// The watches only trigger passes, which read from the API server.
	cache      cache.Cache
	controller controller.Controller
	watched    sync.Map
}

// Run syncs Applications until ctx ends. Several syncers may run in one process, each for its own namespace.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	s := &syncer{config: config}
	scheme := runtime.NewScheme()
	err := errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme))
	if err != nil {
		return err
	}
	if s.client, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	s.installation = argo.Installation{Reader: s.client, Namespace: options.Namespace}
	s.repositories = repositories{git.NewClient(s.installation, git.Options{}), options.Mirrors}
	defer s.repositories.Close()
	if s.cache, err = cache.New(config, cache.Options{Mapper: s.client.RESTMapper()}); err != nil {
		return err
	}
	s.controller, err = controller.NewUnmanaged("syncer", controller.Options{
		Reconciler:              s,
		MaxConcurrentReconciles: workers,
		SkipNameValidation:      new(true),
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](5*time.Millisecond, retryInterval),
		LogConstructor:          func(*reconcile.Request) logr.Logger { return options.Logger },
	})
	if err != nil {
		return err
	}
	if err := s.watch(argo.ApplicationKind); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cacheErr := make(chan error)
	go func() { cacheErr <- s.cache.Start(ctx) }()
	err = s.controller.Start(ctx)
	cancel()
	return errors.Join(err, <-cacheErr)
}

// watch makes every change of an object of the kind trigger a pass over the Application that it is or belongs to.
func (s *syncer) watch(kind schema.GroupVersionKind) error {
	if _, already := s.watched.LoadOrStore(kind, true); already {
		return nil
	}
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	affected := func(_ context.Context, changed client.Object) (requests []reconcile.Request) {
		if owner := argo.ParentOf(changed, ""); owner.Namespace == s.installation.Namespace {
			requests = append(requests, reconcile.Request{NamespacedName: owner})
		}
		if kind == argo.ApplicationKind && changed.GetNamespace() == s.installation.Namespace {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(changed)})
		}
		return requests
	}
	return s.controller.Watch(watchsource.Kind[client.Object](s.cache, object, handler.EnqueueRequestsFromMapFunc(affected)))
}
