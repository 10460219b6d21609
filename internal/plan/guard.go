package plan

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

const (
	maxHeldExamples = 10

	messageDeleting   = "no longer generated, and about to be deleted"
	messageBlocked    = "no longer generated; see status.heldDeletions"
	messageHeld       = "no longer generated; its deletion needs a confirmation"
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

// guardDeletions decides which deletions go ahead. Three things can stop one: a block, which lasts as long as the
// failure behind it; the wait for a successor; and a hold, which stays with its Application until that is confirmed or
// generated again.
func (d *draft) guardDeletions() {
	doomed := d.Deletions()
	if len(doomed) == 0 {
		return
	}
	d.beginWaits(doomed)
	// Holds are made during a block or a wait too, or a list could shrink below the limit unnoticed.
	d.makeHolds(doomed)
	if blocked := d.blockedReason(doomed); blocked != "" {
		d.SuccessorWaits = nil // What ends the failure may be a move.
		d.showHeld(doomed, blocked, "")
		return
	}
	if listed := listedForConfirmation(doomed); appsetstatus.DeletionDigest(namesOf(listed)) == d.Guard.Confirmed {
		d.Confirmed = namesOf(listed)
		for _, step := range listed {
			step.Deletion = &appsetstatus.Deletion{Confirmed: true, Among: step.Deletion.Among}
		}
	}
	awaited := map[*Step]string{}
	for _, step := range doomed {
		awaited[step] = d.awaited(step)
	}
	if listed := listedForConfirmation(doomed); slices.ContainsFunc(listed, hasHold) {
		d.holdList(listed, awaited)
	}
	preserve := sync.OnceValue(d.preservesResources)
	for _, step := range doomed {
		switch {
		case step.Action != Delete:
		case awaited[step] != "":
			d.awaitSuccessor(step, awaited[step])
		default:
			step.KeepResources = preserve()
			step.Record(appsetstatus.ResourcesApplied, aboutToBeDeleted(step))
		}
	}
}

// makeHolds returns the first cause of a hold, or nothing.
func (d *draft) makeHolds(doomed []*Step) string {
	return cmp.Or(d.holdForEmptyGenerator(doomed), d.holdContested(doomed), d.applyLimit(doomed))
}

// aboutToBeDeleted lets the set stay ready from the wait for a successor to the deletion.
func aboutToBeDeleted(step *Step) appsetstatus.State {
	if step.Deletion.Confirmed {
		return appsetstatus.Waiting(appsetstatus.ReasonPending, messageDeleting)
	}
	return appsetstatus.Waiting(appsetstatus.ReasonWaitingForMove, messageDeleting)
}

// listedForConfirmation leaves out the previews that have no hold of their own.
func listedForConfirmation(doomed []*Step) []*Step {
	return slices.DeleteFunc(slices.Clone(doomed), func(step *Step) bool { return !hasHold(step) && generate.FromPullRequest(step.Origin) })
}

// holdList asks for one confirmation of a list that has a hold in it, once none of the list waits for a successor.
// A list that was shown stays so.
func (d *draft) holdList(listed []*Step, awaited map[*Step]string) {
	at := slices.IndexFunc(listed, func(step *Step) bool { return awaited[step] != "" })
	if at >= 0 && !slices.ContainsFunc(listed, d.awaitsConfirmation) {
		for _, step := range listed {
			d.awaitSuccessor(step, cmp.Or(awaited[step], awaited[listed[at]]))
		}
		return
	}
	for _, step := range listed {
		step.addHold(appsetstatus.HoldListed)
	}
	// The cause is asked for now, since those that were confirmed before they joined the list count again.
	cause, digest := d.makeHolds(listed), appsetstatus.DeletionDigest(namesOf(listed))
	message := fmt.Sprintf("%s; approve with: appsetstatus confirm %s -n %s", d.heldReason(listed, cause), d.Set.Name, d.Set.Namespace)
	if shown := d.Previous.Held; cause == "" && shown != nil && shown.Digest == digest && anyHas(listed, appsetstatus.HoldMayBeMoved) {
		message = shown.Message // The other sets are no longer followed.
	}
	d.showHeld(listed, message, digest)
}

func (d *draft) showHeld(steps []*Step, message, digest string) {
	d.Held = &appsetstatus.HeldDeletions{Count: len(steps), Examples: namesOf(steps[:min(len(steps), maxHeldExamples)]), Message: message, Digest: digest}
	for _, step := range steps {
		step.hold(appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, heldMessage(step.Deletion.Hold)))
	}
}

