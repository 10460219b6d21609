// Package check gives the controller's verdict on ApplicationSet manifests before they reach a cluster.
//
// It runs the controller's own generators, templates, validation and planner. What it cannot know, such as the clusters
// when none is among the inputs, is reported as not checked, never as passed or failed.
//
// What a set's author wrote runs in child processes of the calling program's own binary, which turn into workers while
// this package is initialized. The program's main function does not run in them.
package check

import (
	"context"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

type (
	// Options say what a check may use besides its inputs.
	Options = check.Options
	// Limits are those of the controller's flags of the same names.
	Limits = check.Limits
	// ManifestScope is a choice of Applications to render.
	ManifestScope = check.ManifestScope
	// Values names a file of Helm values.
	Values = check.Values
)

type (
	// Result is what a check found, as `appsetstatus check -o json` prints it.
	Result = check.Result
	// Summary counts Applications by verdict, and findings by severity.
	Summary = check.Summary
	// Set is the result for one ApplicationSet.
	Set = check.Set
	// Application is the entry that the controller would record.
	Application = check.Application
	// Finding is a message for the author of a file.
	Finding = check.Finding
	// Location is a place in a file.
	Location = check.Location
	// Severity says how a finding counts.
	Severity = check.Severity
	// Change is a difference from the base.
	Change = check.Change
	// Action is what the controller would do to an Application.
	Action = check.Action
	// Manifests is the comparison of what an Application deploys.
	Manifests = check.Manifests
	// ResourceChange is a difference in one resource that an Application deploys.
	ResourceChange = check.ResourceChange
)

// The values of ManifestScope, Severity and Action, and the reason of an Application that passes.
const (
	ManifestsChanged = check.ManifestsChanged
	ManifestsAll     = check.ManifestsAll
	ManifestsNone    = check.ManifestsNone

	SeverityError      = check.SeverityError
	SeverityWarning    = check.SeverityWarning
	SeverityNotChecked = check.SeverityNotChecked

	ActionCreate = check.ActionCreate
	ActionUpdate = check.ActionUpdate
	ActionDelete = check.ActionDelete
	ActionMove   = check.ActionMove
	ActionKeep   = check.ActionKeep

	ReasonValid = check.ReasonValid
)

// ErrNoSets is wrapped by the error of a check whose inputs hold no ApplicationSet.
var ErrNoSets = check.ErrNoSets

// Run checks the sets in files, in directories and, for "-", on Options.Stdin. It builds kustomizations, and renders
// charts with the helm program. A fault in them is a finding of the result; an error means that the check could not be made.
func Run(ctx context.Context, paths []string, options Options) (*Result, error) {
	return check.Run(ctx, paths, options)
}
