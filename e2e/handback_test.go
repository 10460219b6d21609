package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// automatedSet has one wave.
func automatedSet(name string, elements ...string) string {
	set := strings.Replace(chartSet(name, "", "v1", elements...), "labels: {}", `annotations: {appsetstatus.io/sync-waves: "true"}`, 1)
	return set + "\n      syncPolicy: {automated: {prune: true}}"
}

// patchedSet is an automatedSet whose patch leaves the automated sync of the Application "manual" off.
func patchedSet(elements ...string) string {
	return strings.ReplaceAll(automatedSet("patched", elements...), "{{name}}", "{{.name}}") + `
  goTemplate: true
  templatePatch: '{{ if eq .name "manual" }}{"spec": {"syncPolicy": {"automated": {"enabled": false}}}}{{ end }}'`
}

// commitChartSets fills the repository of [chartSet].
func (w *world) commitChartSets() string {
	return w.commit("repo", map[string]string{"v1/pod.yaml": podManifest("shop")})
}

func (w *world) assertUnpinned(name string) {
	w.t.Helper()
	app := w.get(kindApplication, name)
	assert.Empty(w.t, stringAt(app, "spec.source.targetRevision"))
	assert.Empty(w.t, app.GetAnnotations())
}

// syncsAutomatically tells of each Application whether Argo CD would.
func (w *world) syncsAutomatically() map[string]bool {
	all := map[string]bool{}
	for _, app := range w.list(kindApplication) {
		all[app.GetName()] = syncsAutomatically(&app)
	}
	return all
}

// startRollouts leaves pinned Applications. A template, a person and a backup have each turned off the automated sync of one.
func (w *world) startRollouts() {
	commit := w.commitChartSets()
	w.apply(patchedSet("held", "manual", "by-hand", "retained"))
	w.apply(automatedSet("earlier", "unmarked"))
	w.waitForPin(commit, "by-hand", "held", "manual", "retained", "unmarked")
	w.apply(patchedSet("held", "manual", "by-hand"))
	w.waitForObserved("patched")
	w.waitForObserved("earlier")
	w.turnSyncOff("by-hand", "kubectl", "null")
	backup := w.get(kindApplication, "held")
	restored := w.object(kindApplication, "restored")
	restored.SetAnnotations(backup.GetAnnotations())
	restored.Object["spec"] = backup.Object["spec"]
	require.NoError(w.t, w.client.Create(w.ctx(), restored, client.FieldOwner("backup")))
	w.turnSyncOff("restored", "backup", argo.StopForRollout)
}

func (w *world) turnSyncOff(name, manager string, mark argo.SyncStop) {
	patch := w.mergePatch("{metadata: {annotations: {" + appsetstatus.AnnotationAutomatedSync + ": " + string(mark) + "}}, spec: {syncPolicy: {automated: {enabled: false}}}}")
	require.NoError(w.t, w.client.Patch(w.ctx(), w.object(kindApplication, name), patch, client.FieldOwner(manager)))
}

func (w *world) assertHandedBack() {
	w.t.Helper()
	automatic := map[string]bool{"held": true, "restored": true, "retained": true, "unmarked": true, "manual": false, "by-hand": false}
	assert.Equal(w.t, automatic, w.syncsAutomatically())
	for name := range automatic {
		w.assertUnpinned(name)
	}
}

func TestHelmRollbackHandsTheApplicationsBack(t *testing.T) {
	requireTool(t, "helm")
	values := []string{"crds.enabled=false", "healthScripts.enabled=false", "extraArgs={--policy=create-only}"}
	for name, back := range map[string][]string{"observe": releaseWith(append(values, "mode=observe")...), "uninstall": {"uninstall", "ours"}} {
		t.Run(name, func(t *testing.T) {
			n := newNode(newWorld(t))
			n.helm(releaseWith(values...)...)
			n.startRollouts()
			n.helm(back...)
			n.assertHandedBack()
		})
	}
}

