// Package apply makes the writes of a plan, and remembers them until the cache has caught up.
package apply

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// LongBatch is a number of writes that takes the API server several seconds.
const LongBatch = 500

// Writer sends the writes. Each one names the version of the Application that it was decided on, so a stale cache ends
// in a conflict and a new plan, never in a wrong write.
type Writer struct {
	// Client must not read from a cache. Bulk takes its place for a long batch, which is worth opening connections for.
	Client, Bulk client.Client
	// Concurrency bounds the requests of one batch, and Slots those of all batches together.
	Concurrency int
	Slots       *semaphore.Weighted
	// Correct, unless nil, does to each reply what the cache does to each Application.
	Correct func(*argo.Application) *argo.Application
}

// Result is what became of one step.
type Result struct {
	Step      *plan.Step
	Succeeded bool
	// Failure has an empty status unless the API server refused the write, or did not answer.
	Failure appsetstatus.State
	// Latest is the Application as the API server last returned it, if it did.
	Latest *argo.Application
	// Gone says that the step's live Application was deleted, by this write or before it.
	Gone bool
}

// Unsettled reports whether the write has neither succeeded nor failed.
func (r Result) Unsettled() bool { return !r.Succeeded && !r.Failure.IsFalse() }

// Amend returns a step's outcome as its write has left it. The zero Result changes nothing.
func (r Result) Amend(outcome appsetstatus.Outcome) appsetstatus.Outcome {
	switch {
	case r.Failure.IsFalse():
		outcome.Record(appsetstatus.ResourcesApplied, r.Failure)
	case r.Succeeded && r.Step.Action != plan.None:
		outcome.Pass(appsetstatus.ResourcesApplied)
		if r.Step.Overwrites {
			return plan.MarkAdopted(outcome)
		}
	}
	return outcome
}

// Write creates, patches and disowns Applications.
func (w Writer) Write(ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step) []Result {
	if len(steps) >= LongBatch {
		w.Client = w.Bulk
	}
	return w.each(ctx, steps, func(step *plan.Step) Result {
		app, err := w.send(ctx, set, step)
		return w.resultOf(ctx, step, app, err)
	})
}

// Remove deletes Applications, or hands them over, for as long as stillUnwanted holds.
func (w Writer) Remove(
	ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step, destinations *argo.Destinations, stillUnwanted func() bool,
) []Result {
	return w.each(ctx, steps, func(step *plan.Step) Result {
		if !stillUnwanted() {
			return Result{Step: step}
		}
		if step.Action == plan.Disown {
			app, err := w.send(ctx, set, step)
			return w.resultOf(ctx, step, app, err)
		}
		app, err := w.delete(ctx, step, destinations)
		result := w.resultOf(ctx, step, app, err)
		result.Gone = result.Gone || result.Succeeded
		return result
	})
}

// Refresh asks Argo CD to compare an Application that the set does not own.
func (w Writer) Refresh(ctx context.Context, key client.ObjectKey) error {
	app := &argo.Application{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"normal"}}}`, argo.AnnotationRefresh)
	return client.IgnoreNotFound(w.Client.Patch(ctx, app, client.RawPatch(types.MergePatchType, patch)))
}

// DryRun returns the creates and updates that the API server would refuse. It stores nothing.
func (w Writer) DryRun(ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step) (refused []Result) {
	w.Client = client.NewDryRunClient(w.Client)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, result := range w.each(ctx, steps, func(step *plan.Step) Result {
		_, err := w.send(ctx, set, step)
		if deniedByRBAC(err) {
			stop() // An observer need not be trusted with the right to write, which a dry run takes.
		} else if err != nil {
			return Result{Step: step, Failure: failureOf(step, err)}
		}
		return Result{Step: step}
	}) {
		if result.Failure.Reason == appsetstatus.ReasonRejected {
			refused = append(refused, result)
		}
	}
	return refused
}

// each leaves out the requests that have not begun when ctx ends.
func (w Writer) each(ctx context.Context, steps []*plan.Step, request func(*plan.Step) Result) []Result {
	results := make([]Result, len(steps))
	for i, step := range steps {
		results[i].Step = step
	}
	workqueue.ParallelizeUntil(ctx, w.Concurrency, len(steps), func(i int) {
		if w.Slots.Acquire(ctx, 1) == nil {
			defer w.Slots.Release(1)
			results[i] = request(steps[i])
		}
	})
	return results
}

// resultOf reads the Application again if it has changed meanwhile, so that the next plan need not wait for the cache.
func (w Writer) resultOf(ctx context.Context, step *plan.Step, reply *argo.Application, err error) Result {
	result := Result{Step: step, Succeeded: err == nil, Latest: reply}
	vanished := apierrors.IsNotFound(err) && step.Live != nil
	if vanished || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		app := &argo.Application{}
		if err = w.Client.Get(ctx, client.ObjectKeyFromObject(cmp.Or(step.Live, step.Prepared)), app); err == nil {
			result.Latest = app
		}
		result.Gone = apierrors.IsNotFound(err) && step.Live != nil
		err = client.IgnoreNotFound(err)
	}
	if err != nil && ctx.Err() == nil {
		result.Failure = failureOf(step, err)
	}
	if result.Latest != nil {
		result.Latest.ManagedFields = nil
		result.Latest.ShareMemory(step.Live, step.Prepared)
		if w.Correct != nil {
			result.Latest = w.Correct(result.Latest)
		}
	}
	return result
}

func failureOf(step *plan.Step, err error) appsetstatus.State {
	reason := appsetstatus.ReasonAPIUnavailable
	if step.Action == plan.Delete {
		reason = appsetstatus.ReasonDeleteFailed
	} else if apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err) {
		reason = appsetstatus.ReasonRejected
	}
	return appsetstatus.Failed(reason, redact.Stable(redact.Text(err.Error())))
}

func deniedByRBAC(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `resource "applications" in API group`)
}
