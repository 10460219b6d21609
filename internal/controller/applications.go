package controller

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/synchook"
)

// applicationHandler is told of each change, in order, once the cache has it.
type applicationHandler interface {
	ApplicationChanged(before, after *argo.Application)
	// ApplicationsListed comes before the changes that a new listing brings, whose order is not known.
	ApplicationsListed()
	// Wanted returns what its set wants an Application to be, or nil.
	Wanted(app *argo.Application) *argo.Application
}

// applicationCache is a store of our own rather than an informer. It hands out its pointers, so that a pass copies
// nothing and can tell an unchanged Application at a glance, and it keeps little of those that other shards serve.
type applicationCache struct {
	source argoResource
	// hooks corrects the last sync of each Application that is stored.
	hooks *synchook.Checker
	// handler is nil until this replica leads.
	handler atomic.Pointer[applicationHandler]
	filled  chan struct{}
	// writing keeps changes and their handlers in order.
	writing sync.Mutex

	mutex   sync.RWMutex
	version uint64
	// byName is by namespace and name. Of an Application that is set aside, it has a placeholder.
	byName map[string]map[string]*argo.Application
	// byOwner has the names of each set's Applications, but for those that are set aside.
	byOwner map[client.ObjectKey]map[string]bool
	aside   shardFilter
}

// fillApplicationCache returns once the cache has every Application, or ctx has ended.
func fillApplicationCache(ctx context.Context, source argoResource, aside shardFilter, hooks *synchook.Checker) *applicationCache {
	c := newApplicationCache(source, aside, hooks)
	listWatch := source.listWatch()
	source.decode = c.decodeListed
	listWatch.ListWithContextFunc = source.listWatch().ListWithContextFunc
	go toolscache.NewReflectorWithOptions(listWatch, nil, c, toolscache.ReflectorOptions{Name: "applications", TypeDescription: "Application"}).RunWithContext(ctx)
	select {
	case <-c.filled:
	case <-ctx.Done():
	}
	return c
}

func newApplicationCache(source argoResource, aside shardFilter, hooks *synchook.Checker) *applicationCache {
	return &applicationCache{
		source: source, aside: aside, hooks: hooks, filled: make(chan struct{}),
		byName: map[string]map[string]*argo.Application{}, byOwner: map[client.ObjectKey]map[string]bool{},
	}
}

// decodeListed makes each Application small before the next is read, since a list is in memory whole.
func (c *applicationCache) decodeListed(encoded []byte) (client.Object, error) {
	object, err := c.source.decode(encoded)
	if err != nil {
		return nil, err
	}
	app := object.(*argo.Application)
	c.shareMemory(app)
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	if c.aside.covers(ownerOf(app)) {
		return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: app.Namespace, Name: app.Name, OwnerReferences: app.OwnerReferences}}, nil
	}
	return app, nil
}

func (c *applicationCache) shareMemory(app *argo.Application) {
	var wanted *argo.Application
	if handler := c.handler.Load(); handler != nil {
		wanted = (*handler).Wanted(app)
	}
	app.ShareMemory(c.Get(app.Namespace, app.Name), wanted)
}

func ownerOf(app metav1.Object) client.ObjectKey {
	return client.ObjectKey{Namespace: app.GetNamespace(), Name: argo.OwnerName(app)}
}

// Add, Update, Delete, Replace and Resync are for the reflector.

func (c *applicationCache) Add(object any) error { return c.Update(object) }

func (c *applicationCache) Update(object any) error {
	app := object.(*argo.Application)
	c.shareMemory(app)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.put(client.ObjectKeyFromObject(app), app, argo.Version(app))
	return nil
}

func (c *applicationCache) Delete(object any) error {
	app := object.(*argo.Application)
	c.writing.Lock()
	defer c.writing.Unlock()
	c.put(client.ObjectKeyFromObject(app), nil, argo.Version(app))
	return nil
}

func (c *applicationCache) Resync() error { return nil }

var errNeededMeanwhile = errors.New("Applications that were set aside have come to be needed while they were listed") //nolint:staticcheck // A kind.