func TestHandBackWaitsForTheManagerToStop(t *testing.T) {
	w := newWorld(t)
	manager := w.startController(func(setup *controllerSetup) { setup.Policy = "create-only" })
	w.startRollouts()
	refused := w.cli("hand-back")
	assert.Equal(t, 1, refused.exitCode)
	assert.Contains(t, refused.stderr, "still manages")

	manager.stop()
	w.turnSyncOff("held", "appsetstatus", argo.StopForComparison)
	w.turnSyncOff("unmarked", "appsetstatus", "null") // As an earlier version did under sync waves.
	w.waitForDiagnosis(1, "problem Automated sync: .* held, restored, unmarked, and no controller")
	done := w.succeed("hand-back")
	assert.Equal(t, []int{6, 3}, []int{strings.Count(done, "follows its template again"), strings.Count(done, "turned on again")})
	w.assertHandedBack()
	assert.Equal(t, commandResult{}, w.cli("hand-back"))
}

// holdBack leaves one set that holds nothing, and one for each thing that Argo CD's controller would not hold back.
func (w *world) holdBack() {
	const approval = `metadata: {name: "{{name}}", annotations: {appsetstatus.io/approval: required}}`
	limited := strings.NewReplacer("labels: {}", `annotations: {appsetstatus.io/max-deletions: "0"}`)
	w.commitChartSets()
	w.apply(chartSet("calm", "", "v1", "idle"))
	w.apply(chartSet("incident", "", "v1", "till") + "\n      syncPolicy: {automated: {}}")
	w.apply(chartSet("repair", "", "v1", "mail"))
	w.apply(limited.Replace(chartSet("shrunk", "", "v1", "cart", "old")))
	w.apply(strings.Replace(chartSet("gated", "", "v1", "production"), `metadata: {name: "{{name}}"}`, approval, 1))
	w.waitForApplications("cart", "idle", "mail", "old", "till")
	for _, set := range []string{"calm", "incident", "repair", "shrunk"} {
		w.waitForObserved(set)
	}
	w.apply(limited.Replace(chartSet("shrunk", "", "v1", "cart")))
	w.patch(kindSet, "incident", demoAnnotation(appsetstatus.AnnotationPaused, "checkout errors"))
	w.patch(kindApplication, "mail", demoAnnotation(appsetstatus.AnnotationPaused, "debugging"))
	w.eventually(func(t assert.TestingT) { assert.False(t, w.syncsAutomatically()["till"]) })
	w.waitForSet("shrunk", func(t assert.TestingT, set *setclient.Set) { assert.NotNil(t, set.Status.HeldDeletions) })
	w.waitForReasons("gated", map[string]appsetstatus.Reason{"production": appsetstatus.ReasonWaitingForApproval})
}

// heldBack is what a refusal says of the sets of holdBack.
func (w *world) heldBack() []string {
	return strings.Split(w.expand(`$NAMESPACE/gated has a release that is not approved
$NAMESPACE/incident is paused: end that with 'appsetstatus resume $NAMESPACE/incident'
$NAMESPACE/repair has paused Applications
$NAMESPACE/shrunk holds deletions`), "\n")
}

