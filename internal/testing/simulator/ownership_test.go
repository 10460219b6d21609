package simulator

import (
	"maps"
	"slices"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var otherOwner = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: "Tenant", Name: "other", UID: "other", Controller: new(true)}}

// createByHand makes an Application of a name that is wanted or may come to be, without an owner or with another.
func createByHand(w *world) {
	name := w.wish.prefix + pick(w, "l1", "l2", "c2", "g1", "g2")
	if w.api.application(name) != nil {
		if w.oneIn(2) {
			return
		}
		w.api.put(applications, name, nil)
	}
	app := &argo.Application{Spec: wish{syncPolicy: w.wish.syncPolicy}.applicationSpec("hand")}
	if w.oneIn(3) {
		app.OwnerReferences = otherOwner
	}
	w.note("%s is made by hand, with %d owners", name, len(app.OwnerReferences))
	w.api.put(applications, name, app)
	if w.oneIn(2) {
		w.argo.reconcile(name, allSteps)
	}
	refresh(w)
}

// removeStrangers deletes the Applications that the set may not or need not adopt.
func removeStrangers(w *world) {
	rows := want(w.wish, w.api.names(secrets), w.git.head())
	for _, app := range w.api.alive() {
		if !isOwned(app) && (len(app.OwnerReferences) > 0 || !rows.has(app.Name)) {
			w.note("%s is deleted by its maker", app.Name)
			w.api.deleteApplication(app.Name)
		}
	}
}

func isOwned(app *argo.Application) bool { return app != nil && argo.OwnerName(app) == setName }

// owned returns the set's Applications that are not being deleted.
func (a *apiServer) owned() []*argo.Application {
	return slices.DeleteFunc(a.alive(), func(app *argo.Application) bool { return !isOwned(app) })
}

// sameContent leaves out the pins and the switch of automated sync, which are written under every policy.
func sameContent(a, b *argo.Application) bool {
	return jsonpatch.Equal(a.Resumed().Unpinned().Spec, b.Resumed().Unpinned().Spec) && maps.Equal(a.Labels, b.Labels) && waveOf(a) == waveOf(b)
}

func waveOf(app *argo.Application) string { return app.Annotations["argocd.argoproj.io/sync-wave"] }

// checkOwnership is the rules on adoption, and on a policy without updates.
func (o *oracle) checkOwnership(t *term, before, after *argo.Application) {
	w := o.world
	w.require(isOwned(before) || len(before.OwnerReferences) == 0, "%s was written, and another object controls it", before.Name)
	w.require(isOwned(after), "%s was written, and is not the set's", before.Name)
	if !isOwned(before) {
		w.tally[sawAdoption]++
	}
	if !slices.ContainsFunc(o.momentsSince(t.passBegan), func(m moment) bool { return m.wish.updates() }) {
		w.tally[sawWriteWithoutUpdate]++
		w.require(sameContent(before, after) && slices.Equal(before.Finalizers, after.Finalizers), "%s was overwritten under %s", before.Name, w.wish.policy)
	}
}

// A set whose later wave has yet to be created must notice that somebody has taken one of its names.
func TestATakenNameIsNoticedAtOnce(t *testing.T) {
	w := newWorld(1)
	defer w.killAll()
	w.oracle = newOracle(w)
	w.plot, w.entryBudget, w.api.crds = w.oracle, 1<<20, currentCRDs
	w.wish = wish{list: []string{"l0"}, version: 1, policy: "sync", waves: true, syncPolicy: w.argo.syncPolicy()}
	w.api.putCluster("c0")
	w.git.commit(nil)
	w.api.putSet(w.wish)
	w.replicas = []*replica{{world: w, name: "replica"}}
	w.replicas[0].start()
	w.calm()
	require.Equal(t, []string{"l0"}, w.api.names(applications))

	w.api.put(applications, "c0", &argo.Application{Spec: w.wish.applicationSpec("hand"), ObjectMeta: metav1.ObjectMeta{OwnerReferences: otherOwner}})
	w.idle(3 * time.Second)
	require.Contains(t, w.oracle.describe(), "OwnedByOther")
}
