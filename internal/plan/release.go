package plan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// In a set with releases, what an Application is compared with depends on the release that it gets. So the caller has
// [Planner.Choose] decide that first, and then compares and plans.

// Releases is what the plans of such a set depend on.
type Releases struct {
	History release.History
	// Resolved has where the sources are now.
	Resolved *pipeline.Resolved
	// HasDependents says that another set depends on this one.
	HasDependents bool
	// Choices is nil until [Planner.Choose] has been called.
	Choices *Choices
}

// Choices say which release each Application gets.
type Choices struct {
	rollout.Decision
	byName map[string]*rollout.MemberDecision
	// canUpdate is false if existing Applications keep their specs, and are compared with the template only for a warning.
	canUpdate bool
}

// releaseDraft is a plan as far as it goes without diffs. Incomplete says that a row outside the input has failed.
func releaseDraft(in Input, incomplete bool) *draft {
	d := newDraft(in)
	d.incomplete = d.incomplete || incomplete
	for i := range d.Wanted {
		d.holdDoubted(&d.Wanted[i])
	}
	return d
}

// releasable reports whether nothing objects to having the step's Application in a release.
func (d *draft) releasable(step *Step) bool {
	_, unresolved := d.Resolved.Content(step.Name)
	return step.Valid() && unresolved.Status == "" && (step.Action != None || step.State(appsetstatus.ResourcesApplied).IsTrue())
}

// Draft returns what the next release would have.
func (in *Input) Draft() release.Draft {
	draft := release.Draft{Contents: make(map[string]release.Content, len(in.Items)), Heads: in.Resolved.Heads, Logs: in.Resolved.Logs}
	d := releaseDraft(*in, false)
	for i, item := range in.Items {
		if d.releasable(&d.Wanted[i]) {
			content, _ := in.Resolved.Content(item.Name)
			content.Spec = in.Strategy.ReleaseSpec(item.Rendered, item.Prepared)
			// A release must not claim a spec that is not written, or a change of policy would let that out in no order.
			if live := in.Live[item.Name]; live != nil && !in.Policy.CanUpdate() && live.Unreadable == "" {
				if kept := live.Resumed().Unpinned().Spec; !argo.SpecShape.Equivalent(kept, content.Spec) {
					content.Spec = kept
				}
			}
			draft.Contents[item.Name] = content
		}
	}
	for name, app := range in.Live {
		if !in.Set.Owns(app) {
			continue
		}
		draft.Given = max(draft.Given, release.NumberOf(app.Annotations[appsetstatus.AnnotationRelease]))
		if _, released := draft.Contents[name]; !released {
			draft.Failed = append(draft.Failed, name)
		}
	}
	return draft
}

// Choose decides for every Application. The input needs no diffs.
func (p *Planner) Choose(in Input) *Choices {
	d := releaseDraft(in, false)
	d.findUnwanted()
	return d.choices(d.Strategy.Decide(d.rolloutInput(&p.rollout)))
}

// ChooseAgain is Choose for an input as [Planner.Revise] takes it. It returns nil if it cannot tell.
func (p *Planner) ChooseAgain(in Input) *Choices {
	d := releaseDraft(in, p.incomplete)
	for i := range d.Wanted {
		if step := &d.Wanted[i]; d.releasable(step) && in.History.Newest().Fresh(step.Name) == nil {
			return nil
		}
	}
	if decision, known := d.Strategy.Revise(d.rolloutInput(&p.rollout)); known {
		return d.choices(decision)
	}
	return nil
}

func (d *draft) choices(decision rollout.Decision) *Choices {
	c := &Choices{decision, make(map[string]*rollout.MemberDecision, len(decision.Members)+len(decision.Others)), d.Policy.CanUpdate()}
	for i := range decision.Members {
		c.byName[cmp.Or(d.Wanted[i].Name, d.Wanted[i].Origin)] = &decision.Members[i]
	}
	for i := range decision.Others {
		c.byName[decision.Others[i].Name] = &decision.Others[i].MemberDecision
	}
	return c
}

