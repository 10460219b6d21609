package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

// applications is what the checks need to know of them all.
type applications struct {
	// deployers has those that deploy a set, or a part of Argo CD.
	deployers []*application
	// held names those whose automated sync a rollout has turned off.
	held []string
}

type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Destination       argo.Destination `json:"destination"`
		SyncPolicy        argo.SyncPolicy  `json:"syncPolicy"`
		IgnoreDifferences []ignoreRule     `json:"ignoreDifferences"`
	} `json:"spec"`
	Status struct {
		ControllerNamespace string     `json:"controllerNamespace"`
		Resources           []resource `json:"resources"`
	} `json:"status"`
}

type resource struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Status is Synced or OutOfSync, unless the last comparison failed.
	Status          string `json:"status"`
	SyncWave        int64  `json:"syncWave"`
	RequiresPruning bool   `json:"requiresPruning"`
}

type ignoreRule struct {
	Group                 string   `json:"group"`
	Kind                  string   `json:"kind"`
	Namespace             string   `json:"namespace"`
	Name                  string   `json:"name"`
	JSONPointers          []string `json:"jsonPointers"`
	JQPathExpressions     []string `json:"jqPathExpressions"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers"`
}

var setCRD = resource{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: crds.SetName}

func (r resource) isSet() bool { return r.Group == argo.SetKind.Group && r.Kind == argo.SetKind.Kind }

// mayBeInSource allows for a source that Argo CD cannot render, after which it lists every resource as one to prune.
func (r resource) mayBeInSource() bool { return !r.RequiresPruning || r.Status != outOfSync }

func (r resource) is(other resource) bool {
	sameKind := r.Group == other.Group && r.Kind == other.Kind
	return sameKind && r.Name == other.Name && (other.Namespace == "" || r.Namespace == other.Namespace)
}

func (f *Facts) argoCMResource() resource {
	return resource{Kind: "ConfigMap", Namespace: f.namespace, Name: argo.SettingsConfigMap}
}

func (f *Facts) deploymentResource(name string) resource {
	return resource{Group: "apps", Kind: "Deployment", Namespace: f.namespace, Name: name}
}

func (g gatherer) readApplications(ctx context.Context) (found applications, err error) {
	matters := func(r resource) bool {
		isHomeDeployment := r.Kind == "Deployment" && r.Namespace == g.namespace
		return r.isSet() || r.is(setCRD) || r.is(g.argoCMResource()) || isHomeDeployment
	}
	patterns := append(strings.Split(g.params.value["application.namespaces"], ","), g.served().SetNamespaces...)
	held := &release.HeldSyncs{Reader: g.reader}
	err = release.EachApplication(ctx, g.reader, g.scope(patterns...), func(object *unstructured.Unstructured) error {
		app := &application{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, app); err != nil {
			return fmt.Errorf("reading Application %s: %w", client.ObjectKeyFromObject(object), err)
		}
		if !g.served().Serves(app.Namespace) && app.Status.ControllerNamespace != g.namespace {
			return nil
		}
		if slices.ContainsFunc(app.Status.Resources, matters) {
			found.deployers = append(found.deployers, app)
		}
		isHeld, err := held.Has(ctx, object)
		if isHeld {
			found.held = append(found.held, g.nameOf(app.Namespace, app.Name))
		}
		return err
	})
	return found, err
}

func (g gatherer) readChildren(ctx context.Context) {
	g.children = map[client.ObjectKey]readResult[*unstructured.Unstructured]{}
	for _, app := range g.applications.value.deployers {
		for _, r := range app.Status.Resources {
			key := client.ObjectKey{Namespace: r.Namespace, Name: r.Name}
			if _, known := g.children[key]; r.isSet() && !known {
				g.children[key] = resultOf(g.readSet(ctx, key))
			}
		}
	}
}

