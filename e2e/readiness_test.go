package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestEachStateOfARealApplicationHasItsReason(t *testing.T) {
	w := newWorld(t)
	w.startArgoCD()
	w.startController(func(s *controllerSetup) { s.StallAfter = time.Hour })
	w.commit("apps", map[string]string{
		"v1/ready/pod.yaml":    podManifest("ready"),
		"v1/starting/pod.yaml": podManifest("starting"),
		"v1/crashed/pod.yaml":  podManifest("crashed"),
		"v1/manual/pod.yaml":   podManifest("manual"),
		"v1/refused/pod.yaml":  podManifest("Not_A_Name"),
		"v1/suspended/job.yaml": `
apiVersion: batch/v1
kind: Job
metadata: {name: suspended}
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: main, image: store}]}}}`,
	})
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: closed}
spec: {sourceRepos: ["*"]}`)
	const exceptions = `
spec:
  template: {spec: {project: '{{if eq .name "forbidden"}}closed{{else}}default{{end}}'}}
  templatePatch: 'spec: {syncPolicy: {automated: {enabled: {{ne .name "manual"}}}}}'`
	want := demoReasons{
		"ready": "Ready", "starting": "Progressing", "crashed": "Degraded", "suspended": "Suspended", "manual": "Missing",
		"refused": "SyncFailed", "absent": "ComparisonError", "forbidden": "InvalidSpecError",
	}
	w.applyDemo(demoList(slices.Sorted(maps.Keys(want))...), demoAutomated, demoNoRetries, exceptions)
	w.markPodReady("ready")
	w.markPodFailed("crashed", "out of memory")
	w.get(kindPod, "starting")
	w.get(kindJob, "suspended")
	w.patchStatus(kindJob, "suspended", `status: {conditions: [{type: Suspended, status: "True"}]}`)
	w.waitForReasons(demo, want)
}

// Argo CD rewrites a spec without its empty fields, and repeats it in the status in its own way.
func TestTheControllerRestsBesideArgoCD(t *testing.T) {
	w := newWorld(t)
	w.startArgoCD()
	c := w.startController()
	w.commitRelease("a", "cart")
	w.applyDemo(demoList("cart"), `
