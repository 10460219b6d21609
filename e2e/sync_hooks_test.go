package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

// laggingClusterCache has Argo CD take a hook's last run for its new one nearly always, as it does now and then by default.
const laggingClusterCache = "ARGOCD_CLUSTER_CACHE_EVENTS_PROCESSING_INTERVAL=3s"

func TestAFailedSmokeTestHoldsAReleaseWhateverArgoCDReports(t *testing.T) {
	w := newWorld(t)
	push := func(release int, readme string) string {
		files := stageFiles(release)
		files["README"] = readme
		files["v1/staging/smoke.yaml"] = fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: smoke, labels: {release: "%d"}, annotations: {argocd.argoproj.io/hook: PostSync}}
spec: {restartPolicy: Never, containers: [{name: main, image: smoke}]}`, release)
		defer w.refreshSet(demo)
		return w.commit("apps", files)
	}
	waitForSmokeTest := func(release string) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			assert.Equal(t, release, stringAt(w.find(kindPod, "smoke"), "metadata.labels.release"))
		})
	}
	// A retry runs the hook again.
	endSmokeTests := func(status string, reason appsetstatus.Reason) (cause appsetstatus.Condition) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			if stringAt(w.find(kindPod, "smoke"), "status.phase") == "Pending" {
				_ = w.client.Status().Patch(w.ctx(), w.object(kindPod, "smoke"), w.mergePatch("status: "+status))
			}
			cause = entryOf(w.set(demo), "staging").Cause()
			assert.Equal(t, reason, cause.Reason)
		})
		return cause
	}
	w.startArgoCD(laggingClusterCache)
	controller := w.startController()
	w.applyDemo(twoStages, demoInWaves, demoSelfHealing, `spec: {template: {spec: {syncPolicy: {retry: {limit: 2, backoff: {duration: 4s}}}}}}`)
	first := push(1, "")
	waitForSmokeTest("1")
	endSmokeTests(`{phase: Succeeded}`, appsetstatus.ReasonReady)
	w.waitForDeployed("1", "production")
	w.waitForPhase(demo, setclient.Ready)
	productionStays := func() {
		t.Helper()
		w.consistently(2*demoQuiet, func(t assert.TestingT) {
			assert.Equal(t, first, stringAt(w.get(kindApplication, "production"), "spec.source.targetRevision"))
		})
	}

	push(2, "")
	waitForSmokeTest("2")
	productionStays()
	t.Log("Before the hook has ended, Argo CD's sync is", stringAt(w.get(kindApplication, "staging"), "status.operationState.phase"))
	cause := endSmokeTests(`{phase: Failed, message: the cart is empty}`, appsetstatus.ReasonSyncFailed)
	assert.Regexp(t, "^PostSync hook Pod "+w.namespace+"/smoke: .*the cart is empty", cause.Message)

	// Argo CD heals what it takes for a good release, which replaces the result of the sync. After a failure it does not.
	if stringAt(w.get(kindApplication, "staging"), "status.operationState.phase") != "Failed" {
		w.patch(kindConfigMap, "staging", `data: {release: drifted}`)
		w.waitForDeployed("2", "staging")
	}
	productionStays()
	controller.restart()
	w.waitForPin(push(2, "typo"), "staging")
	productionStays()
	w.waitForDemoReason("staging", appsetstatus.ReasonSyncFailed)

	push(3, "")
	waitForSmokeTest("3")
	productionStays()
	endSmokeTests(`{phase: Succeeded}`, appsetstatus.ReasonReady)
	w.waitForDeployed("3", "production")
	w.waitForPhase(demo, setclient.Ready)
}

// hookJob is a hook of an Application in the world's namespace.
func hookJob(app string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, finalizers: [argocd.argoproj.io/hook-finalizer], annotations: {argocd.argoproj.io/tracking-id: "%s:batch/Job:$NAMESPACE/migrate"}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}}}`, app)
}

// markHookSucceeded reports a sync that has just ended, with the Job migrate as its hook.
func (w *world) markHookSucceeded(name, namespace string) {
	w.t.Helper()
	w.markApplication(name, fmt.Sprintf(`
operationState:
  {phase: Succeeded, startedAt: %[1]q, finishedAt: %[1]q, operation: {sync: {}}, syncResult: {revision: %[2]q, resources: [
    {group: batch, version: v1, kind: Job, namespace: %[3]s, name: migrate, hookType: PreSync, hookPhase: Succeeded}]}}`,
		time.Now().Add(-time.Second).UTC().Format(time.RFC3339), markedRevision, namespace))
}

func (w *world) markJobFailed() {
	w.t.Helper()
	w.patchStatus(kindJob, "migrate", `status: {startTime: "2026-01-01T00:00:00Z", conditions: [
  {type: FailureTarget, status: "True", message: no more tries}, {type: Failed, status: "True", message: no more tries}]}`)
}

