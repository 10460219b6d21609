package simulator

import (
	"fmt"
	"maps"
	"slices"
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

// targetOf returns what an Application's spec deploys, a trial aside.
func (f *fleet) targetOf(app *argo.Application) release {
	if app == nil {
		return release{}
	}
	if pins := app.Pinning().Pins; pins != nil {
		return release{versionOf(app), f.argo.contentAt(pins[0].Revision)}
	}
	return release{versionOf(app), anyCommit}
}

// mayHaveSeenReady reports whether an Application had been ready at a release for a time, and either may still have
// been seen so, or was ready when it was given something else. A pin that has yet to be compared is no break.
func (f *fleet) mayHaveSeenReady(name string, counts func(release) bool, soak time.Duration) bool {
	versions, first := f.versionsOf(applications, name)
	var at release
	var since time.Time
	// lastReady is the last change after which it had been ready for long enough, until the next.
	lastReady := -1
	for i, c := range versions {
		app, _ := c.after.(*argo.Application)
		before, _ := c.before.(*argo.Application)
		if lastReady == i-1 && app != nil && before != nil && app.IsPinned() && app.Pinning().Release != before.Pinning().Release {
			return true
		}
		onlyRepinned := app != nil && app.IsPinned() && !isCompared(app) && f.targetOf(app) == at
		if now := f.argo.readyAt(app); now != at && !onlyRepinned {
			at, since = now, c.at
		}
		until := f.now
		if i+1 < len(versions) && i < first {
			until = versions[i+1].at
		}
		if at != (release{}) && counts(at) && until.Sub(since) >= soak {
			if lastReady = i; i >= first {
				return true
			}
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
		} else if endsTrial := before.Pinning().Trial != nil && after.Pinning().Trial == nil; endsTrial && f.targetOf(before) == f.targetOf(after) {
			f.tally[sawTrial]++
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
	if layer == base && !f.baseHasWaves {
		return
	}
	if layer == base || f.hasReleases() {
		f.checkRelease(before, after)
	} else if startsSync := after.Operation != nil && (before == nil || before.Operation == nil); startsSync {
		f.checkOrder(name, release{versionOf(after), f.argo.contentAt(decode[argo.Operation](after.Operation).Sync.Revision)})
		f.require(f.mayHaveSeen(projects, projectName, func(p client.Object) bool { return !isFrozen(p) }), "%s was synced in a deny window", name)
	}
}

// checkRelease judges a write to an Application that Argo CD syncs by itself.
func (f *fleet) checkRelease(before, after *argo.Application) {
	name, wanted := after.Name, f.targetOf(after)
	f.require(wanted.commit != anyCommit, "%s follows its branch", name)
	f.require(after.Pinning().Trial == nil || !syncsByItself(after), "%s may sync what is on trial", name)
	f.require(after.Operation == nil || before != nil && before.Operation != nil, "the controller starts a sync of %s", name)
	_, layer := placeOf(name)
	if wanted == f.targetOf(before) || layer == base {
		return
	}
	for _, deploys := range f.rollbacks {
		if deploys[name] == wanted {
			return
		}
	}
	back := f.rolledBack()
	f.require(back == nil || back.Status.Result == "", "%s got %+v while the set was rolled back", name, wanted)
	f.checkOrder(name, wanted)
	if layer == production {
		f.require(!f.approval || slices.Contains(f.approved[name], wanted), "%s got %+v, which no approval showed", name, wanted)
		passed := slices.Contains(f.passed, wanted) || slices.Contains(f.promoted, wanted)
		f.require(!f.gate || passed, "%s got %+v, which has not passed its gate", name, wanted)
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
	for _, paused := range []string{app.Name, ""} {
		r := f.requestedPause(paused)
		f.require(r == nil || r.Status.Result == "" || argo.OwnerName(app) != setName, "%s was written after a pause was answered", app.Name)
	}
}

// checkSync judges what Argo CD really deploys.
func (f *fleet) checkSync(name string, deployed release) {
	if _, layer := placeOf(name); f.approval && layer == production {
		f.require(slices.Contains(f.approved[name], deployed), "%s was synced to %+v, which no approval showed", name, deployed)
	}
}

func (f *fleet) checkOrder(name string, wanted release) {
	cluster, layer := placeOf(name)
	asFar := func(at release) bool { return at.version >= wanted.version && at.commit >= wanted.commit }
	if layer != base && f.dependsOn != "" {
		behind := f.behind(base, cluster, f.dependsOn != base, asFar, 0)
		f.require(len(behind) == 0, "%s went out at %+v before %v", name, wanted, behind)
	}
	if layer != production {
		return
	}
	var soak time.Duration
	if f.soak && !slices.Contains(f.promoted, wanted) {
		soak = soakTime
		f.tally[sawSoak]++
	}
	if f.hasReleases() {
		asFar = func(at release) bool { return at == wanted }
	}
	behind, tolerated := f.behind(staging, cluster, !f.lanes, asFar, soak), 0
	// A group keeps at least one, so only a group of all clusters can spare any.
	if f.tolerant && !f.lanes {
		tolerated = 1
	}
	f.require(len(behind) <= tolerated, "%s went out at %+v before %v", name, wanted, behind)
}

// behind returns the Applications of a layer that one on a cluster should have waited for.
func (f *fleet) behind(layer, own string, everywhere bool, asFar func(release) bool, soak time.Duration) (names []string) {
	f.tally[sawOrderedWrite]++
	for _, cluster := range fleetClusters {
		name := cluster + "-" + layer
		counts := cluster == own || everywhere && f.known[cluster]
		switch {
		case !counts, f.mayHaveSeenReady(name, asFar, soak):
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
			f.require(!ready || excused || f.argo.readyAt(app).version == f.latest.version, "the set reads Ready while %s is not", name)
		}
	}
	if ready {
		f.tally[sawReady]++
	}
}

var heldBy = map[appsetstatus.Reason]string{appsetstatus.ReasonPaused: sawPause, appsetstatus.ReasonWaitingForWindow: sawWindow}
