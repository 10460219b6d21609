package rollout

import (
	"github.com/argoproj/gitops-engine/pkg/sync/common"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// annotationHookWeight is the wave of an Application that has no sync wave.
const annotationHookWeight = "helm.sh/hook-weight"

// GroupAlone returns the wave or step of an element that failed to render. It asks render for just the labels and
// annotations that decide this.
func (s Strategy) GroupAlone(render func(labels, annotations []string) (metav1.ObjectMeta, bool)) (int, bool) {
	if !s.Ordered() {
		return 0, false
	}
	var annotations []string
	if s.waves {
		annotations = []string{common.AnnotationSyncWave, annotationHookWeight}
	}
	var labels []string
	for _, step := range s.steps {
		for _, expression := range step.expressions {
			labels = append(labels, expression.Key)
		}
	}
	metadata, rendered := render(labels, annotations)
	if !rendered {
		return 0, false
	}
	return s.groupOf(&argo.Application{ObjectMeta: metadata})
}
