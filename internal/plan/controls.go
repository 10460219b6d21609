package plan

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Controls are what a set's annotations and requests ask of its releases.
type Controls struct {
	Lanes     rollout.Lanes
	Tolerance rollout.Tolerance
	rollout.Orders
	// Hold, unless its status is empty, stops every write: the set is paused, or one of its controls cannot be read.
	Hold appsetstatus.State
	// Pauses are those of requests. Hold has that of the set too.
	Pauses []appsetstatus.Pause
}

// PauseSet holds every write, unless the reason is empty.
func (c *Controls) PauseSet(why string) {
	if why != "" {
		c.Hold = appsetstatus.Waiting(appsetstatus.ReasonPaused, "the set is paused: "+why)
	}
}

// locate finds the cluster of a step, and whether it is excused. One that failed to render never is: it may stand for more.
func (d *draft) locate(step *Step) {
	if step.Rendered == nil {
		if step.Live != nil {
			step.Cluster = d.Destinations.Resolve(step.Live.Placement().Destination)
		}
		return
	}
	step.Cluster = d.Destinations.Resolve(step.Placement.Destination)
	step.Excused = cmp.Or(step.why(appsetstatus.AnnotationExcused), step.Cluster.Excused)
}

func (d *draft) siteOf(app *argo.Application, cluster argo.Target, excused bool) rollout.Site {
	site := rollout.Site{Cluster: cluster, Excused: excused}
	switch lanes := d.Controls.Lanes; {
	case lanes.ByCluster:
		site.Lane, site.LaneUnknown = cluster.Name, cluster.Name == ""
	case lanes.Label != "" && app == nil:
		site.LaneUnknown = true
	case lanes.Label != "":
		site.Lane = app.Labels[lanes.Label]
	}
	return site
}

// why returns the cause that an annotation gives, on the live Application or else in the template.
func (s *Step) why(annotation string) string {
	for _, app := range [...]*argo.Application{s.Live, s.Rendered} {
		if app != nil && appsetstatus.Reasoned(app.Annotations[annotation]) != "" {
			return app.Annotations[annotation]
		}
	}
	return ""
}

// holdOf returns why nothing may be written to the step's Application, or the zero State.
func (d *draft) holdOf(step *Step) appsetstatus.State {
	why := step.why(appsetstatus.AnnotationPaused)
	if step.Name != "" {
		why = cmp.Or(appsetstatus.PauseOf(d.Controls.Pauses, step.Name), why)
	}
	if why != "" && d.Controls.Hold.Status == "" {
		return appsetstatus.Waiting(appsetstatus.ReasonPaused, "the Application is paused: "+why)
	}
	return d.Controls.Hold
}

// applyHolds cancels all that the steps would write to an Application which is held.
func (d *draft) applyHolds(steps []Step) {
	for i := range steps {
		step := &steps[i]
		hold := d.holdOf(step)
		if hold.Status != "" {
			d.cancelWrites(step, hold)
		}
		d.overlay(step, hold)
	}
}

func (d *draft) cancelWrites(step *Step, hold appsetstatus.State) {
	if d.Controls.Hold.Status == "" {
		step.warn(hold.Message) // Or a forgotten pause would show only once it holds something.
	}
	step.Operation = nil
	step.Refresh = false
	// A pin that waits for the end of the hold is no change that waits.
	if onlyPins := step.Action == Update && step.Change.Patch == nil && step.State(appsetstatus.ResourcesApplied).IsTrue(); onlyPins {
		step.Action, step.Change = None, diff.Change{}
	} else if step.Action != None {
		step.hold(hold)
	}
}
