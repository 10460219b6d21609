package notify

import (
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// A recipient's incident lasts from the first failure that it is told of until none of its Applications fails. The
// Applications that were named stand for the rest: a failure that vanishes has not ended until they have passed its stage.

// failureOutcome is what has become of an Application that was named.
type failureOutcome int

const (
	passed failureOutcome = iota
	// superseded is one that now fails in a way that needs a person too.
	superseded
	// unresolved is one that still fails, or waits, or is hidden by a source that is down.
	unresolved
)

// incidents judges the failures of a set.
type incidents struct {
	*decider
	// named has the present entries of the Applications that were named.
	named map[string]*appsetstatus.Entry
}

func (d *decider) decideFailures() {
	const topics = onFailed | onRecovered
	h, sent := byRecipient{}, d.sent.recipients(onFailed)
	for _, s := range d.subjects(d.failed(), (*appsetstatus.Entry).Counts) {
		address, incomplete := d.subscriptionSourcesOf(s)
		a := d.audienceOf(address)
		if incomplete {
			a = d.withNotifiedRecipients(a, sent, s.Origin)
		}
		d.add(h, a, s, topics)
	}
	if fault := d.setLevelFailure(); fault != nil {
		d.add(h, d.audienceOf(subscriptionSources{}), fault, topics)
	}
	open := incidents{d, d.namedEntries()}
	for _, to := range d.recipientsOf(h, onFailed) {
		open.decide(to, h[to])
	}
}

// withNotifiedRecipients keeps a team informed whose file has gone from bad to unreadable, and so no longer says whose it is.
func (d *decider) withNotifiedRecipients(a audience, sent []recipient, origin string) audience {
	related := func(e example) bool { return generate.Covers(origin, e.Origin) || generate.Covers(e.Origin, origin) }
	a = maps.Clone(a)
	for _, to := range sent {
		incident := d.sent[recordKey(onFailed, to)]
		if slices.ContainsFunc(incident.Failures, func(f sentFailure) bool { return slices.ContainsFunc(f.Examples, related) }) {
			a[to] |= incident.Triggers
		}
	}
	return a
}

func (d *decider) namedEntries() map[string]*appsetstatus.Entry {
	named := map[string]*appsetstatus.Entry{}
	for _, m := range d.sent {
		for _, failure := range m.Failures {
			for _, e := range failure.Examples {
				named[e.Name] = nil
			}
		}
	}
	for i := 0; i < len(d.status.Applications) && len(named) > 0; i++ {
		entry := &d.status.Applications[i]
		if _, wanted := named[entry.Name]; wanted {
			named[entry.Name] = entry
		}
	}
	return named
}

// decide makes one change at a time. Its delivery brings another decision.
func (in incidents) decide(to recipient, failing []subscription) {
	key := recordKey(onFailed, to)
	next := &recordEntry{}
	if before := in.sent[key]; before != nil {
		next = &recordEntry{Triggers: before.Triggers, Failures: slices.Clone(before.Failures)}
	}
	if len(failing) > 0 {
		next.Triggers = 0
	}
	var order []cause
	groups := map[cause][]subscription{}
	for _, s := range failing {
		next.Triggers |= s.triggers & (onFailed | onRecovered)
		c := cause{appsetstatus.Stage(s.cause.Type), s.cause.Reason}
		if groups[c] == nil {
			order = append(order, c)
		}
		groups[c] = append(groups[c], s)
	}
	for i := range next.Failures {
		failure := &next.Failures[i]
		failure.Over = failure.Over || groups[failure.cause] == nil && in.worstOutcome(*failure) != unresolved
	}
	for _, c := range order {
		if in.reportCause(key, next, in.failureNotice(to, c, groups[c]), groups[c]) {
			return
		}
	}
	if len(next.Failures) == 0 {
		return
	}
	earlier, last := len(in.changes), next.Failures[len(next.Failures)-1]
	if len(failing) > 0 {
		in.addChange(key, next, nil)
	} else {
		in.closeIncident(key, next, to)
	}
	if service := in.settings.services[to.Service]; len(in.changes) == earlier && next.Triggers&onFailed != 0 && service != nil && service.kind == kindAlertmanager {
		n := in.recordedNotice(onFailed, to, last)
		if group := groups[last.cause]; group != nil {
			n = in.failureNotice(to, last.cause, group)
		}
		in.changes = append(in.changes, change{key: key, notice: n, repeat: true})
	}
}

func (in incidents) failureNotice(to recipient, c cause, group []subscription) *notice {
	n := in.newNotice(onFailed, to, group, func(s *subject) string { return s.cause.Message })
	n.stage = c.Stage
	n.reason = c.Reason
	sources, _ := in.subscriptionSourcesOf(group[0].subject)
	n.teamPage = in.teamPage(to, group[0].Name, sources.project)
	if ofSet := group[0]; ofSet.Name == "" {
		n.count = 0
		n.applications = nil
		n.message = ofSet.cause.Message
	}
	return n
}

// reportCause reports whether the cause was news.
func (in incidents) reportCause(key string, next *recordEntry, n *notice, group []subscription) bool {
	now := sentFailure{cause: cause{n.stage, n.reason}, Count: n.count}
	at := slices.IndexFunc(next.Failures, func(f sentFailure) bool { return f.cause == now.cause })
	known := at >= 0 && !next.Failures[at].Over && !in.replaced(next.Failures[at], group)
	if known || !slices.ContainsFunc(group, func(s subscription) bool { return in.isReportable(s.subject) }) || !in.wanted(n) {
		return false
	}
	for _, s := range group[:len(n.applications)] {
		now.Examples = append(now.Examples, example{Name: s.Name, Origin: s.Origin, Message: messageDigest(s.cause)})
	}
	if at >= 0 {
		next.Failures = slices.Delete(next.Failures, at, at+1)
	}
	next.Failures = append(next.Failures, now)
	if !slices.ContainsFunc(group, func(s subscription) bool { return s.triggers&onFailed != 0 }) {
		// It waits only for the recovery, and may be due a message about another cause.
		in.addChange(key, next, nil)
		in.recheckAt = in.now
		return true
	}
	in.addChange(key, next, n)
	return true
}

// messageDigest is empty where the words may change while the failure stays the same.
func messageDigest(cause appsetstatus.Condition) string {
	if cause.Type == string(appsetstatus.Ready) || cause.Reason.Transient() {
		return ""
	}
	return digest(cause.Message)
}

// replaced reports whether a message that named all of its Applications is now true of none, as when the correction of
// one typo uncovers the next.
func (in incidents) replaced(sent sentFailure, group []subscription) bool {
	if sent.Count == 0 || sent.Count > len(sent.Examples) {
		return false
	}
	for _, e := range sent.Examples {
		if at := slices.IndexFunc(group, func(s subscription) bool { return s.Name == e.Name }); at >= 0 {
			if messageDigest(group[at].cause) == e.Message {
				return false
			}
		} else if in.failureOutcome(sent, e) == unresolved {
			return false
		}
	}
	return true
}

// closeIncident ends the incident of a recipient that hears of no failure now, if its failures have ended.
func (in incidents) closeIncident(key string, next *recordEntry, to recipient) {
	recovered := true
	for _, failure := range next.Failures {
		recovered = recovered && in.worstOutcome(failure) == passed
		for _, e := range failure.Examples {
			if entry := in.named[e.Name]; entry != nil && entry.Counts() && entry.Cause().State().IsFalse() {
				in.addChange(key, nil, nil) // It fails on, so the subscription has gone.
				return
			}
		}
	}
	switch service := in.settings.services[to.Service]; {
	case !recovered:
		in.addChange(key, next, nil)
	case service == nil || !service.resolves && next.Triggers&onRecovered == 0:
		in.addChange(key, nil, nil)
	default:
		in.addChange(key, nil, in.recordedNotice(onRecovered, to, next.Failures[len(next.Failures)-1]))
	}
}

// recordedNotice names the Applications that the last message did.
func (in incidents) recordedNotice(topic trigger, to recipient, last sentFailure) *notice {
	n := in.newNotice(topic, to, nil, nil)
	n.stage, n.reason, n.count = last.Stage, last.Reason, last.Count
	if len(last.Examples) > 0 {
		n.teamPage = in.teamPage(to, last.Examples[0].Name, in.projectAt(last.Examples[0].Origin))
	}
	for _, e := range last.Examples {
		app := application{Name: e.Name, Origin: e.Origin}
		if entry := in.named[e.Name]; entry != nil {
			app.Owner = entry.Owner
		} else if e.Name != e.Origin && topic == onRecovered {
			app.Message = "no longer in the set"
		}
		n.applications = append(n.applications, app)
	}
	return n
}

func (in incidents) worstOutcome(sent sentFailure) (worst failureOutcome) {
	for _, e := range sent.Examples {
		worst = max(worst, in.failureOutcome(sent, e))
	}
	return worst
}

func (in incidents) failureOutcome(sent sentFailure, e example) failureOutcome {
	entry := in.named[e.Name]
	if entry == nil {
		switch item := in.hidingFailure(e.Origin); {
		case item == nil:
			return passed
		case item.State(appsetstatus.ParametersGenerated).Reason.Transient():
			return unresolved
		default:
			return superseded
		}
	}
	if entry.Retained() || appsetstatus.FindCondition(entry.Conditions, sent.Stage).State().IsTrue() {
		return passed
	}
	// Health goes back and forth between its failures, so only an earlier stage takes its place.
	now := entry.Cause()
	lasting := now.State().IsFalse() && !now.Reason.Transient() && now.Type != string(appsetstatus.Ready)
	if lasting && now.Reason != sent.Reason {
		return superseded
	}
	return unresolved
}
