// Package luahook lets a Lua script decide the health of a set, or of each of its Applications.
package luahook

import (
	"context"
	"errors"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/lua"
)

// Hook is a compiled script. It is safe for concurrent use.
//
// A fault of the script is an [*appsetstatus.Error] with [appsetstatus.ReasonHookFailed]. The only other error is that
// of a context which ended.
type Hook struct {
	script *lua.Script
	// ForTenant keeps the interpreter's words, which may quote the ConfigMap, out of the errors of a run.
	ForTenant bool
}

// Fault is an error of a hook whose message leaves out something that the interpreter said.
type Fault struct {
	// Detail is for the controller's log.
	Detail string
	shown  error
}

func (f *Fault) Error() string { return f.shown.Error() }
func (f *Fault) Unwrap() error { return f.shown }

// Compile compiles a hook. The name, CONFIGMAP/KEY, appears in errors. The source does not: any key of any ConfigMap can
// be named as a hook.
func Compile(name, source string) (*Hook, error) {
	script, err := lua.Compile(name, source, lua.Sandbox)
	if err != nil {
		return nil, withhold(err, "this is not a valid script")
	}
	return &Hook{script: script}, nil
}

// EntryOf returns the entry of an Application that was applied, and has this state of its Ready condition.
func EntryOf(name, origin string, ready appsetstatus.State) appsetstatus.Entry {
	var outcome appsetstatus.Outcome
	outcome.Record(appsetstatus.Ready, ready)
	entry := appsetstatus.Entry{Name: name, Origin: origin}
	for _, stage := range appsetstatus.Stages() {
		state := outcome.State(stage)
		entry.Conditions = append(entry.Conditions, appsetstatus.Condition{Type: string(stage), Status: state.Status, Reason: state.Reason, Message: state.Message})
	}
	return entry
}

// Application returns the state of an Application's Ready condition. The entry has the built-in conditions.
//
// A looping hook takes a second each time, so a caller with many Applications stops at the first error.
func (h *Hook) Application(ctx context.Context, app *argo.Application, entry appsetstatus.Entry) (appsetstatus.State, error) {
	result, err := h.script.Run(ctx, map[string]any{"obj": applicationInput(app), "entry": ownEntryInput(&entry, app)})
	if builtIn := entry.Cause().State(); err == nil && result == resultOf(builtIn) {
		return builtIn, nil // A verdict has no room for the reason, which says whether a failure may pass.
	}
	return h.stateOf(result, err)
}

// Set returns the state of a set's Ready condition. The status has all entries and the built-in conditions, and apps
// has the live Applications by the names of their entries.
func (h *Hook) Set(
	ctx context.Context, set *argo.ApplicationSet, status appsetstatus.Status, apps map[string]*argo.Application,
) (appsetstatus.State, error) {
	return h.stateOf(h.script.Run(ctx, map[string]any{"obj": setInput(set, &status, apps)}))
}

// resultOf spells a built-in state as a verdict, which a hook returns to leave that state as it is.
func resultOf(state appsetstatus.State) lua.Result {
	switch {
	case state.IsTrue():
		return lua.Result{Status: "Healthy", Message: state.Message}
	case state.IsFalse():
		return lua.Result{Status: "Degraded", Message: string(state.Reason) + ": " + state.Message}
	}
	return lua.Result{Status: "Progressing", Message: string(state.Reason) + ": " + state.Message}
}

func (h *Hook) stateOf(result lua.Result, err error) (appsetstatus.State, error) {
	if err != nil && h.ForTenant {
		return appsetstatus.State{}, withhold(err, "the script failed")
	}
	if err != nil {
		return appsetstatus.State{}, failure(err)
	}
	message := oneLine(result.Message)
	switch result.Status {
	case "Healthy":
		return appsetstatus.Passed(appsetstatus.ReasonReady, message), nil
	case "Degraded":
		return appsetstatus.Failed(appsetstatus.ReasonDegraded, message), nil
	case "Suspended":
		return appsetstatus.Waiting(appsetstatus.ReasonSuspended, message), nil
	case "Missing":
		return appsetstatus.Waiting(appsetstatus.ReasonMissing, message), nil
	}
	return appsetstatus.Waiting(appsetstatus.ReasonProgressing, message), nil
}

func failure(err error) error {
	if fault, ok := errors.AsType[*lua.Error](err); ok {
		return appsetstatus.Errorf(appsetstatus.ReasonHookFailed, "hook %s", oneLine(fault.Error()))
	}
	return err
}

func withhold(err error, instead string) error {
	fault, ok := errors.AsType[*lua.Error](err)
	if !ok {
		return err
	}
	shown := &lua.Error{Script: fault.Script, Line: fault.Line, Message: instead + "; the controller's log says why"}
	return &Fault{Detail: oneLine(fault.Error()), shown: failure(shown)}
}

// oneLine bounds what a script says, which may be megabytes long.
func oneLine(message string) string {
	const limit = 4096
	if len(message) > limit {
		message = message[:limit] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(message, "")), " ")
}
