package e2e

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// demoInWaves makes the demo set read a wave, a soak time and an approval from each row of [demoStage].
const demoInWaves = `
metadata: {annotations: {appsetstatus.io/sync-waves: "true"}}
spec: {template: {metadata: {annotations: {
  argocd.argoproj.io/sync-wave: "{{.wave}}", appsetstatus.io/soak: "{{.soak}}", appsetstatus.io/approval: "{{.approval}}"}}}}`

func demoStage(name string, wave int, soak, approval string) string {
	return fmt.Sprintf(`{name: %s, team: web, wave: "%d", soak: %q, approval: %q}`, name, wave, soak, approval)
}

// commitRelease gives each Application of the demo set a ConfigMap with the release, in both versions of the template.
func (w *world) commitRelease(release string, names ...string) string {
	w.t.Helper()
	files := map[string]string{}
	for _, name := range names {
		for _, folder := range []string{"v1", "v2"} {
			files[folder+"/"+name+"/map.yaml"] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {release: %s-%s}}", name, folder, release)
		}
	}
	return w.commit("apps", files)
}

func (w *world) deployedRelease(name string) string {
	w.t.Helper()
	return stringAt(w.find(kindConfigMap, name), "data.release")
}

// waitForDeployed waits until Argo CD has applied the ConfigMaps of a release.
func (w *world) waitForDeployed(release string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.eventually(func(t assert.TestingT) { assert.Equal(t, release, w.deployedRelease(name), name) })
	}
}

func (w *world) waitForPin(revision string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.eventually(func(t assert.TestingT) {
			assert.Equal(t, revision, stringAt(w.find(kindApplication, name), "spec.source.targetRevision"), name)
		})
	}
}

// waitForRequest waits until an Application asks for an approval of the commit, and returns its entry.
func (w *world) waitForRequest(name, commit string) appsetstatus.Entry {
	w.t.Helper()
	return *entryOf(w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		if entry := *entryOf(set, name); assert.True(t, entry.AwaitsApproval(), "%s is %v", name, entry.Cause()) {
			assert.Equal(t, []string{w.gitURL + "/apps at " + commit}, entry.Rollout.Approval.Revisions)
		}
	}), name)
}

// succeed runs appsetstatus, and returns what it printed.
func (w *world) succeed(args ...string) string {
	w.t.Helper()
	result := w.cli(args...)
	require.Zero(w.t, result.exitCode, "%v: %s%s", args, result.stdout, result.stderr)
	return result.stdout
}

func (w *world) waitForSeries(address, name string, value int) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		metrics, _ := fetchText(address, "/metrics")
		assert.Contains(t, metrics, fmt.Sprintf("\n%s{name=%q,namespace=%q} %d\n", name, demo, w.namespace, value))
	})
}

func TestAnApprovalHoldsForOneRelease(t *testing.T) {
	w := newWorld(t)
	names, address := []string{"staging", "eu", "us"}, podAddress(t)
	stages := demoList(demoStage("staging", 0, "", ""), demoStage("eu", 1, "", "required"), demoStage("us", 1, "", "required"))
	first := w.commitRelease("a", names...)
	w.startArgoCD()
	controller := w.startController(func(setup *controllerSetup) { setup.MetricsAddr = address })
	w.applyDemo(stages, demoInWaves, demoAutomated)
	waiting := []appsetstatus.Entry{w.waitForRequest("eu", first), w.waitForRequest("us", first)}
	w.waitForSeries(address, "appsetstatus_awaiting_approval", 2)

	// Several approve at once while no controller runs, and every request is kept.
	controller.stop()
	set := w.set(demo)
	var approvers sync.WaitGroup
	for _, entry := range waiting {
		approvers.Go(func() {
			_, err := w.sets.Send(w.ctx(), set, setclient.ApprovalRequest([]appsetstatus.Entry{entry}), 0)
			assert.NoError(t, err)
		})
	}
	approvers.Wait()
	controller.start()
	assert.Equal(t, "admin", entryOf(w.waitForPhase(demo, setclient.Ready), "us").Rollout.Approval.By)

	// A newer commit arrives between the approval and the controller's reading of it. Only what was shown goes out.
	second := w.commitRelease("b", names...)
	w.refreshApplication("staging")
	w.waitForRequest("eu", second)
	w.waitForRequest("us", second)
	controller.stop()
	assert.Contains(t, w.succeed("approve", demo, "--yes", "--timeout=0"), second)
	third := w.commitRelease("c", names...)
	controller.start()
	w.waitForRequest("eu", third)
	w.waitForRequest("us", third)
	w.waitForDeployed("v1-b", "eu", "us")

	assert.Contains(t, w.succeed("approve", demo, "eu", "--yes", "--revision", third), "Approved release 3 at "+third[:7]+" for eu")
	w.waitForReasons(demo, demoReasons{"staging": "Ready", "eu": "Ready", "us": "WaitingForApproval"})
	assert.Equal(t, []string{"v1-c", "v1-b"}, []string{w.deployedRelease("eu"), w.deployedRelease("us")})

	// A spec that is approved for one region and then reverted needs an approval to go back, too.
	w.applyDemo(stages, demoInWaves, demoAutomated, demoVersion2)
	w.waitForRequest("eu", third)
	assert.Contains(t, w.succeed("approve", demo, "eu", "--yes"), "spec.source.path")
	w.waitForDemoReason("eu", appsetstatus.ReasonReady)
	w.applyDemo(stages, demoInWaves, demoAutomated)
	w.waitForRequest("eu", third)
	w.eventually(func(t assert.TestingT) { assert.Equal(t, 5, w.waitForRequest("us", third).Rollout.Approval.Number) })
	assert.Equal(t, []string{"v2-c", "v1-b"}, []string{w.deployedRelease("eu"), w.deployedRelease("us")})
	w.succeed("approve", demo, "--yes")
	w.waitForPhase(demo, setclient.Ready)
	assert.Equal(t, []string{"v1-c", "v1-c"}, []string{w.deployedRelease("eu"), w.deployedRelease("us")})
	w.waitForSeries(address, "appsetstatus_awaiting_approval", 0)
}

