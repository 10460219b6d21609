package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// RelatedIndex is the index that the cache of sets needs, with the values of [RelatedKeys].
const RelatedIndex = "related"

// RelatedKeys has one key for a set that may have a bearing on others, so that a plan need not list them all.
func RelatedKeys(object client.Object) []string {
	if set, ok := object.(*argo.ApplicationSet); ok && depend.Related(set) {
		return []string{RelatedIndex}
	}
	return nil
}

// interests has, for each set, those whose last plan looked at it or at its Applications.
type interests struct {
	mutex sync.Mutex
	in    map[client.ObjectKey]map[client.ObjectKey]bool
}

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

// otherSet returns nil for a set that does not exist.
func (s *setReconciler) otherSet(ctx context.Context, of *argo.ApplicationSet, name string) *argo.ApplicationSet {
	s.interests.add(of, name)
	other := &argo.ApplicationSet{}
	if s.Cache.Get(ctx, client.ObjectKey{Namespace: of.Namespace, Name: name}, other) != nil {
		return nil
	}
	return other
}

// readSettings adds to a set's own annotations what only the other sets can tell.
func (s *setReconciler) readSettings(ctx context.Context, set *argo.ApplicationSet) annotations.Settings {
	settings := annotations.Read(set.Annotations, s.MaxDeletions)
	if err := depend.CheckCycle(set, func(name string) *argo.ApplicationSet { return s.otherSet(ctx, set, name) }); err != nil {
		settings.Refuse(appsetstatus.AnnotationDependsOn, err)
	}
	return settings
}

// cacheLagsBehind reports whether the set's spec was learnt from a reply of the API server. The cache may then lack an
// earlier edit of another set too, such as a claim or a dependency's new spec.
func (m *manager) cacheLagsBehind(ctx context.Context, set *argo.ApplicationSet) bool {
	cached := &argo.ApplicationSet{}
	return m.Cache.Get(ctx, client.ObjectKeyFromObject(set), cached) != nil || cached.Generation < set.Generation
}

// relate gives a plan what it needs to know of the other sets.
func (m *manager) relate(ctx context.Context, g given, in *plan.Input) error {
	var related argo.ApplicationSetList
	if err := m.Cache.List(ctx, &related, client.InNamespace(g.set.Namespace), client.MatchingFields{RelatedIndex: RelatedIndex}); err != nil {
		return fmt.Errorf("reading the other sets: %w", err)
	}
	var others []*argo.ApplicationSet
	for i := range related.Items {
		if related.Items[i].Name != g.set.Name {
			others = append(others, &related.Items[i])
		}
	}
	slices.SortFunc(others, func(a, b *argo.ApplicationSet) int { return strings.Compare(a.Name, b.Name) })
	in.Downstream = depend.DownstreamOf(g.set, others)
	if err := m.loadRelated(ctx, g, in.Downstream.PerCluster); err != nil {
		return err
	}
	in.Users = m.users(g.set, in.Downstream.PerCluster, in.Destinations)
	in.Upstream = m.upstream(ctx, g, in.Destinations)
	return nil
}

// loadRelated is for the sets whose Applications a plan may look at, which another shard may serve.
func (m *manager) loadRelated(ctx context.Context, g given, dependents []*argo.ApplicationSet) (err error) {
	for _, dependent := range dependents {
		err = errors.Join(err, m.Applications.Load(ctx, client.ObjectKeyFromObject(dependent)))
	}
	for _, dependency := range g.settings.DependsOn {
		err = errors.Join(err, m.Applications.Load(ctx, client.ObjectKey{Namespace: g.set.Namespace, Name: dependency.Set}))
	}
	return err
}

// users returns the function that names an Application of a dependent set on a cluster.
func (m *manager) users(set *argo.ApplicationSet, dependents []*argo.ApplicationSet, destinations *argo.Destinations) func(string) string {
	byServer := sync.OnceValue(func() map[string]string {
		users := map[string]string{}
		for _, dependent := range dependents {
			m.interests.add(set, dependent.Name)
			for _, app := range m.Applications.OwnedBy(dependent) {
				server, user := depend.ClusterOf(app, destinations).Server, app.Name+" of the set "+dependent.Name
				if users[server] == "" || user < users[server] {
					users[server] = user
				}
			}
		}
		return users
	})
	return func(server string) string { return byServer()[server] }
}

// upstreamMemory saves work on the Applications of a set that this one depends on.
type upstreamMemory struct {
	judge   *judge.Judge
	decoded *depend.Memory
}

// upstream returns nil for a set that depends on none.
func (m *manager) upstream(ctx context.Context, g given, destinations *argo.Destinations) func(argo.Target, []rollout.Head) string {
	var upstreams []*depend.Upstream
	memories := map[string]upstreamMemory{}
	for _, dependency := range g.settings.DependsOn {
		u := &depend.Upstream{Dependency: dependency, Object: m.otherSet(ctx, g.set, dependency.Set), Sources: g.rendering.Sources, Destinations: destinations}
		upstreams = append(upstreams, u)
		if u.Object == nil {
			continue
		}
		memory, known := m.upstreams[u.Set]
		if !known {
			memory = upstreamMemory{judge.New(m.Pipeline.Generator.Installation, g.set.Namespace), &depend.Memory{}}
		}
		memories[u.Set] = memory
		u.Memory = memory.decoded
		j := memory.judge
		u.Applications = func() []*argo.Application {
			j.Prepare(ctx, annotations.Read(u.Object.Annotations, plan.Limit{}), u.Object.Status.Revision, g.now)
			return m.Applications.OwnedBy(u.Object)
		}
		u.Judge = func(app *argo.Application) appsetstatus.State {
			return j.Application(ctx, app, originIn(u.Object, app))
		}
	}
	if m.upstreams = memories; len(upstreams) == 0 {
		return nil
	}
	return func(cluster argo.Target, heads []rollout.Head) string {
		for _, u := range upstreams {
			if awaited := u.Awaited(cluster, heads); awaited != "" {
				return awaited
			}
		}
		return ""
	}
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

// noteUnfinished tells the dependent sets of a wanted Application that they must wait for.
func noteUnfinished(report *depend.Report, step *plan.Step, outcome appsetstatus.Outcome) {
	if outcome.State(appsetstatus.Ready).IsTrue() && !step.Unfinished {
		report.Finished(cmp.Or(step.Name, step.Origin))
		return
	}
	server := step.Cluster.Server
	if outcome.State(appsetstatus.ParametersGenerated).IsFalse() {
		server = "" // The generator may have had a row for any cluster.
	}
	report.Unfinished(cmp.Or(step.Name, step.Origin), server, step.Excused != "")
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
		s.triggers.noticeRelations()
		r.options.Enqueue(key)
	}
}
