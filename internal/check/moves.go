package check

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// member is an Application of a set.
type member struct {
	set *evaluation
	app *argo.Application
}

// names reports whether the annotation moved-from of one names the other.
func (m member) names(other member) bool {
	set, name, _ := plan.Predecessor(m.app)
	return name == other.app.Name && cmp.Or(set, m.set.set.Name) == other.set.set.Name
}

// succeeds reports whether the controller lets a new Application take over the workloads of one that is no longer generated.
func (m member) succeeds(old member) bool {
	now := m.app.Placement()
	then := old.app.Placement()
	clusters := m.set.argoCD.clusters()
	here, _ := clusterOf(now.Destination, clusters)
	there, _ := clusterOf(then.Destination, clusters)
	isSamePlace := now.Destination.Namespace == then.Destination.Namespace && here.Name == there.Name && here.Server == there.Server
	switch {
	case m.set.set.Namespace != old.set.set.Namespace || now.Project != then.Project:
		return false
	case m.app.Name == old.app.Name:
		return isSamePlace || m.names(old)
	}
	return (m.names(old) || old.names(m)) && old.set.argoCD.settings.policyFor(old.set.desired.Spec).CanDelete()
}

// noteClaims finds the Applications that a set will take over from another, which still generates them.
func (s *side) noteClaims() {
	for _, e := range s.evaluations {
		for name, app := range e.applications {
			if _, claimed, _ := plan.Predecessor(app); claimed != name {
				continue
			}
			for _, other := range s.neighbours(e, s.evaluations) {
				claim, holder := member{e, app}, member{other, other.applications[name]}
				if holder.app != nil && other.set.Namespace == e.set.Namespace && claim.names(holder) && !holder.names(claim) {
					e.awaited[name] = other.set.Name
				}
			}
		}
	}
}

// has reports whether a set, which may be nil, generates an Application and need not wait for it.
func (e *evaluation) has(name string) bool {
	return e != nil && e.applications[name] != nil && e.awaited[name] == ""
}

// isPlanned reports whether an Application is left to the planner, which knows only one set.
func (e *evaluation) isPlanned(name string) bool {
	return e.moves[name].app == nil && e.awaited[name] == ""
}

// findMoves notes in each set, on both sides, which of its Applications come from another or go to one.
func findMoves(head, before *side, counterparts map[*evaluation]*evaluation, gone []*evaluation) {
	var arrivals []member
	departures := map[string][]member{}
	depart := func(old, now *evaluation) {
		for _, m := range old.lacking(now) {
			_, name, _ := plan.Predecessor(m.app)
			departures[m.app.Name], departures[name] = append(departures[m.app.Name], m), append(departures[name], m)
		}
	}
	for _, e := range head.evaluations {
		arrivals = append(arrivals, e.lacking(counterparts[e])...)
		depart(counterparts[e], e)
	}
	for _, e := range gone {
		depart(e, nil)
	}
	delete(departures, "")
	for _, m := range arrivals {
		_, name, _ := plan.Predecessor(m.app)
		for _, old := range append(departures[name], departures[m.app.Name]...) {
			isFree := m.set.moves[m.app.Name].app == nil && old.set.moves[old.app.Name].app == nil
			if isFree && inOneArgoCD(head, before, m.set.manifest.Unit(), old.set.manifest.Unit()) && m.succeeds(old) {
				m.set.moves[m.app.Name], old.set.moves[old.app.Name] = old, m
			}
		}
	}
}

// lacking returns the Applications of a set that it does not have on the other side. Either may be nil.
func (e *evaluation) lacking(other *evaluation) (members []member) {
	if e == nil || other != nil && other.malformed {
		return nil
	}
	for i := range e.items {
		if item := &e.items[i]; applicable(item) && e.has(item.Name) && !other.has(item.Name) {
			members = append(members, member{e, item.Prepared})
		}
	}
	return members
}

// movesHere returns a change for each Application that takes over from another, or begins to wait for that.
func (e *evaluation) movesHere(base *evaluation) (changes []Change) {
	for name, holder := range e.awaited {
		if base == nil || base.awaited[name] == "" {
			changes = append(changes, Change{Name: name, Action: ActionKeep, Why: "takes over from the set " + holder + " once that no longer generates it"})
		}
	}
	for name, old := range e.moves {
		before, after := &deployment{old.app, old.set.argoCD}, &deployment{e.applications[name], e.argoCD}
		e.transitions[name] = transition{before: before, after: after}
		from := old.app.Name
		if old.set.set.Name != e.set.Name {
			from = old.set.set.Name + "/" + from
		}
		changes = append(changes, Change{Name: name, Action: ActionMove, From: from, Diff: impact.Hunks(before.document(), after.document())})
	}
	return changes
}
