// Package plan decides what to do with each Application of a set: which differ, which writes are safe, which deletions
// are held, and whose turn it is. It does no I/O and reads no clock, and nothing changes a plan once it is made.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Plan has a step for every entry of the set, unless it is from [Planner.Revise].
type Plan struct {
	// Wanted are generated, or may be: it includes the Applications of a generator that failed.
	Wanted []Step
	// Unwanted are owned and no longer generated, sorted by name.
	Unwanted []Step
	// Leaving are unwanted and already being deleted. They have no entry.
	Leaving []*argo.Application

	// Confirmed has the deletions that [Guard.Confirmed] names, if they are the ones that were held.
	Confirmed []string
	Held      *appsetstatus.HeldDeletions
	Rollout   rollout.Decision
	// OwnClaims are on the Applications of other sets. AwaitsPredecessor says that one of any set has yet to go.
	OwnClaims         []appsetstatus.Claim
	AwaitsPredecessor bool
	// HandedOver names the unwanted Applications that have a successor, and SuccessorWaits has those that look for one.
	HandedOver     []string
	SuccessorWaits map[string]SuccessorWait
	// Searching says that a step waits for what [Input.Search] tells.
	Searching bool
	// Comparison is set in observe mode.
	Comparison *appsetstatus.Comparison
	// ExpiresAt is when time alone changes the plan, or zero.
	ExpiresAt time.Time

	lastDeletions []appsetstatus.DeletionCount
}

// Planner makes the plans of one set, and keeps of each what a revision needs. The zero Planner is ready to use.
type Planner struct {
	rollout rollout.Cache
	// undecided has each step as it was before the rollout decided on it. It is empty without a rollout.
	undecided map[string]Step
	// chosen has the Applications whose release has another spec than the template.
	chosen map[string]chosen
	// incomplete is that of the last whole plan.
	incomplete bool
}

// draft is a plan in the making.
type draft struct {
	Input
	Plan
	// incomplete says that a failure to generate or render may hide a wanted Application.
	incomplete bool
	// claimsHidden says that a moved-from cannot be read, and foundMoves that an unwanted Application has just found its
	// successor.
	claimsHidden, foundMoves bool
	// deadlocked says that the set waits for another, which wants the name of one of its Applications.
	deadlocked bool
}

// Make returns the plan of a controller that manages the set.
func Make(in Input) *Plan { return new(Planner).Make(in) }

// Make is the function [Make], for a set whose later plans may be revisions.
func (p *Planner) Make(in Input) *Plan {
	d := newDraft(in)
	d.findUnwanted()
	d.findPredecessors()
	for i := range d.Wanted {
		d.holdUnsafeWrite(&d.Wanted[i])
	}
	p.incomplete, p.undecided = d.incomplete, map[string]Step{}
	maps.DeleteFunc(p.chosen, func(name string, _ chosen) bool { return d.Choices == nil || d.Choices.byName[name] == nil })
	if d.Choices != nil {
		d.obeyChoices()
	} else {
		p.keepUndecided(d)
		d.obey(d.Strategy.Decide(d.rolloutInput(&p.rollout)))
	}
	d.refreshForStamp()
	d.applyHolds(d.Wanted)
	d.makeClaims()
	d.handOver()
	d.recallDeletions()
	d.guardDeletions()
	d.orderDeletions()
	d.applyHolds(d.Unwanted)
	return &d.Plan
}

// newDraft starts with the write that would bring each item in line.
func newDraft(in Input) *draft {
	d := &draft{Input: in, Plan: Plan{Wanted: make([]Step, len(in.Items))}}
	for i := range in.Items {
		d.incomplete = d.incomplete || in.Items[i].Rendered == nil
		if d.Wanted[i] = stepFor(in.Items[i]); in.Items[i].Name != "" {
			d.decide(&d.Wanted[i])
		}
	}
	return d
}

func (d *draft) decide(step *Step) {
	live := d.Live[step.Name]
	owned := d.Set.Owns(live)
	if owned {
		step.Live = live
	}
	d.locate(step)
	if d.Previous.adopted(step.Name) {
		step.Outcome = MarkAdopted(step.Outcome)
	}
	switch {
	case !step.Valid():
	case live == nil:
		step.Action = Create
	case live.Unreadable != "":
		step.hold(unreadable(live))
	case !owned && metav1.GetControllerOfNoCopy(live) != nil:
		owner := metav1.GetControllerOfNoCopy(live)
		step.hold(appsetstatus.Failed(appsetstatus.ReasonOwnedByOther, fmt.Sprintf("an Application of this name belongs to %s %q", owner.Kind, owner.Name)))
	case live.DeletionTimestamp != nil:
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonPending, "being deleted; it is created again afterwards"))
	default:
		step.Live = live
		d.compare(step)
	}
	d.refuseMissingParameters(step)
}

