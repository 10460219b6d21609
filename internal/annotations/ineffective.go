package annotations

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// Ineffective returns a warning for each setting that is well-formed and does nothing, by the field of the set that has it.
func Ineffective(set *argo.ApplicationSet, spec *argo.SetSpec, strategy rollout.Strategy, rendered iter.Seq[*argo.Application]) map[string]string {
	warnings := map[string]string{}
	warn := func(field, what, format string, args ...any) {
		warnings[field] = what + ": no effect, since " + fmt.Sprintf(format, args...)
	}
	warnOfLabels := func(field, whose string, labels map[string]string) {
		for key := range labels {
			if strings.HasPrefix(key, prefix) && (slices.Contains(keys, key) || slices.Contains(ofApplications, key)) {
				warn(argo.FieldPath(field, key), whose+"label "+key, "it must be an annotation")
			}
		}
	}
	warnOfLabels("metadata.labels", "", set.Labels)
	lanes, _ := rollout.ParseLanes(set.Annotations[appsetstatus.AnnotationLanes]) // Read reports a fault.
	var anyRendered, anyInLane bool
	for app := range rendered {
		warnOfLabels("spec.template.metadata.labels", "the template's ", app.Labels)
		anyRendered = true
		anyInLane = anyInLane || app.Labels[lanes.Label] != ""
		if app.Annotations[appsetstatus.AnnotationDeadline] != "" && !strategy.Releases() {
			warn(argo.FieldPath("spec.template.metadata.annotations", appsetstatus.AnnotationDeadline), appsetstatus.AnnotationDeadline, "the set has no releases")
		}
	}

	const unordered = "the set has neither sync waves nor RollingSync steps"
	if lanes.Label != "" && anyRendered && !anyInLane {
		warn(argo.FieldPath("metadata.annotations", appsetstatus.AnnotationLanes), appsetstatus.AnnotationLanes, "no Application has the label %q", lanes.Label)
	}
	for _, key := range []string{appsetstatus.AnnotationLanes, appsetstatus.AnnotationMaxUnavailable} {
		if set.Annotations[key] != "" && !strategy.Ordered() {
			warn(argo.FieldPath("metadata.annotations", key), key, unordered)
		}
	}
	if key := appsetstatus.AnnotationOnGateFailure; set.Annotations[key] != "" && anyRendered && len(rollout.Gates(rendered)) == 0 {
		warn(argo.FieldPath("metadata.annotations", key), key, "no Application has a gate")
	}

	const steps, order = "spec.strategy.rollingSync", "spec.strategy.deletionOrder"
	written := spec.Strategy
	if written.RollingSync != nil && len(written.RollingSync.Steps) > 0 && (written.Type == "" || written.Type == "AllAtOnce") {
		warn(steps, steps, "spec.strategy.type is not RollingSync")
	}
	switch reverse := strings.EqualFold(written.DeletionOrder, "Reverse"); {
	case reverse && !strategy.ReverseDeletion():
		warn(order, order, "the set has no RollingSync steps")
	case !reverse && written.DeletionOrder != "" && !strings.EqualFold(written.DeletionOrder, "AllAtOnce"):
		warn(order, order, "%q is neither AllAtOnce nor Reverse", written.DeletionOrder)
	}
	return warnings
}
