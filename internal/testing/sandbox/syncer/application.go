package syncer

import (
	"encoding/json"

	"github.com/argoproj/gitops-engine/pkg/health"
	"github.com/argoproj/gitops-engine/pkg/sync/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	synced    = "Synced"
	outOfSync = "OutOfSync"
	unknown   = "Unknown"
)

// application is the part of an Application that the syncer reads and writes.
type application struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              spec       `json:"spec"`
	Operation         *operation `json:"operation,omitempty"`
	Status            status     `json:"status"`
}

type spec struct {
	Project string `json:"project,omitempty"`
	comparedTo
	Sources    []json.RawMessage `json:"sources,omitempty"`
	SyncPolicy argo.SyncPolicy   `json:"syncPolicy"`
}

// comparedTo is the part of the spec that the status repeats.
type comparedTo struct {
	// Source stays undecoded, so that the status repeats also the fields that the syncer ignores.
	Source            json.RawMessage  `json:"source,omitempty"`
	Destination       argo.Destination `json:"destination"`
	IgnoreDifferences json.RawMessage  `json:"ignoreDifferences,omitempty"`
}

type operation struct {
	Sync        syncOperation `json:"sync"`
	InitiatedBy struct {
		Username  string `json:"username,omitempty"`
		Automated bool   `json:"automated,omitempty"`
	} `json:"initiatedBy"`
	Info  json.RawMessage `json:"info,omitempty"`
	Retry json.RawMessage `json:"retry,omitempty"`
}

type syncOperation struct {
	Revision    string   `json:"revision,omitempty"`
	Prune       bool     `json:"prune,omitempty"`
	DryRun      bool     `json:"dryRun,omitempty"`
	SyncOptions []string `json:"syncOptions,omitempty"`
}

type status struct {
	Sync           syncStatus                  `json:"sync,omitzero"`
	Health         health.HealthStatus         `json:"health,omitzero"`
	Conditions     []argo.ApplicationCondition `json:"conditions,omitempty"`
	Resources      []resourceStatus            `json:"resources,omitempty"`
	ReconciledAt   *metav1.Time                `json:"reconciledAt,omitempty"`
	OperationState *operationState             `json:"operationState,omitempty"`
}

type syncStatus struct {
	Revision   string      `json:"revision,omitempty"`
	Status     string      `json:"status"`
	ComparedTo *comparedTo `json:"comparedTo,omitempty"`
}

// reference names an object in the cluster.
type reference struct {
	Group     string `json:"group"`
	Version   string `json:"version"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

type resourceStatus struct {
	reference
	Status          string               `json:"status"`
	Health          *health.HealthStatus `json:"health,omitempty"`
	RequiresPruning bool                 `json:"requiresPruning,omitempty"`
}

type operationState struct {
	Operation  operation             `json:"operation"`
	Phase      common.OperationPhase `json:"phase"`
	Message    string                `json:"message,omitempty"`
	StartedAt  metav1.Time           `json:"startedAt"`
	FinishedAt *metav1.Time          `json:"finishedAt,omitempty"`
	SyncResult syncResult            `json:"syncResult"`
}

func (s *operationState) running() bool { return s != nil && !s.Phase.Completed() }

type syncResult struct {
	Source    json.RawMessage  `json:"source,omitempty"`
	Revision  string           `json:"revision,omitempty"`
	Resources []resourceResult `json:"resources,omitempty"`
}

type resourceResult struct {
	reference
	Status    common.ResultCode     `json:"status,omitempty"`
	Message   string                `json:"message,omitempty"`
	HookType  common.HookType       `json:"hookType,omitempty"`
	HookPhase common.OperationPhase `json:"hookPhase,omitempty"`
	SyncPhase common.SyncPhase      `json:"syncPhase,omitempty"`
}
