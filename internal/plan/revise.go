package plan

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

// Unless something is deleted or moved, a step depends on the others only through the rollout. So after a change, it is
// enough to plan for the items that it touches, and for those on which the rollout then decides otherwise.

// Rest is the part of a set that has not changed since its last plan.
type Rest struct {
	// Incomplete says that a row fails to generate or render.
	Incomplete bool
	// Find returns an item that has not changed, or nil, with what [Input] would have on it.
	Find func(name string) (*pipeline.Item, *argo.Application, *appsetstatus.Entry)
}

// Revisable reports whether [Revise] may follow the plan: it deletes nothing, keeps nothing for a generator that failed,
// and moves nothing.
func (p *Plan) Revisable() bool {
	if len(p.Unwanted)+len(p.Leaving)+len(p.Claims) > 0 {
		return false
	}
	for i := range p.Wanted {
		if p.Wanted[i].Moved || p.Wanted[i].Deletion != nil || p.Wanted[i].lacksParameter() {
			return false
		}
	}
	return true
}

// Revise returns the steps in which Make would differ from the last plan, or nil if it cannot tell. The input has the
// items that have changed in any way, and their live Applications and entries, to which it may add. The set must want
// every name that it did, and its rollout cache must be that of the last plan.
func Revise(in Input, rest Rest) *Plan {
	if slices.ContainsFunc(in.Items, moves) {
		return nil
	}
	p := newPlanner(in)
	if p.incomplete && !rest.Incomplete {
		return nil // A missing parameter holds the other steps too.
	}
	p.incomplete = rest.Incomplete
	p.lastDeletions = p.Previous.LastDeletions
	for i := range p.Wanted {
		p.holdUnsafeWrite(&p.Wanted[i])
	}
	decision, known := p.Strategy.Revise(p.rolloutInput())
	if !known {
		return nil
	}
	p.obey(decision)
	for _, other := range decision.Others {
		item, live, entry := rest.Find(other.Name)
		if item == nil {
			return nil
		}
		p.Live[other.Name] = live
		p.Previous.Entries[other.Name] = entry
		step := stepFor(item)
		p.decide(&step)
		p.holdUnsafeWrite(&step)
		p.order(&step, other.MemberDecision)
		p.Wanted = append(p.Wanted, step)
	}
	p.refreshForStamp()
	p.applyHolds(p.Wanted)
	return &p.Plan
}

func moves(item *pipeline.Item) bool {
	_, name, err := Predecessor(item.Rendered)
	return name != "" || err != nil
}