func TestApprovalsInALargeSetWithoutAStrategy(t *testing.T) {
	w := newWorld(t)
	var names []string
	for i := range 400 {
		names = append(names, fmt.Sprintf("app-%03d", i))
	}
	last := names[len(names)-1]
	first := w.commitRelease("a", last)
	w.startController()
	w.applyDemo(demoList(names...), demoAutomated, `spec: {template: {metadata: {annotations: {appsetstatus.io/approval: required}}}}`)
	w.waitForRequest(last, first)
	require.NotEmpty(t, w.list(kindReport), "the last entry should be only in a report")
	assert.Contains(t, w.succeed("approve", demo, last, "--yes"), "for "+last)
	w.waitForApplications(last)

	// The next commit is a release of its own.
	w.markHealthy(last)
	second := w.commitRelease("b", last)
	w.refreshSet(demo)
	w.waitForPin(second, last)
	assert.False(t, w.syncsAutomatically()[last], "Argo CD is only to compare it")
	w.markApplication(last, "sync: {status: OutOfSync}")
	w.waitForRequest(last, second)
	w.waitForPin(first, last)
	w.markHealthy(last)
	w.succeed("approve", demo, last, "--yes")
	w.waitForPin(second, last)
	assert.True(t, w.syncsAutomatically()[last])
	assert.Nil(t, w.get(kindApplication, last).Object["operation"])
}

func TestASoakOutlastsARestartButNotABreak(t *testing.T) {
	w := newWorld(t)
	soakFor := func(soak string) {
		w.applyDemo(demoList(demoStage("staging", 0, soak, ""), demoStage("production", 1, "", "")), demoInWaves)
	}
	soaking := func() *appsetstatus.Soak {
		return entryOf(w.waitForDemoReason("production", appsetstatus.ReasonSoaking), "staging").Rollout.Soak
	}
	w.commitRelease("a", "staging", "production")
	controller := w.startController()
	soakFor("1h")
	w.markApplication("staging", `health: {lastTransitionTime: "2020-01-01T00:00:00Z"}`)
	began := soaking()
	w.assertNoWrites(demoQuiet, controller.restart)
	assert.Contains(t, w.succeed("get", demo), "Held by staging: ready, and soaking")

	controller.kill()
	w.markApplication("staging", `health: {lastTransitionTime: "2020-01-01T00:01:00Z"}`)
	controller.start()
	w.eventually(func(t assert.TestingT) {
		assert.True(t, soaking().Since.After(began.Since.Time), "the health changed unseen")
	})

	began = soaking()
	soakFor("3s")
	w.waitForObserved(demo)
	controller.restart()
	created := w.get(kindApplication, "production").GetCreationTimestamp()
	assert.GreaterOrEqual(t, created.Sub(began.Since.Time), 3*time.Second)
}

