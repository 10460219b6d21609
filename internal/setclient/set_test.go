package setclient

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestVerdictUnderTheRefreshAnnotation(t *testing.T) {
	observing := &appsetstatus.Comparison{}
	for name, test := range map[string]struct {
		comparison *appsetstatus.Comparison
		failsAt    appsetstatus.Stage
		want       Phase
	}{
		"observed, not generated": {observing, appsetstatus.ParametersGenerated, Stalled},
		"observed, not rendered":  {observing, appsetstatus.TemplateRendered, Stalled},
		"observed, not valid":     {observing, appsetstatus.ResourcesApplied, Stale},
		"managed, not rendered":   {nil, appsetstatus.TemplateRendered, Stale},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := appsetstatus.Outcome{Name: "web"}
			outcome.Record(test.failsAt, appsetstatus.Failed(appsetstatus.ReasonLimitExceeded, "too large"))
			set := Set{
				ObjectMeta: metav1.ObjectMeta{Generation: 1, Annotations: map[string]string{argo.AnnotationSetRefresh: "true"}},
				Status:     appsetstatus.Compute(appsetstatus.Input{Generation: 1, Outcomes: []appsetstatus.Outcome{outcome}}),
			}
			set.Status.Comparison = test.comparison
			phase, _ := set.Verdict()
			assert.Equal(t, test.want, phase)
		})
	}
}
