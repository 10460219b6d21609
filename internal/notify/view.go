package notify

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// maxProblems keeps a mistake in a template from becoming an Event for each Application.
const maxProblems = 5

// snapshot is a status, and what it was made from.
type snapshot struct {
	set     *argo.ApplicationSet
	status  *appsetstatus.Status
	desired *pipeline.Desired
}

// facts are all that a decision depends on.
type facts struct {
	snapshot
	settings   *settings
	told       record
	now        time.Time
	stallAfter time.Duration
	// These return nil for what is not there.
	application func(name string) *argo.Application
	project     func(name string) *argo.AppProject
}

// decision is what is to be told of a set now.
type decision struct {
	changes []change
	// problems are fit for an Event on the set.
	problems []string
	// recheckAt is when time alone changes it, or zero.
	recheckAt time.Time
	// onApplications are the triggers that Argo CD's own controller comes across too.
	onApplications trigger
}

// change replaces one memo of the record: at once, or else when its notice or its commit status has been delivered.
type change struct {
	key string
	// memo is nil to forget it.
	memo   *memo
	notice *notice
	commit *commitStatus
}

// subject is an entry, with what says whose it is.
type subject struct {
	*appsetstatus.Entry
	cause appsetstatus.Condition
	// item is empty for an Application that no row names, and live is nil unless the set owns one.
	item *pipeline.Item
	live *argo.Application
}

// heard is a subject, and the triggers by which one recipient hears of it.
type heard struct {
	*subject
	triggers trigger
}

// view makes one decision.
type view struct {
	facts
	decision
	projects  map[string]*argo.AppProject
	audiences map[string]audience
	// admitted are the recipients that count toward the limit.
	admitted map[recipient]bool
	// unnamed has the failures of the rows and generators that gave no name, by origin.
	unnamed map[string]*pipeline.Item
}

var noItem = &pipeline.Item{}

// decide is a pure function.
func decide(f facts) decision {
	v := &view{
		facts: f, projects: map[string]*argo.AppProject{}, audiences: map[string]audience{},
		admitted: map[recipient]bool{}, unnamed: map[string]*pipeline.Item{},
	}
	for _, item := range f.desired.Items {
		if item.Name == "" && item.Rendered == nil {
			v.unnamed[item.Origin] = item
		}
	}
	for _, topic := range [...]trigger{onFailed, onRolledOut, onApprovalNeeded, onDeletionsHeld} {
		for _, to := range f.told.recipients(topic) {
			v.admitted[to] = true
		}
	}
	v.checkSubscriptions()
	// A ConfigMap that is being replaced must not make everybody look unsubscribed.
	if f.settings.exists {
		v.decideFailures()
		v.decideApprovals()
		v.decideDeletions()
		v.decideRollouts()
	}
	v.decideCommits()
	return v.decision
}

// checkSubscriptions finds the usual mistakes before there is a failure to tell of.
func (v *view) checkSubscriptions() {
	const sample = 100
	v.audienceOf(addressing{})
	for _, item := range v.desired.Items[:min(len(v.desired.Items), sample)] {
		if app := item.Rendered; app != nil {
			v.audienceOf(addressing{annotations: app.Annotations, labels: app.Labels, project: v.admitting(item.Placement.Project)})
		}
	}
}

func (v *view) complain(format string, args ...any) {
	if problem := v.settings.redact(fmt.Sprintf(format, args...)); len(v.problems) < maxProblems && !slices.Contains(v.problems, problem) {
		v.problems = append(v.problems, problem)
	}
}

// counts is false for an entry that has no part in the set's verdict.
func counts(entry *appsetstatus.Entry) bool { return entry.Excused == "" && !entry.Retained() }

func (v *view) failed() []appsetstatus.Entry {
	return v.status.Applications[:v.status.Summary.Failed]
}

func (v *view) unready() []appsetstatus.Entry {
	return v.status.Applications[:len(v.status.Applications)-v.status.Summary.Ready]
}

// subjects returns those of the entries that are wanted, in order.
func (v *view) subjects(entries []appsetstatus.Entry, wanted func(*appsetstatus.Entry) bool) (subjects []*subject) {
	byName := map[string]*subject{}
	for i := range entries {
		if entry := &entries[i]; wanted(entry) {
			s := &subject{Entry: entry, cause: entry.Cause(), item: noItem}
			if live := v.application(entry.Name); v.set.Owns(live) {
				s.live = live
			}
			subjects = append(subjects, s)
			byName[entry.Name] = s
		}
	}
	for i := 0; i < len(v.desired.Items) && len(subjects) > 0; i++ {
		item := v.desired.Items[i]
		if s := byName[cmp.Or(item.Name, item.Origin)]; s != nil {
			s.item = item
		}
	}
	return subjects
}

