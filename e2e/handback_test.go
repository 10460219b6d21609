package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// automatedSet has waves, and its patch leaves the automated sync of the Application "manual" off.
func automatedSet(name, patch string, elements ...string) string {
	set := strings.Replace(chartSet(name, "", "v1", elements...), "labels: {}", `annotations: {appsetstatus.io/sync-waves: "true"}`, 1)
	return set + "\n      syncPolicy: {automated: {prune: true}}\n  goTemplate: true\n  templatePatch: '" + patch + "'"
}

// syncsAutomatically tells of each Application whether Argo CD would.
func (w *world) syncsAutomatically() map[string]bool {
	all := map[string]bool{}
	for _, app := range w.list(kindApplication) {
		enabled, stated, _ := unstructured.NestedBool(app.Object, "spec", "syncPolicy", "automated", "enabled")
		_, automated, _ := unstructured.NestedMap(app.Object, "spec", "syncPolicy", "automated")
		all[app.GetName()] = automated && (enabled || !stated)
	}
	return all
}

// startRollouts leaves Applications whose automated sync is off for each reason there is.
func (w *world) startRollouts() {
	const manual = `{{ if eq .name "manual" }}{"spec": {"syncPolicy": {"automated": {"enabled": false}}}}{{ end }}`
	dotted := strings.NewReplacer("{{name}}", "{{.name}}")
	w.apply(dotted.Replace(automatedSet("patched", manual, "held", "manual", "by-hand", "retained")))
	w.apply(dotted.Replace(automatedSet("earlier", "", "unmarked")))
	w.waitForApplications("by-hand", "held", "manual", "retained", "unmarked")
	w.apply(dotted.Replace(automatedSet("patched", manual, "held", "manual", "by-hand")))
	w.waitForObserved("patched")
	w.waitForObserved("earlier")
	w.patch(kindApplication, "unmarked", "metadata: {annotations: {"+appsetstatus.AnnotationAutomatedSync+": null}}")
	for _, enabled := range []string{"true", "false"} {
		patch := w.mergePatch("spec: {syncPolicy: {automated: {enabled: " + enabled + "}}}")
		require.NoError(w.t, w.client.Patch(w.ctx(), w.object(kindApplication, "by-hand"), patch, client.FieldOwner("kubectl")))
	}
	backup := w.get(kindApplication, "held")
	restored := w.object(kindApplication, "restored")
	restored.SetAnnotations(backup.GetAnnotations())
	restored.Object["spec"] = backup.Object["spec"]
	require.NoError(w.t, w.client.Create(w.ctx(), restored, client.FieldOwner("backup")))
	for name, automatic := range w.syncsAutomatically() {
		require.False(w.t, automatic, name)
	}
}

var handedBack = map[string]bool{"held": true, "restored": true, "retained": true, "unmarked": true, "manual": false, "by-hand": false}

func TestHelmRollbackTurnsAutomatedSyncOnAgain(t *testing.T) {
	requireTool(t, "helm")
	values := []string{"crds.enabled=false", "healthScripts.enabled=false", "extraArgs={--policy=create-only}"}
	for name, back := range map[string][]string{"observe": releaseWith(append(values, "mode=observe")...), "uninstall": {"uninstall", "ours"}} {
		t.Run(name, func(t *testing.T) {
			n := newNode(newWorld(t))
			n.helm(releaseWith(values...)...)
			n.startRollouts()
			n.helm(back...)
			assert.Equal(t, handedBack, n.syncsAutomatically())
			assert.Empty(t, n.get(kindApplication, "held").GetAnnotations())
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
	w.waitForDiagnosis(1, "problem Automated sync: .* held, restored, retained, unmarked, and no controller")
	assert.Equal(t, 4, strings.Count(w.cli("hand-back").stdout, "turned on again"))
	assert.Equal(t, handedBack, w.syncsAutomatically())
	assert.Equal(t, commandResult{}, w.cli("hand-back"))
}

// holdBack leaves one set that holds nothing, and one for each thing that Argo CD's controller would not hold back.
func (w *world) holdBack() {
	const approval = `metadata: {name: "{{name}}", annotations: {appsetstatus.io/approval: required}}`
	limited := strings.NewReplacer("labels: {}", `annotations: {appsetstatus.io/max-deletions: "0"}`)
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
	w.apply(strings.ReplaceAll(automatedSet("waves", "", "held"), "{{name}}", "{{.name}}"))
	w.waitForObserved("waves")
	manager.stop()

	refused := w.cli("hand-back")
	assert.Equal(t, 1, refused.exitCode)
	for _, cause := range append(w.heldBack(), "--force") {
		assert.Contains(t, refused.stderr, cause)
	}
	assert.False(t, w.syncsAutomatically()["held"])
	w.succeed("hand-back", "--force")
	assert.True(t, w.syncsAutomatically()["held"])
	assert.True(t, w.syncsAutomatically()["till"], "the pause had turned it off")
}
