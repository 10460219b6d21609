package notify

import (
	"cmp"
	"fmt"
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

// decisionInput are all that a decision depends on.
type decisionInput struct {
	snapshot
	settings   *settings
	sent       record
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

// change replaces one record entry of the record: at once, or else when its notice or its commit status has been delivered.
type change struct {
	key string
	// next is nil to forget it.
	next   *recordEntry
	notice *notice
	commit *commitStatus
	// repeat says that the notice was sent before, and keeps its alert open.
	repeat bool
}

// subject is an entry, with what says whose it is.
type subject struct {
	*appsetstatus.Entry
	cause appsetstatus.Condition
	// item is empty for an Application that no row names, and live is nil unless the set owns one.
	item *pipeline.Item
	live *argo.Application
}

// subscription is a subject, and the triggers by which one recipient hears of it.
type subscription struct {
	*subject
	triggers trigger
}

// decider makes one decision.
type decider struct {
	decisionInput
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
func decide(f decisionInput) decision {
	d := &decider{
		decisionInput: f, projects: map[string]*argo.AppProject{}, audiences: map[string]audience{},
		admitted: map[recipient]bool{}, unnamed: map[string]*pipeline.Item{},
	}
	for _, item := range f.desired.Items {
		if item.Name == "" && item.Rendered == nil {
			d.unnamed[item.Origin] = item
		}
	}
	for _, topic := range [...]trigger{onFailed, onRolledOut, onApprovalNeeded, onDeletionsHeld, onGateFailed, onRolledBack} {
		for _, to := range f.sent.recipients(topic) {
			d.admitted[to] = true
		}
	}
	d.checkSubscriptions()
	// A ConfigMap that is being replaced must not make everybody look unsubscribed.
	if f.settings.exists {
		d.decideFailures()
		d.decideApprovals()
		d.decideDeletions()
		d.decideRollouts()
		d.decideGates()
		d.decideRollback()
	}
	d.decideCommits()
	return d.decision
}

// checkSubscriptions finds the usual mistakes before there is a failure to tell of.
func (d *decider) checkSubscriptions() {
	const sample = 100
	d.audienceOf(subscriptionSources{})
	for _, item := range d.desired.Items[:min(len(d.desired.Items), sample)] {
		if app := item.Rendered; app != nil {
			d.audienceOf(subscriptionSources{annotations: app.Annotations, labels: app.Labels, project: d.admittedProject(item.Placement.Project)})
		}
	}
}

func (d *decider) addProblem(format string, args ...any) {
	if problem := d.settings.redact(fmt.Sprintf(format, args...)); len(d.problems) < maxProblems && !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}

func (d *decider) failed() []appsetstatus.Entry {
	return d.status.Applications[:d.status.Summary.Failed]
}

func (d *decider) unready() []appsetstatus.Entry {
	return d.status.Applications[:len(d.status.Applications)-d.status.Summary.Ready]
}

// subjects returns those of the entries that are wanted, in order.
func (d *decider) subjects(entries []appsetstatus.Entry, wanted func(*appsetstatus.Entry) bool) (subjects []*subject) {
	byName := map[string]*subject{}
	for i := range entries {
		if entry := &entries[i]; wanted(entry) {
			s := &subject{Entry: entry, cause: entry.Cause(), item: noItem}
			if live := d.application(entry.Name); d.set.Owns(live) {
				s.live = live
			}
			subjects = append(subjects, s)
			byName[entry.Name] = s
		}
	}
	for i := 0; i < len(d.desired.Items) && len(subjects) > 0; i++ {
		item := d.desired.Items[i]
		if s := byName[cmp.Or(item.Name, item.Origin)]; s != nil {
			s.item = item
		}
	}
	return subjects
}

// byRecipient has the subjects of each recipient.
type byRecipient map[recipient][]subscription

func (d *decider) add(h byRecipient, a audience, s *subject, triggers trigger) {
	for _, to := range slices.SortedFunc(maps.Keys(a), recipient.compare) {
		switch {
		case a[to]&triggers == 0:
		case !d.admitted[to] && len(d.admitted) >= maxRecipientsOfSet:
			d.addProblem("the set has more than %d recipients to tell at once, and the rest are not told", maxRecipientsOfSet)
		default:
			d.admitted[to] = true
			h[to] = append(h[to], subscription{s, a[to]})
		}
	}
}

func (d *decider) groupByRecipient(subjects []*subject, topic trigger) byRecipient {
	h := byRecipient{}
	for _, s := range subjects {
		address, _ := d.subscriptionSourcesOf(s)
		d.add(h, d.audienceOf(address), s, topic)
	}
	return h
}

// recipientsOf returns those who hear of a topic now, or have been told of it.
func (d *decider) recipientsOf(h byRecipient, topic trigger) []recipient {
	all := slices.AppendSeq(d.sent.recipients(topic), maps.Keys(h))
	slices.SortFunc(all, recipient.compare)
	return slices.Compact(all)
}

// newNotice returns a notice that names the first subjects.
func (d *decider) newNotice(topic trigger, to recipient, subjects []subscription, message func(*subject) string) *notice {
	n := &notice{trigger: topic, to: to, set: d.set, count: len(subjects)}
	if sources := d.desired.Sources; len(sources) > 0 {
		n.source = sources[0]
	}
	for _, s := range subjects[:min(len(subjects), maxNamed)] {
		n.applications = append(n.applications, application{Name: s.Name, Origin: s.Origin, Owner: s.Owner, Message: message(s.subject)})
	}
	return n
}

func (d *decider) wanted(n *notice) bool {
	service := d.settings.services[n.to.Service]
	if service == nil {
		return false
	}
	_, wanted, _ := d.settings.choose(n) // Formatting reports the error.
	return wanted || service.resolves && n.trigger == onRecovered
}

// addChange records a record entry, after telling the notice if there is one and the trigger's conditions want it.
func (d *decider) addChange(key string, next *recordEntry, n *notice) {
	if n != nil && d.wanted(n) {
		d.changes = append(d.changes, change{key: key, next: next, notice: n})
	} else if !next.equal(d.sent[key]) {
		d.changes = append(d.changes, change{key: key, next: next})
	}
}

// isReportable reports whether a failure is one to tell of: one that may pass by itself must have stalled the set.
func (d *decider) isReportable(s *subject) bool {
	failure := appsetstatus.Failure{Stage: appsetstatus.Stage(s.cause.Type), Reason: s.cause.Reason, Since: s.cause.LastTransitionTime}
	// The condition keeps its time when one failure follows another, and the cause when another Application joins it.
	if at := slices.IndexFunc(d.status.Failures, failure.SameCause); at >= 0 && failure.Since.Before(&d.status.Failures[at].Since) {
		failure.Since = d.status.Failures[at].Since
	}
	if at := failure.StallsAt(d.stallAfter); failure.Reason.Transient() && at.After(d.now) {
		d.recheckAt = schedule.Earliest(d.recheckAt, at)
		return false
	}
	return true
}

// setLevelFailure returns what has stalled the set although no entry shows it, such as a hook, or nil.
func (d *decider) setLevelFailure() *subject {
	stalled := appsetstatus.FindCondition(d.status.Conditions, appsetstatus.ConditionStalled)
	shown := func(entry appsetstatus.Entry) bool {
		return entry.Counts() && entry.Cause().Reason == stalled.Reason
	}
	if !stalled.State().IsTrue() || slices.ContainsFunc(d.failed(), shown) {
		return nil
	}
	stalled.Type = string(appsetstatus.Ready)
	return &subject{Entry: &appsetstatus.Entry{}, cause: stalled, item: noItem}
}

// hidingFailure returns the failure that keeps a row from being known, or nil.
func (d *decider) hidingFailure(origin string) *pipeline.Item {
	for scope := range generate.ScopesOf(origin) {
		if item := d.unnamed[scope]; item != nil {
			return item
		}
	}
	return d.unnamed["spec"]
}
