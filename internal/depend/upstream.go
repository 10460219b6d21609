package depend

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Upstream is a set that another depends on, as one plan sees it. Its status tells what it still has to write. Whether
// its Applications are ready is judged anew, since a status is a moment behind and may have lost its controller.
type Upstream struct {
	Dependency
	// Object is nil if the set does not exist.
	Object *argo.ApplicationSet
	// Sources are those that the dependent set has read.
	Sources      []appsetstatus.Source
	Applications func() []*argo.Application
	Destinations *argo.Destinations
	Judge        func(*argo.Application) appsetstatus.State
	// Memory is optional. Without it, each plan decodes every Application.
	Memory *Memory

	// byCluster is nil until it is needed, and everywhere has what is not excused.
	byCluster  map[string]*standing
	everywhere standing
}

// standing is the state of some of a set's Applications.
type standing struct {
	// unready is the first that is not ready.
	unready string
	// at has the first Application at each head.
	at map[rollout.Head]string
}

// Awaited returns what an Application must wait for before it goes out to a cluster at the given heads, or nothing.
func (u *Upstream) Awaited(cluster argo.Target, heads []rollout.Head) string {
	if obstacle := u.obstacle(cluster); obstacle != "" {
		return fmt.Sprintf("waits for the set %s, which %s", u.Set, obstacle)
	}
	u.survey()
	standings := []*standing{u.on(cluster.Server)}
	if u.Everywhere {
		standings = append(standings, &u.everywhere)
	}
	for _, s := range standings {
		if name := cmp.Or(u.Object.Status.Clusters.Unplaced, s.unready); name != "" {
			return fmt.Sprintf("waits for %s of the set %s", name, u.Set)
		}
		if name := s.elsewhere(heads); name != "" {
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

func (u *Upstream) survey() {
	if u.byCluster != nil {
		return
	}
	u.byCluster = map[string]*standing{}
	for _, cluster := range u.Object.Status.Clusters.Waiting {
		u.note(cluster.Server, cluster.Excused, cluster.WaitsFor, false, nil)
	}
	apps, memory := u.Applications(), cmp.Or(u.Memory, &Memory{})
	memory.limitTo(len(apps))
	for _, app := range apps {
		if app.DeletionTimestamp != nil {
			continue
		}
		decoded := memory.decode(app)
		cluster := u.Destinations.Resolve(decoded.destination)
		excused := cluster.Excused != "" || appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationExcused]) != ""
		u.note(cluster.Server, excused, app.Name, u.Judge(app).IsTrue(), decoded.heads)
	}
}

func (u *Upstream) note(server string, excused bool, name string, ready bool, heads []rollout.Head) {
	u.on(server).note(name, ready, heads)
	if !excused {
		u.everywhere.note(name, ready, heads)
	}
}

func (u *Upstream) on(server string) *standing {
	if u.byCluster[server] == nil {
		u.byCluster[server] = &standing{}
	}
	return u.byCluster[server]
}

func (s *standing) note(name string, ready bool, heads []rollout.Head) {
	if !ready {
		s.unready = first(s.unready, name)
	}
	if s.at == nil {
		s.at = map[rollout.Head]string{}
	}
	for _, head := range heads {
		s.at[head] = first(s.at[head], name)
	}
}

// elsewhere returns the first Application that has one of the sources at another revision.
func (s *standing) elsewhere(heads []rollout.Head) (name string) {
	for head, other := range s.at {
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

// maxWaiting keeps a status small. The clusters beyond it hold all the others.
const maxWaiting = 500

// Report collects what a set tells those that depend on it. The zero Report is ready to use.
type Report struct {
	// unfinished is by the name of the entry.
	unfinished map[string]appsetstatus.Cluster
}

// Unfinished notes an entry that is not done. The server is empty if it could be on any cluster.
func (r *Report) Unfinished(name, server string, excused bool) {
	if r.unfinished == nil {
		r.unfinished = map[string]appsetstatus.Cluster{}
	}
	r.unfinished[name] = appsetstatus.Cluster{Server: server, WaitsFor: name, Excused: excused}
}

// Finished notes an entry that is done.
func (r *Report) Finished(name string) { delete(r.unfinished, name) }

// Clusters returns the report. The versions are those of the cluster Secrets that the generators saw, if they use any.
func (r *Report) Clusters(usesClusters bool, versions map[string]string) *appsetstatus.Clusters {
	waiting := map[string]appsetstatus.Cluster{}
	for _, entry := range r.unfinished {
		if known, found := waiting[entry.Server]; found {
			entry.WaitsFor = min(entry.WaitsFor, known.WaitsFor)
			entry.Excused = entry.Excused && known.Excused
		}
		waiting[entry.Server] = entry
	}
	told := &appsetstatus.Clusters{Unplaced: waiting[""].WaitsFor}
	delete(waiting, "")
	told.Waiting = slices.SortedFunc(maps.Values(waiting), func(a, b appsetstatus.Cluster) int { return strings.Compare(a.Server, b.Server) })
	if len(told.Waiting) > maxWaiting {
		told.Unplaced, told.Waiting = first(told.Unplaced, told.Waiting[0].WaitsFor), nil
	}
	if usesClusters {
		var seen uint64
		for _, version := range versions {
			number, _ := strconv.ParseUint(version, 10, 64)
			seen = max(seen, number)
		}
		told.Seen = strconv.FormatUint(seen, 10)
	}
	return told
}
