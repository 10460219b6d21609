package e2e

import (
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// upgradeSequels say how each recording goes on. The README beside the recordings says what led up to it.
var upgradeSequels = map[string]func(*upgrade){
	"over-limit":      shrinkFiveToTwo,
	"over-percentage": shrinkFiveToTwo,
	"takeover": func(u *upgrade) {
		u.assertHoldLasts(append(u.rows(), "b"), "c")
		u.confirm("c")
	},
	"failing-element": func(u *upgrade) {
		u.assertHoldLasts([]string{"a"}, "b", "c", "d", "e", "f") // The default limit is new.
		u.confirm("b", "c", "d", "e", "f")
		if !u.pruning {
			u.waitForPhase(recordedSet, setclient.Ready)
		}
	},
	"failing-element-over-limit": func(u *upgrade) {
		u.assertHoldLasts([]string{"a"}, "b", "c", "d", "e", "f")
		shrinkFiveToTwo(u)
	},
	"shards": func(u *upgrade) {
		inSet, err := u.sets.Get(u.ctx(), setclient.Query{Namespace: u.namespace, Name: recordedSet})
		require.NoError(u.t, err)
		require.NotEmpty(u.t, entryOf(inSet, "a").Name)
		require.Empty(u.t, entryOf(inSet, "z").Name, "z must be only in a report")
		u.assertHoldLasts(append(u.rows(), "a"), "y", "z")
		u.confirm("y", "z")
	},
	"confirmed-deletions": finishDeletions,
	"released-deletions":  finishDeletions,
	"sync-waves":          finishRollout,
	"rolling-sync":        finishRollout,
	"adopted":             endAdoptionAndHoldAnew,
	"observed":            catchUpAsArgoCD,
}

func shrinkFiveToTwo(u *upgrade) {
	u.assertHoldLasts([]string{"a", "b", "c", "d"}, "e", "f")
	u.confirm("e", "f")
}

// finishDeletions lets the Applications go from the last wave down. More remain than the limit allows.
func finishDeletions(u *upgrade) {
	u.markHealthy("a", "b", "c")
	remaining := []string{"a", "b", "c", "d"}
	for last := len(remaining) - 1; last > 0; last-- {
		u.waitForApplications(remaining[:last]...)
		u.restart()
		require.Equal(u.t, remaining[:last], u.applicationNames(), "%s is not gone yet", remaining[last])
		require.Nil(u.t, u.set(recordedSet).Status.HeldDeletions)
		u.patch(kindApplication, remaining[last], `metadata: {finalizers: null}`)
	}
	u.waitForReasons(recordedSet, map[string]appsetstatus.Reason{"a": appsetstatus.ReasonReady})
}

func finishRollout(u *upgrade) {
	var synced []string
	u.eventually(func(t assert.TestingT) {
		for _, app := range u.list(kindApplication) {
			if u.answerAsArgoCD(&app) {
				synced = append(synced, app.GetName()+" at "+stringAt(&app, "spec.source.path"))
			}
		}
		phase, why := u.set(recordedSet).Verdict()
		assert.Equal(t, setclient.Ready, phase, why)
	})
	assert.Equal(u.t, []string{"b at v2/web", "c at v2/web"}, synced)
}

// endAdoptionAndHoldAnew also shows that a hold which today's controller makes can be stored under either CRDs.
func endAdoptionAndHoldAnew(u *upgrade) {
	require.NotEmpty(u.t, entryOf(u.set(recordedSet), "b").Warnings)
	u.patch(kindSet, recordedSet, `metadata: {annotations: {appsetstatus.io/max-deletions: "1"}}`)
	u.setRows("a", "b", "c")
	u.waitForApplications("a", "b", "c")
	u.waitForSet(recordedSet, func(t assert.TestingT, set *setclient.Set) { assert.Empty(t, entryOf(set, "b").Warnings) })

	u.assertHoldLasts([]string{"a"}, "b", "c")
	u.assertHoldLasts([]string{"a", "b"}, "c")
	u.confirm("c")
}

func catchUpAsArgoCD(u *upgrade) {
	missing := withoutIdentity(u.get(kindApplication, "same"))
	missing.SetName("missing")
	require.NoError(u.t, u.client.Create(u.ctx(), missing))
	u.delete(kindApplication, "extra")
	u.patch(kindApplication, "different", `spec: {source: {path: v1/web}}`)
	u.markHealthy("different", "missing")
	u.waitForSet(recordedSet, func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, &appsetstatus.Comparison{Same: 3}, set.Status.Comparison)
		assert.Empty(t, entryOf(set, "different").Warnings)
	})
	u.waitForPhase(recordedSet, setclient.Ready)
}

