package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// twins are two Applications that follow the same commits: one of a plain set, and one in a wave.
type twins struct {
	*world
	names              []string
	applications, pods *watchHistory
	// releases names each commit.
	releases map[string]string
}

func TestAnApplicationInAWaveGetsTheSyncsOfAPlainOne(t *testing.T) {
	w := newWorld(t)
	p := &twins{w, []string{"plain", "waved"}, w.recordHistory(kindApplication), w.recordHistory(kindPod), map[string]string{}}
	const neverPrunes = `spec: {template: {spec: {syncPolicy: {automated: {selfHeal: true}}}}}`
	project := kindSet.GroupVersion().WithKind("AppProject")
	p.commit("a", "a", "Succeeded")
	w.startArgoCD()
	w.startController()
	w.applyDemo(demoList("plain"), neverPrunes, demoNoRetries, `metadata: {name: other}`)
	w.applyDemo(demoList(demoStage("waved", 0, "", "")), neverPrunes, demoNoRetries, demoInWaves)
	syncs := []string{"a Succeeded"}
	expect := func(more ...string) {
		t.Helper()
		syncs = append(syncs, more...)
		p.waitForSyncs(syncs)
	}
	expect()

	p.push("b", "b", "Succeeded")
	expect("b Succeeded")
	for _, name := range p.names {
		w.patch(kindConfigMap, name, `data: {release: drifted}`)
	}
	w.waitForDeployed("b", p.names...)
	w.eventually(func(t assert.TestingT) {
		for _, name := range p.names {
			assert.Contains(t, p.syncs(name, true), "b Succeeded", name)
		}
	})
	expect()

	p.push("c", "c", "Failed")
	expect("c Failed")
	p.push("readme", "c", "Failed")
	expect("readme Failed")
	w.waitForDemoReason("waved", appsetstatus.ReasonSyncFailed)

	p.push("d", "d", "Succeeded", "leftover")
	expect("d Succeeded")
	p.push("e", "e", "Succeeded")
	expect("e Succeeded")

	w.waitForRest() // The window would block a needless healing midway.
	w.patch(project, "default", `spec: {syncWindows: [{kind: deny, schedule: "* * * * *", duration: 1h, applications: ["*"]}]}`)
	w.waitForRest()
	frozen := p.push("f", "f", "Succeeded")
	w.eventually(func(t assert.TestingT) {
		for _, name := range p.names {
			assert.Equal(t, frozen, stringAt(w.get(kindApplication, name), "status.sync.revision"), name)
		}
	})
	w.waitForDemoReason("waved", appsetstatus.ReasonWaitingForWindow)
	expect()
	w.patch(project, "default", `spec: {syncWindows: null}`)
	expect("f Succeeded")

	for _, name := range p.names {
		assert.Equal(t, []string{"a", "b", "c", "c", "d", "e", "f"}, p.hookRuns(name), name)
		assert.NotNil(t, w.find(kindConfigMap, name+"-leftover"))
	}
}

// commit gives both a ConfigMap, a hook that is to end in a phase, and any other ConfigMaps.
func (p *twins) commit(title, release, hookPhase string, others ...string) string {
	files := map[string]string{"README": title}
	for _, name := range p.names {
		files["v1/"+name+"/map.yaml"] = releaseMap(name, release)
		files["v1/"+name+"/hook.yaml"] = fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %s, labels: {release: %s, outcome: %s}, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}`, name, release, hookPhase)
		for _, other := range others {
			files["v1/"+name+"/"+other+".yaml"] = releaseMap(name+"-"+other, release)
		}
	}
	commit := p.world.commit("apps", files)
	p.releases[commit] = title
	return commit
}

func (p *twins) push(title, release, hookPhase string, others ...string) string {
	commit := p.commit(title, release, hookPhase, others...)
	p.refreshApplication("plain")
	p.refreshSet(demo)
	return commit
}

// waitForSyncs ends each hook as its label says, until both have finished exactly these syncs.
func (p *twins) waitForSyncs(want []string) {
	p.t.Helper()
	p.eventuallyWithin(patience, 4*pollInterval, func(t assert.TestingT) {
		for _, pod := range p.list(kindPod) {
			if outcome := pod.GetLabels()["outcome"]; stringAt(&pod, "status.phase") != outcome {
				p.patchStatus(kindPod, pod.GetName(), "status: {phase: "+outcome+"}")
			}
		}
		for _, name := range p.names {
			assert.Equal(t, want, p.syncs(name, false), name)
		}
	})
}

// syncs returns the whole ones, or those that heal some resources. Argo CD heals needlessly when its cache lags.
func (p *twins) syncs(name string, healing bool) (finished []string) {
	last := ""
	for _, app := range p.applications.all() {
		state := func(field string) string { return stringAt(app.Unstructured, "status.operationState."+field) }
		if app.GetName() != name {
			continue
		}
		resources, _, _ := unstructured.NestedSlice(app.Object, "status", "operationState", "operation", "sync", "resources")
		if state("finishedAt") != "" && state("finishedAt") != last && healing == (len(resources) > 0) {
			finished = append(finished, p.releases[state("operation.sync.revision")]+" "+state("phase"))
		}
		last = state("finishedAt")
	}
	return finished
}

func (p *twins) hookRuns(name string) (releases []string) {
	for _, pod := range p.pods.all() {
		if pod.GetName() == name && pod.event == watch.Added {
			releases = append(releases, pod.GetLabels()["release"])
		}
	}
	return releases
}
