package rollout

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const unlimited = math.MaxInt

// step is a checked RollingSync step.
type step struct {
	expressions []metav1.LabelSelectorRequirement
	maxUpdate   int
	percent     bool
}

func parseStep(written argo.Step) (step, error) {
	for i, expression := range written.MatchExpressions {
		if expression.Operator != metav1.LabelSelectorOpIn && expression.Operator != metav1.LabelSelectorOpNotIn {
			return step{}, fmt.Errorf("matchExpressions[%d].operator: %q is neither In nor NotIn", i, expression.Operator)
		}
	}
	parsed := step{expressions: written.MatchExpressions, maxUpdate: unlimited}
	if written.MaxUpdate == nil {
		return parsed, nil
	}
	digits, percent := strings.CutSuffix(written.MaxUpdate.String(), "%")
	number, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || percent != (written.MaxUpdate.Type == intstr.String) {
		return step{}, fmt.Errorf("maxUpdate: %q is neither an unquoted count such as 2 nor a percentage such as 10%%",
			written.MaxUpdate.String())
	}
	parsed.maxUpdate, parsed.percent = int(number), percent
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
	if !s.percent || s.maxUpdate == 0 {
		return s.maxUpdate
	}
	return max(1, size*min(s.maxUpdate, 100)/100)
}
