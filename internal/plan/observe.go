package plan

import (
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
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

// AsArgoCDWrites returns the items for an observer. Argo CD knows nothing of our annotations, and writes what was rendered.
func AsArgoCDWrites(items []*pipeline.Item, strategy rollout.Strategy) []*pipeline.Item {
	if !strategy.Releases() || strategy.Ordered() && !strategy.SyncWaves() {
		return items
	}
	items = slices.Clone(items)
	for i := range items {
		if item := *items[i]; item.Prepared != nil {
			item.Prepared = item.Rendered
			items[i] = &item
		}
	}
	return items
}

// Observe plans for a set that Argo CD manages, with items from [AsArgoCDWrites]. An Application whose write is overdue
// by patience is judged as it is.
func Observe(in Input, waits Waits, patience time.Duration) Observation {
	d := newDraft(in)
	for i := range d.Wanted {
		d.keepDoubtedOrigin(&d.Wanted[i])
		d.holdFailedWrite(&d.Wanted[i])
	}
	d.findUnwanted()
	d.Comparison = &appsetstatus.Comparison{}
	observation := Observation{Plan: &d.Plan, Waits: Waits{}}
	for step := range d.Steps {
		step.Deletion = nil // Only a manager's record counts.
		d.compareWithTakeover(step)
		if step.Action == None {
			continue
		}
		observation.Surprising = observation.Surprising || !d.wasAwaited(step)
		if d.incomplete {
			step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "Argo CD applies nothing while another element fails"))
			continue
		}
		observation.Waits[step.Name] = d.await(step, waits, patience)
	}
	return observation
}

func (d *draft) wasAwaited(step *Step) bool {
	applied := appsetstatus.FindCondition(d.Previous.entry(step.Name).Conditions, appsetstatus.ResourcesApplied)
	wasPending := applied.Status != "" && !applied.State().IsTrue()
	return wasPending || d.Previous.overdue(step.Name)
}

// await gives each new write the full patience. After a restart, one that had already used it up gets no more.
func (d *draft) await(step *Step, waits Waits, patience time.Duration) wait {
	if waits == nil && d.Previous.overdue(step.Name) {
		patience = 0
	}
	awaited := waits[step.Name]
	if awaited.desired != step.Prepared || awaited.action != step.Action {
		awaited = wait{desired: step.Prepared, action: step.Action, deadline: d.Now.Add(patience)}
	}
	if step.Live != nil && schedule.Reached(awaited.deadline, d.Now) {
		step.Overdue = true
		step.warn("Argo CD has not made the change that was expected; judged as it is")
		step.Pass(appsetstatus.ResourcesApplied)
		return awaited
	}
	verb := [...]string{Create: "created", Update: "updated", Delete: "deleted"}[step.Action]
	step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonPending, "Argo CD has not "+verb+" it yet"))
	if step.Live != nil {
		d.ExpiresAt = schedule.Earliest(d.ExpiresAt, awaited.deadline)
	}
	return awaited
}

// compareWithTakeover counts what a takeover would do to the step's Application.
func (d *draft) compareWithTakeover(step *Step) {
	settled := step.Action == None && step.State(appsetstatus.ResourcesApplied).IsTrue()
	switch {
	case step.Action == Create:
		d.Comparison.Missing++
	case step.Action == Update:
		step.Differences = step.Change.Fields
		d.Comparison.Different++
	case step.Action == Delete && !d.incomplete:
		d.Comparison.Extra++
	case settled:
		d.Comparison.Same++
	default:
		d.Comparison.Unknown++
	}
}
