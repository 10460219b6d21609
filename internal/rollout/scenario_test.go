package rollout

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// installed has db, api and web rolled out in steps 1, 2 and 3, each following the given branch.
func installed(t *testing.T, follows ...int) (w *world, db, api, web *simApp) {
	follows = append(follows, 0, 0, 0)
	db = &simApp{name: "db", group: 1, branches: follows[0:1]}
	api = &simApp{name: "api", group: 2, branches: follows[1:2]}
	web = &simApp{name: "web", group: 3, branches: follows[2:3]}
	w = newWorld(t, rollingSync(t, "1", "1", "1"), db, api, web)
	w.settle()
	w.requireRolledOut()
	require.Equal(t, []string{"db@0", "api@0", "web@0"}, w.syncs)
	w.syncs, w.refreshes, w.now = nil, 0, w.now.Add(time.Minute)
	return w, db, api, web
}

// notice makes Argo CD compare an Application, and the controller see it.
func (w *world) notice(a *simApp) {
	w.compare(a)
	w.compare(a)
	a.view = a.live
	w.reconcile(faults{})
}

func (w *world) runUntil(reached func() bool) {
	for i := 0; !reached(); i++ {
		require.Less(w.t, i, 200, "the awaited state never comes")
		w.step()
		w.now = w.now.Add(100 * time.Millisecond)
	}
}

func TestCommitGoesOutInOrderWhoeverNoticesIt(t *testing.T) {
	for first := range 3 {
		w, _, _, _ := installed(t)
		w.commit(0, w.apps...)
		w.notice(w.apps[first])
		w.settle()
		w.requireRolledOut()
		assert.Equal(t, []string{"db@2", "api@2", "web@2"}, w.syncs)
		assert.LessOrEqual(t, w.refreshes, 3*len(w.apps))
	}
}

func TestLastGroupRefreshesOtherRepositoriesAndWaits(t *testing.T) {
	w, db, _, web := installed(t, 2, 1, 0)
	w.commit(2, db)
	w.commit(0, web)
	w.notice(web)
	assert.Equal(t, appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave,
		"waits for a refresh of api (step 2), db (step 1), which may have a commit to sync first"), w.last.Members[2].Waiting)
	assert.True(t, w.last.Waves[2].Waiting)
	w.settle()
	w.requireRolledOut()
	assert.Equal(t, []string{"db@2", "web@3"}, w.syncs)
}

func TestCommitThatLeavesEarlierGroupsUnchanged(t *testing.T) {
	w, db, _, web := installed(t)
	w.commit(0, web)
	w.notice(db)
	assert.Zero(t, w.refreshes)
	w.notice(web)
	w.settle()
	w.requireRolledOut()
	assert.Equal(t, []string{"web@2"}, w.syncs)
}

func TestRefreshesEndWhateverTheClocks(t *testing.T) {
	w, db, _, web := installed(t, 2, 1, 0)
	db.update(func(app *argo.Application) { app.Status.ReconciledAt.Time = w.now.Add(24 * time.Hour) })
	db.view = db.live
	w.commit(0, web)
	w.notice(web)
	w.settle()
	w.requireRolledOut()
	assert.LessOrEqual(t, w.refreshes, 9)
	assert.Less(t, w.now.Sub(epoch), 2*time.Minute)
}

func TestLaterGroupsSkipACommitThatFailed(t *testing.T) {
	w, db, api, web := installed(t)
	w.commit(0, w.apps...)
	w.notice(web)
	w.runUntil(func() bool { return running(db.live) })
	w.operate(db, true)
	w.settle()
	w.now = w.now.Add(time.Hour)
	w.notice(db)
	w.settle()
	assert.Equal(t, []string{"db@2"}, w.syncs, "the failed sync is not retried")
	assert.Equal(t, "waits for step 1: db (SyncFailed)", w.last.Members[2].Waiting.Message)
	assert.Equal(t, []appsetstatus.Wave{
		{Number: 1, Total: 1, Failed: 1}, {Number: 2, Total: 1, Waiting: true}, {Number: 3, Total: 1, Waiting: true},
	}, w.last.Waves)

	w.commit(0, db)
	w.notice(api)
	w.settle()
	w.requireRolledOut()
	assert.Equal(t, []string{"db@2", "db@3", "api@3", "web@3"}, w.syncs)
}

