package plan

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Action is the write that would bring an Application in line.
type Action int

// The actions.
const (
	None Action = iota
	Create
	Update
	Delete
	// Disown removes the set's owner reference, so that the Application outlives the set.
	Disown
	// Abandon deletes the Application and leaves its workloads, for another to take over.
	Abandon
)

// Removes reports whether the set is rid of the Application afterwards.
func (a Action) Removes() bool { return a == Delete || a == Disown || a == Abandon }

// Step is what to do about one entry of the set.
type Step struct {
	// Outcome starts as that of the Item, which is shared with the rendering and must not be changed.
	appsetstatus.Outcome
	*pipeline.Item
	// Live is nil unless the set owns, or may adopt, an Application of this name.
	Live   *argo.Application
	Action Action
	// Change is how Live differs from what is wanted.
	Change diff.Change
	// Operation starts a sync, and Refresh a comparison, with the write or without one.
	Operation json.RawMessage
	Refresh   bool
	// SyncSwitch, unless nil, turns automated sync off or on again, with the write or without one.
	SyncSwitch *argo.SyncSwitch
	// Target, unless nil, has the pins of a write. It may ask for one by itself.
	Target *rollout.Target
	// Overwrites says that the write adopts an Application that somebody else made, and changes it.
	Overwrites bool
	// KeepResources deletes the Application without its resources.
	KeepResources bool
	// Waiting, unless its status is empty, is why a rollout does not count it as ready yet.
	Waiting appsetstatus.State
	// BlocksPruneOnFailure says that nothing may be deleted unless this write succeeds.
	BlocksPruneOnFailure bool
	// Cluster is zero if it is not known. Unfinished says that what depends on it must wait, even if it reads ready.
	Cluster    argo.Target
	Unfinished bool
	// Finished is the newest release that it has finished, or 0.
	Finished int
	// Moved says that it names a predecessor, so that finding an Application of its name is no surprise.
	Moved bool

	failedLately bool
	// standstill keeps the Application at the release that it has.
	standstill *rollout.Target
	// claim is nil unless it takes over from an Application.
	claim *appsetstatus.Claim
}

// noItem is the item of a step for an Application that no row generates.
var noItem = &pipeline.Item{}

func stepFor(item *pipeline.Item) Step { return Step{Outcome: item.Outcome, Item: item} }

// Failure is a write that is not tried again before its time, unless something else is wanted.
type Failure struct {
	Desired *argo.Application
	// Action is None for a write that only asked for a sync or a refresh.
	Action  Action
	State   appsetstatus.State
	RetryAt time.Time
	Delay   time.Duration
}

func (f Failure) lasts(step *Step, now time.Time) bool {
	return now.Before(f.RetryAt) && f.Desired == step.Prepared && f.Action == step.Action
}

// MarkAdopted returns the outcome of an Application that existed without an owner.
func MarkAdopted(outcome appsetstatus.Outcome) appsetstatus.Outcome {
	outcome.Adopted = true
	outcome.Warnings = append(slices.Clip(outcome.Warnings), "adopted: it existed without an owner, and was overwritten")
	return outcome
}

// hold cancels the step's action and records why.
func (s *Step) hold(state appsetstatus.State) {
	s.Action = None
	s.Record(appsetstatus.ResourcesApplied, state)
}

func (s *Step) warn(warnings ...string) { s.Warnings = append(slices.Clip(s.Warnings), warnings...) }

func (s *Step) duplicate() bool {
	return s.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonDuplicateName
}

func (s *Step) writes() bool {
	if s.Action != None {
		return !s.Action.Removes()
	}
	if s.SyncSwitch != nil || s.Live != nil && s.Target != nil && s.Target.Repins {
		return true
	}
	nudges := s.Refresh || s.Operation != nil
	return nudges && s.Live != nil && !s.State(appsetstatus.ResourcesApplied).IsFalse()
}

func byName(a, b *Step) int { return strings.Compare(a.Name, b.Name) }
