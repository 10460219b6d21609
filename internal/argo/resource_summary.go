package argo

import (
	"bytes"
	"cmp"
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
	// Leftover names the first resource that a sync would delete, if no other kind of resource is OutOfSync.
	Leftover string
}

// UnmarshalJSON reads the list of resources.
func (s *ResourceSummary) UnmarshalJSON(list []byte) error {
	*s = ResourceSummary{}
	// The search is fastest for text whose first byte is rare, which a quote is not.
	if !bytes.Contains(list, []byte(`Pruning"`)) && !bytes.Contains(list, []byte(`Degraded"`)) && !bytes.Contains(list, []byte(`ApplicationSet"`)) {
		return nil // Nearly always, and far cheaper than decoding.
	}
	var resources []struct {
		resourceName
		Status          string `json:"status"`
		Health          Health `json:"health"`
		RequiresPruning bool   `json:"requiresPruning"`
	}
	if err := json.Unmarshal(list, &resources); err != nil {
		return err
	}
	s.AllPruned = len(resources) > 0
	changed := false
	for _, resource := range resources {
		s.AllPruned = s.AllPruned && resource.RequiresPruning
		if resource.Kind == "ApplicationSet" && resource.Status == "OutOfSync" && !resource.RequiresPruning {
			s.SetsOutOfSync = append(s.SetsOutOfSync, resource.Name)
		}
		if s.Degraded == "" && resource.Health.Status == "Degraded" {
			s.Degraded = resource.String()
			s.DegradedMessage = resource.Health.Message
		}
		if resource.Status == "OutOfSync" {
			changed = changed || !resource.RequiresPruning
			s.Leftover = cmp.Or(s.Leftover, resource.String())
		}
	}
	if changed {
		s.Leftover = ""
	}
	return nil
}

// IsZero keeps the summary from being encoded, since it cannot give the list back.
func (ResourceSummary) IsZero() bool { return true }

// ResultSummary is all that is kept of the resources in the result of a sync.
type ResultSummary struct {
	// Failed names the first resource that did, as in "PostSync hook Job shop/migrate".
	Failed, FailedMessage string
}

// UnmarshalJSON reads the list of results.
func (s *ResultSummary) UnmarshalJSON(list []byte) error {
	*s = ResultSummary{}
	if !bytes.Contains(list, []byte(`Failed"`)) && !bytes.Contains(list, []byte(`Error"`)) {
		return nil
	}
	var results []struct {
		resourceName
		Status   string `json:"status"`
		Message  string `json:"message"`
		HookType string `json:"hookType"`
		// Other resources have this too, as when one turns Degraded while its wave is awaited.
		HookPhase string `json:"hookPhase"`
	}
	if err := json.Unmarshal(list, &results); err != nil {
		return err
	}
	for _, result := range results {
		if result.Status == "SyncFailed" || result.HookPhase == "Failed" || result.HookPhase == "Error" {
			s.Failed, s.FailedMessage = result.String(), result.Message
			if result.HookType != "" {
				s.Failed = result.HookType + " hook " + s.Failed
			}
			break
		}
	}
	return nil
}

// IsZero keeps the summary from being encoded, since it cannot give the list back.
func (ResultSummary) IsZero() bool { return true }

type resourceName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r resourceName) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}
