package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// observer leaves a set's Applications to Argo CD, and waits for the writes that it would make itself.
type observer struct {
	*setReconciler
	waits plan.Waits
	// accepted has the desired Applications that the API server did not refuse in a dry run.
	accepted map[string]*argo.Application
}

func (o *observer) act(ctx context.Context, g given) (acted, error) {
	in, _, err := o.planInput(ctx, g)
	if err != nil {
		return acted{}, err
	}
	observed := plan.Observe(in, o.waits, o.StallAfter)
	if o.dryRun(ctx, g.set, observed.Writes()) {
		in.Failures = o.ledger.Failures()
		observed = plan.Observe(in, o.waits, o.StallAfter)
	}
	o.waits = observed.Waits
	if justRead := g.rendering.IsNew && g.rendering.SourcesReread; observed.Surprising && !justRead {
		o.renderer.Reread()
	}
	return acted{plan: observed.Plan, live: in.Live}, ctx.Err()
}

// dryRun asks the API server once about each write, and reports whether it refused any.
func (o *observer) dryRun(ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step) bool {
	accepted := make(map[string]*argo.Application, len(steps))
	for _, step := range steps {
		accepted[step.Name] = step.Prepared
	}
	untried := slices.DeleteFunc(steps, func(step *plan.Step) bool { return o.accepted[step.Name] == step.Prepared })
	refused := o.Writer.DryRun(ctx, set, untried)
	for _, result := range refused {
		delete(accepted, result.Step.Name)
	}
	o.accepted = accepted
	o.ledger.Record(refused, o.Applications.Version(), o.Clock.Now())
	return len(refused) > 0
}

// revise gives up at once, since the comparison with Argo CD counts every Application.
func (*observer) revise(context.Context, given, *revision) (acted, bool, error) {
	return acted{}, false, nil
}

func (*observer) finalize(context.Context, *argo.ApplicationSet) (time.Time, error) {
	return time.Time{}, nil
}

func (*observer) stamp(given) plan.Stamp { return plan.Stamp{} }
