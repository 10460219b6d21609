package rollout

import (
	"fmt"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/intpercent"
)

const unlimited = math.MaxInt

// step is a checked RollingSync step.
type step struct {
	expressions []metav1.LabelSelectorRequirement
	maxUpdate   intpercent.Value
}

func parseStep(written argo.Step) (step, error) {
	for i, expression := range written.MatchExpressions {
		if expression.Operator != metav1.LabelSelectorOpIn && expression.Operator != metav1.LabelSelectorOpNotIn {
			return step{}, fmt.Errorf("matchExpressions[%d].operator: %q is neither In nor NotIn", i, expression.Operator)
		}
	}
	parsed := step{expressions: written.MatchExpressions, maxUpdate: intpercent.Value{Number: unlimited}}
	if written.MaxUpdate == nil {
		return parsed, nil
	}
	maxUpdate, ok := intpercent.Parse(written.MaxUpdate.String())
	if !ok || maxUpdate.Percent != (written.MaxUpdate.Type == intstr.String) {
		return step{}, fmt.Errorf("maxUpdate: %q is neither an unquoted count such as 2 nor a percentage such as 10%%",
			written.MaxUpdate.String())
	}
	parsed.maxUpdate = maxUpdate
	return parsed, nil
}

// matches does not use a label selector, which would refuse values and empty lists that Argo CD accepts.
func (s step) matches(labels map[string]string) bool {
	for _, expression := range s.expressions {
		value, present := labels[expression.Key]
		listed := present && slices.Contains(expression.Values, value)
		if listed != (expression.Operator == metav1.LabelSelectorOpIn) {
			return false
		}
	}
	return true
}

// limit returns how many of the step's Applications may be updating at once.
func (s step) limit(size int) int {
	if s.maxUpdate.Number == 0 {
		return 0
	}
	return max(1, s.maxUpdate.Of(size))
}
