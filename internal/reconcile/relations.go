package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
)

// DependencyIndex is the index that the cache of sets needs, with the values of [Dependencies].
const DependencyIndex = "dependency"

// Dependencies returns the names of the sets that one depends on.
func Dependencies(object client.Object) (names []string) {
	set, _ := object.(*argo.ApplicationSet)
	for _, dependency := range depend.Of(set) {
		names = append(names, dependency.Set)
	}
	return names
}

// interests has, for each set, those whose last plan looked at it or at its Applications.
type interests struct {
	mutex sync.Mutex
	in    map[client.ObjectKey]map[client.ObjectKey]bool
}

// anyStatusReport takes the place of a set's name in an interest in the claims that a reset CRD leaves to the reports.
const anyStatusReport = "*"

// add must precede the look, or a change in between would be missed.
func (i *interests) add(of *argo.ApplicationSet, name string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	key := client.ObjectKey{Namespace: of.Namespace, Name: name}
	if i.in[key] == nil {
		i.in[key] = map[client.ObjectKey]bool{}
	}
	i.in[key][client.ObjectKeyFromObject(of)] = true
}

// take returns those that are to plan again. Each will say anew what it looks at.
func (i *interests) take(key client.ObjectKey) map[client.ObjectKey]bool {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	defer delete(i.in, key)
	return i.in[key]
}

func (i *interests) forget(of client.ObjectKey) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	for key, interested := range i.in {
		if delete(interested, of); len(interested) == 0 {
			delete(i.in, key)
		}
	}
}

// relations looks at the sets that one depends on, and at those that depend on it.
type relations struct {
	*Options
	interests *interests
	// upstreams are by the name of the set.
	upstreams map[string]*upstreamMemory
}

// upstreamMemory saves work on the Applications of a set that this one depends on.
type upstreamMemory struct {
	judge   *judge.Judge
	decoded map[string]depend.Decoded
}

// otherSet returns nil for a set that does not exist.
func (r *relations) otherSet(ctx context.Context, of *argo.ApplicationSet, name string) *argo.ApplicationSet {
	r.interests.add(of, name)
	other := &argo.ApplicationSet{}
	if r.Cache.Get(ctx, client.ObjectKey{Namespace: of.Namespace, Name: name}, other) != nil {
		return nil
	}
	return other
}

// readSettings adds to a set's own annotations what only the other sets can tell.
func (r *relations) readSettings(ctx context.Context, set *argo.ApplicationSet) annotations.Settings {
	settings := annotations.Read(set.Annotations, r.MaxDeletions)
	if err := depend.CheckCycle(set, func(name string) *argo.ApplicationSet { return r.otherSet(ctx, set, name) }); err != nil {
		settings.Refuse(appsetstatus.AnnotationDependsOn, err)
	}
	return settings
}

// addTo gives a plan what it needs to know of those sets.
func (r *relations) addTo(ctx context.Context, pass passInput, in *gathered) error {
	mayDelete := false
	for name := range in.Live {
		mayDelete = mayDelete || pass.rendering.Item(name) == nil
	}
	if (mayDelete || len(pass.settings.DependsOn) > 0) && r.cacheLagsBehind(ctx, pass.set) {
		return publish.ErrOutdated
	}
	var dependents argo.ApplicationSetList
	err := r.Cache.List(ctx, &dependents, client.InNamespace(pass.set.Namespace), client.MatchingFields{DependencyIndex: pass.set.Name}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return fmt.Errorf("reading the other sets: %w", err)
	}
	in.HasDependents, in.Dependents = len(dependents.Items) > 0, map[string]string{}
	for i := 0; i < len(dependents.Items) && mayDelete; i++ {
		err = errors.Join(err, r.addDependent(ctx, &dependents.Items[i], &in.Input))
	}
	kept := map[string]*upstreamMemory{}
	own := depend.Own{Sources: pass.rendering.Sources, Heads: cmp.Or(in.Resolved, &pipeline.Resolved{}).Heads, History: in.History}
	for _, dependency := range depend.Closure(pass.settings.DependsOn, func(name string) *argo.ApplicationSet { return r.otherSet(ctx, pass.set, name) }) {
		kept[dependency.Set] = cmp.Or(kept[dependency.Set], r.upstreams[dependency.Set], &upstreamMemory{judge: judge.New(r.Pipeline.Generator.Installation, pass.set.Namespace)})
		err = errors.Join(err, r.Applications.Load(ctx, client.ObjectKey{Namespace: pass.set.Namespace, Name: dependency.Set}, client.ObjectKeyFromObject(pass.set)))
		in.Upstreams = append(in.Upstreams, r.upstream(ctx, pass, dependency, kept[dependency.Set], own, in.Destinations))
	}
	r.upstreams = kept
	return err
}

