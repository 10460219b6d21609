package check

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// defaultProject is made by Argo CD itself, so its absence from the inputs says nothing.
const defaultProject = "default"

// permissiveProject is the project default as Argo CD makes it.
func permissiveProject() *argo.AppProject {
	project := &argo.AppProject{Spec: argo.ProjectSpec{SourceRepos: []string{"*"}, Destinations: []argo.Destination{{Server: "*", Namespace: "*"}}}}
	project.Name = defaultProject
	return project
}

// inventory answers the pipeline's questions about the installation: from the inputs, then from the cluster if there
// is one, and otherwise with [argo.ErrNotChecked].
type inventory struct {
	// home is the namespace of Argo CD.
	home string
	// objects has those of an inventory first, so that a manifest wins over them.
	objects []objectInput
	// live is nil without a cluster.
	live *cluster
	// complete says that the inputs have every cluster and every project, even if that is none.
	complete bool
	// clusters and projects have the names of those among the inputs that are in Argo CD's namespace.
	clusters, projects map[string]bool
	// listsAnyway takes a list of no clusters for an answer.
	listsAnyway bool
}

func newInventory(objects []objectInput, home string, live *cluster, complete bool) *inventory {
	v := &inventory{home: home, live: live, complete: complete, clusters: map[string]bool{}, projects: map[string]bool{}}
	var written []objectInput
	for _, object := range objects {
		if object.listed {
			v.objects = append(v.objects, object)
		} else {
			written = append(written, object)
		}
		switch {
		case object.GetNamespace() != home:
			continue
		case isCluster(object.Object):
			v.clusters[object.GetName()] = true
		case isProject(object.Object):
			v.projects[object.GetName()] = true
		}
		v.complete = v.complete || object.listed
	}
	v.objects = append(v.objects, written...)
	return v
}

// knowsAll reports whether a cluster or a project that is not found does not exist.
func (v *inventory) knowsAll() bool { return v.complete || v.live != nil }

// find returns the manifest of an object of the same type as like, or nil. Of two, the one that is applied last stays.
func (v *inventory) find(key client.ObjectKey, like client.Object) *objectInput {
	for i, object := range slices.Backward(v.objects) {
		if client.ObjectKeyFromObject(object) == key && reflect.TypeOf(object.Object) == reflect.TypeOf(like) {
			return &v.objects[i]
		}
	}
	return nil
}

// unknownError is worded for users, unlike the error that it wraps.
type unknownError struct{ message string }

func (e unknownError) Error() string { return e.message }
func (e unknownError) Unwrap() error { return argo.ErrNotChecked }

func notChecked(format string, args ...any) error { return unknownError{fmt.Sprintf(format, args...)} }

func (v *inventory) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if found := v.find(key, into); found != nil {
		assign(into, found.Object)
		return nil
	}
	kind := reflect.TypeOf(into).Elem().Name()
	switch {
	case v.live != nil:
		return v.live.get(ctx, key, into)
	case isProject(into) && key.Name == defaultProject:
		assign(into, permissiveProject())
		return nil
	case isProject(into) && v.complete:
		return apierrors.NewNotFound(schema.GroupResource{Group: argo.GroupVersion.Group, Resource: "appprojects"}, key.Name)
	default:
		return notChecked("the %s %q is not among the inputs", kind, key.Name)
	}
}

func (v *inventory) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	list, ok := into.(*corev1.SecretList)
	if !ok {
		return notChecked("a %T cannot be read here", into)
	}
	query := (&client.ListOptions{LabelSelector: labels.Everything()}).ApplyOptions(options)
	ofClusters := query.LabelSelector.Matches(labels.Set{argo.LabelSecretType: "cluster"})
	switch {
	case v.live != nil:
		// A public repository needs none of the credentials that the user may not read.
		if err := v.live.list(ctx, list, query); err != nil && (ofClusters || !errors.Is(err, argo.ErrNotChecked)) {
			return err
		}
	case ofClusters && len(v.clusters) == 0 && !v.complete && !v.listsAnyway:
		return notChecked("no cluster Secret is among the inputs")
	}
	for _, object := range v.objects {
		if secret, ok := object.Object.(*corev1.Secret); ok && secret.Namespace == query.Namespace {
			list.Items = slices.DeleteFunc(list.Items, func(other corev1.Secret) bool { return other.Name == secret.Name })
			if query.LabelSelector.Matches(labels.Set(secret.Labels)) {
				list.Items = append(list.Items, *secret)
			}
		}
	}
	return nil
}

// soften turns a source's refusal into something not checked, unless the source would refuse the controller too.
func (v *inventory) soften(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	reason := appsetstatus.FailedWith(err, "").Reason
	if (reason == appsetstatus.ReasonUnauthorized || reason == appsetstatus.ReasonRateLimited) && !v.knowsCredentials(ctx) {
		return notChecked("%v; the controller may have other credentials", err)
	}
	return err
}

func (v *inventory) knowsCredentials(ctx context.Context) bool {
	query := &client.ListOptions{Namespace: v.home, LabelSelector: labels.Set{argo.LabelSecretType: "repository"}.AsSelector()}
	return v.live != nil && v.live.list(ctx, &corev1.SecretList{}, query) == nil
}

func (v *inventory) assumptions() []string {
	if v.live != nil {
		return nil
	}
	var assumptions []string
	if v.complete {
		assumptions = append(assumptions,
			fmt.Sprintf("the cluster Secrets among the inputs (%d) are all that there are", len(v.clusters)),
			fmt.Sprintf("the AppProjects among the inputs (%d) are all that there are, besides default", len(v.projects)))
	} else if len(v.clusters) > 0 {
		assumptions = append(assumptions, fmt.Sprintf("clusters generators select only from the cluster Secrets among the inputs (%d)", len(v.clusters)))
	}
	return assumptions
}