func TestNewDestinationRetriesAFailedSync(t *testing.T) {
	w, db, _, _ := installed(t)
	w.changeTemplate(false, db)
	w.runUntil(func() bool { return running(db.live) })
	w.operate(db, true)
	w.settle()
	w.changeTemplate(true, db)
	w.reconcile(faults{lostStatus: true})
	w.now = w.now.Add(time.Second)
	w.settle()
	w.requireRolledOut()
	assert.Equal(t, []string{"db@0", "db@0"}, w.syncs)
}

func TestRevertedTemplateIsSyncedAgain(t *testing.T) {
	w, db, _, _ := installed(t)
	original := db.rendered
	w.changeTemplate(false, db)
	w.runUntil(func() bool { return db.health == "Progressing" })
	db.rendered, db.templates = original, db.templates[:1]
	w.settle()
	w.requireRolledOut()
}

func TestRollingSyncLeavesDriftAlone(t *testing.T) {
	w, _, _, web := installed(t)
	// The last sync is then at an older commit, which must not make the drift look like a change.
	w.commit(0)
	w.notice(web)
	w.settle()
	web.drifted, web.stale = true, true
	w.settle()
	assert.True(t, web.drifted)
	assert.Equal(t, statusHealthy, w.inherited[2].Status)
}

func TestRollingSyncReportsAsArgoCD(t *testing.T) {
	w, _, api, web := installed(t)
	w.changeTemplate(false, w.apps...)
	w.reconcile(faults{})
	assert.Equal(t, w.prepared(web).Spec, web.live.Spec, "specs are written at once")
	assert.Equal(t, appsetstatus.Passed("ApplicationSetModified", "rolling out step 1"), *w.last.RolloutProgressing)
	var seen []string
	w.runUntil(func() bool {
		seen = append(seen, w.inherited[0].Status)
		return w.last.RolloutProgressing.IsFalse()
	})
	assert.Equal(t, []string{statusWaiting, statusPending, statusProgressing, statusHealthy}, slices.Compact(seen))
	entry := w.inherited[0]
	assert.Equal(t, []any{api.name, "2", []string{"0"}}, []any{entry.Application, entry.Step, entry.TargetRevisions})
	assert.EqualValues(t, "ApplicationSetRolloutComplete", w.last.RolloutProgressing.Reason)
}

func TestTakeoverContinuesARollout(t *testing.T) {
	for name, onlyDestination := range map[string]bool{"new path": false, "new destination": true} {
		t.Run(name, func(t *testing.T) {
			w, db, api, web := installed(t)
			w.changeTemplate(onlyDestination, w.apps...)
			w.runUntil(func() bool { return running(api.live) })
			// Argo CD leaves only applicationStatus, and does not pin its operations.
			clear(w.previous)
			api.update(func(app *argo.Application) { app.Status.OperationState.Operation.Sync = &argo.SyncOperation{} })
			since := w.inherited[1].LastTransitionTime
			assert.False(t, slices.ContainsFunc(w.input().Members, func(m Member) bool { return m.Outdated }))
			w.settle()
			w.requireRolledOut()
			assert.Equal(t, []string{db.name + "@0", api.name + "@0", web.name + "@0"}, w.syncs)
			assert.Equal(t, since, w.inherited[1].LastTransitionTime)
		})
	}
}

func TestTakeoverLeavesDriftAlone(t *testing.T) {
	w, db, _, _ := installed(t)
	w.commit(0)
	w.notice(db)
	db.drifted, db.stale = true, true
	clear(w.previous)
	w.compare(db)
	w.settle()
	assert.Empty(t, w.syncs)
}
