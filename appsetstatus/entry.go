package appsetstatus

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FindCondition returns the condition of the given type, or a zero one whose status is empty.
func FindCondition[T ~string](conditions []Condition, conditionType T) Condition {
	return *findCondition(conditions, string(conditionType))
}

var noCondition Condition

// findCondition spares the loops over thousands of entries a copy for each.
func findCondition(conditions []Condition, conditionType string) *Condition {
	for i := range conditions {
		if conditions[i].Type == conditionType {
			return &conditions[i]
		}
	}
	return &noCondition
}

// State returns the condition without its type and time.
func (c Condition) State() State { return State{c.Status, c.Reason, c.Message} }

// Cause returns the condition that explains the entry: the first that failed, else the first that waits, else Ready.
func (e *Entry) Cause() Condition { return *e.cause() }

func (e *Entry) cause() *Condition {
	for _, status := range [...]metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown} {
		for i := range e.Conditions {
			if e.Conditions[i].Status == status {
				return &e.Conditions[i]
			}
		}
	}
	return findCondition(e.Conditions, string(Ready))
}

// Retained reports whether the Application is no longer generated and stays by policy. It does not count toward the
// verdict.
func (e *Entry) Retained() bool {
	return findCondition(e.Conditions, string(ResourcesApplied)).Reason == ReasonRetainedByPolicy
}

// DeletionHeld reports whether the Application is no longer generated, and its deletion is held.
func (e *Entry) DeletionHeld() bool {
	return findCondition(e.Conditions, string(ResourcesApplied)).Reason == ReasonDeletionHeld
}

// AwaitsApproval reports whether an approval would let a release of the entry out.
func (e *Entry) AwaitsApproval() bool {
	return e.Rollout != nil && e.Rollout.Approval != nil && e.Rollout.Approval.At == nil
}

// Counts reports whether the entry counts toward the verdict. An excuse does not cover a failure to apply.
func (e *Entry) Counts() bool {
	applied := findCondition(e.Conditions, string(ResourcesApplied))
	if applied.Reason == ReasonRetainedByPolicy || applied.Reason == ReasonWaitingForMove {
		return false
	}
	return e.Excused == "" || applied.State().IsFalse()
}

// orderedReasons are those with which the controller itself holds an Application back.
var orderedReasons = []Reason{
	ReasonWaitingForWave, ReasonWaitingForDependency, ReasonWaitingForApproval, ReasonWaitingForWindow, ReasonSoaking, ReasonPaused,
	ReasonWaitingForGate, ReasonGateFailed, ReasonRolledBack,
}

// FollowsHealth reports whether the entry's Ready condition depends on nothing but the health of its Application.
func (e *Entry) FollowsHealth() bool {
	return len(e.Conditions) == len(stages) && e.Conditions[ResourcesApplied.index()].State().IsTrue() &&
		!slices.Contains(orderedReasons, e.Conditions[Ready.index()].Reason)
}

type rank int

const (
	rankFailed rank = iota
	rankProgressing
	rankReady
)

func (e *Entry) rank() rank {
	switch e.cause().Status {
	case metav1.ConditionFalse:
		return rankFailed
	case metav1.ConditionTrue:
		return rankReady
	default:
		return rankProgressing
	}
}

// compareEntries puts failed entries first, then progressing, then ready; by name within each.
func compareEntries(a, b Entry) int {
	return cmp.Or(cmp.Compare(a.rank(), b.rank()), strings.Compare(a.Name, b.Name), strings.Compare(a.Origin, b.Origin))
}

func sortEntries(entries []Entry) { slices.SortFunc(entries, compareEntries) }

// Entry returns the entry of a name, or nil. The entries must be in their order.
func (s *Status) Entry(name string) *Entry {
	if at, found := findEntry(s.Applications, clipName(name)); found {
		return &s.Applications[at]
	}
	return nil
}

func findEntry(sorted []Entry, name string) (index int, found bool) {
	for r := rankFailed; r <= rankReady && !found; r++ {
		index, found = sort.Find(len(sorted), func(i int) int {
			return cmp.Or(cmp.Compare(r, sorted[i].rank()), strings.Compare(name, sorted[i].Name))
		})
	}
	return index, found
}

// replaceEntries returns a copy of the sorted entries without those at some indexes, and with a few sorted ones.
func replaceEntries(sorted []Entry, without []int, with []Entry) []Entry {
	slices.Sort(without)
	without = slices.Compact(without)
	entries := make([]Entry, 0, len(sorted)-len(without)+len(with))
	from := 0
	for _, at := range without {
		entries = append(entries, sorted[from:at]...)
		from = at + 1
	}
	return mergeEntries(append(entries, sorted[from:]...), with)
}

// mergeEntries inserts a few sorted entries among many, in place if there is room.
func mergeEntries(many, few []Entry) []Entry {
	end := len(many)
	many = append(many, few...)
	for i, entry := range slices.Backward(few) {
		at, _ := slices.BinarySearchFunc(many[:end], entry, compareEntries)
		copy(many[at+i+1:], many[at:end])
		many[at+i], end = entry, at
	}
	return many
}

// HasOrigin reports whether the entry has this origin. An entry stores a very long one shortened.
func (e *Entry) HasOrigin(origin string) bool { return e.Origin == clipName(origin) }
