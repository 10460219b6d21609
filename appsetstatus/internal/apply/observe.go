package apply

import (
	"context"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

const warningUnapplied = "Argo CD has not made the change that was expected; judged as it is"

// Unseen reports whether the plan has a write that the last status did not show as pending. In observe mode that often
// means that Argo CD has read the sources more recently.
func (p *Plan) Unseen() bool {
	for step := range p.Steps {
		if step.Action != None && !p.lastAwaited(step) {
			return true
		}
	}
	return false
}

func (p *Plan) lastAwaited(step *Step) bool {
	last := p.lastApplied(step)
	return last.Status != "" && (!last.State().IsTrue() || p.lastGaveUp(step))
}

func (p *Plan) lastGaveUp(step *Step) bool {
	previous := p.in.Previous[step.Name]
	return previous != nil && p.in.SameGeneration && slices.Contains(previous.Warnings, warningUnapplied)
}

// DryRun asks the API server once whether it would accept each create and update. It stores nothing.
func (w Writer) DryRun(ctx context.Context, set *argo.ApplicationSet, plan *Plan) {
	steps := slices.DeleteFunc(plan.Writes(), func(step *Step) bool { return step.record.dryRun == step.Prepared })
	w.Client = client.NewDryRunClient(w.Client)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w.concurrently(ctx, steps, func(step *Step) {
		_, err := w.send(ctx, set, step)
		switch {
		case deniedByRBAC(err):
			stop() // An observer need not be trusted with the right to write, which a dry run takes.
		case err != nil:
			if state := writeFailure(err, appsetstatus.ReasonAPIUnavailable); state.Reason == appsetstatus.ReasonRejected {
				step.fail(state)
			}
		}
	})
	for _, step := range steps {
		if step.Action != None {
			step.record.dryRun = step.Prepared
		}
	}
}

func deniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `resource "applications" in API group`)
}

// Await records the plan's writes as left to Argo CD, and counts how its Applications compare with ours. It returns when
// the patience with a pending Application next runs out, or zero.
func (p *Plan) Await(patience time.Duration) (comparison *appsetstatus.Comparison, recheckAt time.Time) {
	comparison = &appsetstatus.Comparison{}
	for step := range p.Steps {
		count(comparison, step, p.incomplete)
		if step.Action == None || p.incomplete {
			step.record.endWait()
		}
		if step.Action == None {
			continue
		}
		if step.Action == Update {
			step.Differences = step.Change.Fields
		}
		if p.incomplete {
			step.Hold(appsetstatus.Waiting(appsetstatus.ReasonBlockedBySibling, "Argo CD applies nothing while another element fails"))
			continue
		}
		deadline := p.deadline(step, patience)
		if step.Live != nil && !p.in.Now.Before(deadline) {
			step.warn(warningUnapplied)
			step.Pass(appsetstatus.ResourcesApplied)
			continue
		}
		verb := [...]string{Create: "created", Update: "updated", Delete: "deleted"}[step.Action]
		step.Hold(appsetstatus.Waiting(appsetstatus.ReasonPending, "Argo CD has not "+verb+" it yet"))
		if step.Live != nil && (recheckAt.IsZero() || deadline.Before(recheckAt)) {
			recheckAt = deadline
		}
	}
	return comparison, recheckAt
}

// wait is a write that is left to Argo CD.
type wait struct {
	desired  *argo.Application
	action   Action
	deadline time.Time
}

var noWait = &wait{}

func (r *record) endWait() {
	if r != nil {
		r.awaited = noWait
	}
}

// deadline gives each new write the full patience. After a restart, one that had already used it up gets no more.
func (p *Plan) deadline(step *Step, patience time.Duration) time.Time {
	r := step.record
	if r.awaited == nil && p.lastGaveUp(step) {
		patience = 0
	}
	if r.awaited == nil || r.awaited.desired != step.Prepared || r.awaited.action != step.Action {
		r.awaited = &wait{desired: step.Prepared, action: step.Action, deadline: p.in.Now.Add(patience)}
	}
	return r.awaited.deadline
}

func count(comparison *appsetstatus.Comparison, step *Step, incomplete bool) {
	switch {
	case step.Action == Create:
		comparison.Missing++
	case step.Action == Update:
		comparison.Different++
	case step.Action == Delete && !incomplete:
		comparison.Extra++
	case step.State(appsetstatus.ResourcesApplied).IsTrue() && step.Action == None:
		comparison.Same++
	default:
		comparison.Unknown++
	}
}
