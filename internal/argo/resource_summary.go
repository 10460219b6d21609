package argo

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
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
	// Hooks has those that run something, and are still in the cluster from any sync.
	Hooks []SyncHook
}

// UnmarshalJSON reads the list of resources.
func (s *ResourceSummary) UnmarshalJSON(list []byte) error {
	*s = ResourceSummary{}
	if !containsAny(list, `Pruning"`, `Degraded"`, `ApplicationSet"`, `hook"`) {
		return nil // Nearly always, and far cheaper than decoding.
	}
	var resources []struct {
		resourceName
		Group           string `json:"group"`
		Hook            bool   `json:"hook"`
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
		if hook := (SyncHook{resourceName: resource.resourceName, Group: resource.Group}); resource.Hook && !hook.Resource().Empty() {
			s.Hooks = append(s.Hooks, hook)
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

// containsAny is fastest for texts whose first byte is rare, which a quote is not.
func containsAny(list []byte, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(list, []byte(text)) })
}

type resourceName struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r resourceName) String() string {
	return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}
