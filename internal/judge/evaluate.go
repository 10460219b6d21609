package judge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/luahook"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/lua"
)

// stallAfter is the default of the controller's flag.
const stallAfter = 2 * time.Minute

// HookScript is the source of a hook. The zero value is none.
type HookScript struct {
	// Name appears in errors.
	Name, Source string
}

// HookInput is a set, its Applications and its hooks.
type HookInput struct {
	SetHook, ApplicationHook HookScript
	// Set is JSON. Without it, the Applications are those of a set without annotations.
	Set json.RawMessage
	// Applications are JSON. Each is judged anew, and an entry of the set's status that has none stays as it is.
	Applications []json.RawMessage
}

// HookVerdict is the health of a set or an Application, in the words of a hook.
type HookVerdict struct {
	Namespace, Name string
	lua.Result
}

// HookOutput has what the controller would record. Where there is no hook, that is the built-in verdict.
type HookOutput struct {
	Set          HookVerdict
	Applications []HookVerdict
}

// EvaluateHooks runs hooks outside the controller, with its inputs and limits. For a fault of a script, its error is
// an [*appsetstatus.Error] with the reason HookFailed.
func EvaluateHooks(ctx context.Context, in HookInput) (HookOutput, error) {
	e, err := newEvaluation(in)
	if err != nil {
		return HookOutput{}, err
	}
	var out HookOutput
	for i, encoded := range in.Applications {
		app := &argo.Application{}
		if err := json.Unmarshal(encoded, app); err != nil {
			return HookOutput{}, fmt.Errorf("reading Application %d: %w", i+1, err)
		}
		state, err := e.judge(ctx, app)
		if err != nil {
			return HookOutput{}, err
		}
		out.Applications = append(out.Applications, HookVerdict{app.Namespace, app.Name, resultOf(state)})
	}
	state, err := e.judgeSet(ctx)
	out.Set = HookVerdict{e.set.Namespace, e.set.Name, resultOf(state)}
	return out, err
}

type evaluation struct {
	setHook, applicationHook *luahook.Hook
	set                      argo.ApplicationSet
	settings                 annotations.Settings
	apps                     map[string]*argo.Application
	entries                  map[string]appsetstatus.Entry
}

func newEvaluation(in HookInput) (*evaluation, error) {
	e := &evaluation{apps: map[string]*argo.Application{}, entries: map[string]appsetstatus.Entry{}}
	if in.Set != nil {
		if err := json.Unmarshal(in.Set, &e.set); err != nil {
			return nil, fmt.Errorf("reading the set: %w", err)
		}
	}
	if e.settings = annotations.Read(e.set.Annotations, plan.Limit{}); len(e.settings.Problems) > 0 {
		return nil, e.settings.Problems[0]
	}
	for _, entry := range e.set.Status.Applications {
		e.entries[entry.Name] = entry
	}
	var setErr, applicationErr error
	e.setHook, setErr = compile(in.SetHook)
	e.applicationHook, applicationErr = compile(in.ApplicationHook)
	return e, cmp.Or(setErr, applicationErr)
}

// compile gives the interpreter's words, which the controller only logs.
func compile(script HookScript) (*luahook.Hook, error) {
	if script == (HookScript{}) {
		return nil, nil
	}
	compiled, err := luahook.Compile(script.Name, script.Source)
	if fault, ok := errors.AsType[*luahook.Fault](err); ok {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonHookFailed, "hook %s", fault.Detail)
	}
	return compiled, err
}

func (e *evaluation) judge(ctx context.Context, app *argo.Application) (state appsetstatus.State, err error) {
	recorded, isRecorded := e.entries[app.Name]
	state = ruleOf(e.settings, e.set.Status.Revision).Judge(app)
	if e.applicationHook != nil {
		if state, err = e.applicationHook.Application(ctx, app, luahook.EntryOf(app.Name, recorded.Origin, state)); err != nil {
			return state, err
		}
	}
	e.apps[app.Name] = app
	if !isRecorded || recorded.FollowsHealth() {
		recorded.Name = app.Name
		recorded.Conditions = luahook.EntryOf(app.Name, recorded.Origin, state).Conditions
		e.entries[app.Name] = recorded
	}
	return state, nil
}

// judgeSet computes the status again, since the stored one has the verdict of a hook in place of the built-in one.
func (e *evaluation) judgeSet(ctx context.Context) (appsetstatus.State, error) {
	stored := e.set.Status.Status
	in := appsetstatus.Input{
		Generation: e.set.Generation, Stamp: e.settings.Stamp, Warnings: stored.Warnings, Previous: stored,
		Now: time.Now(), StallAfter: stallAfter, MinReady: e.settings.MinApplications,
	}
	for _, entry := range e.entries {
		outcome := appsetstatus.Outcome{Name: entry.Name, Origin: entry.Origin, Owner: entry.Owner, Warnings: entry.Warnings, Excused: entry.Excused}
		for _, stage := range appsetstatus.Stages() {
			outcome.Record(stage, appsetstatus.FindCondition(entry.Conditions, stage).State())
		}
		in.Outcomes = append(in.Outcomes, outcome)
	}
	status := appsetstatus.Compute(in)
	status.Waves = stored.Waves
	status.HeldDeletions = stored.HeldDeletions
	if e.setHook != nil {
		return e.setHook.Set(ctx, &e.set, status, e.apps)
	}
	ready := appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).State()
	if isStalled := appsetstatus.FindCondition(status.Conditions, appsetstatus.ConditionStalled).State().IsTrue(); ready.IsFalse() && !isStalled {
		return appsetstatus.Waiting(ready.Reason, ready.Message), nil
	}
	return ready, nil
}

func resultOf(state appsetstatus.State) lua.Result {
	result := lua.Result{Status: "Progressing", Message: redact.Text(state.Message)}
	switch {
	case state.IsTrue():
		result.Status = "Healthy"
	case state.IsFalse():
		result.Status = "Degraded"
	case state.Reason == appsetstatus.ReasonSuspended, state.Reason == appsetstatus.ReasonMissing:
		result.Status = string(state.Reason)
	}
	return result
}
