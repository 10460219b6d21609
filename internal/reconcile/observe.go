package reconcile

import (
	"context"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
)

// observer leaves a set's Applications to Argo CD, and waits for the writes that it would make itself.
type observer struct {
	*Options
	renderer *rendering.Renderer
	gatherer *gatherer
	waits    plan.Waits
	// accepted has the desired Applications that the API server did not refuse in a dry run.
	accepted map[string]*argo.Application
}

func (o *observer) apply(ctx context.Context, pass passInput) (applyResult, error) {
	in, err := o.gatherer.wholeSet(ctx, pass)
	if err != nil {
		return applyResult{}, err
	}
	o.gatherer.compare(ctx, &in.Input)
	observed := plan.Observe(in.Input, o.waits, o.StallAfter)
	if o.dryRun(ctx, pass.set, observed.Writes()) {
		in.Failures = o.gatherer.ledger.Failures()
		observed = plan.Observe(in.Input, o.waits, o.StallAfter)
	}
	o.waits = observed.Waits
	if justRead := pass.rendering.IsNew && pass.rendering.SourcesRefreshed; observed.Surprising && !justRead {
		o.renderer.RefreshSources()
	}
	return applyResult{gathered: in, plan: observed.Plan}, ctx.Err()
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
	o.gatherer.ledger.Record(refused, o.Applications.Version(), o.Clock.Now())
	return len(refused) > 0
}

// applyPart gives up at once, since the comparison with Argo CD counts every Application.
func (*observer) applyPart(context.Context, passInput, *scope) (applyResult, bool, error) {
	return applyResult{}, false, nil
}

func (*observer) finalize(context.Context, *argo.ApplicationSet) (time.Time, error) {
	return time.Time{}, nil
}

func (*observer) stamp(passInput) plan.Stamp { return plan.Stamp{} }

// addRequests adds none, since Argo CD's controller knows nothing of them.
func (*observer) addRequests(context.Context, *passInput) error { return nil }
