package argo

import "encoding/json"

// SyncPolicy is an Application's spec.syncPolicy.
type SyncPolicy struct {
	Automated   *AutomatedSync             `json:"automated"`
	SyncOptions []string                   `json:"syncOptions"`
	Retry       map[string]json.RawMessage `json:"retry"`
}

// AutomatedSync is on unless Enabled is false.
type AutomatedSync struct {
	Enabled    *bool `json:"enabled"`
	Prune      bool  `json:"prune"`
	SelfHeal   bool  `json:"selfHeal"`
	AllowEmpty bool  `json:"allowEmpty"`
}

// ParseSyncPolicy decodes that of a spec.
func ParseSyncPolicy(encoded json.RawMessage) (SyncPolicy, error) {
	var spec struct {
		SyncPolicy SyncPolicy `json:"syncPolicy"`
	}
	err := json.Unmarshal(encoded, &spec)
	return spec.SyncPolicy, err
}

// SyncPolicy leaves out what has the wrong type, which the API server refuses.
func (a *Application) SyncPolicy() SyncPolicy {
	policy, _ := ParseSyncPolicy(a.Spec)
	return policy
}

// IsAutomated reports whether automated sync is on.
func (p SyncPolicy) IsAutomated() bool {
	return p.Automated != nil && (p.Automated.Enabled == nil || *p.Automated.Enabled)
}

// Prunes reports whether automated sync is on, and deletes what has left the source.
func (p SyncPolicy) Prunes() bool { return p.IsAutomated() && p.Automated.Prune }
