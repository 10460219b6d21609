package simulator

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// removal is the plot of a history from the deletion of its set on.
type removal struct {
	*world
	since time.Time
	// set is the set as it was deleted.
	set *argo.ApplicationSet
	// keeps says that the user has done what docs/safety.md says to keep the Applications.
	keeps bool
}

// foreignFinalizer is one that some other controller takes its time to remove.
const foreignFinalizer = "example.com/backup"

// deleteSet ends a history. The set must go, and take with it exactly the Applications that it was asked to.
func (w *world) deleteSet() {
	w.argo.setManaging(false)
	r := &removal{world: w}
	cascade := pick(w, "", "", metav1.FinalizerDeleteDependents, metav1.FinalizerOrphanDependents)
	finalizers := slices.Concat(w.api.set().Finalizers, []string{cascade, pick(w, "", argo.FinalizerResources), pick(w, "", foreignFinalizer)})
	finalizers = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(finalizers))), func(name string) bool { return name == "" })
	r.keeps = cascade == metav1.FinalizerOrphanDependents || cascade == "" && !w.wish.deletes() && slices.Contains(finalizers, argo.FinalizerResources)
	w.note("the set is deleted, with the finalizers %v", finalizers)
	w.tally[sawSetDeletion]++
	w.api.editSet(func(set *argo.ApplicationSet) {
		set.DeletionTimestamp, set.Finalizers = &metav1.Time{Time: w.now.Truncate(time.Second)}, finalizers
		set.Generation++
	})
	r.since, r.set, w.plot = w.now, w.api.set(), r
	w.api.finishDeletion(setName)

	collect := func(*world) { r.collectGarbage() }
	w.happen(5, append([]event{
		collect, collect, collect, (*world).deploy, toggleCluster, deleteByHand, letTimePass, lagWatch, failRequests, restart, crash, pauseLeader, cutOffLeader,
	}, argoEvents...))
	for _, replica := range w.replicas {
		replica.resume()
	}
	for round := 0; round < 12 && (r.exists() || len(r.dependents()) > 0); round++ {
		w.deploy()
		r.dropFinalizer(foreignFinalizer)
		r.collectGarbage()
		w.idle(time.Duration(round) * 10 * time.Second) // Failed writes wait for their turn.
	}
	w.require(!r.exists() && len(r.dependents()) == 0, "the deletion of the set never ended: %v", w.api.names(applications))
	w.requireRest()
}

func (r *removal) exists() bool { return r.api.store[sets][setName] != nil }

func (r *removal) has(finalizer string) bool {
	return r.exists() && slices.Contains(r.api.set().Finalizers, finalizer)
}

func (r *removal) dependents() []*argo.Application {
	return slices.DeleteFunc(all[*argo.Application](&r.api.store, applications), func(app *argo.Application) bool { return !r.set.Owns(app) })
}

func (r *removal) dropFinalizer(finalizer string) {
	if r.has(finalizer) {
		r.note("the set loses the finalizer %s", finalizer)
		r.api.editSet(func(set *argo.ApplicationSet) {
			set.Finalizers = slices.DeleteFunc(slices.Clone(set.Finalizers), func(name string) bool { return name == finalizer })
		})
		r.api.finishDeletion(setName)
	}
}

// collectGarbage is Kubernetes' garbage collector.
func (r *removal) collectGarbage() {
	orphans, cascades := r.has(metav1.FinalizerOrphanDependents), !r.exists() || r.has(metav1.FinalizerDeleteDependents)
	for _, app := range r.dependents() {
		switch {
		case orphans:
			r.api.editApplication(app.Name, func(app *argo.Application) { app.OwnerReferences = nil })
		case cascades && app.DeletionTimestamp == nil:
			r.note("the garbage collector deletes %s", app.Name)
			r.require(!r.keeps || !r.predates(app), "%s went with a set that was to keep it", app.Name)
			r.api.deleteApplication(app.Name)
		}
	}
	if cascades {
		deleteReports(r.world)
	}
	if len(r.dependents()) == 0 {
		r.dropFinalizer(metav1.FinalizerOrphanDependents)
		r.dropFinalizer(metav1.FinalizerDeleteDependents)
	}
}

// predates reports whether the Application was the set's before that was deleted. A batch of writes may end later.
func (r *removal) predates(app client.Object) bool {
	return slices.ContainsFunc(r.api.changes[applications], func(c change) bool {
		return c.after != nil && c.after.GetUID() == app.GetUID() && c.at.Before(r.since) && r.set.Owns(c.after.(*argo.Application))
	})
}

// underWay reports whether the running pass began before the deletion, and so is under the rules of a set that stays.
func (r *removal) underWay() bool { return !r.running.began.After(r.since) }

func (r *removal) changed(k kind) {
	if k != sets {
		r.oracle.changed(k)
	}
}

func (r *removal) passBegan(*term)           {}
func (r *removal) checkSync(string, release) {}

func (r *removal) checkWrite(t *term, before, after *argo.Application) {
	if r.underWay() {
		r.oracle.checkWrite(t, before, after)
		return
	}
	r.require(before != nil, "%s was created for a set that is being deleted", after.Name)
	if before != nil {
		r.require(r.set.Owns(before), "%s was written for a set that is being deleted, and does not own it", after.Name)
		r.require(!after.IsPinned(), "%s stays pinned without a set", after.Name)
		r.require(sameContent(before, after) && slices.Equal(before.Operation, after.Operation), "%s was updated for a set that is being deleted", after.Name)
		r.require(r.set.Owns(after) || !r.wish.deletes(), "%s was let go by a set whose policy deletes", after.Name)
		r.tally[sawKept]++
	}
}

// checkDeletion allows only what an order of waves needs.
func (r *removal) checkDeletion(t *term, name string) {
	if r.underWay() {
		r.oracle.checkDeletion(t, name)
		return
	}
	app := r.api.application(name)
	r.require(r.set.Owns(app), "%s was deleted with a set that does not own it", name)
	r.require(r.wish.waves && r.wish.deletes() && !r.keeps, "%s was deleted, and not left to the garbage collector", name)
	r.tally[sawOrderedDeletion]++
	for _, other := range t.OwnedBy(r.set) {
		stillThere := r.set.Owns(r.api.application(other.Name)) && r.predates(other) && r.api.application(other.Name).UID == other.UID
		r.require(!stillThere || cmp.Or(waveOf(other), "0") <= cmp.Or(waveOf(app), "0"), "%s was deleted before %s", name, other.Name)
	}
}

func (r *removal) checkVerdict() {
	if r.exists() && r.leader() != nil {
		ready := appsetstatus.FindCondition(r.api.set().Status.Conditions, appsetstatus.Ready)
		r.require(!ready.State().IsTrue() && ready.Reason == appsetstatus.ReasonDeleting, "a set that is being deleted reads Ready %s: %s", ready.Status, ready.Message)
	}
}
