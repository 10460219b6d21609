package reconcile

import (
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/annotations"
)

// controls are the annotations that only a manager acts on.
var controls = []string{
	appsetstatus.AnnotationApproval, appsetstatus.AnnotationDependsOn, appsetstatus.AnnotationLanes, appsetstatus.AnnotationMaxUnavailable,
	appsetstatus.AnnotationMovedFrom, appsetstatus.AnnotationPaused, appsetstatus.AnnotationSoak, appsetstatus.AnnotationGates,
	appsetstatus.AnnotationExpireAfter, appsetstatus.AnnotationSkipDrafts, appsetstatus.AnnotationAnalysis,
}

// setWarnings returns those that belong to no single Application.
func setWarnings(pass passInput, observing bool) []string {
	warnings := slices.Concat(pass.rendering.Warnings, pass.rendering.Strategy.Warnings(), annotationWarnings(pass, observing))
	if observing {
		return warnings
	}
	return append(warnings, pass.rendering.Strategy.UnusedWaves(pass.rendering.Rendered)...)
}

// annotationWarnings tells of the annotations, on a set or in its template, that do not do what their writer expects.
func annotationWarnings(pass passInput, observing bool) (warnings []string) {
	used, unknown := map[string]bool{}, map[string]bool{}
	note := func(on map[string]string) {
		for key := range on {
			if slices.Contains(controls, key) && appsetstatus.Reasoned(on[key]) != "" {
				used[key] = true
			}
		}
	}
	note(pass.set.Annotations)
	for _, problem := range annotations.UnknownOnSet(pass.set.Annotations) {
		warnings = append(warnings, problem.Error())
	}
	for i := range pass.rendering.Items {
		if app := pass.rendering.Items[i].Rendered; app != nil && len(app.Annotations) > 0 {
			note(app.Annotations)
			for _, problem := range annotations.UnknownInTemplate(app.Annotations) {
				if !unknown[problem.Key] {
					unknown[problem.Key] = true
					warnings = append(warnings, "the template's "+problem.Error())
				}
			}
		}
	}
	strategy, hold := pass.rendering.Strategy, pass.settings.Controls.Hold
	switch {
	case observing && len(used) > 0:
		keys := strings.Join(slices.Sorted(maps.Keys(used)), ", ")
		return append(warnings, keys+": no effect, since Argo CD's controller writes the Applications and knows nothing of it")
	case observing:
		return warnings
	case hold.Reason == appsetstatus.ReasonPaused:
		warnings = append(warnings, hold.Message)
	}
	return append(warnings, slices.Sorted(maps.Values(annotations.Ineffective(pass.set, pass.rendering.Spec, strategy, pass.rendering.Rendered)))...)
}
