// Package apply compares what a set wants with the live Applications, decides which writes are safe, and makes them.
//
// A pass is [Ledger.Plan], then [Writer.Write], then [Plan.ReleaseDeletions] and [Writer.Delete]. Deletions are decided
// last because they depend on every wanted Application being there.
package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/pipeline"
)

const (
	warningAdopted = "adopted: it existed without an owner, and was overwritten"
	warningKept    = "differs from the template, and the policy forbids updates"
)

// Input is what a plan depends on.
type Input struct {
	Set   *argo.ApplicationSet
	Items []pipeline.Item
	// Live has the Applications that the set owns and those that have a wanted name.
	Live map[string]*argo.Application
	// Previous has the entries of the last status by name.
	Previous map[string]*appsetstatus.Entry
	// SameGeneration reports whether the last status was of this generation of the set.
	SameGeneration bool
	Rules          *Rules
	Policy         Policy
	// Halt forbids every write while anything fails to generate or render.
	Halt bool
	Now  time.Time
}

// Action is the write that would bring an Application in line.
type Action int

// The actions.
const (
	None Action = iota
	Create
	Update
	Delete
)

// Step is one entry of the set on its way through a pass.
type Step struct {
	pipeline.Item
	// Live is nil unless the set owns, or may adopt, an Application of this name. Writes keep it current.
	Live   *argo.Application
	Action Action
	// Change is how Live differs from what is wanted.
	Change Change
	// Operation starts a sync, and Refresh a comparison, with the write or without one.
	Operation json.RawMessage
	Refresh   bool
	// Waiting, unless its status is empty, is why a rollout does not count it as ready yet.
	Waiting appsetstatus.State
	// Done is the action that this pass carried out, and Written says that a request of any kind succeeded.
	Done    Action
	Written bool

	record *record
}

// Hold cancels the step's action and records why.
func (s *Step) Hold(state appsetstatus.State) {
	s.Action = None
	s.Record(appsetstatus.ResourcesApplied, state)
}

// Follow gives the step a later version of its live Application. It refuses one that differs in more than its status
// and its operation, since that calls for a new plan.
func (s *Step) Follow(app *argo.Application) bool {
	if !sameIntent(s.Live, app) || !s.Live.DeletionTimestamp.Equal(app.DeletionTimestamp) || !reflect.DeepEqual(s.Live.OwnerReferences, app.OwnerReferences) {
		return false
	}
	s.record.replace(s.Live, app)
	s.Live = app
	return true
}

func (s *Step) warn(warning string) { s.Warnings = append(slices.Clip(s.Warnings), warning) }

// Plan has a step for every entry of the set.
type Plan struct {
	// Wanted are generated, or may be: it includes the Applications of a generator that failed.
	Wanted []Step
	// Unwanted are owned and no longer generated, sorted by name.
	Unwanted []Step
	// Leaving are unwanted and already being deleted. They have no entry.
	Leaving []*argo.Application

	in         Input
	ledger     *Ledger
	incomplete bool
	owned      int
	// runawayRule stands for the remaining Applications, on each of which the rule would take another second.
	runawayRule error
}

// Plan decides what to do with each item, and finds the Applications that are no longer wanted.
func (l *Ledger) Plan(ctx context.Context, in Input) *Plan {
	plan := &Plan{in: in, ledger: l, Wanted: make([]Step, len(in.Items))}
	plan.incomplete = slices.ContainsFunc(in.Items, func(item pipeline.Item) bool { return item.Rendered == nil })
	for i := range in.Items {
		step := &plan.Wanted[i]
		step.Item = in.Items[i]
		if step.Name != "" {
			step.record = l.record(step.Name)
			plan.decide(ctx, step)
		}
	}
	plan.findUnwanted()
	l.forgetUnused()
	return plan
}

