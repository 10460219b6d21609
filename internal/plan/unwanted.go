package plan

import (
	"cmp"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// findUnwanted sorts out the owned Applications that no item names. Those that came from a generator that now fails take
// over its failure, in place of the generator's own entry.
func (p *planner) findUnwanted() {
	wanted := make(map[string]bool, len(p.Wanted))
	failedScopes := map[string]appsetstatus.State{}
	for i := range p.Wanted {
		step := &p.Wanted[i]
		if step.Name != "" {
			wanted[step.Name] = true
		} else if state := step.State(appsetstatus.ParametersGenerated); state.IsFalse() {
			failedScopes[step.Origin] = state
		}
	}
	var names []string
	// What the set had before is what its last status lists, which leaves out the replacements of a rename.
	before := 0
	for name, app := range p.Live {
		if !p.Set.Owns(app) {
			continue
		}
		if !wanted[name] {
			names = append(names, name)
		}
		if entry := p.Previous.Entries[name]; app.DeletionTimestamp == nil && entry != nil && p.Guard.Limit.counts(entry.Origin) {
			before++
		}
	}
	slices.Sort(names)

	shown := map[string]bool{}
	for _, name := range names {
		previous := p.Previous.entry(name)
		step := Step{Item: noItem, Live: p.Live[name]}
		step.Outcome = appsetstatus.Outcome{Name: name, Origin: previous.Origin, Deletion: new(p.Previous.deletion(name))}
		p.locate(&step)
		step.Deletion.Among = cmp.Or(step.Deletion.Among, before)
		switch scope, failed := coveringScope(failedScopes, step.Origin); {
		case step.Live.DeletionTimestamp != nil:
			p.Leaving = append(p.Leaving, step.Live)
		case failed && !previous.Retained():
			shown[scope] = true
			step.Record(appsetstatus.ParametersGenerated, failedScopes[scope])
			p.Wanted = append(p.Wanted, step)
		case step.Live.Unreadable != "":
			step.hold(unreadable(step.Live))
			p.Unwanted = append(p.Unwanted, step)
		case p.Policy.CanDelete():
			step.Action = Delete
			p.Unwanted = append(p.Unwanted, step)
		default:
			step.hold(appsetstatus.Passed(appsetstatus.ReasonRetainedByPolicy, "no longer generated; the policy "+string(p.Policy)+" keeps it"))
			p.Unwanted = append(p.Unwanted, step)
		}
	}
	if len(shown) > 0 {
		p.Wanted = slices.DeleteFunc(p.Wanted, func(step Step) bool { return step.Name == "" && shown[step.Origin] })
	}
}

// coveringScope tries each prefix of the origin, since there may be thousands of both scopes and origins.
func coveringScope(scopes map[string]appsetstatus.State, origin string) (string, bool) {
	for end := len(origin); end > 0 && len(scopes) > 0; end-- {
		if _, failed := scopes[origin[:end]]; failed && generate.Covers(origin[:end], origin) {
			return origin[:end], true
		}
	}
	return "", false
}