// hearers has the subjects of each recipient.
type hearers map[recipient][]heard

func (v *view) add(h hearers, a audience, s *subject, triggers trigger) {
	for _, to := range slices.SortedFunc(maps.Keys(a), recipient.compare) {
		switch {
		case a[to]&triggers == 0:
		case !v.admitted[to] && len(v.admitted) >= maxRecipientsOfSet:
			v.complain("the set has more than %d recipients to tell at once, and the rest are not told", maxRecipientsOfSet)
		default:
			v.admitted[to] = true
			h[to] = append(h[to], heard{s, a[to]})
		}
	}
}

func (v *view) hearersOf(subjects []*subject, topic trigger) hearers {
	h := hearers{}
	for _, s := range subjects {
		address, _ := v.addressOf(s)
		v.add(h, v.audienceOf(address), s, topic)
	}
	return h
}

// concerned returns those who hear of a topic now, or have been told of it.
func (v *view) concerned(h hearers, topic trigger) []recipient {
	all := slices.AppendSeq(v.told.recipients(topic), maps.Keys(h))
	slices.SortFunc(all, recipient.compare)
	return slices.Compact(all)
}

// about returns a notice that names the first subjects.
func (v *view) about(topic trigger, to recipient, subjects []heard, message func(*subject) string) *notice {
	n := &notice{trigger: topic, to: to, set: v.set, count: len(subjects)}
	for _, s := range subjects[:min(len(subjects), maxNamed)] {
		n.applications = append(n.applications, application{Name: s.Name, Origin: s.Origin, Owner: s.Owner, Message: message(s.subject)})
	}
	return n
}

func (v *view) wanted(n *notice) bool {
	_, wanted, _ := v.settings.choose(n) // Formatting reports the error.
	return wanted && v.settings.services[n.to.Service] != nil
}

// note records a memo, after telling the notice if there is one and the trigger's conditions want it.
func (v *view) note(key string, next *memo, n *notice) {
	if n != nil && v.wanted(n) {
		v.changes = append(v.changes, change{key: key, memo: next, notice: n})
	} else if !next.equal(v.told[key]) {
		v.changes = append(v.changes, change{key: key, memo: next})
	}
}

// stalls reports whether a failure is one to tell of: one that may pass by itself must have stalled the set.
func (v *view) stalls(s *subject) bool {
	failure := appsetstatus.Failure{Stage: appsetstatus.Stage(s.cause.Type), Reason: s.cause.Reason, Since: s.cause.LastTransitionTime}
	// The condition keeps its time when one failure follows another, and the cause when another Application joins it.
	if at := slices.IndexFunc(v.status.Failures, failure.SameCause); at >= 0 && failure.Since.Before(&v.status.Failures[at].Since) {
		failure.Since = v.status.Failures[at].Since
	}
	if at := failure.StallsAt(v.stallAfter); failure.Reason.Transient() && at.After(v.now) {
		v.recheckAt = schedule.Earliest(v.recheckAt, at)
		return false
	}
	return true
}

// faultOfSet returns what has stalled the set although no entry shows it, such as a hook, or nil.
func (v *view) faultOfSet() *subject {
	stalled := appsetstatus.FindCondition(v.status.Conditions, appsetstatus.ConditionStalled)
	shown := func(entry appsetstatus.Entry) bool { return counts(&entry) && entry.Cause().Reason == stalled.Reason }
	if !stalled.State().IsTrue() || slices.ContainsFunc(v.failed(), shown) {
		return nil
	}
	stalled.Type = string(appsetstatus.Ready)
	return &subject{Entry: &appsetstatus.Entry{}, cause: stalled, item: noItem}
}

// scopesOf yields an origin and each shorter one that covers it.
func scopesOf(origin string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := len(origin); end > 0; end-- {
			if generate.Covers(origin[:end], origin) && !yield(origin[:end]) {
				return
			}
		}
	}
}

// hiding returns the failure that keeps a row from being known, or nil.
func (v *view) hiding(origin string) *pipeline.Item {
	for scope := range scopesOf(origin) {
		if item := v.unnamed[scope]; item != nil {
			return item
		}
	}
	return v.unnamed["spec"]
}
