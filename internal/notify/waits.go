package notify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// maxMarks bounds what is recorded of a list.
const maxMarks = 16

// waitsBeforeApproval are the reasons that an entry shows in place of its wait for an approval.
var waitsBeforeApproval = []appsetstatus.Reason{
	appsetstatus.ReasonPaused, appsetstatus.ReasonWaitingForWave, appsetstatus.ReasonWaitingForDependency,
	appsetstatus.ReasonSoaking, appsetstatus.ReasonWaitingForWindow, appsetstatus.ReasonWaitingForGate, appsetstatus.ReasonProgressing,
}

// decideApprovals asks once for each release, although its Application may wait for something else in between.
func (d *decider) decideApprovals() {
	d.decideLists(onApprovalNeeded, d.subjects(d.unready(), (*appsetstatus.Entry).AwaitsApproval), d.mayHideWaits(waitsBeforeApproval...), func(s *subject) (mark, message string) {
		approval := s.Rollout.Approval
		return approval.Release, strings.Join(slices.Concat(approval.Changes, approval.Revisions), ", ")
	})
}

// decideDeletions leaves out a hold that ends by itself with a source's failure.
func (d *decider) decideDeletions() {
	stalled := appsetstatus.FindCondition(d.status.Conditions, appsetstatus.ConditionStalled).State().IsTrue()
	if held := d.status.HeldDeletions; held != nil && held.Digest == "" && !stalled {
		return
	}
	isHeld := func(entry *appsetstatus.Entry) bool { return entry.Cause().Reason == appsetstatus.ReasonDeletionHeld }
	d.decideLists(onDeletionsHeld, d.subjects(d.unready(), isHeld), d.mayHideWaits(appsetstatus.ReasonPaused),
		func(s *subject) (mark, message string) { return s.Name, "" })
}

// decideGates tells once of each release that fails a gate.
func (d *decider) decideGates() {
	failed := func(entry *appsetstatus.Entry) bool {
		return entry.Rollout != nil && entry.Cause().Reason == appsetstatus.ReasonGateFailed
	}
	d.decideLists(onGateFailed, d.subjects(d.failed(), failed), d.mayHideWaits(), func(s *subject) (mark, message string) {
		return strconv.Itoa(s.Rollout.Deployed), s.cause.Message
	})
}

// decideRollback tells those who have an Application in a set that goes back.
func (d *decider) decideRollback() {
	var subjects []*subject
	if d.status.RolledBackTo > 0 {
		subjects = d.subjects(d.status.Applications, func(entry *appsetstatus.Entry) bool { return entry.Rollout != nil })
	}
	h := d.groupByRecipient(subjects, onRolledBack)
	for _, to := range d.recipientsOf(h, onRolledBack) {
		key, next := recordKey(onRolledBack, to), &recordEntry{Release: digest(strconv.Itoa(d.status.RolledBackTo), d.status.RollbackCause)}
		if d.status.RolledBackTo == 0 {
			d.addChange(key, nil, nil)
		} else if len(h[to]) > 0 && !next.equal(d.sent[key]) {
			n := d.newNotice(onRolledBack, to, h[to], func(*subject) string { return "" })
			n.reason, n.message = appsetstatus.ReasonRolledBack, fmt.Sprintf("Back to release %d: %s", d.status.RolledBackTo, d.status.RollbackCause)
			d.addChange(key, next, n)
		}
	}
}

// decideLists tells each recipient of its list when that gains an item. A list that may be partial is not recorded.
func (d *decider) decideLists(topic trigger, subjects []*subject, partial bool, describe func(*subject) (mark, message string)) {
	h := d.groupByRecipient(subjects, topic)
	for _, to := range d.recipientsOf(h, topic) {
		key := recordKey(topic, to)
		var next *recordEntry
		if len(h[to]) > 0 {
			next = &recordEntry{Count: len(h[to])}
			for _, s := range h[to] {
				mark, _ := describe(s.subject)
				next.Marks = append(next.Marks, digest(mark))
			}
			slices.Sort(next.Marks)
			next.Marks = next.Marks[:min(len(next.Marks), maxMarks)]
		}
		if next != nil && next.hasNewItems(d.sent[key]) {
			n := d.newNotice(topic, to, h[to], func(s *subject) string {
				_, message := describe(s)
				return message
			})
			n.stage = appsetstatus.Stage(h[to][0].cause.Type)
			n.reason = h[to][0].cause.Reason
			d.addChange(key, next, n)
		} else if !partial {
			d.addChange(key, next, nil)
		}
	}
}

// hasNewItems reports whether the list has an item that the one before lacked. Each has only its smallest marks, so a
// larger mark proves nothing.
func (m *recordEntry) hasNewItems(before *recordEntry) bool {
	if before == nil || m.Count > before.Count {
		return true
	}
	return slices.ContainsFunc(m.Marks, func(mark string) bool {
		at, known := slices.BinarySearch(before.Marks, mark)
		return !known && (at < len(before.Marks) || len(before.Marks) == before.Count)
	})
}

// mayHideWaits reports whether an entry may show something else for now, and its wait again afterwards.
func (d *decider) mayHideWaits(reasons ...appsetstatus.Reason) bool {
	return slices.ContainsFunc(d.unready(), func(entry appsetstatus.Entry) bool {
		cause := entry.Cause()
		return slices.Contains(reasons, cause.Reason) || cause.Type == string(appsetstatus.ParametersGenerated)
	})
}
