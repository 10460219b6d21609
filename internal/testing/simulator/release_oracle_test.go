package simulator

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// A pass cannot know more than its cache. So a rule on another object holds if it does for the version that the cache had
// when the pass began, or for any later one. The rules on a pause and on an approval allow for no lag.

func isPaused(object client.Object) bool {
	return object.GetAnnotations()[appsetstatus.AnnotationPaused] != ""
}

func isExcused(object client.Object) bool {
	return object != nil && object.GetAnnotations()[appsetstatus.AnnotationExcused] != ""
}

func isFrozen(project client.Object) bool {
	return project != nil && len(project.(*argo.AppProject).Spec.SyncWindows) > 0
}

func isAbsent(object client.Object) bool { return object == nil }

// versionsOf returns the changes of an object, beginning with its absence, and the index of the first that the running
// pass may have seen.
func (f *fleet) versionsOf(k kind, name string) (versions []change, first int) {
	versions = []change{{}}
	for i, c := range f.api.changes[k] {
		if c.name != name {
			continue
		}
		if i < f.running.cached[k] {
			first = len(versions)
		}
		versions = append(versions, c)
	}
	return versions, first
}

func (f *fleet) mayHaveSeen(k kind, name string, holds func(client.Object) bool) bool {
	versions, first := f.versionsOf(k, name)
	return slices.ContainsFunc(versions[first:], func(c change) bool { return holds(c.after) })
}

// mayHaveSeenReady reports whether an Application had got as far as a release, and had been ready there for a time.
func (f *fleet) mayHaveSeenReady(name string, wanted release, soak time.Duration) bool {
	versions, first := f.versionsOf(applications, name)
	var at release
	var since time.Time
	for i, c := range versions {
		app, _ := c.after.(*argo.Application)
		if now := readyAt(app); now != at {
			at = now
			since = c.at
		}
		if i >= first && at.version >= wanted.version && at.commit >= wanted.commit && f.Since(since) >= soak {
			return true
		}
	}
	return false
}

func (f *fleet) changed(kind)    {}
func (f *fleet) passBegan(*term) {}

func (f *fleet) checkWrite(_ *term, before, after *argo.Application) {
	name := after.Name
	if before == nil {
		f.checkNotPaused(after)
	} else {
		if onlyStopsSync(before, after) {
			f.tally[sawStoppedSync]++
		} else {
			f.checkNotPaused(before)
		}
		for _, key := range []string{appsetstatus.AnnotationPaused, appsetstatus.AnnotationExcused} {
			f.require(before.Annotations[key] == after.Annotations[key], "%s lost its annotation %s", name, key)
		}
	}
	_, layer := placeOf(name)
	if layer == "" {
		f.require(before != nil || name == "web" || f.mayHaveSeen(applications, "web", isAbsent), "%s was created beside its predecessor", name)
		return
	}
	if newSpec := before == nil || versionOf(before) != versionOf(after); newSpec {
		wanted := release{versionOf(after), anyCommit}
		needsApproval := f.approval && layer == production
		// RollingSync by itself holds only syncs.
		if !f.rollingSync || f.dependsOn != "" || needsApproval {
			f.checkOrder(name, wanted)
		}
		approved := slices.ContainsFunc(f.approved[name], func(shown release) bool { return shown.version == wanted.version })
		f.require(approved || !needsApproval, "%s got version %d, which no approval showed", name, wanted.version)
	}
	if startsSync := after.Operation != nil && (before == nil || before.Operation == nil); startsSync {
		commit := must(strconv.Atoi(decode[argo.Operation](after.Operation).Sync.Revision))
		f.checkOrder(name, release{versionOf(after), commit})
		f.require(f.mayHaveSeen(projects, projectName, func(p client.Object) bool { return !isFrozen(p) }), "%s was synced in a deny window", name)
	}
}

func onlyStopsSync(before, after *argo.Application) bool {
	rest := func(app *argo.Application) string {
		annotations := maps.Clone(app.Annotations)
		delete(annotations, appsetstatus.AnnotationAutomatedSync)
		return fmt.Sprint(versionOf(app), annotations, app.Labels, app.Finalizers, argo.OwnerName(app), string(app.Operation))
	}
	return syncsByItself(before) && !syncsByItself(after) && rest(before) == rest(after)
}

// checkPauses is the rule that a pause stops automated sync. A write that failed may wait for its turn first.
func (f *fleet) checkPauses() {
	unstopped := func(app *argo.Application) bool {
		_, setPaused := f.pausedSince[argo.OwnerName(app)]
		return (setPaused || isPaused(app) && argo.OwnerName(app) != "") && syncsByItself(app)
	}
	if slices.ContainsFunc(f.api.alive(), unstopped) {
		f.idle(35 * time.Second)
	}
	for _, app := range f.api.alive() {
		f.require(!unstopped(app), "%s is paused, and still syncs by itself", app.Name)
	}
}

