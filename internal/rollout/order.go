package rollout

import (
	"cmp"
	"maps"
	"slices"
)

// order says where each member stands. No change of health alters it, so it lasts over many decisions.
type order struct {
	lanes []*lineup
	// adrift has the members that failed before their lane was known.
	adrift *lineup
	// first is the number of the set's first group.
	first int
	// scratch has two lists with room for every member.
	scratch [2][]*member
}

// lineup has members that keep an order among themselves.
type lineup struct {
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
	o := &order{adrift: &lineup{}, first: unlimited, scratch: [2][]*member{make([]*member, len(members)), make([]*member, len(members))}}
	byName := map[string]*lineup{}
	for i := range members {
		m, l := &members[i], o.adrift
		if !m.LaneUnknown {
			if l = byName[m.Lane]; l == nil {
				l = &lineup{}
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
	o.adrift.formGroups(s)
	for _, l := range o.lanes {
		l.formGroups(s)
	}
	return o
}

func (l *lineup) formGroups(s Strategy) {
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
