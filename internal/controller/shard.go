package controller

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const concurrentLoads = 16

// shardFilter says of which sets' Applications a shard keeps only the names and the owner. The zero value keeps all whole.
// Changing it takes both of the cache's mutexes.
type shardFilter struct {
	// needed has the sets whose Applications are kept whole, and whether none of them is still set aside.
	needed map[client.ObjectKey]bool
	// users has, for each of those, the sets of this shard that look at them.
	users map[client.ObjectKey]map[client.ObjectKey]bool
	// placeholders are each shared by all Applications of a set, and so have no name.
	placeholders map[client.ObjectKey]*argo.Application
}

// newShardFilter starts with the sets of the shard, which spares loading their Applications one by one.
func newShardFilter(ctx context.Context, api client.Reader, c *config) shardFilter {
	if c.Shard == "" {
		return shardFilter{}
	}
	aside := emptyShardFilter()
	sets := argo.SetMetadataList()
	// The watch of sets reports a failure.
	_ = api.List(ctx, sets, client.InNamespace(c.namespaces.watched()), client.MatchingLabelsSelector{Selector: c.selector})
	for i := range sets.Items {
		aside.needed[client.ObjectKeyFromObject(&sets.Items[i])] = true
	}
	return aside
}

func emptyShardFilter() shardFilter {
	return shardFilter{
		needed: map[client.ObjectKey]bool{}, users: map[client.ObjectKey]map[client.ObjectKey]bool{}, placeholders: map[client.ObjectKey]*argo.Application{},
	}
}

func (a shardFilter) covers(owner client.ObjectKey) bool {
	_, needed := a.needed[owner]
	return a.needed != nil && owner.Name != "" && !needed
}

func (a shardFilter) placeholder(app metav1.Object) *argo.Application {
	owner := ownerOf(app)
	if a.placeholders[owner] == nil {
		a.placeholders[owner] = &argo.Application{
			ObjectMeta: metav1.ObjectMeta{Namespace: owner.Namespace, OwnerReferences: []metav1.OwnerReference{*metav1.GetControllerOf(app)}},
		}
	}
	return a.placeholders[owner]
}

func isPlaceholder(app *argo.Application) bool { return app != nil && app.Name == "" }

// named gives a placeholder the name of the Application that it stands for.
func named(app *argo.Application, name string) *argo.Application {
	if isPlaceholder(app) {
		app = new(*app)
		app.Name = name
	}
	return app
}

// Load reads the Applications of a set that are set aside, and keeps them whole until each user is unloaded.
func (c *applicationCache) Load(ctx context.Context, set, user client.ObjectKey) error {
	c.mutex.RLock()
	whole := c.aside.needed == nil || c.aside.needed[set] && c.aside.users[set][user]
	c.mutex.RUnlock()
	if whole {
		return nil
	}
	placeholder, names := c.need(set, user)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLoads)
	for _, name := range names {
		group.Go(func() error { return c.load(ctx, client.ObjectKey{Namespace: set.Namespace, Name: name}, placeholder) })
	}
	if err := group.Wait(); err != nil {
		return fmt.Errorf("reading the Applications of the set %s: %w", set.Name, err)
	}
	defer c.lockBoth()()
	c.aside.needed[set] = true
	delete(c.aside.placeholders, set)
	return nil
}

// Unload sets aside the Applications that only one user has looked at.
func (c *applicationCache) Unload(user client.ObjectKey) {
	defer c.lockBoth()()
	for set, users := range c.aside.users {
		if delete(users, user); len(users) > 0 {
			continue
		}
		delete(c.aside.users, set)
		delete(c.aside.needed, set)
		for name := range c.byOwner[set] {
			c.byName[set.Namespace][name] = c.aside.placeholder(c.byName[set.Namespace][name])
			c.hooks.Track(client.ObjectKey{Namespace: set.Namespace, Name: name}, nil)
		}
		delete(c.byOwner, set)
	}
}

// need returns what is set aside of a set. Nothing more will be.
func (c *applicationCache) need(set, user client.ObjectKey) (placeholder *argo.Application, names []string) {
	defer c.lockBoth()()
	if c.aside.users[set] == nil {
		c.aside.users[set] = map[client.ObjectKey]bool{}
	}
	c.aside.users[set][user] = true
	if c.aside.covers(set) {
		c.aside.needed[set] = false
	}
	if placeholder = c.aside.placeholders[set]; placeholder == nil {
		return nil, nil
	}
	for name, app := range c.byName[set.Namespace] {
		if app == placeholder {
			names = append(names, name)
		}
	}
	return placeholder, names
}

func (c *applicationCache) load(ctx context.Context, key client.ObjectKey, placeholder *argo.Application) error {
	var app *argo.Application
	if object, err := c.source.get(ctx, key); err == nil {
		app = object.(*argo.Application)
		c.shareMemory(app)
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	// Otherwise the watch has brought it meanwhile.
	if c.byName[key.Namespace][key.Name] == placeholder {
		c.put(key, app, 0)
	}
	return nil
}

func (c *applicationCache) lockBoth() (unlock func()) {
	c.writing.Lock()
	c.mutex.Lock()
	return func() {
		c.mutex.Unlock()
		c.writing.Unlock()
	}
}
