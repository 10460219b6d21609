package plan

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

// Unless something is deleted or moved, a step depends on the others only through the rollout. So after a change, it is
// enough to plan for the items that it touches, and for those on which the rollout then decides otherwise.

// Revisable reports whether [Planner.Revise] may follow the plan: it deletes nothing, keeps nothing for a generator that failed,
// and moves nothing.
func (p *Plan) Revisable() bool {
	if len(p.Unwanted)+len(p.Leaving)+len(p.OwnClaims) > 0 {
		return false
	}
	for i := range p.Wanted {
		if p.Wanted[i].Moved || p.Wanted[i].Deletion != nil || p.Wanted[i].lacksParameter() {
			return false
		}
	}
	return true
}

// Revise returns the steps in which Make would differ from the last plan, or nil if it cannot tell. The input has only
// the items that have changed in any way, with their live Applications and entries. The set must want every name that it did.
func (p *Planner) Revise(in Input) *Plan {
	d := newDraft(in)
	if slices.ContainsFunc(in.Items, moves) || d.incomplete && !p.incomplete {
		return nil // A move or a missing parameter concerns the other steps too.
	}
	d.incomplete = p.incomplete
	d.lastDeletions = d.Previous.LastDeletions
	for i := range d.Wanted {
		d.holdUnsafeWrite(&d.Wanted[i])
	}
	if d.Choices != nil {
		d.obeyChoices()
	} else if !p.reviseSyncs(d) {
		return nil
	}
	d.refreshForStamp()
	d.applyHolds(d.Wanted)
	return &d.Plan
}

func (p *Planner) reviseSyncs(d *draft) bool {
	p.keepUndecided(d)
	decision, known := d.Strategy.Revise(d.rolloutInput(&p.rollout))
	if !known {
		return false
	}
	d.obey(decision)
	for _, other := range decision.Others {
		step, named := p.undecided[other.Name]
		if !named {
			return false
		}
		d.order(&step, other.MemberDecision)
		d.Wanted = append(d.Wanted, step)
	}
	return true
}

func (p *Planner) keepUndecided(d *draft) {
	for i := 0; i < len(d.Wanted) && d.Strategy.Active(); i++ {
		if step := &d.Wanted[i]; step.Name != "" {
			p.undecided[step.Name] = *step
		}
	}
}

func moves(item *pipeline.Item) bool {
	_, name, err := Predecessor(item.Rendered)
	return name != "" || err != nil
}
