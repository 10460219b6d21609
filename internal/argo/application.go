package argo

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Application has the whole spec, but only the part of the status that readiness needs: thousands of these are cached.
// Write it with patches, since an update would erase the rest.
// +kubebuilder:object:root=true
type Application struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec      json.RawMessage   `json:"spec"`
	Operation json.RawMessage   `json:"operation,omitempty"`
	Status    ApplicationStatus `json:"status,omitzero"`

	// Unreadable, unless empty, says why there is nothing but the metadata.
	Unreadable string `json:"-"`
}

// ApplicationList is a list of Applications.
// +kubebuilder:object:root=true
type ApplicationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Application `json:"items"`
}

// Placement is the part of an Application's spec that must refer to something that exists.
type Placement struct {
	Project     string      `json:"project"`
	Destination Destination `json:"destination"`
}

// Destination names a cluster by either its server or its name.
type Destination struct {
	Server    string `json:"server,omitempty"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// ParsePlacement decodes the project and the destination of a spec.
func ParsePlacement(spec json.RawMessage) (placement Placement, err error) {
	err = json.Unmarshal(spec, &placement)
	return placement, err
}

// Placement leaves out what has the wrong type, which the API server refuses.
func (a *Application) Placement() Placement {
	placement, _ := ParsePlacement(a.Spec)
	return placement
}
