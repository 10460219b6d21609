package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// In these tests nothing is set to make a set safe, and Argo CD really deletes the workloads of a deleted Application.

// pastSuccessorWait is longer than a deletion waits for a successor when no parent syncs.
const pastSuccessorWait = 12 * time.Second

// estate is a world with Argo CD and the controller, in which each workload is a ConfigMap from commitRelease.
type estate struct {
	*world
	controller *runningController
	workloads  []string
	configMaps *watchHistory
}

func newEstate(t *testing.T, workloads ...string) *estate {
	w := newWorld(t)
	w.startArgoCD()
	w.commitRelease("a", workloads...)
	return &estate{world: w, controller: w.startController(), workloads: workloads, configMaps: w.recordHistory(kindConfigMap)}
}

// waitForOwners waits until exactly these Applications exist, each in its set, and those sets are Ready.
func (e *estate) waitForOwners(want map[string]string) {
	e.t.Helper()
	e.eventually(func(t assert.TestingT) {
		e.requireNoWorkloadDeleted()
		owners := map[string]string{}
		for _, app := range e.list(kindApplication) {
			if owner := metav1.GetControllerOf(&app); owner != nil {
				owners[app.GetName()] = owner.Name
			}
		}
		assert.Equal(t, want, owners)
	})
	for set := range maps.Values(want) {
		e.waitForPhase(set, setclient.Ready)
	}
	e.requireNoWorkloadDeleted()
}

// requireNoWorkloadDeleted checks that each workload is still the object that was first deployed, and is not being deleted.
func (e *estate) requireNoWorkloadDeleted() {
	e.t.Helper()
	first := map[string]types.UID{}
	for _, version := range e.configMaps.all() {
		if name := version.GetName(); slices.Contains(e.workloads, name) && first[name] == "" {
			first[name] = version.GetUID()
		}
	}
	for name, uid := range first {
		live := e.find(kindConfigMap, name)
		require.True(e.t, live != nil && live.GetUID() == uid && live.GetDeletionTimestamp() == nil, "the workload %s was deleted", name)
	}
}

// assertDeploys commits a release, which must reach the very workloads that were first deployed.
func (e *estate) assertDeploys(release string) {
	e.t.Helper()
	e.commitRelease(release, e.workloads...)
	for _, name := range e.applicationNames() {
		e.refreshApplication(name)
	}
	for _, name := range e.workloads {
		e.waitForRelease(name, "v1-"+release)
	}
	e.requireNoWorkloadDeleted()
}

func (e *estate) waitForRelease(workload, want string) {
	e.t.Helper()
	e.eventually(func(t assert.TestingT) { assert.Equal(t, want, e.deployedRelease(workload), workload) })
}

// commitFolders gives $GIT/config a file for each Application, in the folder that the map names.
func (e *estate) commitFolders(folders map[string]string) {
	e.t.Helper()
	files := map[string]string{}
	for name, folder := range folders {
		files[folder+"/"+name+".yaml"] = demoRow(name)
	}
	e.commit("config", files)
}

// applyFolderSet applies a set that reads the folder of its own name.
func (e *estate) applyFolderSet(name string) {
	e.t.Helper()
	generator := fmt.Sprintf(`{git: {repoURL: $GIT/config, revision: main, files: [{path: "%s/*.yaml"}]}}`, name)
	e.applyDemo(generator, demoSelfHealing, "metadata: {name: "+name+"}")
}

func TestAFileThatMovesToAnotherSetKeepsItsWorkload(t *testing.T) {
	e := newEstate(t, "cart", "search", "ledger")
	before := map[string]string{"cart": "web", "search": "web", "ledger": "data"}
	after := map[string]string{"cart": "web", "search": "data", "ledger": "data"}
	e.commitFolders(before)
	e.applyFolderSet("web")
	e.applyFolderSet("data")
	e.waitForOwners(before)
	uids := e.applicationUIDs()

	// Each time, only the set that loses the file hears of the commit.
	e.commitFolders(after)
	e.refreshSet("web")
	e.waitForOwners(after)
	require.Equal(t, uids, e.applicationUIDs(), "after the move")

	e.commitFolders(before)
	e.refreshSet("data")
	e.waitForOwners(before)
	e.assertDeploys("b")
	assert.Equal(t, uids, e.applicationUIDs(), "after the revert")
}

func TestAMoveToALaterWaveOfAParentKeepsItsWorkload(t *testing.T) {
	e := newEstate(t, "cart", "search", "ledger")
	setInWave := func(name, wave string, elements ...string) string {
		return e.demoManifest(demoList(elements...), demoSelfHealing, "metadata: {name: "+name+"}", demoAnnotation("argocd.argoproj.io/sync-wave", wave))
	}
	waitForSync := func(commit string) {
		t.Helper()
		e.eventually(func(t assert.TestingT) {
			e.requireNoWorkloadDeleted()
			at := func(path string) string {
				return stringAt(e.get(kindApplication, "root"), "status.operationState."+path)
			}
			assert.Equal(t, commit+" Succeeded", at("syncResult.revision")+" "+at("phase"), at("message"))
		})
	}
	before := map[string]string{"sets/web.json": setInWave("web", "-1", "cart", "search"), "sets/data.json": setInWave("data", "1", "ledger")}
	first := e.commit("root", before)
	e.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: root}