func TestHelmRefusesToGoBackWhileSomethingIsHeld(t *testing.T) {
	n := newNodeOnStockCRDs(t)
	n.helm(releaseWith("mode=observe", "forceHandBack=true")...)
	n.helm(releaseWith()...)
	n.holdBack()
	crd, settings, controller := n.get(kindCRD, setCRD), n.settingsData(), n.get(chartDeployment, "appsetstatus")

	for _, back := range [][]string{releaseWith("mode=observe"), {"rollback", "ours", "1"}, {"uninstall", "ours"}} {
		n.assertRefused(back, append(n.heldBack(), "forceHandBack=true")...)
		assert.NotContains(t, n.hookOutput, "calm")
		assert.Equal(t, crd.GetGeneration(), n.get(kindCRD, setCRD).GetGeneration(), back)
		assert.Equal(t, settings, n.settingsData(), back)
		assert.Equal(t, controller.Object["spec"], n.get(chartDeployment, "appsetstatus").Object["spec"], back)
	}
	n.apply(chartSet("calm", "", "v1", "idle", "new"))
	n.waitForApplications("cart", "idle", "mail", "new", "old", "till")

	// The way ahead that the refusal gives.
	n.helm("rollback", "ours", "2")
	n.helm(releaseWith("mode=observe", "forceHandBack=true")...)
	assert.Contains(t, n.tryHelm("upgrade", "ours", chartDir, "--reset-then-reuse-values", "--set", "mode=manage").stdout, "set it to false")
	n.helm("uninstall", "ours")
	assert.Nil(t, n.find(chartDeployment, "appsetstatus"))
	n.eventually(func(t assert.TestingT) { assert.NoError(t, n.tryDeletingSet("incident")) })
}

func TestHelmUninstallsOnceATenantHoldsNothing(t *testing.T) {
	n := newNodeOnStockCRDs(t)
	tenant, stranger := newWorldIn(t, n.cluster), newWorldIn(t, n.cluster)
	n.apply(cmdParams(`applicationsetcontroller.namespaces: ` + tenant.namespace + `, applicationsetcontroller.enable.scm.providers: "false"`))
	n.helm(releaseWith("rbac.clusterWide=true")...)
	stranger.startController()
	tenant.holdBack()
	stranger.holdBack()
	tenant.waitUntilPausedSetIsKept("incident")

	n.assertRefused([]string{"uninstall", "ours"}, tenant.heldBack()...)
	assert.NotContains(t, n.hookOutput, stranger.namespace+"/")
	tenant.succeed("confirm", "--all", "--yes")
	tenant.succeed("resume", "incident")
	tenant.succeed("resume", "repair", "mail")
	tenant.succeed("approve", "gated", "--yes")
	tenant.waitForApplications("cart", "idle", "mail", "production", "till")
	tenant.markHealthy("production")
	tenant.waitForPhase("gated", setclient.Ready)
	n.helm("uninstall", "ours")
}

func TestHandBackIsRefusedWhileSomethingIsHeld(t *testing.T) {
	w := newWorld(t)
	manager := w.startController()
	w.holdBack()
	w.apply(automatedSet("waves", "held"))
	w.get(kindApplication, "held")
	w.waitForObserved("waves")
	manager.stop()

	refused := w.cli("hand-back")
	assert.Equal(t, 1, refused.exitCode)
	for _, cause := range append(w.heldBack(), "--force") {
		assert.Contains(t, refused.stderr, cause)
	}
	assert.Contains(t, w.get(kindApplication, "held").GetAnnotations(), appsetstatus.AnnotationPins)
	w.succeed("hand-back", "--force")
	w.assertUnpinned("held")
	assert.True(t, w.syncsAutomatically()["till"], "the pause had turned it off")
}

func TestASetThatLeavesItsReleasesLosesItsPinsUnderCreateOnly(t *testing.T) {
	w := newWorld(t)
	commit := w.commitChartSets()
	w.startController(func(setup *controllerSetup) { setup.Policy = "create-only" })
	w.apply(automatedSet("waves", "kept", "retained"))
	w.waitForPin(commit, "kept", "retained")
	w.apply(automatedSet("waves", "kept"))
	w.waitForObserved("waves")

	w.patch(kindSet, "waves", "metadata: {annotations: {"+appsetstatus.AnnotationSyncWaves+": null}}")
	w.waitForPin("", "kept", "retained")
	w.assertUnpinned("kept")
	w.assertUnpinned("retained")
	assert.Equal(t, map[string]bool{"kept": true, "retained": true}, w.syncsAutomatically())
}
