// Package hooks runs the Lua hooks of a set outside the controller, with the controller's inputs and limits.
package hooks

import (
	"context"

	"github.com/appsetstatus/appsetstatus/internal/judge"
)

type (
	// Script is the source of a hook. The zero value is none.
	Script = judge.HookScript
	// Input is a set, its Applications and its hooks.
	Input = judge.HookInput
	// Output has the verdicts that the controller would record.
	Output = judge.HookOutput
	// Verdict is the health of a set or an Application.
	Verdict = judge.HookVerdict
)

// Evaluate runs the hooks. For a fault of a script, its error is an *appsetstatus.Error with the reason HookFailed.
func Evaluate(ctx context.Context, in Input) (Output, error) { return judge.EvaluateHooks(ctx, in) }