// rows returns the names in the set's list.
func (u *upgrade) rows() []string {
	generators, _, err := unstructured.NestedSlice(u.get(kindSet, recordedSet).Object, "spec", "generators")
	require.NoError(u.t, err)
	elements, _, err := unstructured.NestedSlice(generators[0].(map[string]any), "list", "elements")
	require.NoError(u.t, err)
	var names []string
	for _, element := range elements {
		names = append(names, element.(map[string]any)["name"].(string))
	}
	return names
}

func (u *upgrade) setRows(names ...string) {
	var elements []map[string]string
	for _, name := range names {
		elements = append(elements, map[string]string{"name": name, "team": "web"})
	}
	u.patch(kindSet, recordedSet, `spec: {generators: [{list: {elements: `+asJSON(u.t, elements)+`}}]}`)
}

// assertHoldLasts gives the set these rows. Nothing may be deleted, and exactly held must wait, also after a restart.
func (u *upgrade) assertHoldLasts(rows []string, held ...string) {
	u.t.Helper()
	uids := u.applicationUIDs()
	check := func(when string) {
		u.t.Helper()
		u.waitForObserved(recordedSet)
		u.waitForRest()
		require.Equal(u.t, uids, u.applicationUIDs(), "an Application was deleted %s", when)
		u.waitForSet(recordedSet, func(t assert.TestingT, set *setclient.Set) {
			var names []string
			for _, entry := range set.HeldDeletions() {
				names = append(names, entry.Name)
			}
			assert.Equal(t, held, names, when)
		})
	}
	u.setRows(rows...)
	check("after the edit")
	u.restart()
	u.refreshSet(recordedSet)
	check("after the restart")
}

// confirm approves the held deletions, which must take exactly these Applications away. That needs today's CRDs.
func (u *upgrade) confirm(doomed ...string) {
	u.t.Helper()
	survivors := u.applicationUIDs()
	maps.DeleteFunc(survivors, func(name string, _ types.UID) bool { return slices.Contains(doomed, name) })
	result := u.cli("confirm", recordedSet, "--yes")
	if u.pruning {
		assert.NotZero(u.t, result.exitCode)
		assert.Contains(u.t, result.stderr, "run 'appsetstatus crds install'")
		assert.Subset(u.t, u.applicationNames(), doomed)
		return
	}
	require.Zero(u.t, result.exitCode, result.stderr)
	u.waitForSet(recordedSet, func(t assert.TestingT, set *setclient.Set) {
		assert.Nil(t, set.Status.HeldDeletions)
		assert.Equal(t, survivors, u.applicationUIDs())
	})
}

// answerAsArgoCD carries out an Application's operation or its automated sync, or compares it if it has changed or asks for that.
// It reports whether it synced. Argo CD would need the very repository and commit of the recording.
func (u *upgrade) answerAsArgoCD(app *unstructured.Unstructured) bool {
	const refresh = "argocd.argoproj.io/refresh"
	path := stringAt(app, "spec.source.path")
	operation, syncing := app.Object["operation"]
	_, refreshing := app.GetAnnotations()[refresh]
	if !syncing && syncsAutomatically(app) && stringAt(app, "status.operationState.syncResult.source.path") != path {
		operation, syncing = map[string]any{"initiatedBy": map[string]any{"automated": true}, "sync": map[string]any{"revision": u.revision}}, true
	}
	compared := stringAt(app, "status.sync.comparedTo.source.path") == path &&
		stringAt(app, "status.sync.comparedTo.source.targetRevision") == stringAt(app, "spec.source.targetRevision")
	if !syncing && !refreshing && compared {
		return false
	}
	now := time.Now().UTC().Format(time.RFC3339)
	source := app.Object["spec"].(map[string]any)["source"]
	status := app.Object["status"].(map[string]any)
	status["reconciledAt"] = now
	if syncing {
		status["operationState"] = map[string]any{
			"phase": "Succeeded", "operation": operation, "startedAt": now, "finishedAt": now,
			"syncResult": map[string]any{"revision": u.revision, "source": source},
		}
	}
	sync := status["sync"].(map[string]any)
	sync["comparedTo"].(map[string]any)["source"] = source
	sync["status"] = "OutOfSync"
	if stringAt(app, "status.operationState.syncResult.source.path") == path {
		sync["status"] = "Synced"
	}
	delete(app.Object, "operation")
	unstructured.RemoveNestedField(app.Object, "metadata", "annotations", refresh)
	err := u.client.Update(u.ctx(), app)
	if apierrors.IsConflict(err) {
		return false
	}
	require.NoError(u.t, err)
	return syncing
}
