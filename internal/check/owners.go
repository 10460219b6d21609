package check

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// checkOwners fails the items whose name is taken: by an Application that exists, or by an earlier set of the inputs.
func (s *side) checkOwners(ctx context.Context) {
	wanted := map[types.NamespacedName][]*evaluation{}
	complete := map[string]bool{}
	for _, e := range s.evaluations {
		complete[e.key()] = !e.malformed && !e.desired.Incomplete()
		for i := range e.items {
			key := types.NamespacedName{Namespace: e.set.Namespace, Name: e.items[i].Name}
			wanted[key] = append(wanted[key], e)
		}
	}
	for _, e := range s.evaluations {
		existing := e.existingApplications(ctx)
		for i := range e.items {
			if item := &e.items[i]; applicable(item) {
				key := types.NamespacedName{Namespace: e.set.Namespace, Name: item.Name}
				e.checkOwner(item, existing[item.Name], s.neighbours(e, wanted[key]), complete)
			}
		}
	}
}

// checkOwner gets the Application of the item's name, if any, and all sets that want the name, in the order of the inputs.
func (e *evaluation) checkOwner(item *pipeline.Item, existing metav1.Object, rivals []*evaluation, complete map[string]bool) {
	var owner *metav1.OwnerReference
	var ownerSet string
	if existing != nil {
		owner, ownerSet = metav1.GetControllerOfNoCopy(existing), argo.OwnerName(existing)
	}
	ownerWantsIt := slices.ContainsFunc(rivals, func(rival *evaluation) bool { return rival.set.Name == ownerSet })
	handedOver := !ownerWantsIt && complete[e.set.Namespace+"/"+ownerSet]
	fail := func(format string, args ...any) {
		item.Record(appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonOwnedByOther, fmt.Sprintf(format, args...)))
	}
	rivals = slices.DeleteFunc(rivals, func(rival *evaluation) bool { return rival.awaited[item.Name] != "" })
	predecessor, name, _ := plan.Predecessor(item.Prepared)
	switch first := append(rivals, e)[0]; {
	case owner != nil && ownerSet == e.set.Name, e.awaited[item.Name] != "":
	case ownerSet != "" && predecessor == ownerSet && name == item.Name:
	case owner != nil && !handedOver:
		fail("metadata.name: an Application of this name belongs to %s %q", owner.Kind, owner.Name)
	case first.set.Name != e.set.Name:
		fail("metadata.name: the ApplicationSet %q (%s) generates an Application of this name too%s", first.set.Name, first.where(), e.adviceOn(first))
	case owner != nil:
		warn(item, fmt.Sprintf("moves here from the ApplicationSet %q, and keeps its workloads only if its destination and project stay the same", ownerSet))
	case existing != nil:
		warn(item, "an Application of this name exists without an owner, and would be adopted and overwritten")
	}
}

// existingApplications returns, by name, those of the inputs and the cluster in the set's namespace.
func (e *evaluation) existingApplications(ctx context.Context) map[string]metav1.Object {
	a, namespace := e.argoCD, e.set.Namespace
	if known := a.existing[namespace]; known != nil {
		return known
	}
	existing := map[string]metav1.Object{}
	a.existing[namespace] = existing
	for _, object := range a.inventory.objects {
		if app, ok := object.Object.(*metav1.PartialObjectMetadata); ok && app.Namespace == namespace {
			existing[app.Name] = app
		}
	}
	if live := a.inventory.live; live != nil {
		apps, err := live.applications(ctx, namespace)
		if err != nil {
			e.reportAt(SeverityNotChecked, "", "whether another owner has an Application of the same name: "+err.Error())
		}
		for i := range apps {
			existing[apps[i].Name] = &apps[i]
		}
	}
	return existing
}
