package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// movingSource returns the part of a template's spec that follows it, and what moves it to a release, counted from 1.
type movingSource func(w *world) (spec string, publish func(release int))

var twoStages = demoList(demoStage("staging", 0, "", ""), demoStage("production", 1, "", ""))

func stageFiles(release int) map[string]string {
	return map[string]string{
		"v1/staging/map.yaml": releaseMap("staging", fmt.Sprint(release)), "v1/production/map.yaml": releaseMap("production", fmt.Sprint(release)),
	}
}

// severalSources moves only the second.
func severalSources(w *world) (spec string, publish func(int)) {
	w.commit("base", map[string]string{"v1/staging/map.yaml": releaseMap("staging-base", "1"), "v1/production/map.yaml": releaseMap("production-base", "1")})
	return `source: null, sources: [{repoURL: $GIT/base, path: "v1/{{.name}}"}, {repoURL: $GIT/apps, targetRevision: main, path: "v1/{{.name}}"}]`,
		func(release int) { w.commit("apps", stageFiles(release)) }
}

func movedTag(w *world) (spec string, publish func(int)) {
	return `source: {targetRevision: stable}`, func(release int) {
		require.NoError(w.t, w.git.Tag("apps", "stable", w.commit("apps", stageFiles(release)), nil))
	}
}

func ociTag(w *world) (spec string, publish func(int)) {
	r := w.startRegistry()
	r.logInWith(registryPassword)
	return fmt.Sprintf(`source: {repoURL: "oci://%s", targetRevision: stable}`, r.repository), func(release int) { r.pushFiles("stable", stageFiles(release)) }
}

func helmRange(w *world) (spec string, publish func(int)) {
	requireTool(w.t, "helm")
	dir, index := w.t.TempDir(), "apiVersion: v1\nentries:\n  shop:\n"
	url := w.serveHTTP(http.FileServer(http.Dir(dir)).ServeHTTP)
	return fmt.Sprintf(`source: {repoURL: %q, path: null, chart: shop, targetRevision: "1.*"}`, url), func(release int) {
		var archive bytes.Buffer
		compressor := gzip.NewWriter(&archive)
		_, err := compressor.Write(tarOf(w.t, map[string]string{
			"shop/Chart.yaml":         fmt.Sprintf("{apiVersion: v2, name: shop, version: 1.%d.0}", release),
			"shop/templates/map.yaml": releaseMap("{{ .Release.Name }}", fmt.Sprint(release)),
		}))
		require.NoError(w.t, err)
		require.NoError(w.t, compressor.Close())
		index += fmt.Sprintf("    - {apiVersion: v2, name: shop, version: 1.%[1]d.0, urls: [shop-1.%[1]d.0.tgz]}\n", release)
		require.NoError(w.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("shop-1.%d.0.tgz", release)), archive.Bytes(), 0o600))
		require.NoError(w.t, os.WriteFile(filepath.Join(dir, "index.yaml"), []byte(index), 0o600))
	}
}

// passSmokeGate waits until production is held by the gate on a release, checks what must hold then, and passes it.
func (w *world) passSmokeGate(release int, meanwhile func()) {
	w.t.Helper()
	set := w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		if assert.Equal(t, appsetstatus.ReasonWaitingForGate, entryOf(set, "production").Cause().Reason) {
			assert.Equal(t, release, entryOf(set, "staging").Rollout.Deployed)
		}
	})
	meanwhile()
	w.request(set, appsetstatus.RequestSpec{Action: appsetstatus.ActionPass, Gate: "smoke", Release: release})
}

func TestEveryKindOfSourceKeepsTheOrder(t *testing.T) {
	t.Parallel()
	for name, source := range map[string]movingSource{"several": severalSources, "Helm range": helmRange, "moved tag": movedTag, "OCI tag": ociTag} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			spec, publish := source(w)
			publish(1)
			w.startArgoCD()
			w.startController()
			w.applyDemo(twoStages, demoInWaves, demoSmokeGate, demoSelfHealing, inTemplate("spec: {"+spec+"}"))
			w.passSmokeGate(1, func() { assert.Nil(t, w.find(kindApplication, "production")) })
			w.waitForDeployed("1", "staging", "production")

			publish(2)
			w.refreshSet(demo)
			w.passSmokeGate(2, func() {
				// Neither a new comparison nor healing may let the newer revision in, and what passes is not the newest.
				publish(3)
				w.patch(kindApplication, "production", `metadata: {annotations: {argocd.argoproj.io/refresh: hard}}`)
				w.patch(kindConfigMap, "production", `data: {release: drifted}`)
				w.waitForDeployed("1", "production")
				assert.Equal(t, "2", w.deployedRelease("staging"))
				w.refreshSet(demo)
			})
			w.waitForDeployed("2", "production")
			w.waitForDeployed("3", "staging")
			w.passSmokeGate(3, func() { assert.Equal(t, "2", w.deployedRelease("production")) })
			w.waitForDeployed("3", "production")
			w.waitForPhase(demo, setclient.Ready)
		})
	}
}

// A hydrator needs Argo CD's commit server, which these tests do not run, so the statuses are marked.
func TestASourceHydratorKeepsTheOrder(t *testing.T) {
	w := newWorld(t)
	dryRevision := func(name string) string {
		return stringAt(w.find(kindApplication, name), "spec.sourceHydrator.drySource.targetRevision")
	}
	hydrate := func(name, commit string) {
		t.Helper()
		w.eventually(func(t assert.TestingT) { assert.Equal(t, commit, dryRevision(name), name) })
		hydrator := w.get(kindApplication, name).Object["spec"].(map[string]any)["sourceHydrator"]
		w.markApplication(name, fmt.Sprintf(`
sync: {comparedTo: {source: {repoURL: $GIT/apps, targetRevision: %[1]s, path: %[1]s}}}
operationState: {phase: Succeeded, startedAt: "2020-01-01T00:00:%02[5]dZ", finishedAt: "2020-01-01T00:01:00Z"}
sourceHydrator: {lastSuccessfulOperation: {drySHA: %[2]q, hydratedSHA: %[3]q, sourceHydrator: %[4]s}}`,
			name, commit, markedRevision, asJSON(t, hydrator), w.get(kindApplication, name).GetGeneration()))
	}
	first := w.commit("apps", stageFiles(1))
	w.startController()
	w.applyDemo(twoStages, demoInWaves, demoSmokeGate, demoAutomated, inTemplate(`spec: {source: null, sourceHydrator: {
  drySource: {repoURL: $GIT/apps, targetRevision: main, path: "v1/{{.name}}"}, syncSource: {targetBranch: "{{.name}}", path: "{{.name}}"}}}`))
	hydrate("staging", first)
	w.passSmokeGate(1, func() { assert.Nil(t, w.find(kindApplication, "production")) })
	hydrate("production", first)
	w.waitForPhase(demo, setclient.Ready)

	second := w.commit("apps", stageFiles(2))
	w.refreshSet(demo)
	w.waitForReasons(demo, demoReasons{"staging": "Progressing", "production": "WaitingForWave"})
	hydrate("staging", second)
	w.passSmokeGate(2, func() { assert.Equal(t, first, dryRevision("production")) })
	hydrate("production", second)
	w.waitForPhase(demo, setclient.Ready)
}
