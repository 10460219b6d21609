package appsetstatus

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

const (
	maxFailures = 10
	// maxNamed is how many causes a message names, and how many Applications for each.
	maxNamed = 3
)

// causes groups the entries that count toward the verdict by what keeps them from being ready.
type causes struct {
	counted, moving int
	// excusedReady is how many of the excused are ready all the same.
	excused, excusedReady int
	// failed has the largest group first.
	failed []Failure
	// waiting has what blocks before what waits behind it, and otherwise the largest group first.
	waiting []Failure
	// origins has that of the first entry of each group, by its name.
	origins map[string]string
}

// waitingOrder puts first what needs a person, and last what only waits for other entries.
func waitingOrder(group Failure) int {
	switch group.Reason {
	case ReasonDeletionHeld, ReasonPaused, ReasonWaitingForApproval, ReasonRolledBack:
		return 0
	case ReasonWaitingForWave, ReasonBlockedBySibling, ReasonWaitingForDependency, ReasonSoaking, ReasonWaitingForGate:
		return 2
	default:
		return 1
	}
}

func groupCauses(sorted []Entry) causes {
	type key struct {
		status metav1.ConditionStatus
		stage  Stage
		reason Reason
	}
	result := causes{origins: map[string]string{}}
	groups := map[key]*Failure{}
	var k key
	var group *Failure
	for i := range sorted {
		entry := &sorted[i]
		cause := entry.cause()
		if !entry.Counts() {
			result.countApart(entry, cause)
			continue
		}
		result.counted++
		if cause.Status == metav1.ConditionTrue {
			continue
		}
		// Most entries have the cause of the one before.
		if next := (key{cause.Status, Stage(cause.Type), cause.Reason}); next != k {
			k = next
			group = groups[k]
		}
		if group == nil {
			group = &Failure{Stage: k.stage, Reason: k.reason, Message: cause.Message, Since: cause.LastTransitionTime}
			groups[k], result.origins[entry.Name] = group, entry.Origin
		}
		if group.Count++; group.Count <= maxNamed {
			group.Examples = append(group.Examples, entry.Name)
		}
		if cause.LastTransitionTime.Before(&group.Since) {
			group.Since = cause.LastTransitionTime
		}
	}
	largestFirst := func(a, b key) int {
		return cmp.Or(cmp.Compare(groups[b].Count, groups[a].Count), cmp.Compare(a.stage.index(), b.stage.index()), cmp.Compare(a.reason, b.reason))
	}
	for _, k := range slices.SortedFunc(maps.Keys(groups), largestFirst) {
		if k.status == metav1.ConditionFalse {
			result.failed = append(result.failed, *groups[k])
		} else {
			result.waiting = append(result.waiting, *groups[k])
		}
	}
	slices.SortStableFunc(result.waiting, func(a, b Failure) int { return cmp.Compare(waitingOrder(a), waitingOrder(b)) })
	return result
}

// countApart counts an entry that does not count toward the verdict.
func (c *causes) countApart(entry *Entry, cause *Condition) {
	switch {
	case entry.Retained():
	case cause.Reason == ReasonWaitingForMove:
		c.moving++
	case cause.Status == metav1.ConditionTrue:
		c.excusedReady++
		fallthrough
	default:
		c.excused++
	}
}

// failures dates each cause. An entry's transition time will not do, since it stays put when one failure follows
// another; it serves only for a cause that may have been cut from the previous list.
func (c causes) failures(previous []Failure, now metav1.Time) []Failure {
	failures := slices.Clone(c.failed)
	for i := range failures {
		if at := slices.IndexFunc(previous, failures[i].SameCause); at >= 0 {
			failures[i].Since = previous[at].Since
		} else if len(previous) < maxFailures {
			failures[i].Since = now
		}
	}
	return failures
}

// SameCause reports whether two failures have the same stage and reason.
func (f Failure) SameCause(other Failure) bool {
	return f.Stage == other.Stage && f.Reason == other.Reason
}

// String gives the stage unless that is Ready, the reason, the count, the first Applications and the message on one line.
func (f Failure) String() string {
	text := fmt.Sprintf("%s (%d): %s", f.Reason, f.Count, f.named())
	if f.Stage != Ready {
		text = string(f.Stage) + " " + text
	}
	if f.Message == "" {
		return text
	}
	if f.Count > 1 && len(f.Examples) > 0 {
		text += "; " + f.Examples[0]
	}
	return text + ": " + f.Message
}

func (f Failure) named() string { return phrase.AndMore(f.Examples, f.Count) }

// stageState sums up one stage over all entries.
func (c causes) stageState(stage Stage) State {
	at := func(f Failure) bool { return f.Stage == stage }
	before := func(f Failure) bool { return f.Stage.index() < stage.index() }
	if own := filter(c.failed, at); len(own) > 0 {
		return Failed(own[0].Reason, describeFailed(own, c.counted, c.withOrigin))
	}
	if earlier := filter(c.failed, before); len(earlier) > 0 {
		return Failed(unreachedReasons[stage.index()], fmt.Sprintf("%d of %s failed at an earlier stage", total(earlier), applications(c.counted)))
	}
	if waiting := filter(c.waiting, func(f Failure) bool { return at(f) || before(f) }); len(waiting) > 0 {
		return Waiting(waiting[0].Reason, describeWaiting(waiting))
	}
	reason := passed[stage.index()].Reason
	return Passed(reason, applications(c.counted)+" "+strings.ToLower(string(reason)))
}

// withOrigin is for those who can read only the conditions, as in Argo CD of a set without a parent.
func (c causes) withOrigin(f Failure) string {
	if first := f.Examples[0]; c.origins[first] != "" && c.origins[first] != first {
		return fmt.Sprintf("%s (%s comes from %s)", f, first, c.origins[first])
	}
	return f.String()
}

func describeFailed(failures []Failure, of int, format func(Failure) string) string {
	return fmt.Sprintf("%d of %s failed. %s", total(failures), applications(of), describe(failures, format))
}

func describeWaiting(groups []Failure) string {
	return "Waiting: " + describe(groups, func(f Failure) string { return fmt.Sprintf("%s (%d): %s", f.Reason, f.Count, f.named()) })
}

func describe(groups []Failure, format func(Failure) string) string {
	var parts []string
	for _, group := range groups[:min(len(groups), maxNamed)] {
		parts = append(parts, format(group))
	}
	if len(groups) > maxNamed {
		parts = append(parts, fmt.Sprintf("%d more for other reasons", total(groups[maxNamed:])))
	}
	return strings.Join(parts, " | ")
}

func filter(groups []Failure, keep func(Failure) bool) []Failure {
	return slices.DeleteFunc(slices.Clone(groups), func(f Failure) bool { return !keep(f) })
}

func total(groups []Failure) (count int) {
	for _, group := range groups {
		count += group.Count
	}
	return count
}

func applications(count int) string {
	if count == 1 {
		return "1 Application"
	}
	return fmt.Sprintf("%d Applications", count)
}

// EarliestFailure returns the largest group of failures at the first stage that has any. Unlike Failures, it is not
// limited to the ten largest.
func (s *Status) EarliestFailure() (Failure, bool) {
	// Failed entries come first.
	failed := groupCauses(s.Applications[:min(len(s.Applications), s.Summary.Failed)]).failed
	if len(failed) == 0 {
		return Failure{}, false
	}
	return slices.MinFunc(failed, func(a, b Failure) int { return cmp.Compare(a.Stage.index(), b.Stage.index()) }), true
}