// checkNotPaused allows only for a request that was already on its way.
func (f *fleet) checkNotPaused(app *argo.Application) {
	f.require(!isPaused(app), "%s was written while it was paused", app.Name)
	since, paused := f.pausedSince[argo.OwnerName(app)]
	f.require(!paused || !since.Before(f.running.began), "%s was written while its set was paused", app.Name)
}

// checkSync judges what Argo CD really deploys.
func (f *fleet) checkSync(name string, deployed release) {
	if _, layer := placeOf(name); f.approval && layer == production {
		f.require(slices.Contains(f.approved[name], deployed), "%s was synced to %+v, which no approval showed", name, deployed)
	}
}

func (f *fleet) checkOrder(name string, wanted release) {
	cluster, layer := placeOf(name)
	if layer != base && f.dependsOn != "" {
		behind := f.behind(base, cluster, f.dependsOn != base, wanted, 0)
		f.require(len(behind) == 0, "%s went out at %+v before %v", name, wanted, behind)
	}
	if layer != production {
		return
	}
	var soak time.Duration
	if f.soak {
		soak = soakTime
		f.tally[sawSoak]++
	}
	behind, tolerated := f.behind(staging, cluster, !f.lanes, wanted, soak), 0
	// A group keeps at least one, so only a group of all clusters can spare any.
	if f.tolerant && !f.lanes {
		tolerated = 1
	}
	f.require(len(behind) <= tolerated, "%s went out at %+v before %v", name, wanted, behind)
}

// behind returns the Applications of a layer that one on a cluster should have waited for.
func (f *fleet) behind(layer, own string, everywhere bool, wanted release, soak time.Duration) (names []string) {
	f.tally[sawOrderedWrite]++
	for _, cluster := range fleetClusters {
		name := cluster + "-" + layer
		counts := cluster == own || everywhere && f.known[cluster]
		switch {
		case !counts, f.mayHaveSeenReady(name, wanted, soak):
		case cluster != own && (f.mayHaveSeen(secrets, cluster, isExcused) || f.mayHaveSeen(applications, name, isExcused)):
			f.tally[sawExcuse]++
		default:
			names = append(names, name)
		}
	}
	return names
}

func (f *fleet) checkDeletion(_ *term, name string) {
	app := f.api.application(name)
	f.checkNotPaused(app)
	cluster, layer := placeOf(name)
	if layer == "" {
		f.tally[sawMove]++
		f.require(name == "web" && f.successor != name, "%s was deleted, and not handed over", name)
		f.require(!slices.Contains(app.Finalizers, argo.FinalizerResources), "%s was deleted with its workloads", name)
		return
	}
	f.tally[sawDeletion]++
	f.require(f.mayHaveSeen(secrets, cluster, isAbsent), "%s was deleted, and its cluster is there", name)
	if layer == base && f.dependsOn == base {
		for _, user := range f.layers(cluster)[1:] {
			f.require(f.mayHaveSeen(applications, user, isAbsent), "%s was deleted before %s", name, user)
		}
	}
}

func (f *fleet) readsReady() bool {
	set := f.api.set()
	observed := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.ConditionObserved).Message
	return observed == fmt.Sprint("generation ", set.Generation) && appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready).State().IsTrue()
}

// checkVerdict holds whenever a leader has had a moment's calm.
func (f *fleet) checkVerdict() {
	if f.leader() == nil {
		return
	}
	f.checkPauses()
	for _, entry := range f.api.status().Applications {
		for _, condition := range entry.Conditions {
			if seen, held := heldBy[condition.Reason]; held {
				f.tally[seen]++
			}
		}
	}
	ready := f.readsReady()
	for _, cluster := range f.api.names(secrets) {
		f.known[cluster] = true
		for _, name := range []string{cluster + "-" + staging, cluster + "-" + production} {
			app := f.api.application(name)
			excused := isExcused(f.api.store[secrets][cluster]) || app != nil && isExcused(app)
			f.require(!ready || excused || readyAt(app).version == f.latest.version, "the set reads Ready while %s is not", name)
		}
	}
	if ready {
		f.tally[sawReady]++
	}
}

var heldBy = map[appsetstatus.Reason]string{appsetstatus.ReasonPaused: sawPause, appsetstatus.ReasonWaitingForWindow: sawWindow}
