package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// send returns the API server's reply to a create or a patch.
func (w Writer) send(ctx context.Context, set *argo.ApplicationSet, step *plan.Step) (*argo.Application, error) {
	patch := mergePatch{}
	switch step.Action {
	case plan.Create:
		return w.create(ctx, set, step)
	case plan.Disown:
		patch.child("metadata")["ownerReferences"] = otherOwners(set, step.Live)
	case plan.Update:
		maps.Copy(patch, step.Change.Patch)
		if !metav1.IsControlledBy(step.Live, set) {
			patch.child("metadata")["ownerReferences"] = append(otherOwners(set, step.Live), set.OwnerReference())
		}
	}
	if step.Target != nil {
		if err := patch.pin(step.Live, step.Target.Pinning); err != nil {
			return nil, err
		}
	}
	if step.SyncSwitch != nil {
		patch.switchSync(*step.SyncSwitch)
	}
	if step.Operation != nil {
		patch["operation"] = step.Operation
		// Argo CD would merge the new state over the last one, whose sources would then make it look superseded.
		patch.child("status")["operationState"] = nil
	}
	if _, asked := step.Live.Annotations[argo.AnnotationRefresh]; step.Refresh && !asked {
		patch.child("metadata").child("annotations")[argo.AnnotationRefresh] = "normal"
	}
	return w.patch(ctx, step.Live, patch)
}

func (w Writer) create(ctx context.Context, set *argo.ApplicationSet, step *plan.Step) (*argo.Application, error) {
	app := step.Prepared.DeepCopy()
	app.OwnerReferences = []metav1.OwnerReference{set.OwnerReference()}
	if step.Target != nil {
		var record map[string]string
		app.Spec, record = step.Target.Pinning.Over(app.Spec)
		for key, value := range record {
			metav1.SetMetaDataAnnotation(&app.ObjectMeta, key, value)
		}
	}
	if step.Operation != nil {
		app.Operation = slices.Clone(step.Operation)
	}
	if err := w.Client.Create(ctx, app); err != nil {
		return nil, err
	}
	return app, nil
}

func (w Writer) patch(ctx context.Context, live *argo.Application, patch mergePatch) (*argo.Application, error) {
	patch.child("metadata")["resourceVersion"] = live.ResourceVersion
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	app := &argo.Application{ObjectMeta: metav1.ObjectMeta{Namespace: live.Namespace, Name: live.Name}}
	if err := w.Client.Patch(ctx, app, client.RawPatch(types.MergePatchType, body)); err != nil {
		return nil, err
	}
	return app, nil
}

// delete returns the Application if it had to be patched first.
func (w Writer) delete(ctx context.Context, step *plan.Step, destinations *argo.Destinations) (patched *argo.Application, err error) {
	live := step.Live
	if kept := finalizersToKeep(step, destinations); len(kept) < len(live.Finalizers) {
		if patched, err = w.patch(ctx, live, mergePatch{"metadata": mergePatch{"finalizers": kept}}); err != nil {
			return nil, err
		}
	}
	// The version matters as much as the UID: the Application may have been given to another owner.
	app := cmp.Or(patched, live)
	return patched, w.Client.Delete(ctx, app.DeepCopy(), client.Preconditions{UID: &app.UID, ResourceVersion: &app.ResourceVersion})
}

func finalizersToKeep(step *plan.Step, destinations *argo.Destinations) []string {
	finalizers := slices.Clone(step.Live.Finalizers)
	if step.Action == plan.Abandon {
		return slices.DeleteFunc(finalizers, argo.TouchesWorkloads)
	}
	if step.KeepResources {
		return slices.DeleteFunc(finalizers, argo.IsResourcesFinalizer)
	}
	// The Application would wait for ever to clean up a cluster that is gone.
	if placement, err := argo.ParsePlacement(step.Live.Spec); err == nil && destinations.Check(placement.Destination) != nil {
		return slices.DeleteFunc(finalizers, func(name string) bool { return name == argo.FinalizerResources })
	}
	return finalizers
}

func otherOwners(set *argo.ApplicationSet, app *argo.Application) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(app.OwnerReferences), func(owner metav1.OwnerReference) bool {
		return owner.Kind == "ApplicationSet" && owner.Name == set.Name
	})
}

// mergePatch is a JSON merge patch.
type mergePatch map[string]any

// pin lays a pinning over a patch that was made for the Application without one.
func (p mergePatch) pin(live *argo.Application, pinning argo.Pinning) error {
	spec := live.Unpinned().Spec
	if p["spec"] != nil {
		change, err := json.Marshal(p["spec"])
		if err == nil {
			spec, err = jsonpatch.MergePatch(spec, change)
		}
		if err != nil {
			return err
		}
	}
	spec, record := pinning.Over(spec)
	for _, key := range argo.PinAnnotations {
		if value, wanted := record[key]; wanted {
			p.child("metadata").child("annotations")[key] = value
		} else if _, has := live.Annotations[key]; has {
			p.child("metadata").child("annotations")[key] = nil
		}
	}
	var pinned struct {
		Source         *struct{ TargetRevision *string }
		Sources        json.RawMessage
		SourceHydrator *struct {
			DrySource struct{ TargetRevision string }
		}
	}
	if err := json.Unmarshal(spec, &pinned); err != nil {
		return err
	}
	if pinned.Source != nil {
		p.child("spec").child("source")["targetRevision"] = pinned.Source.TargetRevision
	}
	if pinned.Sources != nil {
		p.child("spec")["sources"] = pinned.Sources
	}
	if pinned.SourceHydrator != nil {
		p.child("spec").child("sourceHydrator").child("drySource")["targetRevision"] = pinned.SourceHydrator.DrySource.TargetRevision
	}
	return nil
}

// switchSync adds a switch of automated sync, as far as the patch does not decide on that already.
func (p mergePatch) switchSync(to argo.SyncSwitch) {
	p.setUnlessDecided(to.Mark, "metadata", "annotations", appsetstatus.AnnotationAutomatedSync)
	if !to.MarkOnly {
		p.setUnlessDecided(to.Enabled, "spec", "syncPolicy", "automated", "enabled")
	}
}

// setUnlessDecided sets a field, unless the patch sets it or removes what it is in.
func (p mergePatch) setUnlessDecided(value any, path ...string) {
	known, decided := p[path[0]]
	switch {
	case len(path) == 1 && !decided:
		p[path[0]] = value
	case len(path) > 1 && (!decided || known != nil):
		p.child(path[0]).setUnlessDecided(value, path[1:]...)
	}
}

// child returns the object under key, as a copy that is safe to change: the original belongs to the plan.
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