// trackedBy returns the Application that an object names, as NAME or NAMESPACE_NAME.
func trackedBy(object metav1.Object) string {
	name, _, _ := strings.Cut(object.GetAnnotations()[argo.AnnotationTrackingID], ":")
	return name
}

// deploysHere tells an Application of this cluster from one with the same resources in another. This cluster may be
// registered under any name and address, so an object that names the Application counts too.
func (f *Facts) deploysHere(app *application) bool {
	if to := app.Spec.Destination; to.Server == argo.LocalClusterServer || to.Name == argo.LocalClusterName {
		return true
	}
	objects := []metav1.Object{f.argoCM.value}
	for _, argoController := range f.argoControllers() {
		objects = append(objects, &argoController)
	}
	for _, r := range app.Status.Resources {
		if set := f.children[client.ObjectKey{Namespace: r.Namespace, Name: r.Name}].value; r.isSet() && set != nil {
			objects = append(objects, set)
		}
	}
	return slices.ContainsFunc(objects, func(object metav1.Object) bool {
		return slices.Contains([]string{app.Name, app.Namespace + "_" + app.Name}, trackedBy(object))
	})
}

// deployed is an object as one Application has it.
type deployed struct {
	resource
	by *application
}

// deployersOf returns the Applications that have an object of this cluster in their source.
func (f *Facts) deployersOf(object resource) (found []deployed) {
	for _, app := range f.applications.value.deployers {
		i := slices.IndexFunc(app.Status.Resources, func(r resource) bool { return r.is(object) && r.mayBeInSource() })
		if i >= 0 && f.deploysHere(app) {
			found = append(found, deployed{app.Status.Resources[i], app})
		}
	}
	return found
}

func (d deployed) has(syncOption string) bool {
	return slices.Contains(d.by.Spec.SyncPolicy.SyncOptions, syncOption)
}

// revertedBy names what acts on a difference from the source.
func (d deployed) revertedBy() string {
	if policy := d.by.Spec.SyncPolicy; policy.IsAutomated() && policy.Automated.SelfHeal {
		return "the self-heal of Application " + d.by.Name
	}
	return "the next sync of Application " + d.by.Name
}

// ignoring is how far an Application's rules cover a field.
type ignoring int

const (
	notIgnored ignoring = iota
	// maybeIgnored is for a jq path or a field manager, which only Argo CD evaluates.
	maybeIgnored
	ignored
)

func (d deployed) ignores(pointer string) (result ignoring) {
	for _, rule := range d.by.Spec.IgnoreDifferences {
		sameKind := slices.Contains([]string{"*", d.Group}, rule.Group) && slices.Contains([]string{"*", d.Kind}, rule.Kind)
		sameObject := slices.Contains([]string{"", d.Name}, rule.Name) && slices.Contains([]string{"", d.Namespace}, rule.Namespace)
		switch {
		case !sameKind || !sameObject:
		case slices.ContainsFunc(rule.JSONPointers, func(above string) bool { return strings.HasPrefix(pointer+"/", above+"/") }):
			return ignored
		case len(rule.JQPathExpressions)+len(rule.ManagedFieldsManagers) > 0:
			result = maybeIgnored
		}
	}
	return result
}

// checkHeldSyncs finds Applications that nothing syncs any more.
func (f *Facts) checkHeldSyncs() []Finding {
	held := f.applications.value.held
	switch {
	case len(held) == 0:
		return one(finding(OK, "no Application has it turned off by sync waves, dependencies or approval"))
	case f.activity.value.Managing:
		return one(finding(OK, "it is off in %s, whose syncs the controller starts or has paused", some(held)))
	}
	flags := "-n " + f.namespace
	if f.scope(f.served().SetNamespaces...) != f.namespace {
		flags += " -A"
	}
	return one(finding(Problem, "a rollout or a pause turned it off in %s, and no controller starts their syncs now", some(held)).
		withRemedy("Let the controller manage again, or run 'appsetstatus hand-back %s'.", flags))
}
