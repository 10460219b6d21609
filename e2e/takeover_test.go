package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestDeletionsOfTheFirstPassWaitForConfirm(t *testing.T) {
	for name, observedFirst := range map[string]bool{"directly": false, "after observing": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.applyDemo(demoList("cart"))
			reconcileAsArgoCD(w, "v1", "cart", "surprise")
			cart := w.get(kindApplication, "cart")
			if observedFirst {
				observer := w.startController(onlyObserving)
				w.waitForObserved(demo)
				observer.stop()
			}

			c := w.startController()
			w.waitForDemoReason("surprise", appsetstatus.ReasonDeletionHeld)
			c.restart()
			w.request(w.set(demo), appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: appsetstatus.DeletionDigest([]string{"another"})})
			w.refreshSet(demo)
			assert.Contains(t, w.waitForObserved(demo).Status.HeldDeletions.Message, "appsetstatus confirm demo")
			assert.Equal(t, []string{"cart", "surprise"}, w.applicationNames())

			result := w.cli("confirm", demo, "--yes")
			require.Zero(t, result.exitCode, result)
			assert.Contains(t, result.stdout, "surprise")
			w.waitForApplications("cart")
			assert.Equal(t, cart, w.get(kindApplication, "cart"), "a takeover touches no Application")
			w.eventually(func(t assert.TestingT) {
				assert.Empty(t, w.get(kindSet, demo).GetAnnotations())
				assert.Empty(t, w.list(kindReport))
			})

			w.applyDemo(demoList("other"))
			w.waitForApplications("other")
		})
	}
}

func TestATakeoverDuringAnOutageStillHoldsDeletions(t *testing.T) {
	w := newWorld(t)
	url, down := w.switchableGit()
	down.Store(true)
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles(url + "/config"))
	reconcileAsArgoCD(w, "v1", "cart", "surprise")
	c := w.startController()
	w.waitForDemoReason("generators[0].git", appsetstatus.ReasonSourceUnavailable)

	c.restart()
	down.Store(false)
	w.waitForReasons(demo, demoReasons{"cart": "Progressing", "surprise": "DeletionHeld"})
	w.refreshSet(demo)
	w.waitForObserved(demo)
	assert.Equal(t, []string{"cart", "surprise"}, w.applicationNames())
}

func TestManageModeNeverRunsBesideArgoCDsController(t *testing.T) {
	const deployment = "argocd-applicationset-controller"
	w := newWorld(t)
	scale := func(replicas int) {
		w.patch(appsv1.SchemeGroupVersion.WithKind("Deployment"), deployment, fmt.Sprintf("spec: {replicas: %d}", replicas))
	}
	leaseHolder := func() string {
		return stringAt(w.find(coordinationv1.SchemeGroupVersion.WithKind("Lease"), "58ac56fa.applicationsets.argoproj.io"), "spec.holderIdentity")
	}
	probes := w.unusedAddress()
	assertStandsBy := func() {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			assert.Contains(t, w.readEndpoint(probes, "/readyz"), "kubectl scale deployment "+deployment+" --replicas=0")
		})
		assert.Empty(t, leaseHolder())
	}
	w.apply(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: ` + deployment + `}
spec:
  replicas: 1
  selector: {matchLabels: {app: argocd}}
  template: {metadata: {labels: {app: argocd}}, spec: {containers: [{name: main, image: argocd}]}}`)
	w.applyDemo(demoList("cart"))
	c := w.startController(func(s *controllerSetup) { s.ProbeAddr = probes })
	assertStandsBy()
	assert.Contains(t, c.logs.String(), "--mode=observe")
	assert.True(t, w.waitForObserved(demo).Status.Controller.StandingBy)
	assert.Empty(t, w.applicationNames())

	scale(0)
	w.waitForApplications("cart")
	w.markHealthy("cart")
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.False(t, set.Status.Controller.StandingBy) })
	w.waitForPhase(demo, setclient.Ready)
	assert.Contains(t, leaseHolder(), "appsetstatus")

	scale(1)
	assertStandsBy()
	w.markDegraded("cart", "crashing")
	w.applyDemo(demoList("cart", "new"))
	w.waitForReasons(demo, demoReasons{"cart": "Degraded", "new": "Pending"})
	assert.Contains(t, w.cli("get", demo).stdout, "stands by")
	w.assertNoWrites(demoQuiet)
	assert.Equal(t, []string{"cart"}, w.applicationNames())

	scale(0)
	w.waitForApplications("cart", "new")
}

func TestASecondControllerWaitsForTheLease(t *testing.T) {
	w := newWorld(t)
	first := w.startController()
	w.makeDemoReady([]string{"cart"})
	second := w.startController()
	w.eventually(func(t assert.TestingT) { assert.Contains(t, second.requests.String(), "/leases/") })
	w.makeDemoReady([]string{"cart", "ledger"})
	assert.Empty(t, second.writes())
	first.stop()
	w.applyDemo(demoList("cart"))
	w.waitForApplications("cart")
}

func TestTheCRDIsResetUnderARunningController(t *testing.T) {
	w := newWorldWithOwnCluster(t)
	c := w.startController()
	w.makeDemoReady([]string{"cart", "old"})

	require.NoError(t, w.cluster.InstallStockCRD(t.Context()))
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Contains(t, strings.Join(set.Status.Warnings, "\n"), "appsetstatus crds install")
		assert.Len(t, set.Status.Applications, 2)
		assert.Equal(t, 1, w.demoEvents("CRDReset"))
	})
	assert.Contains(t, c.logs.String(), "appsetstatus crds install")
	w.assertNoWrites(demoQuiet, c.restart)

	w.applyDemo(demoList("cart"), demoVersion2)
	w.waitForReasons(demo, demoReasons{"cart": "Progressing"})
	assert.EqualValues(t, "Progressing", w.demoHealth().Status)
	w.markHealthy("cart")
	w.waitForDemoHealth("Healthy")
	w.assertNoWrites(demoQuiet)

	_, err := crds.Install(t.Context(), w.cluster.Config(), crds.Manage)
	require.NoError(t, err)
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Empty(t, w.list(kindReport))
		assert.Empty(t, set.Status.Warnings)
		assert.Equal(t, appsetstatus.Summary{Total: 1, Ready: 1}, set.Status.Summary)
	})
	w.assertNoWrites(demoQuiet)
}
