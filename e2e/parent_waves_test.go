package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Here Argo CD syncs an Application, platform, whose first wave is the demo set and whose second is a ConfigMap.

func startPlatform(w *world) {
	w.startArgoCD()
	w.startController()
}

// releasePlatform commits a version of the platform, and has it synced.
func releasePlatform(w *world, version string, changes ...string) {
	w.t.Helper()
	w.releaseParent(map[string]string{
		"set.json": w.demoManifest(demoList("db"), append(changes, demoAutomated, demoNoRetries)...),
		"later.yaml": fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: "1"}}
data: {value: %s}`, version),
	})
}

func laterWaveVersion(w *world) string { return stringAt(w.find(kindConfigMap, "later"), "data.value") }

// assertWaveWaitsForPod checks that the second wave stays at one version until the Pod is ready, then gets the next.
func assertWaveWaitsForPod(w *world, pod, from, to string) {
	w.t.Helper()
	w.get(kindPod, pod)
	w.waitForPhase(demo, setclient.Progressing)
	w.consistently(demoQuiet, func(t assert.TestingT) {
		assert.Equal(t, from, laterWaveVersion(w))
		assert.Equal(t, "Running", stringAt(w.get(kindApplication, "platform"), "status.operationState.phase"))
	})
	w.markPodReady(pod)
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, to, laterWaveVersion(w))
		assert.Equal(t, "Succeeded", stringAt(w.get(kindApplication, "platform"), "status.operationState.phase"))
	})
}

func TestAWaveWaitsForASetOnInstallAndUpgrade(t *testing.T) {
	w := newWorld(t)
	startPlatform(w)
	w.commit("apps", map[string]string{"v1/db/pod.yaml": podManifest("db-1"), "v2/db/pod.yaml": podManifest("db-2")})
	releasePlatform(w, "one")
	assertWaveWaitsForPod(w, "db-1", "", "one")
	releasePlatform(w, "two", demoVersion2)
	assertWaveWaitsForPod(w, "db-2", "one", "two")
}

func TestAWaveWaitsForANewCommitUnderAnUnchangedSpec(t *testing.T) {
	w := newWorld(t)
	startPlatform(w)
	previous := ""
	for _, version := range []string{"one", "two"} {
		commit := w.commit("apps", map[string]string{"v1/db/pod.yaml": podManifest("db-" + version)})
		releasePlatform(w, version, demoAnnotation(appsetstatus.AnnotationRevision, commit))
		assertWaveWaitsForPod(w, "db-"+version, previous, version)
		previous = version
	}
	assert.EqualValues(t, 1, w.set(demo).Generation)
}

func TestABrokenSetFailsItsWave(t *testing.T) {
	const hook = `
apiVersion: v1
kind: Pod
metadata: {name: db, annotations: {argocd.argoproj.io/hook: PostSync}}
spec: {restartPolicy: Never, containers: [{name: main, image: smoke}]}`
	for name, tc := range map[string]struct {
		manifest string
		reason   appsetstatus.Reason
	}{
		"a Degraded Application": {podManifest("db"), appsetstatus.ReasonDegraded},
		"a failed PostSync hook": {hook, appsetstatus.ReasonSyncFailed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			startPlatform(w)
			w.commit("apps", map[string]string{"v1/db/pod.yaml": tc.manifest, "v1/db/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}"})
			releasePlatform(w, "one")
			w.markPodFailed("db", "no answer")
			w.eventually(func(t assert.TestingT) {
				assert.Equal(t, "Failed", stringAt(w.get(kindApplication, "platform"), "status.operationState.phase"))
			})
			assert.Contains(t, asJSON(t, w.get(kindApplication, "platform").Object["status"]), fmt.Sprintf("failed. %s (1): db", tc.reason))
			assert.Empty(t, laterWaveVersion(w))
		})
	}
}
