package depend

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
)

// Upstreams are the sets that one depends on, directly or not.
type Upstreams []*Upstream

// Upstream is a set that another depends on, as one plan sees it. Its status tells what it still has to write. Whether
// its Applications are ready is judged anew, since a status is a moment behind and may have lost its controller.
type Upstream struct {
	Dependency
	// Object is nil if the set does not exist.
	Object *argo.ApplicationSet
	Own

	// byCluster is by server, and everywhere has what is not excused.
	byCluster  map[string]*progress
	everywhere progress
}

// Own is what the dependent set has read.
type Own struct {
	// Sources are those of its generators, and Heads where those of its Applications are now.
	Sources []appsetstatus.Source
	Heads   []appsetstatus.Head
	History release.History
}

// progress is how far some of a set's Applications are.
type progress struct {
	// unfinished is the first that the status says is not done, and finished the newest release that all of those have
	// finished.
	unfinished string
	finished   int
	// unready has the first that is not ready at each release, which is 0 in a set without releases.
	unready map[int]string
	// at has the first Application at each position.
	at map[position]string
}

// position is where a source of an Application is, at the release that it has.
type position struct {
	head    appsetstatus.Head
	release int
}

// NewUpstream returns one whose Applications are yet to be added. The set may be nil.
func NewUpstream(dependency Dependency, set *argo.ApplicationSet, own Own) *Upstream {
	u := &Upstream{Dependency: dependency, Object: set, Own: own, byCluster: map[string]*progress{}}
	if set == nil || set.Status.Clusters == nil {
		return u
	}
	for _, cluster := range set.Status.Clusters.Waiting {
		for _, p := range u.progressOn(cluster.Server, cluster.Excused) {
			if p.unfinished == "" || cluster.Finished < p.finished {
				p.finished = cluster.Finished
			}
			p.unfinished = first(p.unfinished, cluster.WaitsFor)
		}
	}
	return u
}

// Add notes one of the set's Applications.
func (u *Upstream) Add(app Decoded, destinations *argo.Destinations, ready bool, now time.Time) {
	cluster := destinations.Resolve(app.destination)
	excused := cluster.Excused != "" || appsetstatus.Reasoned(app.Annotations[appsetstatus.AnnotationExcused]) != ""
	for _, p := range u.progressOn(cluster.Server, excused) {
		if !ready || app.syncIsDue || now.Before(app.soaksUntil) {
			p.unready[app.release] = first(p.unready[app.release], app.Name)
		}
		for _, head := range app.heads {
			p.at[position{head, app.release}] = first(p.at[position{head, app.release}], app.Name)
		}
	}
}

func (u *Upstream) progressOn(server string, excused bool) []*progress {
	if u.byCluster[server] == nil {
		u.byCluster[server] = &progress{}
	}
	concerned := []*progress{u.byCluster[server]}
	if !excused {
		concerned = append(concerned, &u.everywhere)
	}
	for _, p := range concerned {
		if p.at == nil {
			p.unready, p.at = map[int]string{}, map[position]string{}
		}
	}
	return concerned
}

// Awaited returns what an Application must wait for before it goes out to a cluster with a version of a release, or nothing.
func (all Upstreams) Awaited(cluster argo.Target, r *release.Release, v *release.Version) (awaited string) {
	for i := 0; i < len(all) && awaited == ""; i++ {
		awaited = all[i].awaited(cluster, r, v)
	}
	return awaited
}

func (u *Upstream) awaited(cluster argo.Target, r *release.Release, v *release.Version) string {
	if obstacle := u.obstacle(cluster); obstacle != "" {
		return fmt.Sprintf("waits for the set %s, which %s", u.Set, obstacle)
	}
	concerned := []*progress{cmp.Or(u.byCluster[cluster.Server], &progress{})}
	if u.Everywhere {
		concerned = append(concerned, &u.everywhere)
	}
	for _, p := range concerned {
		name, finished, heads := u.finishedOn(p, r)
		if name = cmp.Or(u.Object.Status.Clusters.Unplaced, name); name != "" {
			return fmt.Sprintf("waits for %s of the set %s", name, u.Set)
		}
		for at, other := range p.at {
			if !u.hasReached(at, finished, heads, r, v) {
				name = first(name, other)
			}
		}
		if name != "" {
			return fmt.Sprintf("waits for %s of the set %s to reach the same commit", name, u.Set)
		}
	}
	return ""
}