func TestPausesOfASetAndOfAnApplication(t *testing.T) {
	w := newWorld(t)
	address := podAddress(t)
	controller := w.startController(func(setup *controllerSetup) { setup.MetricsAddr = address })
	w.makeDemoReady([]string{"kept", "excused", "old"})
	w.succeed("pause", demo, "kept", "--reason", "debugging")
	w.patch(kindApplication, "excused", demoAnnotation(appsetstatus.AnnotationExcused, "known to be broken"))
	w.waitForSeries(address, "appsetstatus_paused_applications", 1)
	assert.Contains(t, w.succeed("pause", demo, "--reason", "incident"), "Paused the set: incident")
	w.waitForSeries(address, "appsetstatus_paused", 1)

	before := w.list(kindApplication)
	w.applyDemo(demoList("kept", "excused", "new"), demoVersion2)
	w.waitForReasons(demo, demoReasons{"kept": "Paused", "excused": "Paused", "old": "DeletionHeld", "new": "Paused"})
	controller.restart()
	w.succeed("refresh", demo)
	assert.Equal(t, before, w.list(kindApplication))

	w.succeed("resume", demo)
	w.waitForApplications("kept", "excused", "new")
	w.markHealthy("new")
	set := w.waitForReasons(demo, demoReasons{"kept": "Paused", "excused": "Excused", "new": "Ready"})
	assert.Equal(t, "the Application is paused: debugging (admin)", entryOf(set, "kept").Cause().Message)
	assert.Equal(t, []string{"v1/kept", "v2/excused"}, []string{w.demoPath("kept"), w.demoPath("excused")})
	assert.Equal(t, "known to be broken", w.get(kindApplication, "excused").GetAnnotations()[appsetstatus.AnnotationExcused])

	// The remedy spells both names with the namespace.
	w.succeed("resume", w.namespace+"/"+demo, w.namespace+"/kept")
	w.eventually(func(t assert.TestingT) { assert.Equal(t, "v2/kept", w.demoPath("kept")) })
	w.markHealthy("kept")

	w.succeed("pause", demo, "new")
	w.applyDemo(demoList("kept", "excused"), demoVersion2)
	w.waitForDemoReason("new", appsetstatus.ReasonPaused)
	w.succeed("resume", demo, "new")
	w.waitForApplications("kept", "excused")
	w.waitForPhase(demo, setclient.Ready)
}

func TestAControlThatCannotBeReadHolds(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitRelease("a", "web", "old", "new")
	w.makeDemoReady([]string{"web", "old"})
	before := w.list(kindApplication)
	for key, value := range map[string]string{
		appsetstatus.AnnotationLanes: "clusters", appsetstatus.AnnotationMaxUnavailable: "some", appsetstatus.AnnotationDependsOn: demo,
	} {
		w.applyDemo(demoList("web", "new"), demoVersion2, demoAnnotation(key, value))
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
			phase, why := set.Verdict()
			assert.Equal(t, setclient.Stalled, phase)
			assert.Contains(t, why, key)
			assert.Equal(t, appsetstatus.ReasonInvalidSettings, entryOf(set, "new").Cause().Reason)
		})
	}
	assert.Equal(t, before, w.list(kindApplication))

	// With waves, they are held at what they have deployed.
	w.applyDemo(demoList(demoStage("web", 0, "a day", ""), demoStage("old", 0, "", "yes"), demoStage("new", 1, "", "")), demoVersion2, demoInWaves)
	w.waitForReasons(demo, demoReasons{"web": "InvalidSettings", "old": "InvalidSettings", "new": "WaitingForWave"})
	w.waitForPin(markedRevision, "web", "old")
	assert.Equal(t, []string{"v1/web", "v1/old"}, []string{w.demoPath("web"), w.demoPath("old")})
	assert.Equal(t, []string{"old", "web"}, w.applicationNames())
}

func TestAnnotationsWithoutEffectGetAWarning(t *testing.T) {
	w := newWorld(t)
	waitForWarning := func(want string) {
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Contains(t, fmt.Sprint(set.Status.Warnings), want) })
	}
	manager := w.startController()
	w.makeDemoReady([]string{"web"}, demoAnnotation("appsetstatus.io/pause", "incident"))
	waitForWarning(`appsetstatus.io/pause: this annotation has no effect (did you mean "appsetstatus.io/paused"?)`)

	manager.stop()
	w.startController(onlyObserving)
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.NotNil(t, set.Status.Comparison) })
	result := w.cli("pause", demo)
	assert.Equal(t, 1, result.exitCode)
	assert.Contains(t, result.stderr, "has no effect")
	w.patch(kindSet, demo, demoAnnotation(appsetstatus.AnnotationPaused, "incident"))
	waitForWarning("appsetstatus.io/paused: no effect, since Argo CD's controller writes the Applications")
}

func TestAWaveDoesNotWaitForWhatAHookCallsReady(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitRelease("a", "sick", "behind", "web")
	storeHook(w, `return {status = "Healthy"}`)
	stages := demoList(demoStage("sick", 0, "", ""), demoStage("behind", 0, "", ""), demoStage("web", 1, "", ""))
	w.applyDemo(stages, demoInWaves, demoAutomated, demoAnnotation(appsetstatus.AnnotationApplicationHealth, "hooks/hook.lua"))
	w.markDegraded("sick", "crashing")
	w.markApplication("behind", "sync: {status: OutOfSync}")
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, "waits for wave 0: behind (ready, but has a change to sync)", entryOf(set, "web").Cause().Message)
	})
	assert.NotContains(t, w.applicationNames(), "web")
	w.markHealthy("behind")
	w.waitForApplications("sick", "behind", "web")
}