func unreadable(live *argo.Application) appsetstatus.State {
	return appsetstatus.Failed(appsetstatus.ReasonUnreadable, "the Application cannot be read: "+live.Unreadable)
}

func (d *draft) compare(step *Step) {
	change, err := d.Diffs[step.Name].Change, d.Diffs[step.Name].Err
	if err != nil {
		step.hold(pipeline.StateOf(err, appsetstatus.ReasonRejected))
		return
	}
	if d.Policy.CanUpdate() {
		step.Change = change
		step.Overwrites = !d.Set.Owns(step.Live)
	} else if change.Patch != nil {
		step.warn("differs from the template, and the policy forbids updates")
	}
	if step.Change.Patch != nil || !metav1.IsControlledBy(step.Live, d.Set) {
		step.Action = Update
	} else {
		step.Pass(appsetstatus.ResourcesApplied)
	}
}

func (d *draft) holdUnsafeWrite(step *Step) {
	switch {
	case d.holdDoubted(step):
	case d.incomplete && d.Halt && step.Action != None:
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "not applied while another element fails (--on-error=halt)"))
	default:
		d.holdFailedWrite(step)
	}
}

// holdDoubted reports whether it holds the step. Under releases that is so even if the write would come only later.
func (d *draft) holdDoubted(step *Step) bool {
	origin := step.Origin
	doubted := d.keepDoubtedOrigin(step)
	if !doubted || step.Action != Update && (d.Resolved == nil || !step.State(appsetstatus.ResourcesApplied).IsTrue()) {
		return false
	}
	step.hold(appsetstatus.Waiting(appsetstatus.ReasonPending,
		"now comes from "+origin+"; not updated while another element fails, which may hide a duplicate name"))
	return true
}

// keepDoubtedOrigin reports whether another row may have the better claim to the step's live Application. If so, the step
// keeps the origin that the Application was applied from, or none, for when only one of the rows still renders.
func (d *draft) keepDoubtedOrigin(step *Step) bool {
	if step.Live == nil || step.Rendered == nil {
		return false
	}
	previous := d.Previous.entry(step.Name)
	// An entry that is older than its Application says nothing of where that came from. A move does.
	unrecorded := !d.Set.Owns(step.Live) && (step.Overwrites || !d.Policy.CanUpdate())
	mayDiffer := func() bool {
		return d.Diffs[step.Name].Patch != nil || step.State(appsetstatus.ResourcesApplied).IsFalse() ||
			d.Resolved != nil && !argo.SpecShape.Equivalent(step.Live.Resumed().Unpinned().Spec, step.Rendered.Spec)
	}
	moved := d.incomplete && (unrecorded || !previous.HasOrigin(step.Origin)) && mayDiffer()
	if !moved && !step.duplicate() {
		return false
	}
	step.Origin = previous.Origin
	return true
}

// holdFailedWrite keeps a write that failed from being repeated before its time.
func (d *draft) holdFailedWrite(step *Step) {
	if failure := d.Failures[step.Name]; failure.lasts(step, d.Now) {
		step.hold(failure.State)
		step.failedLately = true
	}
}

// Steps yields every step.
func (p *Plan) Steps(yield func(*Step) bool) {
	for _, steps := range [...][]Step{p.Wanted, p.Unwanted} {
		for i := range steps {
			if !yield(&steps[i]) {
				return
			}
		}
	}
}

// Writes returns the steps that create or patch an Application.
func (p *Plan) Writes() []*Step {
	return append(selectSteps(p.Wanted, (*Step).writes), selectSteps(p.Unwanted, (*Step).writes)...)
}

// Deletions returns the steps that delete an Application, by name.
func (p *Plan) Deletions() []*Step {
	return selectSteps(p.Unwanted, func(step *Step) bool { return step.Action == Delete })
}

// Removals returns the deletions together with the steps that hand an Application over.
func (p *Plan) Removals() []*Step {
	return selectSteps(p.Unwanted, func(step *Step) bool { return step.Action.Removes() })
}

func selectSteps(steps []Step, keep func(*Step) bool) (kept []*Step) {
	for i := range steps {
		if keep(&steps[i]) {
			kept = append(kept, &steps[i])
		}
	}
	slices.SortFunc(kept, byName)
	return kept
}
