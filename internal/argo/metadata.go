package argo

import (
	"cmp"
	"maps"
	"net/url"
	"path"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

var setAPIVersion = GroupVersion.String()

// Owns goes by the owner's name, as Argo CD does, so a set that was restored from a backup keeps its Applications.
func (s *ApplicationSet) Owns(app *Application) bool { return app != nil && OwnerName(app) == s.Name }

// OwnerReference makes the set the controller of an object.
func (s *ApplicationSet) OwnerReference() metav1.OwnerReference {
	return *metav1.NewControllerRef(s, SetKind)
}

// OwnedBy does not block the set's deletion, which would take the right to update its finalizers.
func OwnedBy(set metav1.Object) []metav1.OwnerReference {
	owner := metav1.NewControllerRef(set, SetKind)
	owner.BlockOwnerDeletion = nil
	return []metav1.OwnerReference{*owner}
}

// OwnerName returns the name of the ApplicationSet that controls an object, if one does.
func OwnerName(object metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != SetKind.Kind || owner.APIVersion != setAPIVersion {
		return ""
	}
	return owner.Name
}

// ParentOf returns the Application that deploys an object, by either way in which Argo CD tracks it. The name is empty
// if there is none. Home is Argo CD's namespace.
func ParentOf(object metav1.Object, home string) types.NamespacedName {
	instance, _, _ := strings.Cut(object.GetAnnotations()[AnnotationTrackingID], ":")
	instance = cmp.Or(instance, object.GetLabels()[LabelInstance])
	if namespace, name, elsewhere := strings.Cut(instance, "_"); elsewhere {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	return types.NamespacedName{Namespace: home, Name: instance}
}

// Version orders the resource versions of one kind. One that is no number counts as the oldest.
func Version(object metav1.Object) uint64 {
	number, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return number
}

// LastingAnnotations leaves out the one that asks for a refresh, which the controller removes afterwards.
func LastingAnnotations(set metav1.Object) map[string]string {
	annotations := maps.Clone(set.GetAnnotations())
	delete(annotations, AnnotationSetRefresh)
	return annotations
}

// SetMetadata returns an object into which a request reads only the metadata of a set, which spares decoding a large status.
func SetMetadata(set metav1.Object) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: set.GetNamespace(), Name: set.GetName()}}
	object.SetGroupVersionKind(SetKind)
	return object
}

// IsHookFinalizer reports whether Argo CD has put a finalizer on an Application to run hooks when that is deleted.
func IsHookFinalizer(name string) bool {
	return strings.HasPrefix(name, "pre-delete-finalizer.argocd.argoproj.io") || strings.HasPrefix(name, "post-delete-finalizer.argocd.argoproj.io")
}

// IsResourcesFinalizer reports whether a finalizer makes Argo CD delete an Application's resources with it.
func IsResourcesFinalizer(name string) bool { return strings.HasPrefix(name, FinalizerResources) }

// TouchesWorkloads reports whether a finalizer makes Argo CD delete resources or run hooks.
func TouchesWorkloads(name string) bool {
	return IsResourcesFinalizer(name) || IsHookFinalizer(name)
}

// SetMetadataList is [SetMetadata] for a list of sets.
func SetMetadataList() *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(GroupVersion.WithKind("ApplicationSetList"))
	return list
}

// PageOf returns the path of a set in Argo CD's web UI. That is in its parent's tree if it has one, since a set has a
// page of its own only from Argo CD 3.5 on.
func PageOf(set metav1.Object) string {
	name := url.PathEscape(set.GetNamespace()) + "/" + url.PathEscape(set.GetName())
	// The label may be Helm's.
	if parent := ParentOf(set, ""); set.GetAnnotations()[AnnotationTrackingID] != "" {
		return path.Join("/applications", url.PathEscape(parent.Namespace), url.PathEscape(parent.Name)) + "?node=" + url.QueryEscape("argoproj.io/ApplicationSet/"+name+"/0")
	}
	return "/applicationsets/" + name
}
