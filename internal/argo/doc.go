// Package argo has the parts of Argo CD's API, settings and Secrets that the pipeline reads. What the pipeline does not
// interpret stays raw JSON, so that a newer Argo CD's fields survive.
package argo

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is Argo CD's API group and version.
var GroupVersion = schema.GroupVersion{Group: "argoproj.io", Version: "v1alpha1"}

// The kinds and resources of sets and Applications.
var (
	SetKind             = GroupVersion.WithKind("ApplicationSet")
	ApplicationKind     = GroupVersion.WithKind("Application")
	SetResource         = GroupVersion.WithResource("applicationsets")
	ApplicationResource = GroupVersion.WithResource("applications")
)

// SetControllerLease is the Lease of Argo CD's ApplicationSet controller, which ours takes to manage.
const SetControllerLease = "58ac56fa.applicationsets.argoproj.io"

// Metadata keys that Argo CD gives a meaning.
const (
	AnnotationSetRefresh = "argocd.argoproj.io/application-set-refresh"
	AnnotationRefresh    = "argocd.argoproj.io/refresh"
	AnnotationTrackingID = "argocd.argoproj.io/tracking-id"
	LabelInstance        = "app.kubernetes.io/instance"
	FinalizerResources   = "resources-finalizer.argocd.argoproj.io"
)

// The conditions that Argo CD writes on a set, besides ParametersGenerated.
const (
	ConditionErrorOccurred        = "ErrorOccurred"
	ConditionResourcesUpToDate    = "ResourcesUpToDate"
	ConditionRolloutProgressing   = "RolloutProgressing"
	ConditionInvalidRolloutConfig = "InvalidRolloutConfig"
)

// AddToScheme registers Application, ApplicationSet and AppProject.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Application{}, &ApplicationList{}, &ApplicationSet{}, &ApplicationSetList{}, &AppProject{}, &AppProjectList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
