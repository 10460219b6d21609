package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func demoPolicy(policy string) string {
	return fmt.Sprintf("spec: {syncPolicy: {applicationsSync: %s}}", policy)
}

func TestPoliciesLimitUpdatesAndDeletions(t *testing.T) {
	for name, tc := range map[string]struct {
		flag, ofSet      string
		override         bool
		updates, deletes bool
	}{
		"sync":                    {"", "sync", true, true, true},
		"create-only":             {"", "create-only", true, false, false},
		"create-update":           {"", "create-update", true, true, false},
		"create-delete":           {"", "create-delete", true, false, true},
		"the flag":                {"create-update", "null", true, true, false},
		"less than the flag":      {"sync", "create-only", false, false, false},
		"the flag, not overruled": {"create-only", "sync", false, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController(func(s *controllerSetup) { s.Policy, s.PolicyOverride = tc.flag, tc.override })
			w.applyDemo(demoList("cart", "old"), demoPolicy(tc.ofSet))
			w.waitForApplications("cart", "old")
			w.applyDemo(demoList("cart", "new"), demoPolicy(tc.ofSet), demoVersion2)
			set := w.waitForObserved(demo)

			assert.Equal(t, tc.updates, w.demoPath("cart") == "v2/cart", "updated")
			assert.Equal(t, !tc.deletes, entryOf(set, "old").Retained(), "retained")
			if tc.deletes {
				w.waitForApplications("cart", "new")
			} else {
				w.waitForApplications("cart", "new", "old")
			}
		})
	}
}

func TestARetainedApplicationDoesNotCountTowardTheVerdict(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart", "old"}, demoPolicy("create-update"))
	w.applyDemo(demoList("cart"), demoPolicy("create-update"))
	w.waitForObserved(demo)
	w.markDegraded("old", "crashing")

	set := w.waitForDemoReason("old", appsetstatus.ReasonDegraded)
	assert.Equal(t, appsetstatus.ReasonRetainedByPolicy, entryOf(set, "old").Conditions[2].Reason)
	assert.Empty(t, set.Status.Failures)
	assert.EqualValues(t, "Healthy", w.demoHealth().Status)
}

func TestAnApplicationOfAnotherSetIsTakenOnlyOnceItIsFree(t *testing.T) {
	const rival = `metadata: {name: rival}`
	w := newWorld(t)
	w.startController()
	w.applyDemo(demoList("cart"), rival, demoNoFinalizers)
	w.waitForObserved("rival")
	w.applyDemo(demoList("cart"), demoVersion2)
	assert.Contains(t, entryOf(w.waitForDemoReason("cart", appsetstatus.ReasonOwnedByOther), "cart").Cause().Message, `"rival"`)
	assert.Equal(t, "v1/cart", w.demoPath("cart"))

	w.applyDemo(demoList(), rival, demoNoFinalizers)
	w.waitForDemoReason("cart", appsetstatus.ReasonProgressing)
	assert.Equal(t, "v2/cart", w.demoPath("cart"))
}

func TestHandEditsAreUndone(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart"})
	intent := func() []any {
		app := w.get(kindApplication, "cart")
		return []any{app.Object["spec"], app.GetLabels(), len(app.GetAnnotations()), app.GetFinalizers(), app.GetOwnerReferences()}
	}
	want := intent()
	// One at a time, since any of them has the whole set planned anew.
	for _, edit := range []string{
		`spec: {source: {path: by-hand}}`, `metadata: {labels: {team: by-hand}}`, `metadata: {annotations: {note: by-hand}}`,
		`metadata: {finalizers: null}`, `metadata: {ownerReferences: null}`,
	} {
		w.patch(kindApplication, "cart", edit)
		w.eventually(func(t assert.TestingT) { assert.Equal(t, want, intent(), edit) })
	}
}

func TestAnApplicationDeletedByHandComesBack(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart"})
	w.delete(kindApplication, "cart")
	w.waitForDemoReason("cart", appsetstatus.ReasonPending)
	w.patch(kindApplication, "cart", `metadata: {finalizers: null}`)
	w.waitForApplications("cart")
	w.waitForDemoReason("cart", appsetstatus.ReasonProgressing)
}

func TestANameIsTakenOnceAnApplicationWithoutAnOwnerIsGone(t *testing.T) {
	w := newWorld(t)
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: cart, finalizers: [example.com/slow]}
spec: {project: default, destination: {name: in-cluster}}`)
	w.delete(kindApplication, "cart")
	w.startController()
	w.applyDemo(demoList("cart"))
	w.waitForDemoReason("cart", appsetstatus.ReasonPending)
	w.patch(kindApplication, "cart", `metadata: {finalizers: null}`)
	w.waitForApplications("cart")
}

func TestAnApplicationOutlivesItsClusterOnlyWhileItIsWanted(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.apply(demoCluster)
	w.makeDemoReady([]string{"cart"}, demoInEast)
	cart := w.get(kindApplication, "cart")
	w.deleteDemoCluster()
	w.waitForDemoReason("cart", appsetstatus.ReasonInvalidDestination)
	assert.Equal(t, cart, w.get(kindApplication, "cart"))

	w.applyDemo(demoList(), demoInEast, demoAnnotation(appsetstatus.AnnotationMaxDeletions, "off"))
	w.eventually(func(t assert.TestingT) {
		assert.Nil(t, w.find(kindApplication, "cart"), "its finalizer could never finish")
	})
}

func TestDeletingASet(t *testing.T) {
	const finalizer = `metadata: {finalizers: [resources-finalizer.argocd.argoproj.io]}`
	for name, tc := range map[string]struct {
		propagation metav1.DeletionPropagation
		changes     []string
		survive     bool
	}{
		"background":                         {metav1.DeletePropagationBackground, nil, false},
		"foreground":                         {metav1.DeletePropagationForeground, nil, false},
		"orphan":                             {metav1.DeletePropagationOrphan, nil, true},
		"a finalizer":                        {metav1.DeletePropagationBackground, []string{finalizer}, false},
		"a finalizer and a no-delete policy": {metav1.DeletePropagationBackground, []string{finalizer, demoPolicy("create-update")}, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			w.applyDemo(demoList("cart", "ledger"), append(tc.changes, demoNoFinalizers)...)
			w.waitForObserved(demo)
			uids := w.applicationUIDs()
			assert.Len(t, uids, 2)

			w.delete(kindSet, demo, client.PropagationPolicy(tc.propagation))
			w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindSet, demo)) })
			if !tc.survive {
				w.waitForApplications()
				return
			}
			assert.Equal(t, uids, w.applicationUIDs())
			for _, app := range w.list(kindApplication) {
				assert.Empty(t, app.GetOwnerReferences(), "%s would be collected", app.GetName())
			}
		})
	}
}
