package impact

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/toyaml"
)

// identity tells the resources of an Application apart.
type identity struct {
	kind, name, namespace, group string
	// number tells apart those whose names are generated or random.
	number int
}

// byIdentity fills in the namespace as Argo CD does, and keeps the last of two objects. It moves the namespace out of
// the objects, so that the same edit gives the same diff in each.
func byIdentity(objects []reposerver.Object, namespace string) map[identity]reposerver.Object {
	resources := map[identity]reposerver.Object{}
	for _, object := range objects {
		u := unstructured.Unstructured{Object: object}
		id := identity{kind: u.GetKind(), name: cmp.Or(u.GetName(), u.GetGenerateName()), group: u.GroupVersionKind().Group}
		if !openapi.IsCertainlyClusterScoped(kyaml.TypeMeta{APIVersion: u.GetAPIVersion(), Kind: id.kind}) {
			id.namespace = cmp.Or(u.GetNamespace(), namespace)
		}
		for resources[id] != nil && (u.GetName() == "" || strings.Contains(id.name, random)) {
			id.number++
		}
		u.SetNamespace("")
		resources[id] = object
	}
	return resources
}

func (c *comparison) diff(before, after map[identity]reposerver.Object) (changes []Change) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(after))
	slices.SortFunc(all, func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name), cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.group, b.group), a.number-b.number)
	})
	for _, id := range slices.Compact(all) {
		change := Change{Action: Update, Kind: id.kind, Namespace: id.namespace, Name: id.name}
		switch old, now := before[id], after[id]; {
		case reflect.DeepEqual(old, now):
			continue
		case now == nil:
			change.Action, change.Why = c.removal(old)
		case c.Before == nil:
			change.Action, change.Why = Create, "in a new Application"
		case old == nil:
			change.Action, change.Diff = Create, Hunks("", document(maskSecret(now, nil)))
		default:
			change.Diff = Hunks(document(maskSecret(old, nil)), document(maskSecret(now, old)))
		}
		changes = append(changes, change)
	}
	return changes
}

// removal says what becomes of a resource that leaves the manifests.
func (c *comparison) removal(object reposerver.Object) (_ Action, why string) {
	annotations := (&unstructured.Unstructured{Object: object}).GetAnnotations()
	options := strings.Split(strings.ReplaceAll(annotations["argocd.argoproj.io/sync-options"], " ", ""), ",")
	switch hook := annotations["argocd.argoproj.io/hook"]; {
	case hook != "Skip" && hook+annotations["helm.sh/hook"] != "":
		return Keep, "it is a hook, which no longer runs"
	case c.After == nil && (slices.Contains(options, "Delete=false") || annotations["helm.sh/resource-policy"] == "keep"):
		return Keep, "its annotations keep it when the Application is deleted"
	case c.After == nil:
		return Prune, "it is deleted with the Application"
	case slices.Contains(options, "Prune=false"):
		return Keep, "it has Prune=false, so it stays and the Application is out of sync"
	case slices.Contains(options, "Prune=confirm"):
		return Prune, "it has Prune=confirm, so it goes when somebody confirms"
	case c.Prunes:
		return Prune, "prune is on, so the next sync deletes it"
	}
	return Prune, "prune is off, so it stays until somebody syncs with prune"
}

func document(object reposerver.Object) string {
	text, _ := toyaml.Document(object) // It was decoded from JSON.
	return text
}

// Hunks returns a unified diff without its header.
func Hunks(before, after string) string {
	_, hunks, _ := strings.Cut(udiff.Unified("base", "head", before, after), "+++ head\n")
	return hunks
}
