// Package plan decides what to do with each Application of a set: which differ, which writes are safe, which deletions
// are held, and whose turn it is. It does no I/O and reads no clock, and nothing changes a plan once it is made.
package plan

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Input is all that a plan depends on.
type Input struct {
	Set      *argo.ApplicationSet
	Spec     *argo.SetSpec
	Items    []*pipeline.Item
	Strategy rollout.Strategy
	// Live has the Applications that the set owns and those that have a wanted name or are a predecessor.
	Live     map[string]*argo.Application
	Previous Previous
	// Failures has the last write of each Application, where that failed.
	Failures map[string]Failure
	Policy   Policy
	Guard    Guard
	// Halt forbids every write while anything fails to generate or render.
	Halt  bool
	Stamp Stamp
	Now   time.Time

	// Only a rollout or a move needs these, and each may be zero.
	Controls     Controls
	Destinations *argo.Destinations
	Downstream   depend.Downstream
	// Search is nil if no other set can have a bearing. No deletion waits for a successor then.
	Search *depend.Search
	// Users names an Application that a dependent set has on a cluster, or nothing.
	Users func(server string) string
	// Upstream and Windows are those of [rollout.Input].
	Upstream func(argo.Target, []rollout.Head) string
	Windows  func(project string) []argo.SyncWindow

	Diff diff.Func
	// Judge says whether an Application is ready. Only a rollout asks, and only a rollout uses RolloutCache.
	Judge        func(app *argo.Application, origin string) appsetstatus.State
	RolloutCache *rollout.Cache
}

// Plan has a step for every entry of the set, unless it is from [Revise].
type Plan struct {
	// Wanted are generated, or may be: it includes the Applications of a generator that failed.
	Wanted []Step
	// Unwanted are owned and no longer generated, sorted by name.
	Unwanted []Step
	// Leaving are unwanted and already being deleted. They have no entry.
	Leaving []*argo.Application

	Held    *appsetstatus.HeldDeletions
	Rollout rollout.Decision
	// Claims are on the Applications of other sets. AwaitsPredecessor says that one of any set has yet to go.
	Claims            []appsetstatus.Claim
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

// planner makes one plan.
type planner struct {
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
func Make(in Input) *Plan {
	p := newPlanner(in)
	p.findUnwanted()
	p.findPredecessors()
	for i := range p.Wanted {
		p.holdUnsafeWrite(&p.Wanted[i])
	}
	p.obey(p.Strategy.Decide(p.rolloutInput()))
	p.refreshForStamp()
	p.applyHolds(p.Wanted)
	p.makeClaims()
	p.handOver()
	p.recallDeletions()
	p.guardDeletions()
	p.orderDeletions()
	p.applyHolds(p.Unwanted)
	return &p.Plan
}

// newPlanner starts with the write that would bring each item in line.
func newPlanner(in Input) *planner {
	p := &planner{Input: in, Plan: Plan{Wanted: make([]Step, len(in.Items))}}
	for i := range in.Items {
		p.incomplete = p.incomplete || in.Items[i].Rendered == nil
		if p.Wanted[i] = stepFor(in.Items[i]); in.Items[i].Name != "" {
			p.decide(&p.Wanted[i])
		}
	}
	return p
}

func (p *planner) decide(step *Step) {
	live := p.Live[step.Name]
	owned := p.Set.Owns(live)
	if owned {
		step.Live = live
	}
	p.locate(step)
	if p.Previous.adopted(step.Name) {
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
		p.compare(step)
	}
	p.refuseMissingParameters(step)
}

func unreadable(live *argo.Application) appsetstatus.State {
	return appsetstatus.Failed(appsetstatus.ReasonUnreadable, "the Application cannot be read: "+live.Unreadable)
}

func (p *planner) compare(step *Step) {
	change, err := p.Diff(step.Live, step.Prepared)
	if err != nil {
		step.hold(pipeline.StateOf(err, appsetstatus.ReasonRejected))
		return
	}
	if p.Policy.CanUpdate() {
		step.Change = change
		step.Overwrites = !p.Set.Owns(step.Live)
	} else if change.Patch != nil {
		step.warn("differs from the template, and the policy forbids updates")
	}
	if step.Change.Patch != nil || !metav1.IsControlledBy(step.Live, p.Set) {
		step.Action = Update
	} else {
		step.Pass(appsetstatus.ResourcesApplied)
	}
}

func (p *planner) holdUnsafeWrite(step *Step) {
	origin := step.Origin
	switch doubted := p.keepDoubtedOrigin(step); {
	case doubted && step.Action == Update:
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonPending,
			"now comes from "+origin+"; not updated while another element fails, which may hide a duplicate name"))
	case p.incomplete && p.Halt && step.Action != None:
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "not applied while another element fails (--on-error=halt)"))
	default:
		p.holdFailedWrite(step)
	}
}

// keepDoubtedOrigin reports whether another row may have the better claim to the step's live Application. If so, the step
// keeps the origin that the Application was applied from, or none, for when only one of the rows still renders.
func (p *planner) keepDoubtedOrigin(step *Step) bool {
	if step.Live == nil || step.Rendered == nil {
		return false
	}
	previous := p.Previous.entry(step.Name)
	mayDiffer := step.Change.Patch != nil || step.State(appsetstatus.ResourcesApplied).IsFalse()
	moved := p.incomplete && mayDiffer && !previous.HasOrigin(step.Origin)
	if !moved && !step.duplicate() {
		return false
	}
	step.Origin = previous.Origin
	return true
}

// holdFailedWrite keeps a write that failed from being repeated before its time.
func (p *planner) holdFailedWrite(step *Step) {
	if failure := p.Failures[step.Name]; failure.lasts(step, p.Now) {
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
