package diff

import (
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// What Argo CD's other controllers put on an Application.
var argoAnnotations = []string{"notified.notifications.argoproj.io", argo.AnnotationRefresh, "argocd.argoproj.io/hydrate"}

// switches are the annotations of ours that people put on an Application.
var switches = []string{appsetstatus.AnnotationPaused, appsetstatus.AnnotationExcused}

func joinPreserved(ofSet, global argo.PreservedFields) argo.PreservedFields {
	return argo.PreservedFields{
		Annotations: slices.Concat(argoAnnotations, switches, ofSet.Annotations, global.Annotations),
		Labels:      slices.Concat(ofSet.Labels, global.Labels),
	}
}

// preserve returns the desired content, with the live values that win over the template's.
func (r *Rules) preserve(live, desired *argo.Application) content {
	wanted := contentOf(desired)
	wanted.labels = preserveKeys(r.preserved.Labels, live.Labels, desired.Labels)
	wanted.annotations = preserveKeys(r.preserved.Annotations, live.Annotations, desired.Annotations)
	wanted.finalizers = preserveFinalizers(live.Finalizers, desired.Finalizers)
	if len(desired.Operation) == 0 {
		wanted.operation = live.Operation
	}
	return wanted
}

func preserveKeys(keys []string, live, desired map[string]string) map[string]string {
	var wanted map[string]string
	for _, key := range keys {
		if value, found := live[key]; found {
			if wanted == nil {
				wanted = make(map[string]string, len(desired)+1)
				maps.Copy(wanted, desired)
			}
			wanted[key] = value
		}
	}
	if wanted == nil {
		return desired
	}
	return wanted
}

func preserveFinalizers(live, desired []string) []string {
	wanted := slices.Clip(desired)
	for _, finalizer := range live {
		if argo.IsHookFinalizer(finalizer) && !slices.Contains(wanted, finalizer) {
			wanted = append(wanted, finalizer)
		}
	}
	// Their order means nothing, and is not worth a write.
	if containsAll(live, wanted) && containsAll(wanted, live) {
		return live
	}
	return wanted
}

func containsAll(all, some []string) bool {
	return !slices.ContainsFunc(some, func(item string) bool { return !slices.Contains(all, item) })
}
