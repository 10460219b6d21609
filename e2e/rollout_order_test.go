package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestRolloutKeepsItsOrder(t *testing.T) {
	t.Parallel()
	for name, rolling := range map[string]bool{"sync waves": false, "RollingSync": true} {
		t.Run(name, func(t *testing.T) {
			s := newRolloutShop(newWorld(t), rolling, []string{"db"}, []string{"api", "auth", "jobs"}, []string{"web"})
			controller := s.startController()
			s.applySet(s.groups)
			s.assertRollsOut("install", s.groups)

			s.folder = "v2"
			s.applySet(s.groups)
			s.get(kindPod, "db-v2-a")
			controller.restart()
			s.assertRollsOut("template change, with a restart", s.groups)

			s.push("b")
			s.refreshApplication("db")
			s.assertRollsOut("commit that the first group notices", s.groups)

			s.push("c")
			s.refreshApplication("web")
			s.assertRollsOut("commit that the last group notices", s.groups)

			s.applySet(s.groups[:1])
			s.assertDeletesInReverse("pruning", s.groups[1:])
			s.applySet(s.groups)
			s.assertRollsOut("growing again", s.groups[1:])

			s.delete(kindSet, "shop")
			s.assertDeletesInReverse("deleting the set", s.groups)
			s.eventually(func(t assert.TestingT) { assert.Nil(t, s.find(kindSet, "shop")) })
		})
	}
}

func TestASetWithWavesHealsAndPrunes(t *testing.T) {
	w := newWorld(t)
	w.startArgoCD()
	w.startController()
	w.commitRelease("a", "db", "web")
	w.applyDemo(demoList(demoStage("db", 0, "", ""), demoStage("web", 1, "", "")), demoInWaves, demoSelfHealing)
	w.waitForPhase(demo, setclient.Ready)

	w.patch(kindConfigMap, "web", `data: {release: drifted}`)
	w.eventually(func(t assert.TestingT) { assert.Equal(t, "v1-a", w.deployedRelease("web")) })

	w.commit("apps", map[string]string{"v1/db/pod.yaml": podManifest("db"), "v1/web/pod.yaml": podManifest("web")})
	w.refreshApplication("db")
	w.markPodReady("db")
	w.markPodReady("web")
	w.eventually(func(t assert.TestingT) {
		assert.Nil(t, w.find(kindConfigMap, "db"))
		assert.Nil(t, w.find(kindConfigMap, "web"))
	})
	w.waitForPhase(demo, setclient.Ready)
}

func TestRolloutSaysWhatItWaitsFor(t *testing.T) {
	s := newRolloutShop(newWorld(t), false, []string{"db"}, []string{"api", "auth"}, []string{"web"})
	s.startController()
	s.applySet(s.groups)
	s.markPodReady("db-v1-a")
	s.markPodReady("auth-v1-a")
	s.markPodFailed("api-v1-a", "out of memory")

	set := s.waitForReasons("shop", map[string]appsetstatus.Reason{
		"db": appsetstatus.ReasonReady, "auth": appsetstatus.ReasonReady,
		"api": appsetstatus.ReasonDegraded, "web": appsetstatus.ReasonWaitingForWave,
	})
	assert.Equal(t, "waits for wave 0: api (Degraded)", entryOf(set, "web").Cause().Message)
	assert.Nil(t, s.find(kindApplication, "web"))
	assert.Regexp(t, `(?s)Wave -1: 1/1 ready, at release 1.*Wave 0: 1/2 ready, 1 failed, at release 1.*Wave 1: 0/1 ready, waiting`, s.cli("get", "shop").stdout)
}

func TestRolloutWaitsForAFirstWaveThatCannotRender(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commit("shop", map[string]string{"api/pod.yaml": podManifest("api")})
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop, annotations: {appsetstatus.io/sync-waves: "true"}}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators: [{list: {elements: [{name: db, wave: "0"}, {name: api, wave: "1", folder: api}]}}]
  template:
    metadata: {name: "{{.name}}", annotations: {argocd.argoproj.io/sync-wave: "{{.wave}}"}}
    spec: {project: default, source: {repoURL: "$GIT/shop", path: "{{.folder}}"}, destination: {name: in-cluster}}`)

	set := w.waitForReasons("shop", map[string]appsetstatus.Reason{
		"db": appsetstatus.ReasonMissingParameter, "api": appsetstatus.ReasonWaitingForWave,
	})
	assert.Contains(t, entryOf(set, "api").Cause().Message, "waits for wave 0: db")
	assert.Empty(t, w.applicationNames())
}

func TestRolloutThatArgoCDBeganGoesOn(t *testing.T) {
	s := newRolloutShop(newWorld(t), true, []string{"dev"}, []string{"qa"}, []string{"prod"})
	s.applySet(s.groups)
	for _, group := range s.groups {
		s.apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: %[1]s
  labels: {app: %[1]s}
  finalizers: [resources-finalizer.argocd.argoproj.io]
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, name: shop, uid: "%s", controller: true}]
spec: %s`, group[0], s.get(kindSet, "shop").GetUID(), s.applicationSpec(group[0], false)))
	}
	const syncByArgoCD = `operation: {initiatedBy: {username: applicationset-controller, automated: true}, sync: {prune: true}}`
	s.patch(kindApplication, "dev", syncByArgoCD)
	s.markPodReady("dev-v1-a")
	s.eventually(func(t assert.TestingT) { assert.Contains(t, s.timeline(), "dev ready") })
	s.patch(kindApplication, "qa", syncByArgoCD)
	s.get(kindPod, "qa-v1-a")
	s.patchStatus(kindSet, "shop", fmt.Sprintf(`
status:
  conditions: [{type: ErrorOccurred, status: "False", reason: ApplicationSetUpToDate, message: up to date}]
  applicationStatus:
    - {application: dev, step: "1", status: Healthy, message: done, targetRevisions: ["%[1]s"]}
    - {application: prod, step: "3", status: Waiting, message: waiting, targetRevisions: ["%[1]s"]}
    - {application: qa, step: "2", status: Progressing, message: syncing, targetRevisions: ["%[1]s"]}`, s.sha))
	uids := s.applicationUIDs()

	controller := s.startController()
	s.waitForSet("shop", func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, "waits for step 2: qa (Progressing)", entryOf(set, "prod").Cause().Message)
	})
	s.assertRollsOut("takeover", s.groups)

	assert.Equal(t, uids, s.applicationUIDs())
	require.Contains(t, fmt.Sprint(controller.writes()), "/applications/prod")
	assert.NotRegexp(t, "/applications/(dev|qa)", fmt.Sprint(controller.writes()), "what Argo CD synced is left alone")
	progressing := appsetstatus.FindCondition(s.set("shop").Status.Conditions, "RolloutProgressing")
	assert.EqualValues(t, "ApplicationSetRolloutComplete", progressing.Reason)
}
