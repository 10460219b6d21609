package rollout

import (
	"cmp"
	"maps"
	"slices"
)

// order says where each member stands. No change of health alters it, so it lasts over many decisions.
type order struct {
	lanes []*laneMembers
	// unknownLane has the members that failed before their lane was known.
	unknownLane *laneMembers
	// first is the number of the set's first group.
	first int
	// scratch has two lists with room for every member.
	scratch [2][]*member
}

// laneMembers has members that keep an order among themselves.
type laneMembers struct {
	members []*member
	// groups are in rollout order, and none is empty.
	groups []*group
	// unplaced failed before their group was known.
	unplaced []*member
}

type group struct {
	number  int
	members []*member
}

func (s Strategy) formOrder(members []member) *order {
	o := &order{unknownLane: &laneMembers{}, first: unlimited, scratch: [2][]*member{make([]*member, len(members)), make([]*member, len(members))}}
	byName := map[string]*laneMembers{}
	for i := range members {
		m, l := &members[i], o.unknownLane
		if !m.LaneUnknown {
			if l = byName[m.Lane]; l == nil {
				l = &laneMembers{}
				byName[m.Lane] = l
				o.lanes = append(o.lanes, l)
			}
		}
		l.members = append(l.members, m)
		if m.group != nil {
			o.first = min(o.first, *m.group)
		}
	}
	if s.rolling() {
		o.first = 1
	}
	o.unknownLane.formGroups(s)
	for _, l := range o.lanes {
		l.formGroups(s)
	}
	return o
}

func (l *laneMembers) formGroups(s Strategy) {
	groups := map[int]*group{}
	for _, m := range l.members {
		if m.unplaced(s) {
			l.unplaced = append(l.unplaced, m)
		}
		if m.group == nil {
			continue
		}
		if groups[*m.group] == nil {
			groups[*m.group] = &group{number: *m.group}
		}
		groups[*m.group].members = append(groups[*m.group].members, m)
	}
	l.groups = slices.SortedFunc(maps.Values(groups), func(a, b *group) int { return cmp.Compare(a.number, b.number) })
}
