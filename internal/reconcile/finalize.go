package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/request"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// finalize leaves the set's Applications to the garbage collector, unless the policy keeps them or a rollout strategy
// wants them gone in order.
func (m *manager) finalize(ctx context.Context, set *argo.ApplicationSet) (time.Time, error) {
	in := plan.Input{Set: set, Live: m.gatherer.owned(set), Failures: m.gatherer.ledger.Failures(), Now: m.Clock.Now()}
	spec, err := set.ParseSpec()
	if err != nil || !m.Policy.For(spec, m.PolicyOverride).CanDelete() {
		if err := m.disown(ctx, set, plan.Removal(in, plan.Disown)); err != nil {
			return time.Time{}, err
		}
		return time.Time{}, m.publisher.SetFinalizer(ctx, false)
	}
	in.Strategy, _ = rollout.NewStrategy(set, spec, m.Pipeline.ProgressiveSyncs) // One that is invalid orders nothing.
	if in.Controls, err = m.controlsWhileDeleted(ctx, in); err != nil {
		return time.Time{}, err
	}
	if in.Destinations, err = m.Pipeline.Generator.Installation.Destinations(ctx); err != nil {
		return time.Time{}, err
	}
	ordered := in.Strategy.ReverseDeletion() && !slices.Contains(set.Finalizers, metav1.FinalizerOrphanDependents)
	if removal := plan.Removal(in, plan.Delete); ordered && len(removal.Unwanted)+len(removal.Leaving) > 0 {
		// Each Application that goes brings the next pass.
		err := m.deleteLastWave(ctx, set, removal.Deletions(), in.Destinations)
		return schedule.Earliest(m.gatherer.ledger.RetryAt(in.Now), firstEnd(in.Controls.Pauses)), err
	}
	return time.Time{}, m.publisher.SetFinalizer(ctx, false)
}

// controlsWhileDeleted answers the requests too, since a pause still holds the deletions.
func (m *manager) controlsWhileDeleted(ctx context.Context, in plan.Input) (plan.Controls, error) {
	controls := annotations.Read(in.Set.Annotations, plan.Limit{}).Controls
	record, err := m.publisher.Requests(ctx, func() (request.Facts, error) {
		return request.Facts{Now: in.Now, HasApplication: func(name string) bool { return in.Live[name] != nil }}, nil
	})
	controls.Pauses = record.Pauses(in.Now)
	controls.PauseSet(appsetstatus.PauseOf(controls.Pauses, ""))
	return controls, errors.Join(err, m.publisher.AnswerRequests(ctx))
}

func (m *manager) disown(ctx context.Context, set *argo.ApplicationSet, removal *plan.Plan) error {
	if _, err := m.confirmCurrent(ctx, set); err != nil {
		return err
	}
	results := m.Writer.Write(ctx, set, slices.Collect(removal.Steps))
	m.record(ctx, results)
	for _, result := range results {
		if result.Unsettled() {
			return publish.ErrOutdated
		} else if !result.Succeeded {
			return fmt.Errorf("releasing Application %s: %s", result.Step.Name, result.Failure.Message)
		}
	}
	return nil
}

func (m *manager) deleteLastWave(ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step, destinations *argo.Destinations) error {
	if _, err := m.confirmCurrent(ctx, set); err != nil {
		return err
	}
	results := m.Writer.Remove(ctx, set, steps, destinations, func() bool { return true })
	m.record(ctx, results)
	if slices.ContainsFunc(results, apply.Result.Unsettled) {
		return publish.ErrOutdated
	}
	if at := slices.IndexFunc(results, func(result apply.Result) bool { return !result.Succeeded }); at >= 0 {
		m.publisher.AnnounceFailure(results[at])
	}
	return nil
}

// reportDeletion says what a set that is being deleted waits for, unless it is gone by now.
func (r *reporter) reportDeletion(ctx context.Context, owned map[string]*argo.Application) error {
	set := r.publisher.Set()
	if len(set.Finalizers) == 0 {
		return nil
	}
	var leaving, staying []string
	for name, app := range owned {
		if app.DeletionTimestamp != nil {
			leaving = append(leaving, name)
		} else {
			staying = append(staying, name)
		}
	}
	list := func(names []string) string { return phrase.Few(slices.Sorted(slices.Values(names)), len(names)) }
	awaited := "its finalizers: " + list(set.Finalizers)
	switch paused := r.publisher.Paused(); {
	case len(leaving) > 0:
		awaited = "the finalizers of " + list(leaving)
	case len(staying) > 0 && slices.Contains(set.Finalizers, argo.FinalizerResources) && paused:
		awaited = "the end of its pause, to delete " + list(staying)
	case len(staying) > 0 && slices.Contains(set.Finalizers, argo.FinalizerResources):
		awaited = "the deletion of " + list(staying)
	}
	waiting := appsetstatus.Waiting(appsetstatus.ReasonDeleting, "The set is being deleted, and waits for "+awaited)
	return r.publisher.SetVerdict(ctx, appsetstatus.Verdict{Ready: waiting})
}
