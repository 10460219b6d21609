package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/redact"
)

// Writer makes the writes of a plan. Each one names the version of the Application that it was decided on, so a stale
// cache ends in a conflict and a new plan, never in a wrong write.
type Writer struct {
	// Client must not read from a cache. Bulk takes its place for a batch that is worth opening connections for.
	Client, Bulk client.Client
	// Concurrency bounds the requests of one batch, and Slots those of all batches together.
	Concurrency int
	Slots       *semaphore.Weighted
}

const minBulkWrites = 500

// Writes returns the steps that need a request, by name.
func (p *Plan) Writes() []*Step {
	var steps []*Step
	for step := range p.Steps {
		nudge := (step.Refresh || step.Operation != nil) && step.Live != nil && !step.State(appsetstatus.ResourcesApplied).IsFalse()
		if step.Action == Create || step.Action == Update || nudge {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b *Step) int { return strings.Compare(a.Name, b.Name) })
	return steps
}

// Write creates and patches Applications, and records the results in the steps. It reports whether any had changed
// meanwhile, in which case the pass should plan again.
func (w Writer) Write(ctx context.Context, set *argo.ApplicationSet, steps []*Step) (stale bool) {
	if len(steps) >= minBulkWrites {
		w.Client = w.Bulk
	}
	return w.each(ctx, steps, appsetstatus.ReasonAPIUnavailable, func(step *Step) error {
		adopts := step.Action == Update && !Owns(set, step.Live)
		app, err := w.send(ctx, set, step)
		if err != nil {
			return err
		}
		step.record.saw(app)
		step.Live, step.Done = app, step.Action
		if step.Action == Create || step.Change.Patch != nil && step.Action == Update {
			step.record.applied(app, step.Prepared)
			step.Change = Change{}
		}
		if step.Action == Create || step.Action == Update {
			step.Pass(appsetstatus.ResourcesApplied)
		}
		if adopts {
			step.warn(warningAdopted)
		}
		return nil
	})
}

// each runs the requests concurrently and records their failures.
func (w Writer) each(ctx context.Context, steps []*Step, fallback appsetstatus.Reason, request func(*Step) error) bool {
	var stale atomic.Bool
	w.concurrently(ctx, steps, func(step *Step) {
		err := request(step)
		if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && step.Live != nil {
			if err = w.reread(ctx, step); err == nil {
				stale.Store(true)
				return
			}
		}
		switch {
		case err == nil:
			step.record.failure, step.Written = failure{}, true
		case ctx.Err() == nil:
			step.fail(writeFailure(err, fallback))
		}
	})
	return stale.Load()
}

// concurrently leaves out the steps that have not begun when ctx ends.
func (w Writer) concurrently(ctx context.Context, steps []*Step, do func(*Step)) {
	workqueue.ParallelizeUntil(ctx, w.Concurrency, len(steps), func(i int) {
		if w.Slots.Acquire(ctx, 1) == nil {
			defer w.Slots.Release(1)
			do(steps[i])
		}
	})
}

func (w Writer) reread(ctx context.Context, step *Step) error {
	namespace := cmp.Or(step.Live, step.Prepared).Namespace
	app := &argo.Application{}
	err := w.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: step.Name}, app)
	if err == nil {
		step.record.saw(app)
	} else if apierrors.IsNotFound(err) && step.Live != nil {
		step.record.deleted = step.Live.UID
	}
	return client.IgnoreNotFound(err)
}

func writeFailure(err error, fallback appsetstatus.Reason) appsetstatus.State {
	refused := apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsRequestEntityTooLargeError(err)
	if refused && fallback == appsetstatus.ReasonAPIUnavailable {
		fallback = appsetstatus.ReasonRejected
	}
	return appsetstatus.Failed(fallback, redact.Stable(redact.Text(err.Error())))
}

func (w Writer) send(ctx context.Context, set *argo.ApplicationSet, step *Step) (*argo.Application, error) {
	if step.Action == Create {
		app := step.Prepared.DeepCopy()
		app.OwnerReferences = []metav1.OwnerReference{OwnerReference(set)}
		if step.Operation != nil {
			app.Operation = slices.Clone(step.Operation)
		}
		return app, w.Client.Create(ctx, app)
	}
	patch := mergePatch{}
	if step.Action == Update {
		maps.Copy(patch, step.Change.Patch)
		if !metav1.IsControlledBy(step.Live, set) {
			patch.child("metadata")["ownerReferences"] = append(otherOwners(set, step.Live), OwnerReference(set))
		}
	}
	if step.Operation != nil {
		patch["operation"] = step.Operation
	}
	if _, asked := step.Live.Annotations[argo.AnnotationRefresh]; step.Refresh && !asked {
		patch.child("metadata").child("annotations")[argo.AnnotationRefresh] = "normal"
	}
	return w.patch(ctx, step.Live, patch)
}

func (w Writer) patch(ctx context.Context, live *argo.Application, patch mergePatch) (*argo.Application, error) {
	patch.child("metadata")["resourceVersion"] = live.ResourceVersion
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	app := &argo.Application{ObjectMeta: metav1.ObjectMeta{Namespace: live.Namespace, Name: live.Name}}
	return app, w.Client.Patch(ctx, app, client.RawPatch(types.MergePatchType, body))
}

func otherOwners(set *argo.ApplicationSet, app *argo.Application) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(app.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "ApplicationSet" && owner.Name == set.Name
	})
}

// mergePatch is a JSON merge patch.
type mergePatch map[string]any

// child returns the object under key, as a copy that is safe to change: the ledger may hold the original.
func (p mergePatch) child(key string) mergePatch {
	child, copied := p[key].(mergePatch)
	if !copied {
		child = mergePatch{}
		original, _ := p[key].(map[string]any)
		maps.Copy(child, original)
		p[key] = child
	}
	return child
}