// finishedOn returns the release that some Applications have finished, with its heads, or the one that is awaited. An
// earlier release than their newest will do only if it was made after the dependent's, and so has all that came first.
func (u *Upstream) finishedOn(p *progress, r *release.Release) (awaited string, finished int, heads []appsetstatus.Head) {
	finished, heads = allReleases, u.Object.Status.Heads
	if p.unfinished != "" {
		theirs := u.Object.Status.Release(p.finished)
		if theirs == nil || !theirs.CreatedAt.After(r.CreatedAt.Time) {
			return p.unfinished, 0, nil
		}
		finished, heads = p.finished, theirs.Heads
	}
	for number, name := range p.unready {
		if number <= finished {
			awaited = first(awaited, name)
		}
	}
	return awaited, finished, heads
}

const allReleases = 1<<31 - 1

// hasReached reports whether a source of another set's Application has been at least as far as a version would go.
func (u *Upstream) hasReached(at position, finished int, heads []appsetstatus.Head, r *release.Release, v *release.Version) bool {
	ours := find(r.Heads, at.head)
	if ours == nil || !slices.ContainsFunc(v.Pins, func(pin argo.Pin) bool { return find([]appsetstatus.Head{*ours}, pin.Head("")) != nil }) {
		return true
	}
	revision := at.head.Revision
	// A pin stays behind where a commit has changed nothing.
	if told := find(heads, at.head); told != nil {
		revision = told.Revision
	} else if at.release > finished {
		return false
	}
	return u.lastSeen(at.head, revision) >= r.Number
}

// lastSeen returns the number of the last release that had a source at a revision. Commits have no other order here.
func (o Own) lastSeen(source appsetstatus.Head, revision string) int {
	if now := find(o.Heads, source); now != nil && now.Revision == revision {
		return allReleases
	}
	for _, r := range slices.Backward(o.History) {
		if head := find(r.Heads, source); head != nil && head.Revision == revision {
			return r.Number
		}
	}
	return 0
}

// Unseen returns the revisions that other sets are at, of branches that this one follows and has never seen there.
func (all Upstreams) Unseen() (revisions []string) {
	for _, u := range all {
		var heads []appsetstatus.Head
		if u.Object != nil {
			heads = slices.Clone(u.Object.Status.Heads)
		}
		for at := range u.everywhere.at {
			if at.release == 0 {
				heads = append(heads, at.head)
			}
		}
		for _, head := range heads {
			if find(u.Heads, head) != nil && u.lastSeen(head, head.Revision) == 0 {
				revisions = append(revisions, head.Revision)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(revisions)))
}

// find returns the head that follows the same thing as another, or nil.
func find(heads []appsetstatus.Head, like appsetstatus.Head) *appsetstatus.Head {
	for i, head := range heads {
		if head.Chart == like.Chart && head.IsNamed(like.Follows) && (head.URL == like.URL || repo.Normalize(head.URL) == repo.Normalize(like.URL)) {
			return &heads[i]
		}
	}
	return nil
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

// first returns the name that sorts first; the one so far may be empty.
func first(soFar, name string) string { return min(cmp.Or(soFar, name), name) }

// Decoded is an Application with what an [Upstream] needs of it.
type Decoded struct {
	*argo.Application
	destination argo.Destination
	heads       []appsetstatus.Head
	release     int
	// syncIsDue says that Argo CD is about to deploy a change, which a lenient rule would not wait for.
	syncIsDue bool
	// soaksUntil is the earliest end of its soak, which the status of its set may not show yet.
	soaksUntil time.Time
}

// Decode is worth doing once for each version of an Application.
func Decode(app *argo.Application) Decoded {
	facts := readiness.FactsOf(app)
	d := Decoded{Application: app, destination: app.Placement().Destination, release: release.NumberOf(app.Annotations[appsetstatus.AnnotationRelease])}
	d.syncIsDue = facts.SyncIsDue(app) && app.Resumed().SyncPolicy().IsAutomated()
	sources, revisions := argo.SourcesOf(app.Unpinned().Spec), facts.Revisions
	if sources.Hydrated {
		revisions = []string{app.Status.Hydration().DrySHA}
	}
	for i, source := range sources.List {
		if source.Moves() && i < len(revisions) && facts.Current && !facts.ComparisonFailed {
			d.heads = append(d.heads, source.Head(revisions[i]))
		}
	}
	if soak, err := time.ParseDuration(app.Annotations[appsetstatus.AnnotationSoak]); err == nil {
		d.soaksUntil = facts.LastBreak(app).Add(soak)
	}
	return d
}
