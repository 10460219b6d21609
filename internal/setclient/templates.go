package setclient

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// templates has the parts of a set's spec that say what its Applications look like, unrendered.
type templates struct {
	Template      template `json:"template"`
	TemplatePatch string   `json:"templatePatch"`
	// Generators are keyed by their kind. The template of a nested one has no effect.
	Generators []map[string]struct {
		Template template `json:"template"`
	} `json:"generators"`
	Strategy argo.Strategy `json:"strategy"`
}

type template struct {
	Metadata struct {
		Annotations map[string]string `json:"annotations"`
	} `json:"metadata"`
	Spec struct {
		SyncPolicy argo.SyncPolicy `json:"syncPolicy"`
	} `json:"spec"`
}

func (s *Set) templates() (t templates) {
	_ = json.Unmarshal(s.Spec, &t) // A malformed field stays empty, and the others are still read.
	return t
}

// all returns the template of the set and those of its generators.
func (t templates) all() []template {
	all := []template{t.Template}
	for _, entry := range t.Generators {
		for _, generator := range entry {
			all = append(all, generator.Template)
		}
	}
	return all
}

// mayAnnotate reports whether a template or the patch names an annotation. The patch and the keys are template text,
// in which the name may stand inside a condition.
func (t templates) mayAnnotate(annotation string) bool {
	for _, template := range t.all() {
		for key := range template.Metadata.Annotations {
			if strings.Contains(key, annotation) {
				return true
			}
		}
	}
	return strings.Contains(t.TemplatePatch, annotation)
}

// LeavesSyncOn reports whether it is certain, without rendering, that the spec gives every Application automated sync.
// Argo CD's own RollingSync turns it off too.
func (s *Set) LeavesSyncOn() bool {
	turnsOff := func(t template) bool { return t.Spec.SyncPolicy.Automated != nil && !t.Spec.SyncPolicy.IsAutomated() }
	t := s.templates()
	return t.Template.Spec.SyncPolicy.Automated != nil && t.TemplatePatch == "" && t.Strategy.Type != "RollingSync" && !slices.ContainsFunc(t.all(), turnsOff)
}
