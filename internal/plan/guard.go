package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	maxHeldExamples   = 10
	messageUnverified = "not generated, and there is no record that it ever was here; its deletion needs a confirmation"
)

// Guard is what a set asks of deletions, beyond the rule that nothing is deleted while a row is unknown.
type Guard struct {
	// Eager deletes even while a row has no Application of its own.
	Eager bool
	Limit Limit
	// Confirmed is the digest of a list that a person approved.
	Confirmed string
}

// guardDeletions holds all of the deletions or none. Two things can stop them: a block, which lasts as long as the
// failure behind it, and a hold, which stays with its Application until that is confirmed or generated again.
func (p *planner) guardDeletions() {
	doomed := p.Deletions()
	if len(doomed) == 0 {
		return
	}
	names := make([]string, len(doomed))
	for i, step := range doomed {
		names[i] = step.Name
	}
	held := &appsetstatus.HeldDeletions{Count: len(names), Examples: names[:min(len(names), maxHeldExamples)]}
	// The limit is applied during a block too, or a list could shrink below it unnoticed.
	overLimit := p.applyLimit(doomed)
	if held.Message = p.blockedReason(doomed); held.Message == "" {
		if digest := appsetstatus.DeletionDigest(names); digest != p.Guard.Confirmed && slices.ContainsFunc(doomed, hasHold) {
			held.Message = fmt.Sprintf("%s; approve with: appsetstatus confirm %s -n %s", heldReason(doomed, overLimit), p.Set.Name, p.Set.Namespace)
			held.Digest = digest
		}
	}
	if held.Message == "" {
		for _, step := range doomed {
			step.Deletion = &appsetstatus.Deletion{Released: true, Among: step.Deletion.Among}
			step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonPending, messageReleased))
		}
		return
	}
	p.Held = held
	for _, step := range doomed {
		if held.Digest != "" {
			step.addHold(appsetstatus.HoldListed)
		}
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, heldMessage(step.Deletion.Hold)))
	}
}

// applyLimit puts a hold on a list that is too long, and says by how much. A list that was released only shrinks; one
// that has grown is judged anew, as a whole.
func (p *planner) applyLimit(doomed []*Step) string {
	// A row that failed before it had a name says nothing about the Application that it made before.
	failedOrigins := map[string]bool{}
	for i := range p.Wanted {
		if p.Wanted[i].Name == "" {
			failedOrigins[p.Wanted[i].Origin] = true
		}
	}
	gone := slices.DeleteFunc(slices.Clone(doomed), func(step *Step) bool { return failedOrigins[step.Origin] })
	if !slices.ContainsFunc(gone, func(step *Step) bool { return !step.Deletion.Released }) {
		return ""
	}
	among := gone[0].Deletion.Among
	for _, step := range gone {
		among = min(among, step.Deletion.Among)
	}
	if !p.Guard.Limit.exceeded(len(gone), among) {
		return ""
	}
	for _, step := range gone {
		step.addHold(appsetstatus.HoldOverLimit)
	}
	return fmt.Sprintf("deleting %d of %d Applications exceeds max-deletions of %s", len(gone), max(among, len(gone)), p.Guard.Limit.text)
}

// blockedReason says why an unwanted Application may be wanted after all. It marks the writes whose failure would be one.
func (p *planner) blockedReason(doomed []*Step) (reason string) {
	if p.incomplete {
		return "an element failed to generate or render, and may be one of these"
	}
	if p.Downstream.Undecided != "" {
		return p.Downstream.Undecided
	}
	losesOne := map[string]bool{}
	for _, step := range doomed {
		losesOne[step.Cluster.Server] = true
	}
	for i := range p.Wanted {
		step := &p.Wanted[i]
		// One that waits its turn on an excused cluster holds up only that cluster.
		if waitsAlone := step.Excused != "" && step.Waiting.Status != ""; waitsAlone && !losesOne[step.Cluster.Server] {
			continue
		}
		exists := p.Set.Owns(step.Live) && step.Live.DeletionTimestamp == nil
		mustExist := !exists && (!p.Guard.Eager || step.Moved)
		step.Assumed = mustExist || p.Halt
		switch {
		case p.Halt && step.failedLately:
			return "a write failed (--on-error=halt)"
		case step.duplicate() && !p.Guard.Eager:
			reason = "several elements have one name, and may be these renamed"
		case mustExist && step.Action == None && p.Controls.Hold.Status != "":
			reason = cmp.Or(reason, p.Controls.Hold.Message)
		case mustExist && step.Action == None:
			reason = cmp.Or(reason, "a wanted Application does not exist yet, and may be one of these renamed")
		}
	}
	return reason
}

func hasHold(step *Step) bool { return step.Deletion.Hold != "" }

func (s *Step) addHold(hold appsetstatus.Hold) {
	s.Deletion = &appsetstatus.Deletion{Hold: cmp.Or(s.Deletion.Hold, hold), Among: s.Deletion.Among}
}

func heldReason(doomed []*Step, overLimit string) string {
	if slices.ContainsFunc(doomed, func(step *Step) bool { return step.Deletion.Hold == appsetstatus.HoldUnverified }) {
		return "Argo CD made Applications that are not generated here, or the record of them was lost"
	}
	return cmp.Or(overLimit, "they were held for a confirmation, and have not been generated since")
}

func heldMessage(hold appsetstatus.Hold) string {
	switch hold {
	case "":
		return messageBlocked
	case appsetstatus.HoldUnverified:
		return messageUnverified
	default:
		return messageHeld
	}
}
