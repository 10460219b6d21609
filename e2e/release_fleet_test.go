package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// applyLayer applies a set with an Application on each cluster of the fleet, for the shard of its own name.
func (w *world) applyLayer(name string, changes ...string) {
	w.t.Helper()
	layer := fmt.Sprintf(`
metadata: {name: %[1]s, labels: {shard: %[1]s}}
spec: {template: {metadata: {name: "{{.name}}-%[1]s", labels: null}, spec: {destination: {server: "{{.server}}"}}}}`, name)
	w.applyDemo(`{clusters: {selector: {matchLabels: {fleet: edge}}}}`, append([]string{layer}, changes...)...)
}

// joinFleet registers a cluster. Nothing connects to it.
func (w *world) joinFleet(name string) {
	w.t.Helper()
	w.apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, labels: {argocd.argoproj.io/secret-type: cluster, fleet: edge}}
stringData: {name: %[1]s, server: "https://%[1]s.invalid"}`, name))
}

func TestASetDependsOnOneInAnotherShard(t *testing.T) {
	w := newWorld(t)
	shards := map[string]*runningController{}
	for _, name := range []string{"crds", "apps"} {
		shards[name] = w.startController(func(c *controllerSetup) { c.Shard, c.ShardSelector = name, "shard="+name })
	}
	waitsFor := func(name, want string) {
		t.Helper()
		w.waitForSet("apps", func(t assert.TestingT, set *setclient.Set) {
			assert.Equal(t, appsetstatus.ReasonWaitingForDependency, entryOf(set, name).Cause().Reason)
			assert.Contains(t, entryOf(set, name).Cause().Message, want)
		})
	}
	atHead := fmt.Sprintf("sync: {revision: %q}", w.commitRelease("a", "east", "west"))
	w.joinFleet("east")
	w.applyLayer("apps", demoNoFinalizers, demoAnnotation(appsetstatus.AnnotationDependsOn, "crds"))
	waitsFor("east-apps", "the set crds, which does not exist")
	w.applyLayer("crds", demoNoFinalizers)
	waitsFor("east-apps", "east-crds of the set crds")
	w.markApplication("east-crds", atHead)
	w.markApplication("east-apps", atHead)
	w.waitForPhase("apps", setclient.Ready)

	// A cluster joins while the earlier set, which still reads Ready, has no controller.
	shards["crds"].kill()
	w.joinFleet("west")
	waitsFor("west-apps", "has not seen the cluster west")
	shards["crds"].start()
	waitsFor("west-apps", "west-crds of the set crds")
	w.markApplication("west-crds", atHead)
	w.markApplication("west-apps", atHead)

	// It leaves while the later set has none.
	w.waitForPhase("apps", setclient.Ready)
	shards["apps"].kill()
	w.patch(corev1.SchemeGroupVersion.WithKind("Secret"), "west", `metadata: {labels: {fleet: null}}`)
	w.waitForReasons("crds", demoReasons{"east-crds": "Ready", "west-crds": "WaitingForDependency"})
	shards["apps"].start()
	w.waitForApplications("east-crds", "east-apps")
}

func TestLanesUnderRollingSyncWithAPauseInOne(t *testing.T) {
	w := newWorld(t)
	const steps = `
metadata: {annotations: {appsetstatus.io/lanes: "label:team"}}
spec:
  template: {metadata: {labels: {env: "{{.env}}"}}}
  strategy: {type: RollingSync, rollingSync: {steps: [
    {matchExpressions: [{key: env, operator: In, values: [test]}]}, {matchExpressions: [{key: env, operator: In, values: [live]}]}]}}`
	var names, rows []string
	for _, team := range []string{"web", "data"} {
		for _, env := range []string{"test", "live"} {
			names = append(names, team+"-"+env)
			rows = append(rows, fmt.Sprintf("{name: %[1]s-%[2]s, team: %[1]s, env: %[2]s}", team, env))
		}
	}
	first := w.commitRelease("a", names...)
	w.startArgoCD()
	controller := w.startController(func(c *controllerSetup) { c.ProgressiveSyncs = true })
	w.applyDemo(demoList(rows...), steps)
	w.waitForPhase(demo, setclient.Ready)

	w.succeed("pause", demo, "data-test")
	second := w.commitRelease("b", names...)
	for _, name := range names {
		w.refreshApplication(name)
	}
	controller.restart()
	w.eventually(func(t assert.TestingT) { assert.Equal(t, "v1-b", w.deployedRelease("web-live")) })
	w.waitForReasons(demo, demoReasons{"web-test": "Ready", "web-live": "Ready", "data-test": "Paused", "data-live": "WaitingForWave"})
	assert.Contains(t, steady(w.succeed("get", demo)),
		fmt.Sprintf("LANE WAVE 1 WAVE 2 HELD BY\ndata … %[1]s … %[1]s data-test: Paused\nweb ✓ %[2]s ✓ %[2]s\n", first[:7], second[:7]))

	w.succeed("resume", demo, "data-test")
	w.waitForPhase(demo, setclient.Ready)
	assert.Equal(t, "v1-b", w.deployedRelease("data-live"))
}

func TestAMoveThatIsCalledOffAndThenMade(t *testing.T) {
	w := newWorld(t)
	const taker = `
metadata: {name: taker}
spec: {template: {metadata: {annotations: {appsetstatus.io/moved-from: "demo/{{.from}}"}}}}`
	claims := demoList(`{name: web, team: web, from: web}`, `{name: renamed, team: web, from: api}`)
	controller := w.startController()
	w.makeDemoReady([]string{"web", "api"})
	uids := w.applicationUIDs()

	w.applyDemo(claims, taker)
	w.waitForReasons("taker", demoReasons{"web": "WaitingForDependency", "renamed": "WaitingForDependency"})
	w.applyDemo(demoList(), taker)
	w.waitForPhase("taker", setclient.Ready)
	assert.Equal(t, uids, w.applicationUIDs())

	// Both edits are made while no controller runs, and the new set is paused.
	controller.kill()
	w.applyDemo(claims, taker, demoAnnotation(appsetstatus.AnnotationPaused, "not yet"))
	w.applyDemo(demoList())
	controller.start()
	w.waitForReasons(demo, demoReasons{"web": "WaitingForDependency", "api": "WaitingForDependency"})
	assert.Equal(t, uids, w.applicationUIDs())

	w.applyDemo(claims, taker)
	w.waitForApplications("web", "renamed")
	w.markHealthy("web", "renamed")
	w.waitForPhase("taker", setclient.Ready)
	assert.Equal(t, uids["web"], w.applicationUIDs()["web"])
	assert.Nil(t, w.find(kindApplication, "api"), "its finalizer would have deleted the workloads")
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, []int{1, 1, 0}, []int{w.demoEvents("Disowned"), w.demoEvents("Replaced"), w.demoEvents("Deleted")})
	})
}
