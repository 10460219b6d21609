package synchook

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// check is of one sync.
type check struct {
	// app is the last version of the Application, and sync is the operation as Argo CD reported it.
	app  *argo.Application
	sync *argo.OperationState
	findings
}

// findings are what the readings of a sync's hooks have shown.
type findings struct {
	// unread and running have the hooks that are still to be read.
	unread, running []argo.SyncHook
	failed          argo.SyncHook
	// failure is empty unless a hook has failed.
	failure string
}

// open reports whether another reading is needed.
func (f *findings) open() bool { return f.failure == "" && len(f.unread)+len(f.running) > 0 }

// confirmed reports whether Argo CD's report stands.
func (f *findings) confirmed() bool { return f.failure == "" && !f.open() }

func newCheck(app *argo.Application) *check {
	return &check{app, reportedSync(app), findings{unread: hooksOf(app)}}
}

// covers reports whether the check, which may be nil, is of the Application's last sync that ran hooks. Argo CD heals
// only because it thinks that this succeeded, and it clears the state of one operation when it queues the next.
func (c *check) covers(app *argo.Application) bool {
	if c == nil || app == nil || app.UID != c.app.UID {
		return false
	}
	last := reportedSync(app)
	if last == nil || !runsNoHooks(last) {
		return last == nil || reflect.DeepEqual(last, c.sync)
	}
	// At other revisions, a lagging watch may have skipped a whole sync.
	request, synced := last.Operation.Sync, cmp.Or(c.sync.Operation.Sync, &argo.SyncOperation{})
	return request.DryRun || request.Revision == synced.Revision && slices.Equal(request.Revisions, synced.Revisions)
}

func runsNoHooks(operation *argo.OperationState) bool {
	request := operation.Operation.Sync
	return request != nil && (request.DryRun || request.Resources.Partial)
}

// correct returns what stands in place of an operation that is reported as succeeded.
func (c *check) correct(reported *argo.OperationState) *argo.OperationState {
	if c.confirmed() {
		return reported
	}
	state := *c.sync
	state.Phase, state.Message, state.Reported = "Running", "", reported
	if c.failure != "" {
		result := *state.SyncResult
		state.Phase, state.Message, state.SyncResult = "Failed", "it failed after Argo CD had reported its success: "+c.failure, &result
		result.Resources.Failed = c.failed.String()
	} else if len(c.running) > 0 {
		state.Message = c.running[0].String() + " is still running, although Argo CD has reported its success"
	}
	return &state
}

// hooksOf returns those that the success of the Application's last sync rests on, if it belongs to a set.
func hooksOf(app *argo.Application) []argo.SyncHook {
	sync := reportedSync(app)
	if sync == nil || sync.Phase != "Succeeded" || sync.SyncResult == nil || argo.OwnerName(app) == "" {
		return nil
	}
	if runsNoHooks(sync) {
		return app.Status.Resources.Hooks // It has replaced the result of the sync that ran them.
	}
	return sync.SyncResult.Resources.Hooks
}

// reportedSync returns the last operation as Argo CD has it, or nil.
func reportedSync(app *argo.Application) *argo.OperationState {
	if app == nil || app.Status.OperationState == nil {
		return nil
	}
	return cmp.Or(app.Status.OperationState.Reported, app.Status.OperationState)
}
