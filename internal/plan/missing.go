package plan

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

// refuseMissingParameters fails a step whose write would put the text of a missing parameter into its Application. Text
// that is there already, or that an ignore rule or the policy keeps out, only gives a warning.
//
// The step keeps its name, so it holds other deletions only as any does whose Application cannot be created.
func (d *draft) refuseMissingParameters(step *Step) {
	if len(step.Missing) == 0 {
		return
	}
	var written any = step.Rendered
	// A release is written later, perhaps when no row has this mistake any more.
	if compared := step.Live != nil && step.Valid(); compared && (d.Resolved == nil || !d.Policy.CanUpdate()) {
		written = step.Change.Patch
	}
	item := *step.Item
	item.Outcome = step.Outcome
	refused := item.RefuseMissing(d.Live[step.Name], written)
	if step.Outcome = item.Outcome; len(refused) == 0 {
		return
	}
	step.Item, step.Action, step.Change = &item, None, diff.Change{}
	if d.Halt || slices.ContainsFunc(refused, apptemplate.Missing.InName) {
		d.incomplete = true
	}
}

// lacksParameter reports whether refuseMissingParameters has failed the step.
func (s *Step) lacksParameter() bool {
	return s.Rendered != nil && s.State(appsetstatus.TemplateRendered).IsFalse()
}