// cacheLagsBehind reports whether the set's spec was learnt from a reply of the API server. The cache may then lack an
// earlier edit of another set too.
func (r *relations) cacheLagsBehind(ctx context.Context, set *argo.ApplicationSet) bool {
	cached := &argo.ApplicationSet{}
	return r.Cache.Get(ctx, client.ObjectKeyFromObject(set), cached) != nil || cached.Generation < set.Generation
}

// addDependent notes the clusters that a set uses, if it depends on this one cluster by cluster.
func (r *relations) addDependent(ctx context.Context, dependent *argo.ApplicationSet, in *plan.Input) error {
	if !slices.Contains(depend.Of(dependent), depend.Dependency{Set: in.Set.Name}) {
		return nil
	}
	r.interests.add(in.Set, dependent.Name)
	err := r.Applications.Load(ctx, client.ObjectKeyFromObject(dependent), client.ObjectKeyFromObject(in.Set))
	for _, app := range r.Applications.OwnedBy(dependent) {
		server, name := in.Destinations.Resolve(app.Placement().Destination).Server, app.Name+" of the set "+dependent.Name
		in.Dependents[server] = min(cmp.Or(in.Dependents[server], name), name)
	}
	return err
}

// upstream judges the Applications of a set that this one depends on, by that set's own rules.
func (r *relations) upstream(
	ctx context.Context, pass passInput, dependency depend.Dependency, memory *upstreamMemory, own depend.Own, destinations *argo.Destinations,
) *depend.Upstream {
	set := r.otherSet(ctx, pass.set, dependency.Set)
	upstream := depend.NewUpstream(dependency, set, own)
	if set == nil {
		return upstream
	}
	apps := r.Applications.OwnedBy(set)
	// It starts over once half of what it has may be of Applications that are gone.
	if memory.decoded == nil || len(memory.decoded) > 2*len(apps) {
		memory.decoded = make(map[string]depend.Decoded, len(apps))
	}
	memory.judge.Prepare(ctx, annotations.Read(set.Annotations, plan.Limit{}), set.Status.Revision, pass.now)
	retained := map[string]bool{}
	for i := range set.Status.Applications {
		retained[set.Status.Applications[i].Name] = set.Status.Applications[i].Retained()
	}
	for _, app := range apps {
		if memory.decoded[app.Name].Application != app {
			memory.decoded[app.Name] = depend.Decode(app)
		}
		if app.DeletionTimestamp == nil && !retained[app.Name] {
			upstream.Add(memory.decoded[app.Name], destinations, memory.judge.Application(ctx, app, originIn(set, app)).IsTrue(), pass.now)
		}
	}
	return upstream
}

// originIn is for a hook that reads the origin. It finds none for an entry that is only in the reports.
func originIn(set *argo.ApplicationSet, app *argo.Application) string {
	if set.Annotations[appsetstatus.AnnotationApplicationHealth] != "" {
		if i := slices.IndexFunc(set.Status.Applications, func(e appsetstatus.Entry) bool { return e.Name == app.Name }); i >= 0 {
			return set.Status.Applications[i].Origin
		}
	}
	return ""
}

// relationChanged has those sets plan again that a change of this one may concern.
func (r *Reconciler) relationChanged(before, after *argo.ApplicationSet) {
	set := cmp.Or(after, before)
	r.wakeInterested(client.ObjectKeyFromObject(set))
	for _, version := range [...]*argo.ApplicationSet{before, after} {
		if version == nil {
			continue
		}
		wake := func(name string) { r.wake(client.ObjectKey{Namespace: set.Namespace, Name: name}) }
		if before == nil || after == nil || !slices.Equal(depend.Of(before), depend.Of(after)) {
			for _, dependency := range depend.Of(version) {
				wake(dependency.Set)
			}
		}
		for _, claim := range version.Status.Claims {
			wake(claim.Set)
		}
	}
}

func (r *Reconciler) wakeInterested(key client.ObjectKey) {
	for interested := range r.interests.take(key) {
		r.wake(interested)
	}
}

func (r *Reconciler) wake(key client.ObjectKey) {
	if s := r.find(key); s != nil {
		s.triggers.notice(func(c *changes) { c.relations = true })
		r.options.Enqueue(key)
	}
}
