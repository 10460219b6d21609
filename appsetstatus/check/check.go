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

// Options and the types of its fields say what a check may use besides its inputs.
type (
	Options       = check.Options
	Limits        = check.Limits
	ManifestScope = check.ManifestScope
	Values        = check.Values
)

// Result and its parts are what a check found, as `appsetstatus check -o json` prints it.
type (
	Result         = check.Result
	Summary        = check.Summary
	Set            = check.Set
	Application    = check.Application
	Finding        = check.Finding
	Location       = check.Location
	Severity       = check.Severity
	Change         = check.Change
	Action         = check.Action
	Manifests      = check.Manifests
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
