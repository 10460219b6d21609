package appsetstatus

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// Verdict decides a set's Ready, Reconciling and Stalled conditions.
type Verdict struct {
	Ready State
	// Stalled means that waiting will not help. It counts only when Ready is not true.
	Stalled bool
}

// StallsAt returns when the failure stalls its set, if it lasts.
func (f Failure) StallsAt(stallAfter time.Duration) time.Time {
	if f.Reason.Transient() {
		return f.Since.Add(stallAfter)
	}
	return f.Since.Time
}

func (c causes) verdict(failures []Failure, in Input) Verdict {
	needsConfirmation := in.HeldDeletions != nil && in.HeldDeletions.Digest != ""
	stalls := func(f Failure) bool { return !f.Reason.Transient() || !in.Now.Before(f.StallsAt(in.StallAfter)) }
	// What needs a person is named first, however few it affects.
	stalling := filter(failures, stalls)
	if len(stalling) == 0 && needsConfirmation {
		held := in.HeldDeletions
		message := fmt.Sprintf("Not deleting %s: %s", phrase.Few(held.Examples, held.Count), held.Message)
		return Verdict{Ready: Failed(ReasonDeletionHeld, message), Stalled: true}
	}
	if len(failures) > 0 {
		ordered := slices.Concat(stalling, filter(failures, func(f Failure) bool { return !stalls(f) }))
		return Verdict{Ready: Failed(ordered[0].Reason, describeFailed(ordered, c.counted, Failure.String)), Stalled: len(stalling) > 0}
	}
	switch progress := c.progress(); {
	case len(c.waiting) > 0:
		return Verdict{Ready: Waiting(c.waiting[0].Reason, progress+". "+describeWaiting(c.waiting))}
	case c.counted < in.MinReady:
		return Verdict{Ready: Waiting(ReasonTooFewApplications, fmt.Sprintf("%s. Waiting for at least %d", progress, in.MinReady))}
	case c.counted == 0 && c.excused > 0 && c.excusedReady == 0:
		return Verdict{Ready: Waiting(ReasonExcused, progress)}
	case c.counted+c.excused+c.moving == 0:
		return Verdict{Ready: Passed(ReasonEmpty, "No Applications are generated")}
	default:
		return Verdict{Ready: Passed(ReasonReady, progress)}
	}
}

// progress says how many Applications are ready.
func (c causes) progress() string {
	text := fmt.Sprintf("%d of %s ready", c.counted-total(c.waiting), applications(c.counted))
	if c.counted == 0 && c.excused > 0 {
		text = fmt.Sprintf("%d of %s ready, and all are excused", c.excusedReady, applications(c.excused))
	} else if c.excused > 0 {
		text += fmt.Sprintf(", and %d excused", c.excused)
	}
	if c.moving > 0 {
		text += fmt.Sprintf(", and %d may be moving", c.moving)
	}
	return text
}

// WithVerdict returns the status with its Ready, Reconciling and Stalled conditions set. As in kstatus, a set that is
// not ready is either reconciling or stalled, never both.
func (s Status) WithVerdict(verdict Verdict, now time.Time) Status {
	ready := verdict.Ready
	ready.Message = tidy(cmp.Or(ready.Message, string(ready.Reason)), maxVerdictBytes)
	s.SetCondition(string(Ready), ready, now)
	for conditionType, holds := range map[string]bool{
		ConditionStalled:     !ready.IsTrue() && verdict.Stalled,
		ConditionReconciling: !ready.IsTrue() && !verdict.Stalled,
	} {
		state := State{metav1.ConditionFalse, ready.Reason, "See the Ready condition"}
		if holds {
			state = State{metav1.ConditionTrue, ready.Reason, ready.Message}
		}
		s.SetCondition(conditionType, state, now)
	}
	return s
}
