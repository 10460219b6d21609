package check

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// changesSince lets the controller's planner work on a cluster that has the Applications of the base, which may be nil.
func (e *evaluation) changesSince(ctx context.Context, base *evaluation, policy plan.Policy) ([]Change, error) {
	if e.malformed {
		return nil, nil // The API server would keep the set as it was.
	}
	in := e.planInput(base, policy)
	in.Compare(e.diffWith(ctx, in.Live))
	made := plan.Make(in)
	changes := e.movesHere(base)
	for i := range made.Wanted {
		switch step := &made.Wanted[i]; {
		case step.Action == plan.Create:
			changes = append(changes, Change{Name: step.Name, Action: ActionCreate})
			e.transitions[step.Name] = transition{after: &deployment{step.Prepared, e.argoCD}}
		case step.Live == nil && step.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonInvalidSettings && e.has(step.Name):
			changes = append(changes, Change{Name: step.Name, Action: ActionKeep, Why: step.State(appsetstatus.ResourcesApplied).Message})
		case step.Live != nil && step.Prepared != nil && !step.State(appsetstatus.ResourcesApplied).IsFalse():
			change, written, err := update(in, step)
			if err != nil {
				return nil, err
			}
			e.transitions[step.Name] = transition{before: &deployment{step.Live, base.argoCD}, after: &deployment{written, e.argoCD}}
			if change.Diff != "" {
				changes = append(changes, change)
			}
		}
	}
	return sortChanges(append(changes, deletions(made)...)), nil
}

// update has no diff if the Application is as it should be. It also returns the Application as the controller leaves it.
func update(in plan.Input, step *plan.Step) (change Change, written *argo.Application, err error) {
	change = Change{Name: step.Name, Action: ActionUpdate}
	difference := step.Change
	if step.Action != plan.Update {
		change.Action = ActionKeep
		change.Why = cmp.Or(step.State(appsetstatus.ResourcesApplied).Message, "the policy "+string(in.Policy)+" forbids updates")
		difference, err = in.Diffs[step.Name].Change, in.Diffs[step.Name].Err
	}
	if err != nil || difference.Patch == nil {
		return change, step.Live, err
	}
	change.Diff, written, err = unifiedDiff(step.Live, difference.Patch)
	if change.Action == ActionKeep {
		written = step.Live
	}
	return change, written, err
}

// planInput leaves out what a generator that was not checked may give, since nothing can be said about it, and what
// moves, which no limit counts.
func (e *evaluation) planInput(base *evaluation, policy plan.Policy) plan.Input {
	in := plan.Input{
		Set: e.set, Spec: e.desired.Spec, Policy: policy, Guard: annotations.Read(e.set.Annotations, plan.Limit{}).Guard,
		Live: map[string]*argo.Application{}, Previous: plan.Previous{Entries: map[string]*appsetstatus.Entry{}},
	}
	unknown, unknownBefore := e.uncheckedScopes(), base.uncheckedScopes()
	if len(unknown) > 0 && in.Guard.Limit == (plan.Limit{}) {
		in.Guard.Limit, _ = plan.ParseLimit("off") // Which share of the set goes is not known.
	}
	if base != nil {
		for i := range base.items {
			if item := &base.items[i]; applicable(item) && !covered(unknown, item.Origin) && base.isPlanned(item.Name) {
				in.Live[item.Name] = e.owned(item.Prepared)
				in.Previous.Entries[item.Name] = &appsetstatus.Entry{Origin: item.Origin}
			}
		}
	}
	for _, item := range e.items {
		if covered(unknown, item.Origin) || !e.isPlanned(item.Name) || in.Live[item.Name] == nil && covered(unknownBefore, item.Origin) {
			continue
		}
		if applicable(&item) {
			item.Record(appsetstatus.ResourcesApplied, appsetstatus.State{}) // A project that was not checked is assumed to exist.
		}
		in.Items = append(in.Items, &item)
	}
	return in
}

// uncheckedScopes may be called on nil.
func (e *evaluation) uncheckedScopes() (scopes []string) {
	for i := 0; e != nil && i < len(e.items); i++ {
		if e.items[i].State(appsetstatus.ParametersGenerated).Reason == appsetstatus.ReasonNotChecked {
			scopes = append(scopes, e.items[i].Origin)
		}
	}
	return scopes
}

func covered(scopes []string, origin string) bool {
	return slices.ContainsFunc(scopes, func(scope string) bool { return generate.Covers(scope, origin) })
}

func (e *evaluation) owned(app *argo.Application) *argo.Application {
	live := *app
	live.OwnerReferences = []metav1.OwnerReference{e.set.OwnerReference()}
	return &live
}

func deletions(made *plan.Plan) []Change {
	var changes []Change
	for i := range made.Unwanted {
		step := &made.Unwanted[i]
		change := Change{Name: step.Name, Action: ActionKeep}
		switch state := step.State(appsetstatus.ResourcesApplied); state.Reason {
		case appsetstatus.ReasonRetainedByPolicy:
			change.Why = state.Message
		case appsetstatus.ReasonDeletionHeld:
			change.Held = true
			change.Why = "no longer generated, but its deletion is held: " + made.Held.Message
		default:
			change.Action = ActionDelete
		}
		changes = append(changes, change)
	}
	return changes
}

// removed is the result for a set of the base that is gone. The garbage collector takes its Applications.
func (e *evaluation) removed() Set {
	set := Set{Namespace: e.set.Namespace, Name: e.set.Name, Location: Location{File: e.manifest.File}, BuiltBy: e.manifest.BuiltBy, Removed: true, Applications: []Application{}}
	for _, item := range slices.DeleteFunc(slices.Clone(e.items), func(item pipeline.Item) bool { return !applicable(&item) || !e.isPlanned(item.Name) }) {
		set.Changes = append(set.Changes, Change{Name: item.Name, Action: ActionDelete})
	}
	sortChanges(set.Changes)
	set.NotCompared = e.unknownParts()
	for _, scope := range e.uncheckedScopes() {
		set.Findings = append(set.Findings, Finding{
			Severity: SeverityNotChecked, Location: set.Location, Message: "the Applications of " + scope + " would be deleted too",
		})
	}
	return set
}

// sortChanges puts first what a reviewer must not miss.
func sortChanges(changes []Change) []Change {
	order := []Action{ActionDelete, ActionKeep, ActionMove, ActionUpdate, ActionCreate}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Action), slices.Index(order, b.Action)), cmp.Compare(a.Name, b.Name))
	})
	return changes
}

// unifiedDiff shows the patch that the controller would send, so fields that the set preserves or ignores do not appear.
func unifiedDiff(live *argo.Application, patch map[string]any) (string, *argo.Application, error) {
	app := *live
	app.OwnerReferences = nil
	before, errBefore := json.Marshal(&app)
	encodedPatch, errPatch := json.Marshal(patch)
	after, errAfter := jsonpatch.MergePatch(before, encodedPatch)
	var patched argo.Application
	if err := cmp.Or(errBefore, errPatch, errAfter, json.Unmarshal(after, &patched)); err != nil {
		return "", nil, err
	}
	old, errBefore := toyaml.Document(json.RawMessage(before))
	updated, errAfter := toyaml.Document(json.RawMessage(after))
	return impact.Hunks(old, updated), &patched, cmp.Or(errBefore, errAfter)
}
