package plan

import (
	"cmp"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// findUnwanted sorts out the owned Applications that no item names. Those that came from a generator that now fails take
// over its failure, in place of the generator's own entry.
func (d *draft) findUnwanted() {
	wanted := make(map[string]bool, len(d.Wanted))
	failedScopes := map[string]appsetstatus.State{}
	for i := range d.Wanted {
		step := &d.Wanted[i]
		if step.Name != "" {
			wanted[step.Name] = true
		} else if state := step.State(appsetstatus.ParametersGenerated); state.IsFalse() {
			failedScopes[step.Origin] = state
		}
	}
	var names []string
	// What the set had before is what its last status lists, which leaves out the replacements of a rename.
	before := 0
	for name, app := range d.Live {
		if !d.Set.Owns(app) {
			continue
		}
		if !wanted[name] {
			names = append(names, name)
		}
		if entry := d.Previous.Entries[name]; app.DeletionTimestamp == nil && entry != nil && d.Guard.Limit.counts(entry.Origin) {
			before++
		}
	}
	slices.Sort(names)

	shown := map[string]bool{}
	for _, name := range names {
		previous := d.Previous.entry(name)
		step := Step{Item: noItem, Live: d.Live[name]}
		step.Outcome = appsetstatus.Outcome{Name: name, Origin: previous.Origin, Deletion: new(d.Previous.deletion(name))}
		d.locate(&step)
		step.Deletion.Among = cmp.Or(step.Deletion.Among, before)
		if step.Deletion.Hold == appsetstatus.HoldUnverified || d.Previous.Created[name] {
			step.Deletion.Among = cmp.Or(step.Deletion.Among, len(names)) // Without a status, no others are known to be as old.
		}
		switch scope, failed := coveringScope(failedScopes, step.Origin); {
		case step.Live.DeletionTimestamp != nil:
			d.Leaving = append(d.Leaving, step.Live)
		case failed && (!previous.Retained() || d.Policy.CanDelete()):
			shown[scope] = true
			step.Record(appsetstatus.ParametersGenerated, failedScopes[scope])
			d.Wanted = append(d.Wanted, step)
		case step.Live.Unreadable != "":
			step.hold(unreadable(step.Live))
			d.Unwanted = append(d.Unwanted, step)
		case d.Policy.CanDelete():
			step.Action = Delete
			d.Unwanted = append(d.Unwanted, step)
		default:
			step.hold(appsetstatus.Passed(appsetstatus.ReasonRetainedByPolicy, "no longer generated; the policy "+string(d.Policy)+" keeps it"))
			d.Unwanted = append(d.Unwanted, step)
		}
	}
	if len(shown) > 0 {
		d.Wanted = slices.DeleteFunc(d.Wanted, func(step Step) bool { return step.Name == "" && shown[step.Origin] })
	}
}

// coveringScope tries each prefix of the origin, since there may be thousands of both scopes and origins.
func coveringScope(scopes map[string]appsetstatus.State, origin string) (string, bool) {
	for scope := range generate.ScopesOf(origin) {
		if _, failed := scopes[scope]; failed {
			return scope, true
		}
	}
	return "", false
}
