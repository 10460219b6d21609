package rollout

import (
	"encoding/json"
	"maps"
)

type operation struct {
	InitiatedBy initiator                  `json:"initiatedBy"`
	Info        []info                     `json:"info"`
	Retry       map[string]json.RawMessage `json:"retry"`
	Sync        syncRequest                `json:"sync"`
}

type initiator struct {
	Username  string `json:"username"`
	Automated bool   `json:"automated"`
}

type info struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type syncRequest struct {
	Prune       bool     `json:"prune,omitempty"`
	Revision    string   `json:"revision,omitempty"`
	Revisions   []string `json:"revisions,omitempty"`
	SyncOptions []string `json:"syncOptions,omitempty"`
}

// syncOperation is pinned to the revisions last compared: left open, it would pick up a commit that no earlier group
// has seen. So would a retry that refreshes, which only a member that follows nothing may keep.
func syncOperation(m *member, groupName string, leads bool) json.RawMessage {
	op := operation{
		InitiatedBy: initiator{Username: "applicationset-controller", Automated: true},
		Info:        []info{{Name: "Reason", Value: "The ApplicationSet's rollout reached " + groupName}},
		Retry:       maps.Clone(m.template.Retry),
		Sync:        syncRequest{Prune: m.template.Prunes(), SyncOptions: m.template.SyncOptions},
	}
	if op.Retry == nil {
		op.Retry = map[string]json.RawMessage{"limit": json.RawMessage("5")}
	}
	if !leads {
		delete(op.Retry, "refresh")
	}
	if len(m.Live.Status.Sync.Revisions) > 0 {
		op.Sync.Revisions = m.Revisions
	} else if len(m.Revisions) > 0 {
		op.Sync.Revision = m.Revisions[0]
	}
	encoded, _ := json.Marshal(op) // Its raw parts were decoded from JSON.
	return encoded
}
