package argo

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ApplicationStatus leaves out the lists of resources and the history, which make up most of the real one.
// +kubebuilder:object:generate=true
type ApplicationStatus struct {
	Health         Health                 `json:"health,omitzero"`
	Sync           SyncStatus             `json:"sync,omitzero"`
	Conditions     []ApplicationCondition `json:"conditions,omitempty"`
	ReconciledAt   *metav1.Time           `json:"reconciledAt,omitempty"`
	OperationState *OperationState        `json:"operationState,omitempty"`
	SourceHydrator json.RawMessage        `json:"sourceHydrator,omitempty"`
	Resources      ResourceSummary        `json:"resources,omitzero"`
}

// Hydration is the commit that a hydrator last hydrated, and the one that it made of it.
type Hydration struct{ DrySHA, HydratedSHA string }

// Hydration is empty if it is absent or malformed.
func (s *ApplicationStatus) Hydration() Hydration {
	var hydrator struct{ LastSuccessfulOperation Hydration }
	_ = json.Unmarshal(s.SourceHydrator, &hydrator)
	return hydrator.LastSuccessfulOperation
}

// Health is one of gitops-engine's health codes, with its explanation.
type Health struct {
	Status             string `json:"status,omitempty"`
	Message            string `json:"message,omitempty"`
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
}

// SyncStatus is the result of the last comparison of the cluster with the sources.
// +kubebuilder:object:generate=true
type SyncStatus struct {
	Status     string          `json:"status,omitempty"`
	Revision   string          `json:"revision,omitempty"`
	Revisions  []string        `json:"revisions,omitempty"`
	ComparedTo json.RawMessage `json:"comparedTo,omitempty"`
}

// ApplicationCondition is an error or a warning of Argo CD's Application controller.
type ApplicationCondition struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

// OperationState describes the running operation, or the last one.
// +kubebuilder:object:generate=true
type OperationState struct {
	Phase      string       `json:"phase"`
	Message    string       `json:"message,omitempty"`
	StartedAt  *metav1.Time `json:"startedAt,omitempty"`
	FinishedAt *metav1.Time `json:"finishedAt,omitempty"`
	Operation  Operation    `json:"operation"`
	SyncResult *SyncResult  `json:"syncResult,omitempty"`
	// Reported is Argo CD's own account, if this one was corrected by what the hooks show.
	Reported *OperationState `json:"-"`
}

// Operation is what was asked for.
// +kubebuilder:object:generate=true
type Operation struct {
	Sync *SyncOperation `json:"sync,omitempty"`
}

// SyncOperation is a request to sync.
// +kubebuilder:object:generate=true
type SyncOperation struct {
	DryRun    bool      `json:"dryRun,omitempty"`
	Revision  string    `json:"revision,omitempty"`
	Revisions []string  `json:"revisions,omitempty"`
	Resources Selection `json:"resources,omitzero"`
}

// SyncResult says which sources and revisions an operation synced.
// +kubebuilder:object:generate=true
type SyncResult struct {
	Revision  string          `json:"revision,omitempty"`
	Revisions []string        `json:"revisions,omitempty"`
	Source    json.RawMessage `json:"source,omitempty"`
	Sources   json.RawMessage `json:"sources,omitempty"`
	Resources ResultSummary   `json:"resources,omitzero"`
}
