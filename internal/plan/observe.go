package plan

import (
	"bytes"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// Waits has the writes that are left to Argo CD, by name. It is nil before an observer's first plan.
type Waits map[string]wait

type wait struct {
	desired  *argo.Application
	action   Action
	deadline time.Time
}

// Observation is the plan of an observer. Its actions are those that it expects of Argo CD.
type Observation struct {
	*Plan
	Waits Waits
	// Surprising says that it expects a write that the last status did not show as pending. That often means that
	// Argo CD has read the sources more recently.
	Surprising bool
}

// Observe plans for a set that Argo CD manages. An Application whose write is overdue by patience is judged as it is.
func Observe(in Input, waits Waits, patience time.Duration) Observation {
	if in.Strategy.Annotated() {
		// Argo CD knows nothing of the annotations, and writes what was rendered.
		in.Items = slices.Clone(in.Items)
		for i := range in.Items {
			if item := *in.Items[i]; item.Prepared != nil {
				item.Prepared = item.Rendered
				in.Items[i] = &item
			}
		}
	}
	p := newPlanner(in)
	for i := range p.Wanted {
		p.keepDoubtedOrigin(&p.Wanted[i])
		p.holdFailedWrite(&p.Wanted[i])
	}
	p.findUnwanted()
	p.Comparison = &appsetstatus.Comparison{}
	observation := Observation{Plan: &p.Plan, Waits: Waits{}}
	for step := range p.Steps {
		step.Deletion = nil // Only a manager's record counts.
		p.compareWithTakeover(step)
		if step.Action == None {
			continue
		}
		observation.Surprising = observation.Surprising || !p.wasAwaited(step)
		if p.incomplete {
			step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "Argo CD applies nothing while another element fails"))
			continue
		}
		observation.Waits[step.Name] = p.await(step, waits, patience)
	}
	return observation
}

func (p *planner) wasAwaited(step *Step) bool {
	applied := appsetstatus.FindCondition(p.Previous.entry(step.Name).Conditions, appsetstatus.ResourcesApplied)
	wasPending := applied.Status != "" && !applied.State().IsTrue()
	return wasPending || p.Previous.overdue(step.Name)
}

// await gives each new write the full patience. After a restart, one that had already used it up gets no more.
func (p *planner) await(step *Step, waits Waits, patience time.Duration) wait {
	if waits == nil && p.Previous.overdue(step.Name) {
		patience = 0
	}
	awaited := waits[step.Name]
	if awaited.desired != step.Prepared || awaited.action != step.Action {
		awaited = wait{desired: step.Prepared, action: step.Action, deadline: p.Now.Add(patience)}
	}
	if step.Live != nil && schedule.Reached(awaited.deadline, p.Now) {
		step.Overdue = true
		step.warn("Argo CD has not made the change that was expected; judged as it is")
		step.Pass(appsetstatus.ResourcesApplied)
		return awaited
	}
	verb := [...]string{Create: "created", Update: "updated", Delete: "deleted"}[step.Action]
	step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonPending, "Argo CD has not "+verb+" it yet"))
	if step.Live != nil {
		p.ExpiresAt = schedule.Earliest(p.ExpiresAt, awaited.deadline)
	}
	return awaited
}

// compareWithTakeover counts what a takeover would do to the step's Application.
func (p *planner) compareWithTakeover(step *Step) {
	settled := step.Action == None && step.State(appsetstatus.ResourcesApplied).IsTrue()
	switch {
	case step.Action == Create:
		p.Comparison.Missing++
	case step.Action == Update:
		step.Differences = step.Change.Fields
		p.Comparison.Different++
	case step.Action == Delete && !p.incomplete:
		p.Comparison.Extra++
	case settled && p.takeoverStopsAutomatedSync(step):
		step.Differences = []string{"spec.syncPolicy.automated.enabled"}
		p.Comparison.Different++
	case settled:
		p.Comparison.Same++
	default:
		p.Comparison.Unknown++
	}
}

func (p *planner) takeoverStopsAutomatedSync(step *Step) bool {
	if !p.Strategy.Annotated() || step.Rendered == nil || !p.Policy.CanUpdate() {
		return false
	}
	prepared, err := p.Strategy.Prepare(step.Rendered)
	return err == nil && !bytes.Equal(prepared.Spec, step.Rendered.Spec)
}
