package rollout

import (
	"maps"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const automatedOff = `{"syncPolicy":{"automated":{"enabled":false}}}`

// Prepare returns the Application to write: without automated sync and without an operation of the template's, either
// of which would jump the queue. The result shares memory with the argument. An error fails ResourcesApplied.
func (s Strategy) Prepare(rendered *argo.Application) (*argo.Application, error) {
	gating, err := gatingOf(rendered)
	if err != nil {
		return nil, err
	}
	if rendered = withoutSwitches(rendered); !s.Active() && gating.needsApproval {
		return nil, invalidSettings("metadata.annotations: %s needs sync waves or RollingSync, unless the set's spec spells it out",
			appsetstatus.AnnotationApproval)
	} else if !s.Active() {
		return rendered, nil
	}
	if s.SyncWaves() {
		if _, err := waveOf(rendered); err != nil {
			return nil, err
		}
	}
	prepared := *rendered
	prepared.Operation = nil
	policy, err := syncPolicyOf(rendered)
	if err == nil && policy.automated() {
		prepared.Spec, err = jsonpatch.MergePatch(rendered.Spec, []byte(automatedOff))
		if s.Annotated() {
			prepared.Annotations = map[string]string{appsetstatus.AnnotationAutomatedSync: "off for the rollout"}
			maps.Copy(prepared.Annotations, rendered.Annotations)
		}
	}
	if err != nil {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonRejected, "spec.syncPolicy: %v", err)
	}
	return &prepared, nil
}

// withoutSwitches leaves out the annotations that survive on a live Application, which the template could otherwise
// set but never take back. They take effect from the template.
func withoutSwitches(rendered *argo.Application) *argo.Application {
	_, paused := rendered.Annotations[appsetstatus.AnnotationPaused]
	_, excused := rendered.Annotations[appsetstatus.AnnotationExcused]
	if !paused && !excused {
		return rendered
	}
	app := *rendered
	app.Annotations = maps.Clone(app.Annotations)
	delete(app.Annotations, appsetstatus.AnnotationPaused)
	delete(app.Annotations, appsetstatus.AnnotationExcused)
	return &app
}

// gating is what a template's annotations ask of a release.
type gating struct {
	soak          time.Duration
	needsApproval bool
}

func gatingOf(rendered *argo.Application) (g gating, err error) {
	approval := rendered.Annotations[appsetstatus.AnnotationApproval]
	if g.needsApproval = approval != ""; g.needsApproval && approval != "required" {
		return g, invalidSettings(`metadata.annotations: %s is %q, which is neither "required" nor empty`, appsetstatus.AnnotationApproval, approval)
	}
	if soak := rendered.Annotations[appsetstatus.AnnotationSoak]; soak != "" {
		if g.soak, err = time.ParseDuration(soak); err != nil || g.soak < 0 {
			return g, invalidSettings("metadata.annotations: %s is %q, which is not a duration such as 30m or 48h", appsetstatus.AnnotationSoak, soak)
		}
	}
	return g, nil
}