// holdForEmptyGenerator holds the Applications whose generator is no longer in its place, if one without a kind is there.
func (d *draft) holdForEmptyGenerator(doomed []*Step) (reason string) {
	outline := generate.OutlineOf(d.Spec)
	for _, step := range doomed {
		inPlace := slices.ContainsFunc(outline.Scopes, func(scope string) bool { return generate.Covers(scope, step.Origin) })
		if outline.Empty != "" && !inPlace && !step.Deletion.Confirmed {
			step.addHold(appsetstatus.HoldEmptyGenerator)
			reason = "spec." + outline.Empty + " is empty, as the API server leaves a generator that is misspelt or too new for the CRD"
		}
	}
	return reason
}

// holdContested holds an Application whose name another set wants, if that may be a move gone wrong. Otherwise it is
// deleted as usual, unless this set waits for the other, which waits for the name.
func (d *draft) holdContested(doomed []*Step) (reason string) {
	for _, step := range doomed {
		claim := d.Claims[step.Name]
		deadlocked := claim.Mismatch != "" && slices.ContainsFunc(d.Wanted, waitsForDependency)
		d.deadlocked = d.deadlocked || deadlocked
		if (deadlocked || claim.Mismatch == appsetstatus.MismatchProject) && !step.Deletion.Confirmed {
			step.addHold(appsetstatus.HoldMayBeMoved)
			reason = cmp.Or(reason, fmt.Sprintf("the set %s wants %s too, but with another %s", claim.Claimant, step.Name, claim.Mismatch))
		}
	}
	return reason
}

func waitsForDependency(step Step) bool {
	return step.Live == nil && step.Waiting.Reason == appsetstatus.ReasonWaitingForDependency
}

// preservesResources reports whether the set wants its Applications without the resources finalizer. An unwanted one
// gets no update, so it may still have that.
func (d *draft) preservesResources() bool {
	cascades := func(finalizers []string) bool { return slices.ContainsFunc(finalizers, argo.IsResourcesFinalizer) }
	return d.Spec.SyncPolicy.PreserveResourcesOnDeletion && !cascades(d.Spec.TemplateMetadata().Finalizers) &&
		!slices.ContainsFunc(d.Items, func(item *pipeline.Item) bool { return item.Rendered != nil && cascades(item.Rendered.Finalizers) })
}

// blockedReason says why an unwanted Application may be wanted after all. It marks the writes whose failure would be one.
func (d *draft) blockedReason(doomed []*Step) (reason string) {
	if d.incomplete {
		return "an element failed to generate or render, and may be one of these"
	}
	losesOne := map[string]bool{}
	for _, step := range doomed {
		losesOne[step.Cluster.Server] = true
	}
	for i := range d.Wanted {
		step := &d.Wanted[i]
		// One that waits its turn on an excused cluster holds up only that cluster.
		if waitsAlone := step.Excused != "" && step.Waiting.Status != ""; waitsAlone && !losesOne[step.Cluster.Server] {
			continue
		}
		// Neither of these would come to exist while this set holds its deletions.
		if d.deadlocked && waitsForDependency(*step) || step.State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonWaitingForMove {
			continue
		}
		exists := d.Set.Owns(step.Live) && step.Live.DeletionTimestamp == nil
		mustExist := !exists && (!d.Guard.Eager || step.Moved)
		step.BlocksPruneOnFailure = mustExist || d.Halt
		switch {
		case d.Halt && step.failedLately:
			return "a write failed (--on-error=halt)"
		case step.duplicate() && !d.Guard.Eager:
			reason = "several elements have one name, and may be these renamed"
		case mustExist && step.Action == None && d.Controls.Hold.Status != "":
			reason = cmp.Or(reason, d.Controls.Hold.Message)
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

func namesOf(steps []*Step) []string {
	names := make([]string, len(steps))
	for i, step := range steps {
		names[i] = step.Name
	}
	return names
}

func anyHas(steps []*Step, hold appsetstatus.Hold) bool {
	return slices.ContainsFunc(steps, func(step *Step) bool { return step.Deletion.Hold == hold })
}

func (d *draft) heldReason(listed []*Step, cause string) string {
	switch {
	case anyHas(listed, appsetstatus.HoldUnverified):
		return "Argo CD made Applications that are not generated here, or the record of them was lost"
	case cause != "":
		return cause
	case anyHas(listed, appsetstatus.HoldMayBeMoved) && d.Search != nil && d.Search.Undecided != "":
		return "another set may be meant to take them over (when they were held: " + d.Search.Undecided + ")"
	default:
		return "they were held for a confirmation, and have not been generated since"
	}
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