func (c *applicationCache) Replace(objects []any, resourceVersion string) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	listed := make(map[client.ObjectKey]*argo.Application, len(objects))
	for _, object := range objects {
		metadata := object.(client.Object)
		app, whole := object.(*argo.Application)
		if !whole && !c.aside.covers(ownerOf(metadata)) {
			return errNeededMeanwhile
		}
		if !whole {
			app = c.aside.placeholder(metadata)
		}
		listed[client.ObjectKeyFromObject(metadata)] = app
	}
	for namespace, apps := range c.byName {
		for name := range apps {
			if key := (types.NamespacedName{Namespace: namespace, Name: name}); listed[key] == nil {
				listed[key] = nil
			}
		}
	}
	// All at once, or a pass could see a later change without an earlier one.
	var changes []change
	c.mutex.Lock()
	for key, app := range listed {
		if before, after := c.store(key, app); before != after && c.handler.Load() != nil {
			changes = append(changes, change{key.Name, before, after})
		}
	}
	c.version = argo.Version(&metav1.ObjectMeta{ResourceVersion: resourceVersion})
	c.mutex.Unlock()
	if len(changes) > 0 {
		(*c.handler.Load()).ApplicationsListed()
		c.notifyHandler(changes...)
	}
	select {
	case <-c.filled:
	default:
		close(c.filled)
	}
	return nil
}

type change struct {
	name          string
	before, after *argo.Application
}

// put takes nil for an Application that is gone, and zero for a change that is out of turn. Its caller holds c.writing.
func (c *applicationCache) put(key client.ObjectKey, app *argo.Application, version uint64) {
	c.mutex.Lock()
	before, after := c.store(key, app)
	c.version = cmp.Or(version, c.version)
	c.mutex.Unlock()
	if before != after {
		c.notifyHandler(change{key.Name, before, after})
	}
}

func (c *applicationCache) store(key client.ObjectKey, app *argo.Application) (before, after *argo.Application) {
	if c.byName[key.Namespace] == nil {
		c.byName[key.Namespace] = map[string]*argo.Application{}
	}
	apps := c.byName[key.Namespace]
	if before = apps[key.Name]; before != nil {
		if app != nil && app.ResourceVersion == before.ResourceVersion && app.UID == before.UID && !isPlaceholder(app) {
			return before, before
		}
		owner := ownerOf(before)
		if delete(c.byOwner[owner], key.Name); len(c.byOwner[owner]) == 0 {
			delete(c.byOwner, owner)
		}
		// Assigning would keep the old key, and with it a second copy of the name.
		delete(apps, key.Name)
	}
	if app == nil {
		c.hooks.Track(key, nil)
		return before, nil
	}
	switch owner := ownerOf(app); {
	case c.aside.covers(owner):
		app = c.aside.placeholder(app)
	case owner.Name == "":
	case c.byOwner[owner] == nil:
		c.byOwner[owner] = map[string]bool{key.Name: true}
	default:
		c.byOwner[owner][key.Name] = true
	}
	c.hooks.Track(key, app)
	app = c.hooks.Correct(app)
	apps[key.Name] = app
	return before, app
}

// checkHooks runs until ctx ends, and tells the handler what the hooks show as a change of their Application.
func (c *applicationCache) checkHooks(ctx context.Context) {
	c.hooks.Run(ctx, func(key client.ObjectKey) {
		c.writing.Lock()
		defer c.writing.Unlock()
		before := c.Get(key.Namespace, key.Name)
		if after := c.hooks.Correct(before); after != before {
			c.mutex.Lock()
			c.byName[key.Namespace][key.Name] = after
			c.mutex.Unlock()
			c.notifyHandler(change{key.Name, before, after})
		}
	})
}

func (c *applicationCache) notifyHandler(changes ...change) {
	if handler := c.handler.Load(); handler != nil {
		for _, changed := range changes {
			(*handler).ApplicationChanged(named(changed.before, changed.name), named(changed.after, changed.name))
		}
	}
}

func (c *applicationCache) Version() uint64 {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.version
}

func (c *applicationCache) Get(namespace, name string) *argo.Application {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return named(c.byName[namespace][name], name)
}

func (c *applicationCache) OwnedBy(set *argo.ApplicationSet) []*argo.Application {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	names, all := c.byOwner[client.ObjectKeyFromObject(set)], c.byName[set.Namespace]
	apps := slices.Grow([]*argo.Application(nil), len(names))
	for name := range maps.Keys(names) {
		apps = append(apps, all[name])
	}
	return apps
}
