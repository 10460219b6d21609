package controller

import (
	"context"
	"strconv"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/pipeline"
)

const ownerIndex = "owner"

// applicationCache is an informer of our own rather than the manager's, for two reasons. It hands out its pointers, so
// a pass copies nothing and can tell an unchanged Application at a glance. And it decodes with far less time and
// memory.
type applicationCache struct {
	informer toolscache.SharedIndexInformer
	// seen is the highest resource version that has reached the store.
	seen atomic.Uint64
}

func newApplicationCache(mgr manager.Manager, namespace string) (*applicationCache, error) {
	api, err := apiutil.RESTClientForGVK(argo.GroupVersion.WithKind("Application"), false, false,
		mgr.GetConfig(), serializer.NewCodecFactory(mgr.GetScheme()), mgr.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	request := func(options metav1.ListOptions) *rest.Request {
		return api.Get().Namespace(namespace).Resource("applications").SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
	}
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return listApplications(ctx, request(options))
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.Watch = true
			return watchApplications(ctx, request(options))
		},
	}
	indexers := toolscache.Indexers{ownerIndex: ownerKey}
	return &applicationCache{informer: toolscache.NewSharedIndexInformer(source, &argo.Application{}, 0, indexers)}, nil
}

func ownerKey(object any) ([]string, error) {
	if app, ok := object.(*argo.Application); ok {
		if owner := apply.OwnerName(app); owner != "" {
			return []string{app.Namespace + "/" + owner}, nil
		}
	}
	return nil, nil
}

func (c *applicationCache) run(ctx context.Context) error {
	c.informer.RunWithContext(ctx)
	return nil
}

func (c *applicationCache) waitUntilSynced(ctx context.Context) bool {
	return toolscache.WaitForCacheSync(ctx.Done(), c.informer.HasSynced)
}

// notice is called for each event, in order, after the store has it.
func (c *applicationCache) notice(app *argo.Application) {
	c.seen.Store(max(c.seen.Load(), versionNumber(app.ResourceVersion)))
}

// get returns nil for an Application that is not there.
func (c *applicationCache) get(namespace, name string) *argo.Application {
	object, _, _ := c.informer.GetIndexer().GetByKey(namespace + "/" + name) // It never fails.
	app, _ := object.(*argo.Application)
	return app
}

// view returns the Applications that the set owns or that have a wanted name, and a test for the changes that it is
// sure to include.
func (c *applicationCache) view(set *argo.ApplicationSet, wanted []pipeline.Item) (map[string]*argo.Application, func(resourceVersion string) bool) {
	// Before the store is read, or it could vouch for a change that the view lacks.
	seen := c.seen.Load()
	owned, _ := c.informer.GetIndexer().ByIndex(ownerIndex, set.Namespace+"/"+set.Name) // It fails only for an unknown index.
	live := make(map[string]*argo.Application, max(len(owned), len(wanted)))
	for _, object := range owned {
		if app, ok := object.(*argo.Application); ok {
			live[app.Name] = app
		}
	}
	for i := range wanted {
		if name := wanted[i].Name; name != "" && live[name] == nil {
			if app := c.get(set.Namespace, name); app != nil {
				live[name] = app
			}
		}
	}
	return live, func(resourceVersion string) bool { return versionNumber(resourceVersion) <= seen }
}

// versionNumber orders the resource versions of one resource. One that is no number counts as the oldest.
func versionNumber(resourceVersion string) uint64 {
	number, _ := strconv.ParseUint(resourceVersion, 10, 64)
	return number
}
