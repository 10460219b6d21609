package e2e

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func onlyObserving(setup *controllerSetup) { setup.Mode = controller.Observe }

// reconcileAsArgoCD leaves what Argo CD's controller would: these Applications of the demo set, and its own conditions.
func reconcileAsArgoCD(w *world, version string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %[1]s
  labels: {team: web}
  finalizers: [resources-finalizer.argocd.argoproj.io]
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: demo, uid: %[3]q, controller: true, blockOwnerDeletion: true}]
spec:
  project: default
  source: {repoURL: $GIT/apps, targetRevision: main, path: %[2]s/%[1]s}
  destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE}`, name, version, w.get(kindSet, demo).GetUID()))
	}
	if len(w.set(demo).Status.Conditions) == 0 {
		w.patchStatus(kindSet, demo, `status: {conditions: [
  {type: ErrorOccurred, status: "False", reason: ApplicationSetUpToDate, message: Argo, lastTransitionTime: "2020-01-01T00:00:00Z"},
  {type: ParametersGenerated, status: "True", reason: ParametersGenerated, message: Argo, lastTransitionTime: "2020-01-01T00:00:00Z"},
  {type: ResourcesUpToDate, status: "True", reason: ApplicationSetUpToDate, message: Argo, lastTransitionTime: "2020-01-01T00:00:00Z"}]}`)
	}
}

func TestObserveWritesOnlyItsConditionsAndReports(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("same", "different", "missing"), demoAnnotation(appsetstatus.AnnotationRevision, "abc123"))
	reconcileAsArgoCD(w, "v1", "same", "extra")
	reconcileAsArgoCD(w, "v0", "different")
	before, applications := w.set(demo), w.list(kindApplication)

	c := w.startController(onlyObserving)
	set := w.waitForReasons(demo, demoReasons{"same": "Progressing", "different": "Pending", "missing": "Pending", "extra": "Pending"})
	assert.Equal(t, &appsetstatus.Comparison{Same: 1, Different: 1, Missing: 1, Extra: 1}, set.Status.Comparison)
	require.Len(t, entryOf(set, "different").Differences, 1)
	assert.Contains(t, entryOf(set, "different").Differences[0], "spec.source.path")
	w.assertNoWrites(demoQuiet, c.restart)

	assert.Equal(t, applications, w.list(kindApplication))
	assert.Equal(t, before.Annotations, set.Annotations)
	assert.Subset(t, set.Status.Conditions, before.Status.Conditions)
	assert.NotContains(t, w.get(kindSet, demo).Object["status"], "applications")
	for _, write := range c.writes() {
		assert.Regexp(t, `/applicationsets/demo/status|/applicationsetreports`, write)
	}
}

func TestObserveGatesUntilArgoCDHasAppliedTheChange(t *testing.T) {
	w := newWorld(t)
	w.startController(onlyObserving)
	w.applyDemo(demoList("cart"))
	reconcileAsArgoCD(w, "v1", "cart")
	w.markHealthy("cart")
	w.waitForDemoHealth("Healthy")
	assert.True(t, w.set(demo).Status.Comparison.Agrees())

	w.applyDemo(demoList("cart", demoTypo("new")), demoVersion2)
	w.waitForReasons(demo, demoReasons{"cart": "BlockedBySibling", "new": "MissingParameter"})
	assert.EqualValues(t, "Degraded", w.demoHealth().Status)
	w.applyDemo(demoList("cart"), demoVersion2)
	w.waitForReasons(demo, demoReasons{"cart": "Pending"})
	assert.EqualValues(t, "Progressing", w.demoHealth().Status)
	reconcileAsArgoCD(w, "v2", "cart")
	w.waitForReasons(demo, demoReasons{"cart": "Progressing"})
	w.markHealthy("cart")
	w.waitForDemoHealth("Healthy")
}

func TestObserveLeavesARefreshToArgoCD(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("cart"))
	w.refreshSet(demo)
	before := w.get(kindSet, demo)
	w.startController(onlyObserving)
	w.get(kindReport, "demo-status")
	w.consistently(demoQuiet, func(t assert.TestingT) { assert.Equal(t, before, w.get(kindSet, demo)) })
	w.patch(kindSet, demo, `metadata: {annotations: null}`)
	w.waitForReasons(demo, demoReasons{"cart": "Pending"})
}

func TestObserveJudgesAnApplicationAsItIsInTheEnd(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("cart", "missing"), demoVersion2)
	reconcileAsArgoCD(w, "v1", "cart")
	w.markHealthy("cart")
	c := w.startController(onlyObserving, func(s *controllerSetup) { s.StallAfter = time.Second })
	set := w.waitForReasons(demo, demoReasons{"cart": "Ready", "missing": "Pending"})
	require.Len(t, entryOf(set, "cart").Warnings, 1)
	assert.Contains(t, entryOf(set, "cart").Warnings[0], "judged as it is")
	assert.Equal(t, &appsetstatus.Comparison{Different: 1, Missing: 1}, set.Status.Comparison)
	w.assertNoWrites(demoQuiet, c.restart)
}

func TestObserveIsPatientAgainAfterABlock(t *testing.T) {
	const stallAfter = 4 * time.Second
	w := newWorld(t)
	w.applyDemo(demoList("cart", demoTypo("new")), demoVersion2)
	reconcileAsArgoCD(w, "v1", "cart")
	w.markHealthy("cart")
	w.startController(onlyObserving, func(s *controllerSetup) { s.StallAfter = stallAfter })
	w.waitForDemoReason("cart", appsetstatus.ReasonBlockedBySibling)
	time.Sleep(stallAfter)

	fixedAt := time.Now().Truncate(time.Second)
	w.applyDemo(demoList("cart"), demoVersion2)
	w.waitForPhase(demo, setclient.Ready)
	assert.GreaterOrEqual(t, time.Since(fixedAt), stallAfter, "a wave would have passed before Argo CD had its turn")
}

func TestGetShowsTheSameTableInBothModes(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("cart", "sick", demoTypo("typo")))
	reconcileAsArgoCD(w, "v1", "cart", "sick")
	w.markHealthy("cart")
	w.markDegraded("sick", "crashing")
	rows := regexp.MustCompile(`(?m)^.{0,4}\b(NAME|cart|sick|typo)  .*$`)
	var tables [][]string
	for _, mode := range []controller.Mode{controller.Observe, controller.Manage} {
		c := w.startController(func(s *controllerSetup) { s.Mode = mode })
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
			assert.Equal(t, mode == controller.Observe, set.Status.Comparison != nil)
		})
		result := w.cli("get", demo)
		tables = append(tables, rows.FindAllString(result.stdout, -1))
		require.Len(t, tables[len(tables)-1], 4, result)
		c.stop()
	}
	assert.Equal(t, tables[0], tables[1])
}