func TestAHookIsReadInTheClusterThatItRunsIn(t *testing.T) {
	w := newWorld(t)
	cluster := newEmptyCluster(t, sandbox.Options{})
	require.NoError(t, installAllCRDs(t.Context(), cluster))
	east, connection := newWorldIn(t, cluster), cluster.Config()
	config := asJSON(t, map[string]any{"bearerToken": connection.BearerToken, "tlsClientConfig": map[string][]byte{"caData": connection.CAData}})
	w.apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: east, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: east, server: %q, config: %q}`, connection.Host, config))
	w.startController()
	w.makeDemoReady([]string{"cart"}, demoInEast)

	east.apply(hookJob("cart"))
	w.markHookSucceeded("cart", east.namespace)
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, "syncing: PreSync hook Job "+east.namespace+"/migrate is still running, although Argo CD has reported its success",
			entryOf(set, "cart").Cause().Message)
	})
	east.markJobFailed()
	assert.Contains(t, entryOf(w.waitForDemoReason("cart", appsetstatus.ReasonSyncFailed), "cart").Cause().Message, "no more tries")

	// The reply to this write has Argo CD's own account.
	history := w.recordHistory(kindSet)
	w.applyDemo(demoList(`{name: cart, team: shop}`), demoInEast)
	w.waitForObserved(demo)
	w.waitForRest()
	assert.Equal(t, "shop", stringAt(w.get(kindApplication, "cart"), "metadata.labels.team"))
	for _, set := range history.all() {
		assert.Contains(t, asJSON(t, set.Object["status"]), "no more tries")
	}
}

func TestArgoCDsWordStandsForAHookThatIsNoEvidence(t *testing.T) {
	w := newWorld(t)
	var refused atomic.Bool
	controller := w.startController(func(setup *controllerSetup) {
		setup.config.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if refused.Load() && strings.Contains(request.URL.Path, "/jobs/") {
				request = request.Clone(request.Context())
				request.Header.Set("Impersonate-User", "nobody")
			}
			return next.RoundTrip(request)
		}))
	})
	w.makeDemoReady([]string{"cart", "till"})
	w.apply(hookJob("cart"))
	w.markJobFailed()
	synced := func(name, namespace string) {
		t.Helper()
		w.markDegraded(name, "")
		w.waitForDemoReason(name, appsetstatus.ReasonDegraded)
		w.markHookSucceeded(name, namespace)
	}

	synced("till", w.namespace) // The Job is another Application's.
	synced("cart", "elsewhere")
	w.waitForPhase(demo, setclient.Ready)
	w.assertNoWrites(demoQuiet, controller.restart)

	refused.Store(true)
	synced("cart", w.namespace)
	w.waitForPhase(demo, setclient.Ready)
	assert.Contains(t, strings.Join(controller.logs.all(), "\n"), "sync hooks that cannot be read")

	refused.Store(false)
	controller.restart()
	w.waitForDemoReason("cart", appsetstatus.ReasonSyncFailed)
}

func TestAfterAHealingOnlyAHookThatTheLastSyncOverlookedCounts(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	w.makeDemoReady([]string{"cart"})
	w.apply(hookJob("cart"))
	w.markJobFailed()
	created := w.get(kindJob, "migrate").GetCreationTimestamp()
	healedWhileDown := func(wholeSync time.Time) {
		controller.stop()
		w.markApplication("cart", fmt.Sprintf(`
history: [{deployStartedAt: "2020-01-01T00:00:00Z"}, {deployStartedAt: %q}]
resources: [{group: batch, version: v1, kind: Job, namespace: $NAMESPACE, name: migrate, hook: true}]
operationState: {phase: Succeeded, operation: {sync: {resources: [{kind: ConfigMap, name: cart}]}}, syncResult: {revision: %q}}`,
			wholeSync.UTC().Format(time.RFC3339), markedRevision))
		controller.start()
	}

	healedWhileDown(created.Time)
	w.waitForDemoReason("cart", appsetstatus.ReasonSyncFailed)
	healedWhileDown(created.Add(time.Minute))
	w.waitForPhase(demo, setclient.Ready)
	healedWhileDown(created.Time)
	w.waitForDemoReason("cart", appsetstatus.ReasonSyncFailed)
	w.patch(kindJob, "migrate", `metadata: {finalizers: null}`)
	healedWhileDown(created.Time)
	w.waitForPhase(demo, setclient.Ready)
}

func TestAHookIsFoundByTheLabelThatArgoCDTracksWith(t *testing.T) {
	w := newWorld(t)
	w.patch(kindConfigMap, "argocd-cm", `data: {application.instanceLabelKey: example.com/app}`)
	w.startController()
	w.makeDemoReady([]string{"cart", "till"})
	w.apply(hookJob("cart"))
	w.patch(kindJob, "migrate", `metadata: {annotations: null, labels: {example.com/app: cart, app.kubernetes.io/instance: till}}`)
	w.markJobFailed()
	w.markDegraded("till", "")
	w.waitForDemoReason("till", appsetstatus.ReasonDegraded)

	w.markHookSucceeded("cart", w.namespace)
	w.markHookSucceeded("till", w.namespace)

	w.waitForReasons(demo, demoReasons{"cart": appsetstatus.ReasonSyncFailed, "till": appsetstatus.ReasonReady})
}
