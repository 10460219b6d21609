package rollout

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/internal/intpercent"
)

// Lanes says which Applications keep an order among themselves. The zero value puts all in one lane.
type Lanes struct {
	ByCluster bool
	Label     string
}

// ParseLanes reads "cluster" or "label:KEY".
func ParseLanes(text string) (Lanes, error) {
	if text == "cluster" {
		return Lanes{ByCluster: true}, nil
	}
	if key, ok := strings.CutPrefix(text, "label:"); ok && len(validation.IsQualifiedName(key)) == 0 {
		return Lanes{Label: key}, nil
	}
	return Lanes{}, fmt.Errorf("%q is not cluster or label:KEY", text)
}

// Tolerance is how many of a group may be not ready when the next one opens.
type Tolerance struct{ most intpercent.Value }

// ParseTolerance reads a count such as 2 or a percentage such as 10%.
func ParseTolerance(text string) (Tolerance, error) {
	most, ok := intpercent.Parse(text)
	if !ok || most.OverWhole() {
		return Tolerance{}, fmt.Errorf("%q is not a count or a percentage such as 10%%", text)
	}
	return Tolerance{most}, nil
}

// of never gives up a whole group, or a canary of one would prove nothing.
func (t Tolerance) of(size int) int { return max(0, min(t.most.Of(size), size-1)) }
