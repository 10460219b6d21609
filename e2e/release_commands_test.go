package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// demoSmokeGate gives wave 0 the gate smoke.
const demoSmokeGate = `spec: {template: {metadata: {annotations: {appsetstatus.io/gates: '{{if eq .wave "0"}}smoke{{end}}'}}}}`

func TestGatePromoteRollBackAndResume(t *testing.T) {
	w := newWorld(t)
	names := []string{"staging", "production"}
	first := w.commitRelease("a", names...)
	w.startArgoCD()
	controller := w.startController()
	w.applyDemo(demoList(demoStage("staging", 0, "", ""), demoStage("production", 1, "", "")), demoInWaves, demoSmokeGate, demoAutomated)
	stage := func(release string) string {
		commit := w.commitRelease(release, names...)
		w.refreshSet(demo)
		w.succeed("wait", demo, "--wave=0", "--revision", commit, "--timeout", patience.String())
		assert.Equal(t, "v1-"+release, w.deployedRelease("staging"))
		return commit
	}
	w.waitForDemoReason("production", appsetstatus.ReasonWaitingForGate)
	refused := w.cli("gate", demo, "smoek", "--revision", first, "--pass")
	assert.Equal(t, 1, refused.exitCode)
	assert.Contains(t, refused.stderr, "the set has: smoke")
	w.succeed("gate", demo, "smoke", "--revision", first, "--pass")
	w.waitForPhase(demo, setclient.Ready)

	second := stage("b")
	w.succeed("gate", demo, "smoke", "--revision", second, "--fail", "--message", "checkout is down")
	assert.Contains(t, entryOf(w.waitForDemoReason("staging", appsetstatus.ReasonGateFailed), "staging").Cause().Message, "checkout is down")
	assert.Regexp(t, `\n2 TIME GateFailed waits `+second[:7]+` .*\n1 TIME - runs `+first[:7], steady(w.succeed("releases", demo)))

	third := stage("c")
	assert.Equal(t, "v1-a", w.deployedRelease("production"))
	w.succeed("promote", demo, "--revision", third, "--reason", "hot fix")
	w.waitForDeployed("v1-c", "production")
	w.waitForPhase(demo, setclient.Ready)

	// Release 2 was never finished, so it is no place to go back to.
	assert.Contains(t, w.succeed("rollback", demo, "--reason", "worse than before", "--yes"), "Rolled back to release 1 at "+first[:7])
	controller.kill()
	fourth := w.commitRelease("d", names...)
	controller.start()
	w.refreshSet(demo)
	w.waitForDeployed("v1-a", names...)
	w.waitForReasons(demo, demoReasons{"staging": "RolledBack", "production": "RolledBack"})
	assert.Contains(t, w.succeed("releases", demo), "rolled back to release 1")
	w.waitForPin(first, names...)

	w.succeed("resume", demo)
	w.waitForDeployed("v1-d", "staging")
	w.waitForDemoReason("production", appsetstatus.ReasonWaitingForGate)
	assert.Equal(t, "v1-a", w.deployedRelease("production"))
	w.succeed("gate", demo, "smoke", "--revision", fourth, "--pass")
	w.waitForDeployed("v1-d", "production")
	assert.Regexp(t, `(?s)admin, unverified Pass was refused.*Passed the gate smoke on release 1.*Failed the gate smoke on release 2.*`+
		`Promoted release 3 at `+third[:7]+`: hot fix.*Rolled back to release 1.*Ended the rollback.*Passed the gate smoke on release 4`,
		steady(w.succeed("history", demo)))
}

func TestApproveShowsEveryCommitOfAPush(t *testing.T) {
	w := newWorld(t)
	first := w.commitRelease("a", "web")
	w.startArgoCD()
	controller := w.startController()
	w.applyDemo(demoList(demoStage("web", 0, "", "required")), demoInWaves, demoAutomated)
	w.waitForRequest("web", first)
	w.succeed("approve", demo, "--yes")
	w.waitForPhase(demo, setclient.Ready)

	controller.stop()
	second, third := w.commitRelease("b", "web"), w.commitRelease("c", "web")
	controller.start()
	w.waitForRequest("web", third)
	shown := w.succeed("approve", demo, "--yes")

	assert.Regexp(t, `commit: +`+third[:7]+` .*\n +commit: +`+second[:7]+` .*\nApproved`, shown)
	w.waitForDeployed("v1-c", "web")
}

func TestARequestIsNotForALaterSetOfTheSameName(t *testing.T) {
	w := newWorld(t)
	commit := w.commitRelease("a", "web")
	w.startController()
	create := func() appsetstatus.Entry {
		w.applyDemo(demoList(demoStage("web", 0, "", "required")), demoInWaves)
		return w.waitForRequest("web", commit)
	}
	shown, deleted := create(), w.set(demo)
	w.delete(kindSet, demo)
	w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindSet, demo)) })
	require.Equal(t, shown.Rollout.Approval.Release, create().Rollout.Approval.Release, "only the set should differ")

	w.request(deleted, setclient.ApprovalRequest([]appsetstatus.Entry{shown}))
	w.refreshSet(demo)
	w.waitForRequest("web", commit)
	w.consistently(demoQuiet, func(t assert.TestingT) { assert.Empty(t, w.applicationNames()) })
	w.succeed("approve", demo, "--yes")
	w.waitForApplications("web")
}

func TestAPauseOutlivesAReplacedSetAndEndsOnTime(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	w.makeDemoReady([]string{"web"})
	w.succeed("pause", demo, "--reason", "incident")
	controller.kill()
	replaced := w.get(kindSet, demo)
	replaced.SetAnnotations(nil)
	require.NoError(t, w.client.Update(w.ctx(), replaced))
	w.applyDemo(demoList("web", "new"))
	controller.start()
	w.waitForDemoReason("new", appsetstatus.ReasonPaused)
	assert.Equal(t, []string{"web"}, w.applicationNames())

	assert.Contains(t, w.succeed("pause", demo, "--for", "3s"), ", until ")
	w.waitForApplications("web", "new")
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Empty(t, set.Status.Pauses) })
}
