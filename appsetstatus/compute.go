package appsetstatus

import (
	"cmp"
	"reflect"
	"slices"
	"sort"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Input is everything that a status depends on.
type Input struct {
	// Generation is that of the set from which the outcomes were made.
	Generation int64
	// Stamp is the set's revision stamp, if it has one.
	Stamp string
	// Outcomes may come in any order.
	Outcomes []Outcome
	// Partial says that Outcomes has only the new and the changed ones. The other entries of Previous stay as they are,
	// at next to no cost.
	Partial bool
	// Health, with Partial, has a new state of the Ready stage for entries of Previous, by name. It counts only for
	// the entries that [Entry.FollowsHealth].
	Health map[string]State
	// Warnings are those that belong to no single outcome.
	Warnings []string
	// HeldDeletions stall the set if they need a confirmation.
	HeldDeletions *HeldDeletions
	// Previous gives the transition times and other writers' conditions. It should have every entry: see [Assemble].
	Previous Status
	Now      time.Time
	// StallAfter is how long a [Reason.Transient] failure may last before the set is stalled.
	StallAfter time.Duration
	// MinReady keeps a set with fewer entries from being ready.
	MinReady int
	// Judge, if set, replaces the verdict. It sees the finished status with the built-in one.
	Judge func(Status, Verdict) Verdict
}

// Compute returns the status with every entry. Entries share their conditions, so copy one before you change it. Use
// [Status.Fit] before storing the status.
func Compute(in Input) Status {
	now := wholeSeconds(in.Now)
	var entries []Entry
	if in.Partial {
		entries = updateEntries(in.Outcomes, updateHealth(in.Health, in.Previous.Applications, now), now)
	} else {
		entries = newEntries(in.Outcomes, in.Previous.Applications, now)
	}
	status := Status{
		ObservedGeneration: in.Generation,
		Applications:       entries,
		Warnings:           tidyWarnings(in.Warnings),
		HeldDeletions:      in.HeldDeletions,
		Revision:           in.Previous.Revision.Next(in.Stamp, in.Now),
		Conditions:         slices.Clone(in.Previous.Conditions),
	}
	status.Summary = summarize(status.Applications)
	causes := groupCauses(status.Applications)
	failures := causes.failures(in.Previous.Failures, now)
	status.Failures = failures[:min(len(failures), maxFailures)]

	status.SetCondition(ConditionObserved, Passed(ReasonObserved, ObservedMessage(in.Generation, in.Stamp)), in.Now)
	for _, stage := range [...]Stage{TemplateRendered, ResourcesApplied} {
		status.SetCondition(string(stage), causes.stageState(stage), in.Now)
	}
	verdict := causes.verdict(failures, in)
	if in.Judge != nil {
		verdict = in.Judge(status.WithVerdict(verdict, in.Now), verdict)
	}
	return status.WithVerdict(verdict, in.Now)
}

// Next returns the revision of a set that has the given stamp now. It may be called on nil.
func (r *Revision) Next(stamp string, now time.Time) *Revision {
	switch {
	case stamp == "":
		return nil
	case r != nil && r.Stamp == stamp:
		return r
	default:
		return &Revision{Stamp: stamp, Since: wholeSeconds(now)}
	}
}

// wholeSeconds gives the time as it reads back from the API server.
func wholeSeconds(t time.Time) metav1.Time { return metav1.Unix(t.Unix(), 0) }

func newEntries(outcomes []Outcome, previous []Entry, now metav1.Time) []Entry {
	if len(outcomes) == 0 {
		return nil
	}
	before := make(map[string][]Condition, len(previous))
	for i := range previous {
		before[previous[i].Name] = previous[i].Conditions
	}
	entries, shared := make([]Entry, len(outcomes)), sharedConditions{}
	for i := range outcomes {
		outcome := &outcomes[i]
		name := outcome.entryName()
		entries[i] = Entry{
			Name:        name,
			Origin:      clipName(outcome.Origin),
			Owner:       tidy(outcome.Owner, maxOwnerBytes),
			Conditions:  shared.like(stageConditions(outcome, before[name], now), before[name]),
			Warnings:    tidyWarnings(outcome.Warnings),
			Rollout:     outcome.Rollout,
			Differences: tidyWarnings(outcome.Differences),
			Deletion:    outcome.Deletion,
			Adopted:     outcome.Adopted,
			Overdue:     outcome.Overdue,
			Excused:     tidy(outcome.Excused, maxMessageBytes),
		}
	}
	sortEntries(entries)
	return entries
}

// updateEntries returns the previous entries, which are sorted, with those of the outcomes put in.
func updateEntries(outcomes []Outcome, previous []Entry, now metav1.Time) []Entry {
	var replaced []int
	var before []Entry
	for i := range outcomes {
		if at, found := findEntry(previous, outcomes[i].entryName()); found {
			replaced = append(replaced, at)
			before = append(before, previous[at])
		}
	}
	changed := newEntries(outcomes, before, now)
	if sortEntries(before); reflect.DeepEqual(before, changed) {
		return previous
	}
	return replaceEntries(previous, replaced, changed)
}

// updateHealth returns the previous entries, which are sorted, with their new health.
func updateHealth(health map[string]State, previous []Entry, now metav1.Time) []Entry {
	var replaced []int
	var changed []Entry
	shared := sharedConditions{}
	for name, state := range health {
		at, found := findEntry(previous, name)
		if !found || !previous[at].FollowsHealth() {
			continue
		}
		entry := previous[at]
		state = excuse(state, entry.Excused)
		state.Message = tidy(state.Message, maxMessageBytes)
		conditions := [len(stages)]Condition(entry.Conditions)
		conditions[Ready.index()] = conditions[Ready.index()].next(string(Ready), state, now)
		entry.Conditions = shared.like(conditions, entry.Conditions)
		replaced = append(replaced, at)
		changed = append(changed, entry)
	}
	if len(changed) == 0 {
		return previous
	}
	sortEntries(changed)
	return replaceEntries(previous, replaced, changed)
}

func (o *Outcome) entryName() string { return clipName(cmp.Or(o.Name, o.Origin)) }

// sharedConditions keeps one copy of the conditions that many entries have.
type sharedConditions map[[len(stages)]Condition][]Condition

// like returns the conditions as a list. That is previous itself if they are the same, and no other entry had them first.
func (s sharedConditions) like(conditions [len(stages)]Condition, previous []Condition) []Condition {
	const maxDistinct = 4096
	if shared, known := s[conditions]; known {
		return shared
	}
	if !slices.Equal(conditions[:], previous) {
		previous = slices.Clone(conditions[:])
	}
	if len(s) < maxDistinct {
		s[conditions] = previous
	}
	return previous
}

func stageConditions(outcome *Outcome, previous []Condition, now metav1.Time) (conditions [len(stages)]Condition) {
	states := outcome.states()
	if states[ResourcesApplied.index()].IsTrue() {
		states[Ready.index()] = excuse(states[Ready.index()], outcome.Excused)
	}
	for i, state := range states {
		state.Message = tidy(state.Message, maxMessageBytes)
		conditions[i] = FindCondition(previous, stages[i]).next(string(stages[i]), state, now)
	}
	return conditions
}

// excuse keeps the cause in the message of an Application that is excused and not ready.
func excuse(ready State, why string) State {
	if why == "" || ready.IsTrue() {
		return ready
	}
	return Waiting(ReasonExcused, strings.TrimSuffix(why+"; "+string(ready.Reason)+": "+ready.Message, ": "))
}

func summarize(sorted []Entry) Summary {
	before := func(r rank) int { return sort.Search(len(sorted), func(i int) bool { return sorted[i].rank() >= r }) }
	failed, unready := before(rankProgressing), before(rankReady)
	return Summary{Total: len(sorted), Ready: len(sorted) - unready, Progressing: unready - failed, Failed: failed}
}
