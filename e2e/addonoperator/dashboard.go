package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	addon "sigs.k8s.io/kubebuilder-declarative-pattern/pkg/patterns/addon/pkg/apis/v1alpha1"
)

var groupVersion = schema.GroupVersion{Group: "addons.example.com", Version: "v1"}

// Dashboard is an add-on.
type Dashboard struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   addon.CommonSpec `json:"spec"`
	Status DashboardStatus  `json:"status"`
}

// DashboardStatus has the field in which the library looks for conditions.
type DashboardStatus struct {
	addon.CommonStatus `json:",inline"`

	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DashboardList is a list of Dashboards.
type DashboardList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Dashboard `json:"items"`
}

// ComponentName implements [addon.CommonObject].
func (d *Dashboard) ComponentName() string { return "dashboard" }

// CommonSpec implements [addon.CommonObject].
func (d *Dashboard) CommonSpec() addon.CommonSpec { return d.Spec }

// GetCommonStatus implements [addon.CommonObject].
func (d *Dashboard) GetCommonStatus() addon.CommonStatus { return d.Status.CommonStatus }

// SetCommonStatus implements [addon.CommonObject].
func (d *Dashboard) SetCommonStatus(status addon.CommonStatus) { d.Status.CommonStatus = status }

// DeepCopyObject implements [runtime.Object].
func (d *Dashboard) DeepCopyObject() runtime.Object {
	copied := *d
	d.DeepCopyInto(&copied.ObjectMeta)
	copied.Status.Errors = slices.Clone(d.Status.Errors)
	copied.Status.Conditions = slices.Clone(d.Status.Conditions)
	return &copied
}

// DeepCopyObject implements [runtime.Object].
func (l *DashboardList) DeepCopyObject() runtime.Object {
	copied := DashboardList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].DeepCopyObject().(*Dashboard))
	}
	return &copied
}
