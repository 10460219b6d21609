package plan

import (
	"cmp"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// How long a deletion waits for a successor.
const (
	// SuccessorGrace covers sets that are applied one after another.
	SuccessorGrace = 5 * time.Second
	// BusyPatience is for a set that has nothing known to do with this one. The deletion then goes ahead.
	BusyPatience = 20 * time.Second
	// undecidedPatience is for one that has. The deletion then needs a confirmation.
	undecidedPatience = 10 * time.Minute
)

// SuccessorWait is the wait of one deletion. It is kept in memory, and begins again after a restart.
type SuccessorWait struct {
	// Since is zero until the parent's sync has ended.
	Since time.Time
	// HadHold says that its hold is older than the wait.
	HadHold bool
	// Generation is that of the set at the last plan.
	Generation int64
}

// beginWaits must precede the holds of this plan. It lifts a hold that the limit has made during the wait, if some of
// that list turn out to be moves.
func (d *draft) beginWaits(doomed []*Step) {
	if d.Search == nil {
		return
	}
	d.SuccessorWaits = map[string]SuccessorWait{}
	for _, step := range doomed {
		if d.awaitsConfirmation(step) || d.holdOf(step).Status != "" {
			continue
		}
		wait, began := d.Previous.SuccessorWaits[step.Name]
		wait.HadHold = wait.HadHold || !began && hasHold(step)
		if d.Set.Generation > wait.Generation+1 {
			wait.Since = time.Time{} // A spec that no plan has seen may have generated it again.
		}
		wait.Since, wait.Generation = cmp.Or(wait.Since, d.Now), d.Set.Generation
		if d.Search.ParentSyncing != "" && !generate.FromPullRequest(step.Origin) {
			wait.Since = time.Time{}
		}
		if d.foundMoves && !wait.HadHold && step.Deletion.Hold == appsetstatus.HoldOverLimit {
			step.Deletion = &appsetstatus.Deletion{Among: step.Deletion.Among}
		}
		d.SuccessorWaits[step.Name] = wait
	}
}

// awaitsConfirmation reports whether the last status asked a person about the step. Its wait is over then.
func (d *draft) awaitsConfirmation(step *Step) bool {
	return hasHold(step) && d.Previous.entry(step.Name).DeletionHeld() && d.Previous.Held != nil && d.Previous.Held.Digest != ""
}

// awaited says what a deletion still waits for, or nothing.
func (d *draft) awaited(step *Step) string {
	wait, waits := d.SuccessorWaits[step.Name]
	waited := d.Now.Sub(wait.Since)
	switch {
	// One that joined a list while it was moving is confirmed with the others, and must still reach its later wave.
	case d.Search != nil && d.Search.ParentSyncing != "" && (step.Deletion.Confirmed || waits && wait.Since.IsZero()):
		return "another set may take it over, since " + d.Search.ParentSyncing
	case !waits || step.Deletion.Confirmed:
		return ""
	case waited < SuccessorGrace:
		return "another set has a few seconds to take it over"
	case generate.FromPullRequest(step.Origin):
		return ""
	case d.Search.Undecided != "" && waited < undecidedPatience:
		return "another set may take it over, since " + d.Search.Undecided
	case d.Search.Undecided != "":
		step.addHold(appsetstatus.HoldMayBeMoved)
	case d.Search.Busy != "" && waited < BusyPatience:
		return "another set may take it over, since " + d.Search.Busy
	}
	return ""
}

// awaitSuccessor puts off a deletion. The set may be ready meanwhile, unless it is about to ask for a confirmation; and
// even then if the parent has yet to apply the set that may take over.
func (d *draft) awaitSuccessor(step *Step, awaited string) {
	reason := appsetstatus.ReasonWaitingForMove
	if hasHold(step) && d.Search.ParentSyncing == "" && len(d.Search.Unapplied) == 0 {
		reason = appsetstatus.ReasonWaitingForDependency
	}
	step.hold(appsetstatus.Waiting(reason, "no longer generated; "+awaited))
	d.lookAgainSoon()
}

func (d *draft) lookAgainSoon() {
	d.Searching = true
	d.ExpiresAt = schedule.Earliest(d.ExpiresAt, d.Now.Add(SearchPoll(len(d.Live))))
}

// SearchPoll returns how often a waiting set with so many Applications looks at the other sets.
func SearchPoll(applications int) time.Duration {
	return time.Second + time.Duration(applications)*time.Millisecond
}
