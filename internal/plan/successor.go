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
	// searchPoll is how often a waiting set looks at the others. A large one takes searchPollPerApplication longer.
	searchPoll               = time.Second
	searchPollPerApplication = time.Millisecond
)

// SuccessorWait is the wait of one deletion. It is kept in memory, and begins again after a restart.
type SuccessorWait struct {
	// Since is zero until the parent's sync has ended.
	Since time.Time
	// HadHold says that its hold is older than the wait.
	HadHold bool
}

// beginWaits must precede the holds of this plan. It lifts a hold that the limit has made during the wait, if some of
// that list turn out to be moves.
func (p *planner) beginWaits(doomed []*Step) {
	if p.Search == nil {
		return
	}
	p.SuccessorWaits = map[string]SuccessorWait{}
	for _, step := range doomed {
		if p.awaitsConfirmation(step) || p.holdOf(step).Status != "" {
			continue
		}
		wait, began := p.Previous.SuccessorWaits[step.Name]
		wait.HadHold = wait.HadHold || !began && hasHold(step)
		wait.Since = cmp.Or(wait.Since, p.Now)
		if p.Search.ParentSyncing != "" && !generate.FromPullRequest(step.Origin) {
			wait.Since = time.Time{}
		}
		if p.foundMoves && !wait.HadHold && step.Deletion.Hold == appsetstatus.HoldOverLimit {
			step.Deletion = &appsetstatus.Deletion{Among: step.Deletion.Among}
		}
		p.SuccessorWaits[step.Name] = wait
	}
}

// awaitsConfirmation reports whether the last status asked a person about the step. Its wait is over then.
func (p *planner) awaitsConfirmation(step *Step) bool {
	applied := appsetstatus.FindCondition(p.Previous.entry(step.Name).Conditions, appsetstatus.ResourcesApplied)
	return hasHold(step) && applied.Reason == appsetstatus.ReasonDeletionHeld && p.Previous.Held != nil && p.Previous.Held.Digest != ""
}

// awaited says what a deletion still waits for, or nothing.
func (p *planner) awaited(step *Step) string {
	wait, waits := p.SuccessorWaits[step.Name]
	waited := p.Now.Sub(wait.Since)
	switch {
	case !waits || step.Deletion.Confirmed:
		return ""
	case wait.Since.IsZero():
		return "another set may take it over, since " + p.Search.ParentSyncing
	case waited < SuccessorGrace:
		return "another set has a few seconds to take it over"
	case generate.FromPullRequest(step.Origin):
		return ""
	case p.Search.Undecided != "" && waited < undecidedPatience:
		return "another set may take it over, since " + p.Search.Undecided
	case p.Search.Undecided != "":
		step.addHold(appsetstatus.HoldMayBeMoved)
	case p.Search.Busy != "" && waited < BusyPatience:
		return "another set may take it over, since " + p.Search.Busy
	}
	return ""
}

// awaitSuccessor puts off a deletion. The set may be ready meanwhile, unless it is about to ask for a confirmation; and
// even then if the parent has yet to apply the set that may take over.
func (p *planner) awaitSuccessor(step *Step, awaited string) {
	reason := appsetstatus.ReasonWaitingForMove
	if hasHold(step) && p.Search.ParentSyncing == "" && len(p.Search.Unapplied) == 0 {
		reason = appsetstatus.ReasonWaitingForDependency
	}
	step.hold(appsetstatus.Waiting(reason, "no longer generated; "+awaited))
	p.lookAgainSoon()
}

func (p *planner) lookAgainSoon() {
	p.Searching = true
	p.ExpiresAt = schedule.Earliest(p.ExpiresAt, p.Now.Add(searchPoll+time.Duration(len(p.Live))*searchPollPerApplication))
}
