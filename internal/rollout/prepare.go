package rollout

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	automatedOff    = `{"syncPolicy":{"automated":{"enabled":false}}}`
	defaultDeadline = 10 * time.Minute
)

// liveOnly are the annotations that survive on a live Application, which the template could otherwise set but never
// take back. A pause and an excuse take effect from the template.
var liveOnly = append([]string{appsetstatus.AnnotationPaused, appsetstatus.AnnotationExcused, appsetstatus.AnnotationAutomatedSync}, argo.PinAnnotations...)

// Prepare returns the Application to write, before any release. It has no operation of the template's, which would jump
// the queue. The result shares memory with the argument. An error fails ResourcesApplied.
func (s Strategy) Prepare(rendered *argo.Application) (*argo.Application, error) {
	gating, err := gatingOf(rendered)
	if err != nil {
		return nil, err
	}
	if gating.needsApproval && s.IgnoresSourceOf(rendered.Name) {
		return nil, invalidSettings("metadata.annotations: %s cannot hold what others write to a source that ignoreApplicationDifferences "+
			"leaves to them: remove one of the two", appsetstatus.AnnotationApproval)
	}
	if s.waves {
		if _, err := waveOf(rendered); err != nil {
			return nil, err
		}
	}
	prepared := *rendered
	if slices.ContainsFunc(liveOnly, func(key string) bool { _, has := rendered.Annotations[key]; return has }) {
		prepared.Annotations = maps.Clone(rendered.Annotations)
		maps.DeleteFunc(prepared.Annotations, func(key, _ string) bool { return slices.Contains(liveOnly, key) })
	} else if !s.rolling() && (rendered.Operation == nil || !s.releases) {
		return rendered, nil
	}
	if !s.Active() {
		return &prepared, nil
	}
	prepared.Operation = nil
	policy, err := argo.ParseSyncPolicy(rendered.Spec)
	if err == nil && policy.IsAutomated() && s.rolling() {
		prepared.Spec, err = jsonpatch.MergePatch(rendered.Spec, []byte(automatedOff))
	}
	if err != nil {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonRejected, "spec.syncPolicy: %v", err)
	}
	return &prepared, nil
}

// ReleaseSpec returns the spec that a release has for an Application. RollingSync syncs what its steps select whatever the
// template says, so under it a release turns automated sync on.
func (s Strategy) ReleaseSpec(rendered, prepared *argo.Application) json.RawMessage {
	if !s.rolling() {
		return prepared.Spec
	}
	if number, selected := s.groupOf(rendered); !selected || s.steps[number-1].limit(1) == 0 {
		return prepared.Spec
	}
	if rendered.SyncPolicy().IsAutomated() {
		return rendered.Spec
	}
	spec, _ := jsonpatch.MergePatch(rendered.Spec, []byte(`{"syncPolicy":{"automated":{"enabled":true,"prune":null,"selfHeal":null}}}`)) // Prepare has read it.
	return spec
}

// gating is what a template's annotations ask of a release.
type gating struct {
	soak, deadline time.Duration
	needsApproval  bool
	// gates has the analyses too.
	gates, analyses []string
}

// AsksForReleases reports whether any Application has a soak, an approval or a gate, well-formed or not.
func AsksForReleases(rendered iter.Seq[*argo.Application]) bool {
	for app := range rendered {
		if len(app.Annotations) > 0 && app.Annotations[appsetstatus.AnnotationSoak]+app.Annotations[appsetstatus.AnnotationApproval]+
			app.Annotations[appsetstatus.AnnotationGates]+app.Annotations[appsetstatus.AnnotationAnalysis] != "" {
			return true
		}
	}
	return false
}

// Gates returns the names of the gates that any Application has.
func Gates(rendered iter.Seq[*argo.Application]) []string {
	all := map[string]bool{}
	for app := range rendered {
		gating, _ := gatingOf(app) // Prepare reports a fault.
		for _, name := range gating.gates {
			all[name] = true
		}
	}
	return slices.Sorted(maps.Keys(all))
}

func gatingOf(rendered *argo.Application) (g gating, err error) {
	approval := rendered.Annotations[appsetstatus.AnnotationApproval]
	if g.needsApproval = approval != ""; g.needsApproval && approval != "required" {
		return g, invalidSettings(`metadata.annotations: %s is %q, which is neither "required" nor empty`, appsetstatus.AnnotationApproval, approval)
	}
	if g.soak, err = durationIn(rendered, appsetstatus.AnnotationSoak, 0); err != nil {
		return g, err
	}
	if g.deadline, err = durationIn(rendered, appsetstatus.AnnotationDeadline, defaultDeadline); err != nil {
		return g, err
	}
	if g.analyses, err = namesIn(rendered, appsetstatus.AnnotationAnalysis); err != nil {
		return g, err
	}
	g.gates, err = namesIn(rendered, appsetstatus.AnnotationGates)
	g.gates = slices.Compact(slices.Sorted(slices.Values(slices.Concat(g.gates, g.analyses))))
	return g, err
}

func durationIn(rendered *argo.Application, key string, fallback time.Duration) (time.Duration, error) {
	text := rendered.Annotations[key]
	if text == "" {
		return fallback, nil
	}
	duration, err := time.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, invalidSettings("metadata.annotations: %s is %q, which is not a duration such as 30m or 48h", key, text)
	}
	return duration, nil
}

func namesIn(rendered *argo.Application, key string) ([]string, error) {
	const most = 10
	names := strings.FieldsFunc(rendered.Annotations[key], func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
	if len(names) > most || slices.ContainsFunc(names, func(name string) bool { return len(validation.IsValidLabelValue(name)) > 0 }) {
		return nil, invalidSettings(`metadata.annotations: %s is %q, which is not a list of up to %d names such as "smoke, errors"`, key, rendered.Annotations[key], most)
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), nil
}
