package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// upgrade is a world in which today's controller has taken over what the released one stored.
type upgrade struct {
	*world
	controller *runningController
	// pruning is true while the CRDs are still those of the release.
	pruning bool
	// revision is the commit in the status of the Applications.
	revision string
}

// TestUpgrade starts from each recording. Nothing may change or be lost, and then the story must go on to its end.
func TestUpgrade(t *testing.T) {
	t.Parallel()
	recordings, err := filepath.Glob(filepath.Join(recordingsDir, "*.jsonl*"))
	require.NoError(t, err)
	require.Len(t, recordings, len(upgradeSequels))
	for crdState, pruning := range map[string]bool{"upgraded CRDs": false, "released CRDs": true} {
		t.Run(crdState, func(t *testing.T) {
			t.Parallel()
			cluster := newReleasedCluster(t)
			if !pruning {
				_, err := crds.Install(t.Context(), cluster.Config(), crds.Manage)
				require.NoError(t, err)
			}
			for _, path := range recordings {
				name, _, _ := strings.Cut(filepath.Base(path), ".")
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					require.Contains(t, upgradeSequels, name)
					u := &upgrade{world: newWorldIn(t, cluster), pruning: pruning, revision: markedRevision}
					recording := readRecording(t, filepath.Base(path))
					if !strings.Contains(recording, appsetstatus.AnnotationSyncWaves) {
						restoreRecording(u.world, recording)
						u.takeOver()
					} else if u.takeOverWithReleases(recording); pruning {
						return
					}
					upgradeSequels[name](u)
				})
			}
		})
	}
}

// takeOver starts today's controller, which must keep everything as it is and come to rest, also after a restart.
func (u *upgrade) takeOver() {
	applications := u.list(kindApplication)
	facts := u.lastingFacts()
	observed := u.set(recordedSet).Status.Comparison != nil
	u.controller = u.startController(func(setup *controllerSetup) {
		setup.ProgressiveSyncs = true
		setup.MetricsAddr = u.unusedAddress()
		if observed {
			setup.Mode = controller.Observe
		}
	})
	if !u.pruning {
		u.eventually(func(t assert.TestingT) { assert.NotNil(t, u.set(recordedSet).Status.Controller) })
	}
	u.waitForRest()
	require.Equal(u.t, applications, u.list(kindApplication))
	require.Subset(u.t, u.lastingFacts(), facts) // It may gain a condition.
	assert.Equal(u.t, u.pruning, u.set(recordedSet).Status.Controller == nil, "only the released CRDs prune status.controller")
	assert.Equal(u.t, u.pruning && !observed, slices.Contains(u.set(recordedSet).Status.Warnings, publish.WarningOldCRD))
	if held := u.set(recordedSet).Status.HeldDeletions; held != nil && held.Digest != "" {
		u.waitForPhase(recordedSet, setclient.Stalled)
	}

	stored := u.storedVersions()
	writes := len(u.controller.writes())
	u.restart()
	require.Equal(u.t, applications, u.list(kindApplication))
	// On the released CRDs a restart loses the typed fields, and may hold more.
	if !u.pruning {
		require.Equal(u.t, stored, u.storedVersions())
		assert.Empty(u.t, u.controller.writes()[writes:])
	}
}

// takeOverWithReleases restores a set whose branch the controller now resolves. It may pin the Applications, but may
// neither delete nor sync one. Without the CRD of releases it must change nothing, and say why.
func (u *upgrade) takeOverWithReleases(recording string) {
	u.revision = u.commit("none", map[string]string{"README": "shop"})
	restoreRecording(u.world, strings.NewReplacer(recordedGitURL, u.gitURL, markedRevision, u.revision).Replace(recording))
	applications, uids := u.list(kindApplication), u.applicationUIDs()
	u.controller = u.startController(func(setup *controllerSetup) { setup.MetricsAddr = u.unusedAddress() })
	if u.pruning {
		u.eventually(func(t assert.TestingT) {
			assert.Contains(t, asJSON(u.t, u.set(recordedSet).Status), "releases cannot be stored")
		})
		u.waitForRest()
		assert.Equal(u.t, applications, u.list(kindApplication))
		return
	}
	u.waitForPin(u.revision, "a")
	u.restart()
	require.Equal(u.t, uids, u.applicationUIDs())
	for _, before := range applications {
		after := u.get(kindApplication, before.GetName())
		assert.Equal(u.t, before.Object["operation"], after.Object["operation"], before.GetName())
		assert.Equal(u.t, stringAt(&before, "spec.source.path"), stringAt(after, "spec.source.path"), before.GetName())
	}
}

func (u *upgrade) restart() {
	u.controller.stop()
	u.controller.setup.MetricsAddr = u.unusedAddress() // Another test may take the old port.
	u.controller.start()
	u.waitForRest()
}

// waitForRest waits until the controller has judged the set and has stopped writing. A refresh would show the first
// too, but would make the controller do more than an upgrade does.
func (u *upgrade) waitForRest() {
	u.t.Helper()
	u.eventually(func(t assert.TestingT) {
		assert.Contains(t, u.readEndpoint(u.controller.setup.MetricsAddr, "/metrics"), "appsetstatus_set_condition{")
	})
	u.world.waitForRest()
}

func (u *upgrade) storedVersions() map[string]string {
	versions := map[string]string{}
	for _, object := range slices.Concat(u.list(kindSet), u.list(kindApplication), u.list(kindReport)) {
		versions[object.GetKind()+" "+object.GetName()] = object.GetResourceVersion()
	}
	return versions
}

// lastingFacts are the parts of the status that an upgrade must keep. Messages may be reworded.
func (u *upgrade) lastingFacts() map[string]string {
	status := u.set(recordedSet).Status
	require.Len(u.t, status.Applications, status.Summary.Total, "entries are missing")
	facts := map[string]string{
		"summary":    asJSON(u.t, status.Summary),
		"waves":      asJSON(u.t, status.Waves),
		"comparison": asJSON(u.t, status.Comparison),
	}
	if held := status.HeldDeletions; held != nil {
		facts["held deletions"] = fmt.Sprint(held.Count, held.Examples, held.Digest)
	}
	verdict := []string{string(appsetstatus.Ready), appsetstatus.ConditionReconciling, appsetstatus.ConditionStalled, appsetstatus.ConditionVerdict}
	for _, c := range status.Conditions {
		// A hold did not stall its set then.
		if held := status.HeldDeletions; held == nil || held.Digest == "" || !slices.Contains(verdict, c.Type) {
			facts["condition "+c.Type] = fmt.Sprint(c.Status, " since ", c.LastTransitionTime)
		}
	}
	for _, failure := range status.Failures {
		facts[fmt.Sprint("failure ", failure.Stage, " ", failure.Reason)] = fmt.Sprint(failure.Count, " since ", failure.Since)
	}
	for _, entry := range status.Applications {
		facts[entry.Name+" warnings"] = asJSON(u.t, entry.Warnings)
		for _, c := range entry.Conditions {
			facts[entry.Name+" "+c.Type] = fmt.Sprint(c.Status, " ", c.Reason, " since ", c.LastTransitionTime)
		}
	}
	steps, _, err := unstructured.NestedSlice(u.get(kindSet, recordedSet).Object, "status", "applicationStatus")
	require.NoError(u.t, err)
	for _, item := range steps {
		step := item.(map[string]any)
		facts[fmt.Sprint(step["application"], " in applicationStatus")] = fmt.Sprint(step["status"], " since ", step["lastTransitionTime"])
	}
	return facts
}
