package argo

import (
	"bytes"
	"encoding/json"
	"strings"
)

// ResourceSummary is all that is kept of an Application's status.resources.
// +kubebuilder:object:generate=true
type ResourceSummary struct {
	// AllPruned reports whether there are resources, and a sync would delete every one of them.
	AllPruned bool
	// Degraded names the first resource that is, as in "Deployment shop/web". Argo CD lists the health of resources
	// only if controller.resource.health.persist is on.
	Degraded, DegradedMessage string
	// SetsOutOfSync names the ApplicationSets that a sync would create or change.
	SetsOutOfSync []string
}

// UnmarshalJSON reads the list of resources.
func (s *ResourceSummary) UnmarshalJSON(list []byte) error {
	*s = ResourceSummary{}
	// The search is fastest for text whose first byte is rare, which a quote is not.
	if !bytes.Contains(list, []byte(`Pruning"`)) && !bytes.Contains(list, []byte(`Degraded"`)) && !bytes.Contains(list, []byte(`ApplicationSet"`)) {
		return nil // Nearly always, and far cheaper than decoding.
	}
	var resources []struct {
		Kind            string `json:"kind"`
		Namespace       string `json:"namespace"`
		Name            string `json:"name"`
		Status          string `json:"status"`
		Health          Health `json:"health"`
		RequiresPruning bool   `json:"requiresPruning"`
	}
	if err := json.Unmarshal(list, &resources); err != nil {
		return err
	}
	s.AllPruned = len(resources) > 0
	for _, resource := range resources {
		s.AllPruned = s.AllPruned && resource.RequiresPruning
		if resource.Kind == "ApplicationSet" && resource.Status == "OutOfSync" && !resource.RequiresPruning {
			s.SetsOutOfSync = append(s.SetsOutOfSync, resource.Name)
		}
		if s.Degraded == "" && resource.Health.Status == "Degraded" {
			s.Degraded = resource.Kind + " " + strings.TrimPrefix(resource.Namespace+"/"+resource.Name, "/")
			s.DegradedMessage = resource.Health.Message
		}
	}
	return nil
}

// IsZero keeps the summary from being encoded, since it cannot give the list back.
func (ResourceSummary) IsZero() bool { return true }
