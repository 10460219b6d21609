package e2e

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var recordWith = flag.String("record-with", "", "the absolute path of appsetstatus as built from f0eed89, to make its recording anew")

const unpinnedRecording = "f0eed89/soak-and-approval.jsonl"

var (
	unpinnedNames   = []string{"api-production", "api-staging", "web-production", "web-staging"}
	unpinnedReasons = demoReasons{"api-production": "WaitingForApproval", "api-staging": "Ready", "web-production": "Soaking", "web-staging": "Ready"}
)

// applyTwoLanes has a soak in the lane web, and an approval in the lane api.
func (w *world) applyTwoLanes(soak, approval string) {
	w.applyDemo(demoList(
		laneStage("web", "staging", 0, soak, ""), laneStage("web", "production", 1, "", ""),
		laneStage("api", "staging", 0, "", ""), laneStage("api", "production", 1, "", approval),
	), demoInWaves, demoInLanes, demoSelfHealing)
}

func TestUpgradeFromBeforePinsStartsNoSyncAndLosesNothing(t *testing.T) {
	w := newWorld(t)
	first, second := w.commitRelease("a", unpinnedNames...), w.commitRelease("b", unpinnedNames...)
	restoreRecording(w, strings.ReplaceAll(readRecording(t, unpinnedRecording), recordedGitURL, w.gitURL))
	uids, began := w.applicationUIDs(), w.restoreSoak("web-staging")
	history := w.recordHistory(kindApplication)
	w.startArgoCD()
	controller := w.startController()

	w.waitForPin(second, "web-staging", "api-staging")
	w.waitForPin(first, "web-production")
	w.waitForRequest("api-production", second)
	w.waitForPin(first, "api-production")
	w.eventually(func(t assert.TestingT) {
		for _, app := range w.list(kindApplication) {
			assert.True(t, syncsAutomatically(&app), app.GetName())
			assert.Equal(t, stringAt(&app, "spec.source.targetRevision"), stringAt(&app, "status.sync.comparedTo.source.targetRevision"))
		}
	})
	controller.restart()
	w.refreshSet(demo)
	assert.Equal(t, began, entryOf(w.waitForReasons(demo, unpinnedReasons), "web-staging").Rollout.Soak.Since)
	assert.Equal(t, uids, w.applicationUIDs())
	for _, app := range history.all() {
		require.Nil(t, app.Object["operation"], "%s was synced", app.GetName())
	}

	w.succeed("approve", demo, "--yes")
	w.waitForDeployed("v1-b", "api-production")
	assert.Equal(t, "v1-a", w.deployedRelease("web-production"))
	w.applyTwoLanes("1s", "required")
	w.waitForDeployed("v1-b", "web-production")
	w.waitForPhase(demo, setclient.Ready)
}

// restoreSoak moves the start of a recorded soak to just after the restored Application was created, since no soak can be
// older than its Application. It returns once a soak that started anew would have another time.
func (w *world) restoreSoak(name string) metav1.Time {
	began := w.get(kindApplication, name).GetCreationTimestamp()
	set := w.get(kindSet, demo)
	for _, item := range set.Object["status"].(map[string]any)["applications"].([]any) {
		if entry := item.(map[string]any); entry["name"] == name {
			require.NoError(w.t, unstructured.SetNestedField(entry, began.UTC().Format(time.RFC3339), "rollout", "soak", "since"))
		}
	}
	require.NoError(w.t, w.client.Status().Update(w.ctx(), set))
	time.Sleep(time.Until(began.Add(2 * time.Second)))
	return began
}

func TestRecordBeforePins(t *testing.T) {
	if *recordWith == "" {
		t.Skip("needs -record-with")
	}
	w := newWorldWithOwnCluster(t)
	installed := runCommand(t, w.command(*recordWith, "crds", "install"))
	require.Zero(t, installed.exitCode, installed.stderr)
	w.commitRelease("a", unpinnedNames...)
	w.startArgoCD()
	old := w.command(*recordWith, "controller", "--namespace", w.namespace, "--metrics-addr=0", "--probe-addr=0", "--webhook-addr=0")
	old.Stderr = t.Output()
	require.NoError(t, old.Start())
	t.Cleanup(func() { _ = old.Wait() }) // The end of the test's context kills it.
	w.applyTwoLanes("", "")
	w.waitForPhase(demo, setclient.Ready)
	w.applyTwoLanes("1h", "required")
	w.waitForPhase(demo, setclient.Ready)
	w.commitRelease("b", unpinnedNames...)
	for _, name := range unpinnedNames {
		w.refreshApplication(name)
	}
	w.waitForDeployed("v1-b", "web-staging", "api-staging")
	w.waitForReasons(demo, unpinnedReasons)
	w.waitForRest()
	w.waitForReasons(demo, unpinnedReasons)
	require.NoError(t, old.Process.Kill())

	deployed := slices.DeleteFunc(w.list(kindConfigMap), func(o unstructured.Unstructured) bool { return !slices.Contains(unpinnedNames, o.GetName()) })
	var lines strings.Builder
	for _, object := range slices.Concat(w.list(kindSet), w.list(kindApplication), w.list(kindReport), deployed) {
		object.SetManagedFields(nil)
		lines.WriteString(asJSON(t, object.Object) + "\n")
	}
	recording := strings.NewReplacer(w.namespace, recordedNamespace, w.gitURL, recordedGitURL).Replace(lines.String())
	require.NoError(t, os.WriteFile(filepath.Join(recordingsDir, unpinnedRecording), []byte(recording), 0o600))
}
