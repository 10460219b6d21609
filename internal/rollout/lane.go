package rollout

import (
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// lane has its members, and what its groups so far make the next one wait for.
type lane struct {
	*laneMembers

	// closed is about the newest release, where there are releases. Unfinished says of each whether an earlier group has
	// yet to finish it, and blocked that none may go on.
	closed     gate
	unfinished []bool
	blocked    bool
	// An excused member matters only to its own cluster, so these two are by cluster.
	closedOn map[string]gate
	excused  map[string][]*member
}

// gate is why a member may not go out. The zero gate is open.
type gate struct {
	appsetstatus.State
	// blocker is the first member that it waits for, if it waits for one.
	blocker string
}

func waitingFor(reason appsetstatus.Reason, message string) gate {
	return gate{State: appsetstatus.Waiting(reason, message)}
}

// behindOrder returns an open gate for an empty message.
func behindOrder(message string) gate {
	if message == "" {
		return gate{}
	}
	return waitingFor(appsetstatus.ReasonWaitingForWave, message)
}

func (g gate) open() bool { return g.Status == "" }

// behindUnplaced returns the gate for every group but the set's first, since an unplaced member may belong before any of them.
func (l *lane) behindUnplaced() gate {
	if len(l.unplaced) == 0 {
		return gate{}
	}
	lost := behindOrder("waits for what failed before its place in the rollout was known: " + list(l.unplaced, nil))
	lost.blocker = l.unplaced[0].Name
	return lost
}

// finishGroup notes what a group makes the later ones wait for, and returns the members whose revisions those must follow.
// The list lasts until the next call.
func (d *decider) finishGroup(l *lane, g *group) []*member {
	leaders, unfinished := d.order.scratch[0][:0], d.order.scratch[1][:0]
	counted := 0
	for _, m := range g.members {
		m.decision.Unfinished = !m.finished()
		if m.Excused {
			d.noteExcused(l, g, m)
			continue
		}
		if counted++; m.decision.Unfinished {
			unfinished = append(unfinished, m)
		} else {
			leaders = append(leaders, m)
		}
	}
	if d.tolerates(unfinished, counted) {
		return leaders
	}
	if l.closed.open() {
		l.closed = d.behind(g, unfinished)
	}
	return append(leaders, unfinished...)
}

// tolerates reports whether the next group may go on without some members of one that has a size.
func (d *decider) tolerates(unfinished []*member, size int) bool {
	return len(unfinished) <= d.Tolerance.of(size) && !slices.ContainsFunc(unfinished, (*member).heldOnPurpose)
}

func (d *decider) noteExcused(l *lane, g *group, m *member) {
	if l.excused == nil {
		l.excused, l.closedOn = map[string][]*member{}, map[string]gate{}
	}
	cluster := m.Cluster.Server
	l.excused[cluster] = append(l.excused[cluster], m)
	if m.decision.Unfinished && l.closedOn[cluster].open() {
		l.closedOn[cluster] = d.behind(g, g.filter(func(other *member) bool {
			return other.Excused && other.Cluster.Server == cluster && !other.finished()
		}))
	}
}

// behind is the gate of those that wait for some members of a group.
func (d *decider) behind(g *group, unfinished []*member) gate {
	closed := behindOrder("waits for " + d.groupName(g.number) + ": " + list(unfinished, (*member).why))
	if !slices.ContainsFunc(unfinished, func(m *member) bool { return !m.soaking() }) {
		closed.Reason = appsetstatus.ReasonSoaking
	} else if !slices.ContainsFunc(unfinished, func(m *member) bool { return !m.soaking() && !m.awaitsGate() && !m.gateFailed() }) {
		closed.Reason = appsetstatus.ReasonWaitingForGate
	}
	closed.blocker = unfinished[0].Name
	return closed
}

func (g *group) filter(keep func(*member) bool) []*member {
	return slices.DeleteFunc(slices.Clone(g.members), func(m *member) bool { return !keep(m) })
}

// list moves the first members by name to the front, and names them. It gives no count, which would rewrite every
// waiting entry each time that one is done.
func list(members []*member, detail func(*member) string) string {
	const shown = 3
	names := make([]string, min(shown, len(members)))
	for i := range members {
		// An insertion sort that keeps only the front in order, and so goes over thousands once.
		for from, to := i, min(i, shown)-1; to >= 0 && members[from].Name < members[to].Name; from, to = to, to-1 {
			members[from], members[to] = members[to], members[from]
		}
	}
	for i := range names {
		names[i] = members[i].Name
		if detail != nil {
			names[i] += " (" + detail(members[i]) + ")"
		}
	}
	if len(members) > shown {
		return strings.Join(names, ", ") + " and more"
	}
	return strings.Join(names, ", ")
}
