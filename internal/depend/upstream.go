package depend

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Upstreams are the sets that one depends on.
type Upstreams []*Upstream

// Upstream is a set that another depends on, as one plan sees it. Its status tells what it still has to write. Whether
// its Applications are ready is judged anew, since a status is a moment behind and may have lost its controller.
type Upstream struct {
	Dependency
	// Object is nil if the set does not exist.
	Object *argo.ApplicationSet
	// Sources are those that the dependent set has read.
	Sources []appsetstatus.Source

	// byCluster is by server, and everywhere has what is not excused.
	byCluster  map[string]*progress
	everywhere progress
}

// progress is how far some of a set's Applications are.
type progress struct {
	// unready is the first that is not ready.
	unready string
	// at has the first Application at each head.
	at map[rollout.Head]string
}

// NewUpstream returns one whose Applications are yet to be added. The set may be nil.
func NewUpstream(dependency Dependency, set *argo.ApplicationSet, sources []appsetstatus.Source) *Upstream {
	u := &Upstream{Dependency: dependency, Object: set, Sources: sources, byCluster: map[string]*progress{}}
	if set != nil && set.Status.Clusters != nil {
		for _, cluster := range set.Status.Clusters.Waiting {
			u.note(cluster.Server, cluster.Excused, cluster.WaitsFor, false, nil)
		}
	}
	return u
}

// Add notes one of the set's Applications.
func (u *Upstream) Add(app Decoded, destinations *argo.Destinations, ready bool) {
	cluster := destinations.Resolve(app.destination)
	excused := cluster.Excused != "" || appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationExcused]) != ""
	u.note(cluster.Server, excused, app.Name, ready, app.heads)
}

// Awaited returns what an Application must wait for before it goes out to a cluster at the given heads, or nothing.
func (all Upstreams) Awaited(cluster argo.Target, heads []rollout.Head) (awaited string) {
	for i := 0; i < len(all) && awaited == ""; i++ {
		awaited = all[i].awaited(cluster, heads)
	}
	return awaited
}

func (u *Upstream) awaited(cluster argo.Target, heads []rollout.Head) string {
	if obstacle := u.obstacle(cluster); obstacle != "" {
		return fmt.Sprintf("waits for the set %s, which %s", u.Set, obstacle)
	}
	concerned := []*progress{cmp.Or(u.byCluster[cluster.Server], &progress{})}
	if u.Everywhere {
		concerned = append(concerned, &u.everywhere)
	}
	for _, p := range concerned {
		if name := cmp.Or(u.Object.Status.Clusters.Unplaced, p.unready); name != "" {
			return fmt.Sprintf("waits for %s of the set %s", name, u.Set)
		}
		if name := p.elsewhere(heads); name != "" {
			return fmt.Sprintf("waits to be at the same revision as %s of the set %s", name, u.Set)
		}
	}
	return ""
}

func (u *Upstream) obstacle(cluster argo.Target) string {
	switch {
	case u.Object == nil:
		return "does not exist"
	case u.Object.DeletionTimestamp != nil:
		return "is being deleted"
	}
	if stale := staleness(u.Object, u.Sources); stale != "" {
		return stale
	}
	told := u.Object.Status.Clusters
	if told == nil {
		return "has not reported on its clusters"
	}
	seen, _ := strconv.ParseUint(told.Seen, 10, 64)
	if unseen := cluster.Unknown || seen < cluster.Version; unseen && told.Seen != "" {
		return "has not seen the cluster " + cluster.Name + " as it is now"
	}
	return ""
}

func (u *Upstream) note(server string, excused bool, name string, ready bool, heads []rollout.Head) {
	if u.byCluster[server] == nil {
		u.byCluster[server] = &progress{}
	}
	u.byCluster[server].note(name, ready, heads)
	if !excused {
		u.everywhere.note(name, ready, heads)
	}
}

func (p *progress) note(name string, ready bool, heads []rollout.Head) {
	if !ready {
		p.unready = first(p.unready, name)
	}
	for _, head := range heads {
		if p.at == nil {
			p.at = map[rollout.Head]string{}
		}
		p.at[head] = first(p.at[head], name)
	}
}

// elsewhere returns the first Application that has one of the sources at another revision.
func (p *progress) elsewhere(heads []rollout.Head) (name string) {
	for head, other := range p.at {
		if rollout.Differ([]rollout.Head{head}, heads) {
			name = first(name, other)
		}
	}
	return name
}

// first returns the name that sorts first; the one so far may be empty.
func first(soFar, name string) string { return min(cmp.Or(soFar, name), name) }

// ClusterOf returns where a live Application deploys to.
func ClusterOf(app *argo.Application, destinations *argo.Destinations) argo.Target {
	placement, _ := app.Placement() // The API server has checked the types.
	return destinations.Resolve(placement.Destination)
}

// Decoded is an Application with what an [Upstream] needs of its spec.
type Decoded struct {
	*argo.Application
	destination argo.Destination
	heads       []rollout.Head
}

// Decode is worth doing once for each version of an Application.
func Decode(app *argo.Application) Decoded {
	placement, _ := app.Placement() // The API server has checked the types.
	return Decoded{app, placement.Destination, rollout.HeadsOf(app)}
}