// Want returns the items with the specs that were chosen. The same choice gives the same pointer, which diffs and
// failures are remembered by.
func (p *Planner) Want(items []*pipeline.Item, choices *Choices) []*pipeline.Item {
	items = slices.Clone(items)
	for i, item := range items {
		decided := choices.byName[item.Name]
		if !item.Valid() || decided == nil || decided.Target == nil || decided.Standstill != nil && !choices.canUpdate {
			continue
		}
		if bytes.Equal(decided.Target.Spec, item.Prepared.Spec) && item.Prepared.Operation == nil {
			delete(p.chosen, item.Name)
			continue
		}
		last := p.chosen[item.Name]
		if last.from != item.Prepared || !bytes.Equal(last.app.Spec, decided.Target.Spec) {
			last = chosen{item.Prepared, new(*item.Prepared)}
			last.app.Spec, last.app.Operation = decided.Target.Spec, nil
			if p.chosen == nil {
				p.chosen = map[string]chosen{}
			}
			p.chosen[item.Name] = last
		}
		items[i] = new(*item)
		items[i].Prepared = last.app
	}
	return items
}

// chosen is an Application with the newest metadata, and the spec of a release.
type chosen struct{ from, app *argo.Application }

// obeyChoices adds the pins to the steps. They are written under every policy, and whatever is ignored.
func (d *draft) obeyChoices() {
	decision := d.Choices.Decision
	decision.Members = nil
	d.obey(decision)
	for i := range d.Wanted {
		step := &d.Wanted[i]
		decided := d.Choices.byName[cmp.Or(step.Name, step.Origin)]
		if decided == nil {
			continue
		}
		d.order(step, *decided)
		step.Target, step.standstill = decided.Target, decided.Standstill
		if step.Action == None && !step.State(appsetstatus.ResourcesApplied).IsTrue() {
			step.Target = step.standstill
			continue
		}
		if step.Action == None && step.Target != nil && step.Target.Repins {
			step.Action = Update
			d.holdFailedWrite(step)
		}
		if step.Action == Update && step.Target != nil && step.Target.Repins {
			step.Change.SpecChanged = true
		} else if step.failedLately {
			step.Target = step.standstill
		}
		d.warnOfIgnoredSource(step)
	}
}

func (d *draft) warnOfIgnoredSource(step *Step) {
	if step.Live == nil || step.Prepared == nil || step.Change.Patch != nil || !d.Policy.CanUpdate() || !d.Strategy.IgnoresSourceOf(step.Name) {
		return
	}
	if !argo.SameSources(step.Live.Unpinned().Spec, step.Prepared.Spec) {
		step.warn("somebody else writes an ignored part of its source, and that goes out in no order")
	}
}

// unpinned is the target of an Application that has left its releases.
var unpinned = &rollout.Target{Repins: true}

// overlay adds what keeps the step's Application at its release, or lets it follow its template again.
func (d *draft) overlay(step *Step, hold appsetstatus.State) {
	live := step.Live
	if live == nil || step.Action == Delete || step.Action == Abandon {
		return
	}
	// A step that is held is not written, except for this.
	mayTouch := step.Action != None || d.Set.Owns(live)
	stop := live.StoppedFor()
	// One that is no longer generated must not stay on trial, where a resume would sync it.
	if step.standstill == nil && d.Strategy.Releases() && live.Annotations[appsetstatus.AnnotationComparing] != "" {
		pinning := live.Pinning()
		pinning.Trial = nil
		step.standstill = &rollout.Target{Pinning: pinning, Repins: true}
		step.Target = step.standstill
	}
	switch target := step.Target; {
	case hold.Status != "":
		// People may repair by hand, so only a trial is undone.
		if step.Target = nil; step.standstill != nil && live.Annotations[appsetstatus.AnnotationComparing] != "" {
			step.Target, stop = step.standstill, ""
		}
		if hold.Reason == appsetstatus.ReasonPaused {
			stop = argo.StopForPause
		}
	case target != nil:
		stop = target.Stop
	case d.Strategy.Releases():
		// It is no longer generated. Without a pin, it would follow its branch past every gate.
		if live.IsPinned() && stop == argo.StopForPause {
			stop = ""
		}
	case d.Strategy.Active() && step.Action == None && !step.State(appsetstatus.ResourcesApplied).IsTrue():
		// RollingSync keeps automated sync off until it writes the Application.
	default:
		if stop = ""; live.IsPinned() {
			step.Target = unpinned
		}
	}
	var to *argo.SyncSwitch
	if stop == "" {
		to = live.ResumeSwitch()
	} else {
		to = live.StopSwitch(stop)
	}
	if step.Action == None && (!mayTouch || live.Unreadable != "" || live.DeletionTimestamp != nil) {
		step.Target = nil
		return
	}
	if to == nil && (step.Target == nil || !step.Target.Repins) {
		return
	}
	// A write that was refused waits for its retry.
	if d.holdFailedWrite(step); d.Failures[step.Name].lasts(step, d.Now) {
		step.Target = nil
		return
	}
	step.SyncSwitch = to
}
