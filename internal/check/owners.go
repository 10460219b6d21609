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
	known := map[*argoCD]*applications{}
	for _, e := range s.evaluations {
		if known[e.argoCD] == nil {
			known[e.argoCD] = applicationsAmong(e.argoCD.inventory.objects)
		}
		existing := known[e.argoCD].with(ctx, e)
		for i := range e.items {
			if item := &e.items[i]; applicable(item) {
				key := types.NamespacedName{Namespace: e.set.Namespace, Name: item.Name}
				e.checkOwner(item, existing[key], s.neighbours(e, wanted[key]), complete)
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

// applications are those that exist for one Argo CD.
type applications struct {
	byName map[types.NamespacedName]metav1.Object
	// listed has the namespaces that were read from the cluster.
	listed map[string]bool
}

func applicationsAmong(objects []objectInput) *applications {
	a := &applications{byName: map[types.NamespacedName]metav1.Object{}, listed: map[string]bool{}}
	for _, object := range objects {
		if app, ok := object.Object.(*metav1.PartialObjectMetadata); ok {
			a.add(app)
		}
	}
	return a
}

func (a *applications) add(app *metav1.PartialObjectMetadata) {
	a.byName[types.NamespacedName{Namespace: app.Namespace, Name: app.Name}] = app
}

// with returns them after adding those that the cluster has in the namespace of a set.
func (a *applications) with(ctx context.Context, e *evaluation) map[types.NamespacedName]metav1.Object {
	if live := e.argoCD.inventory.live; live != nil && !a.listed[e.set.Namespace] {
		a.listed[e.set.Namespace] = true
		apps, err := live.applications(ctx, e.set.Namespace)
		if err != nil {
			e.reportAt(SeverityNotChecked, "", "whether another owner has an Application of the same name: "+err.Error())
		}
		for i := range apps {
			a.add(&apps[i])
		}
	}
	return a.byName
}