spec: {template: {spec: {source: {directory: {recurse: false}}, ignoreDifferences: [], syncPolicy: {automated: {prune: false}, syncOptions: []}}}}`)
	w.waitForPhase(demo, setclient.Ready)
	w.waitForRest()

	writes := len(c.writes())
	c.restart()
	w.refreshApplication("cart")
	w.eventually(func(t assert.TestingT) {
		assert.NotContains(t, w.get(kindApplication, "cart").GetAnnotations(), "argocd.argoproj.io/refresh")
	})
	w.waitForRest()
	w.waitForPhase(demo, setclient.Ready)
	assert.NotContains(t, fmt.Sprint(c.writes()[writes:]), "/applications/")
}

// The statuses here are written by the test, since Argo CD passes through many of them only for a moment.
func TestReadyMeansReadyNow(t *testing.T) {
	failedSync := func(revision string) string {
		return fmt.Sprintf(`operationState: {phase: Failed, message: denied, startedAt: "2020-01-01T00:00:00Z", finishedAt: "2020-01-01T00:00:01Z",
  operation: {sync: {}}, syncResult: {revision: %q}}`, revision)
	}
	const (
		outOfSync  = "sync: {status: OutOfSync}\n"
		oldSpec    = "sync: {comparedTo: {source: {path: v0/cart}}}\n"
		degraded   = "health: {status: Degraded}\n"
		twoSources = `spec: {template: {spec: {sources: [{repoURL: $GIT/apps, path: one}, {repoURL: $GIT/apps, path: two}]}}}`
	)
	ready := func(when string) string { return demoAnnotation(appsetstatus.AnnotationReadyWhen, when) }
	for name, tc := range map[string]struct {
		change, status string
		reason         appsetstatus.Reason
		health         engine.HealthStatusCode
	}{
		"Synced and Healthy":               {"{}", "", "Ready", "Healthy"},
		"Healthy for the old spec":         {"{}", oldSpec, "Progressing", "Progressing"},
		"Degraded for the old spec":        {"{}", oldSpec + degraded, "Progressing", "Progressing"},
		"Degraded":                         {"{}", degraded, "Degraded", "Degraded"},
		"OutOfSync":                        {"{}", outOfSync, "OutOfSync", "Progressing"},
		"OutOfSync after a failed sync":    {"{}", outOfSync + failedSync(markedRevision), "SyncFailed", "Degraded"},
		"a failed sync of an older commit": {"{}", failedSync("older"), "SyncFailed", "Degraded"},
		"ComparisonError":                  {"{}", `conditions: [{type: ComparisonError, message: timeout}]`, "ComparisonError", "Progressing"},
		"InvalidSpecError with no comparedTo": {
			"{}", "sync: {status: Unknown, comparedTo: null}\nconditions: [{type: InvalidSpecError, message: forbidden}]", "InvalidSpecError", "Progressing",
		},
		"two sources":                    {twoSources, "", "Ready", "Healthy"},
		"one of two sources compared":    {twoSources, `sync: {comparedTo: {sources: [{repoURL: $GIT/apps, path: one}]}}`, "Progressing", "Progressing"},
		"ready when healthy":             {ready("healthy"), outOfSync, "Ready", "Healthy"},
		"ready when healthy, but stale":  {ready("healthy"), oldSpec, "Progressing", "Progressing"},
		"ready when applied":             {ready("applied"), degraded, "Ready", "Healthy"},
		"Argo CD's own verdict":          {ready("ignore"), degraded, "Ready", "Healthy"},
		"a ready-when that is not known": {ready("soon"), "", "Ready", "Degraded"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController(func(s *controllerSetup) { s.StallAfter = time.Hour })
			w.applyDemo(demoList("cart"), tc.change)
			w.markApplication("cart", tc.status)
			// A new Application is Progressing too, so first wait until the controller has seen this status.
			w.eventually(func(t assert.TestingT) {
				assert.Regexp(t, `"resources":\[[^\]]*"health":`, asJSON(w.t, w.get(kindSet, demo).Object["status"]))
			})
			assert.Equal(t, tc.reason, entryOf(w.set(demo), "cart").Cause().Reason)
			assert.Equal(t, tc.health, w.demoHealth().Status)
		})
	}
}

func TestMinApplicationsKeepsASmallSetProgressing(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.applyDemo(demoList())
	assert.Equal(t, appsetstatus.ReasonEmpty, appsetstatus.FindCondition(w.waitForPhase(demo, setclient.Ready).Status.Conditions, appsetstatus.Ready).Reason)

	atLeastTwo := demoAnnotation(appsetstatus.AnnotationMinApplications, "2")
	w.applyDemo(demoList("cart"), atLeastTwo)
	w.markHealthy("cart")
	w.waitForReasons(demo, demoReasons{"cart": "Ready"})
	assert.Equal(t, engine.HealthStatus{Status: "Progressing", Message: "1 of 1 Application ready. Waiting for at least 2"}, w.demoHealth())
	w.makeDemoReady([]string{"cart", "ledger"}, atLeastTwo)
}

func TestAnApplicationsStatusRunsNoGenerator(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles("$GIT/config"))
	w.waitForPhase(demo, setclient.Progressing)
	before := w.git.Counts("config")
	w.markHealthy("cart")
	w.waitForPhase(demo, setclient.Ready)
	assert.Equal(t, before, w.git.Counts("config"))
}

func TestANewStampWaitsUntilEachApplicationIsComparedAgain(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	w.makeDemoReady([]string{"cart", "ledger"})
	generation := w.get(kindSet, demo).GetGeneration()

	c.stop()
	w.patch(kindSet, demo, demoAnnotation(appsetstatus.AnnotationRevision, "abc123"))
	assert.EqualValues(t, "Progressing", w.demoHealth().Status, "the stamp is not observed yet")
	c.start()
	assert.Equal(t, generation, w.waitForReasons(demo, demoReasons{"cart": "Progressing", "ledger": "Progressing"}).Generation)
	assert.Contains(t, w.get(kindApplication, "cart").GetAnnotations(), "argocd.argoproj.io/refresh")

	w.markHealthy("cart")
	w.waitForReasons(demo, demoReasons{"cart": "Ready", "ledger": "Progressing"})
	w.markHealthy("ledger")
	w.waitForDemoHealth("Healthy")
	w.assertNoWrites(demoQuiet, c.restart)
}

func TestAPassingOutageNeverReadsDegraded(t *testing.T) {
	w := newWorld(t)
	w.startController(func(s *controllerSetup) { s.StallAfter = time.Hour })
	url, down := w.switchableGit()
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles(url + "/config"))
	w.markHealthy("cart")
	w.waitForDemoHealth("Healthy")
	stalled := func() appsetstatus.Condition {
		return appsetstatus.FindCondition(w.set(demo).Status.Conditions, appsetstatus.ConditionStalled)
	}
	before := stalled()
	time.Sleep(time.Until(before.LastTransitionTime.Add(time.Second))) // From now on, a flip would leave another time.

	down.Store(true)
	w.refreshSet(demo)
	assert.Contains(t, w.waitForDemoHealth("Progressing").Message, "ParametersGenerated SourceUnavailable (1): cart")
	down.Store(false)
	w.waitForDemoHealth("Healthy")
	assert.Equal(t, before, stalled())
}

func TestKstatusAgrees(t *testing.T) {
	w := newWorld(t)
	expect := func(want kstatus.Status, when string) {
		t.Helper()
		result, err := kstatus.Compute(w.get(kindSet, demo))
		require.NoError(t, err)
		assert.Equal(t, want, result.Status, "%s: %s", when, result.Message)
	}
	w.applyDemo(demoList("cart"))
	expect(kstatus.InProgressStatus, "untouched")
	c := w.startController()
	w.waitForPhase(demo, setclient.Progressing)
	expect(kstatus.InProgressStatus, "progressing")
	w.markDegraded("cart", "crashing")
	w.waitForPhase(demo, setclient.Stalled)
	expect(kstatus.FailedStatus, "stalled")
	w.markHealthy("cart")
	w.waitForPhase(demo, setclient.Ready)
	expect(kstatus.CurrentStatus, "ready")
	c.stop()
	w.applyDemo(demoList("cart"), demoVersion2)
	expect(kstatus.InProgressStatus, "edited")
}