func (p *Plan) decide(ctx context.Context, step *Step) {
	live, previous := p.in.Live[step.Name], p.in.Previous[step.Name]
	owned := live != nil && Owns(p.in.Set, live)
	if owned {
		step.Live = live
	}
	if previous != nil && p.in.SameGeneration && slices.Contains(previous.Warnings, warningAdopted) {
		step.warn(warningAdopted)
	}
	switch {
	case !step.Valid():
		// Which copy was applied must be remembered for when only one of them still renders.
		if owned && previous != nil && previous.Origin != "" && step.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonDuplicateName {
			step.Origin = previous.Origin
		}
		return
	case live == nil:
		step.Action = Create
	case !owned && metav1.GetControllerOfNoCopy(live) != nil:
		owner := metav1.GetControllerOfNoCopy(live)
		step.Hold(appsetstatus.Failed(appsetstatus.ReasonOwnedByOther, fmt.Sprintf("an Application of this name belongs to %s %q", owner.Kind, owner.Name)))
	case live.DeletionTimestamp != nil:
		step.Hold(appsetstatus.Waiting(appsetstatus.ReasonPending, "being deleted; it is created again afterwards"))
	default:
		step.Live = live
		p.compare(ctx, step)
	}
	p.holdIfUnsafe(step, previous)
}

func (p *Plan) compare(ctx context.Context, step *Step) {
	var change Change
	err := p.runawayRule
	if err == nil {
		change, err = step.record.diff(ctx, p.in.Rules, step.Live, step.Prepared)
	}
	if err != nil {
		if errors.Is(err, errRuleTooSlow) {
			p.runawayRule = err
		}
		step.Hold(pipeline.StateOf(err, appsetstatus.ReasonRejected))
		return
	}
	// As in Argo CD, adopting an Application overwrites it whatever the policy.
	if p.in.Policy.CanUpdate() || !Owns(p.in.Set, step.Live) {
		step.Change = change
	} else if change.Patch != nil {
		step.warn(warningKept)
	}
	if step.Change.Patch != nil || !metav1.IsControlledBy(step.Live, p.in.Set) {
		step.Action = Update
	} else {
		step.Pass(appsetstatus.ResourcesApplied)
	}
}

func (p *Plan) holdIfUnsafe(step *Step, previous *appsetstatus.Entry) {
	moved := step.Action == Update && previous != nil && previous.Origin != "" && !previous.HasOrigin(step.Origin)
	switch failure := step.record.failure; {
	case p.incomplete && moved:
		step.Hold(appsetstatus.Waiting(appsetstatus.ReasonPending,
			"now comes from "+step.Origin+"; not updated while another element fails, which may hide a duplicate name"))
		step.Origin = previous.Origin
	case p.incomplete && p.in.Halt && step.Action != None:
		step.Hold(appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "not applied while another element fails (--on-error=halt)"))
	case failure.lasts(step, p.in.Now):
		step.Hold(failure.state)
	}
}

// Steps returns every step that has an entry.
func (p *Plan) Steps(yield func(*Step) bool) {
	for _, steps := range [...][]Step{p.Wanted, p.Unwanted} {
		for i := range steps {
			if steps[i].Done != Delete && !yield(&steps[i]) {
				return
			}
		}
	}
}

// WantsAnothersName reports whether a wanted name belongs to an Application that the set does not own, even after its writes.
func (p *Plan) WantsAnothersName() bool {
	for i := range p.Wanted {
		if live := cmp.Or(p.Wanted[i].Live, p.in.Live[p.Wanted[i].Name]); live != nil && !Owns(p.in.Set, live) {
			return true
		}
	}
	return false
}

// Owns goes by the owner's name, as Argo CD does, so a set that was restored from a backup keeps its Applications.
func Owns(set *argo.ApplicationSet, app *argo.Application) bool { return OwnerName(app) == set.Name }

// OwnerName returns the name of the ApplicationSet that controls an object, if one does.
func OwnerName(object metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != "ApplicationSet" || owner.APIVersion != setAPIVersion {
		return ""
	}
	return owner.Name
}

var setAPIVersion = argo.GroupVersion.String()

// OwnerReference makes the set the controller of an object.
func OwnerReference(set *argo.ApplicationSet) metav1.OwnerReference {
	return *metav1.NewControllerRef(set, argo.GroupVersion.WithKind("ApplicationSet"))
}
