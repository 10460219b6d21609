package rollout

import (
	"reflect"
	"slices"

	"github.com/stretchr/testify/require"
)

// reviser follows a world with [Strategy.Revise], as far as a controller could.
type reviser struct {
	cache   Cache
	members []Member
	told    []MemberDecision
}

// checkRevision fails unless revising the last decision gives the one that was just made from scratch.
func (w *world) checkRevision(in Input, f faults) {
	r := w.reviser
	all := in.Members
	if r == nil || len(r.members) != len(all) {
		r = &reviser{}
		in.Cache = &r.cache
		r.told = w.strategy.Decide(in).Members
	} else {
		in.Cache = &r.cache
		r.revise(w, in)
	}
	r.members = all
	if w.reviser = r; f.lostStatus {
		w.reviser = nil
	}
}

func (r *reviser) revise(w *world, in Input) {
	all := in.Members
	in.Members = nil
	for i, m := range all {
		before := r.members[i]
		before.Previous = r.told[i].Rollout
		if !reflect.DeepEqual(before, m) {
			in.Members = append(in.Members, m)
		}
	}
	decision, known := w.strategy.Revise(in)
	require.True(w.t, known)
	told := decision.Others
	for i, decided := range decision.Members {
		told = append(told, Other{in.Members[i].Name, decided})
	}
	for _, other := range told {
		r.told[slices.IndexFunc(all, func(m Member) bool { return m.Name == other.Name })] = other.MemberDecision
	}
	decision.Members = r.told
	decision.Others = nil
	require.Equal(w.t, w.last, decision)
}