spec:
  project: default
  source: {repoURL: $GIT/root, targetRevision: main, path: sets}
  destination: {name: in-cluster, namespace: $NAMESPACE}
  syncPolicy: {automated: {prune: true, selfHeal: true}}`)
	waitForSync(first)
	uids := e.applicationUIDs()

	// A Pod in the wave between the two sets keeps the receiving one from being applied.
	move := e.commit("root", map[string]string{
		"sets/web.json": setInWave("web", "-1", "cart"), "sets/slow.yaml": podManifest("slow"), "sets/data.json": setInWave("data", "1", "ledger", "search"),
	})
	e.refreshApplication("root")
	e.get(kindPod, "slow")
	e.consistently(pastSuccessorWait, func(t assert.TestingT) { assert.Equal(t, uids, e.applicationUIDs(), "while the parent syncs") })
	e.markPodReady("slow")
	waitForSync(move)
	e.waitForOwners(map[string]string{"cart": "web", "search": "data", "ledger": "data"})
	require.Equal(t, uids, e.applicationUIDs(), "after the move")

	// In the revert the receiving set comes first, and must not hold up the wave in which the other lets go.
	revert := e.commit("root", before)
	e.refreshApplication("root")
	waitForSync(revert)
	e.waitForOwners(map[string]string{"cart": "web", "search": "web", "ledger": "data"})
	e.assertDeploys("b")
	assert.Equal(t, uids, e.applicationUIDs(), "after the revert")
}

func TestARenamedFolderCostsNoWorkload(t *testing.T) {
	e := newEstate(t, "cart", "search")
	before := map[string]string{"cart": "web", "search": "web"}
	e.commitFolders(before)
	e.applyFolderSet("web")
	e.waitForOwners(before)
	uids := e.applicationUIDs()

	e.commitFolders(map[string]string{"cart": "storefront", "search": "storefront"})
	e.refreshSet("web")
	e.waitForObserved("web")
	e.consistently(pastSuccessorWait, func(t assert.TestingT) { assert.Equal(t, uids, e.applicationUIDs()) })
	assert.Len(t, e.waitForPhase("web", setclient.Stalled).HeldDeletions(), 2)

	e.commitFolders(before)
	e.refreshSet("web")
	assert.Empty(t, e.waitForPhase("web", setclient.Ready).HeldDeletions())
	e.assertDeploys("b")
	assert.Equal(t, uids, e.applicationUIDs())
}

func TestARenameAndItsRevertKeepTheWorkload(t *testing.T) {
	e := newEstate(t, "blog")
	const (
		fixedPath = `spec: {template: {spec: {source: {path: v1/blog}}}}`
		movedFrom = `spec: {template: {metadata: {annotations: {appsetstatus.io/moved-from: blog}}}}`
	)
	e.applyDemo(demoList("blog"), demoSelfHealing, fixedPath)
	e.waitForOwners(map[string]string{"blog": demo})

	e.applyDemo(demoList("news"), demoSelfHealing, fixedPath, movedFrom)
	e.waitForOwners(map[string]string{"news": demo})
	e.assertDeploys("b")

	// The revert takes the annotation away too.
	e.applyDemo(demoList("blog"), demoSelfHealing, fixedPath)
	e.waitForOwners(map[string]string{"blog": demo})
	e.assertDeploys("c")
}

func TestAPauseStopsAutomatedSync(t *testing.T) {
	e := newEstate(t, "cart")
	e.applyDemo(demoList("cart"), demoSelfHealing)
	e.waitForOwners(map[string]string{"cart": demo})
	assertNotSynced := func(commit string) {
		t.Helper()
		e.eventually(func(t assert.TestingT) {
			app := e.get(kindApplication, "cart")
			assert.Equal(t, commit+" OutOfSync", stringAt(app, "status.sync.revision")+" "+stringAt(app, "status.sync.status"))
		})
		e.consistently(2*demoQuiet, func(t assert.TestingT) { assert.Equal(t, "repaired", e.deployedRelease("cart")) })
	}

	e.succeed("pause", demo, "--reason", "incident")
	e.eventually(func(t assert.TestingT) { assert.False(t, syncsAutomatically(e.get(kindApplication, "cart"))) })
	e.waitForRest()
	e.patch(kindConfigMap, "cart", `data: {release: repaired}`)
	assertNotSynced(stringAt(e.get(kindApplication, "cart"), "status.sync.revision"))

	commit := e.commitRelease("b", "cart")
	e.refreshApplication("cart")
	assertNotSynced(commit)

	e.controller.restart()
	e.refreshSet(demo)
	e.waitForObserved(demo)
	assertNotSynced(commit)

	e.succeed("resume", demo)
	e.waitForRelease("cart", "v1-b")
	e.waitForPhase(demo, setclient.Ready)
	e.patch(kindConfigMap, "cart", `data: {release: drifted}`)
	e.waitForRelease("cart", "v1-b")
}

func syncsAutomatically(app *unstructured.Unstructured) bool {
	automated, found, _ := unstructured.NestedMap(app.Object, "spec", "syncPolicy", "automated")
	return found && automated["enabled"] != false
}
