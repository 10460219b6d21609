package generate

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// postSelector filters rows. It is not a labels.Selector because its values need not be valid labels.
type postSelector []metav1.LabelSelectorRequirement

func parsePostSelector(raw json.RawMessage) (postSelector, error) {
	var spec metav1.LabelSelector
	if err := decodeField("selector", raw, &spec); err != nil {
		return nil, err
	}
	selector := requirements(spec)
	for _, r := range selector {
		if len(validation.IsQualifiedName(r.Key)) > 0 {
			return nil, invalidGenerator("selector: %q is not a valid label key", r.Key)
		}
		switch r.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn:
			if len(r.Values) == 0 {
				return nil, invalidGenerator("selector: %s on %q needs values", r.Operator, r.Key)
			}
		case metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
			if len(r.Values) > 0 {
				return nil, invalidGenerator("selector: %s on %q takes no values", r.Operator, r.Key)
			}
		default:
			return nil, invalidGenerator("selector: the operator %q on %q is not In, NotIn, Exists or DoesNotExist", r.Operator, r.Key)
		}
	}
	return selector, nil
}

// requirements lists a selector's terms in a fixed order, so that the same fault is always reported first.
func requirements(selector metav1.LabelSelector) []metav1.LabelSelectorRequirement {
	var all []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{selector.MatchLabels[key]}})
	}
	return append(all, selector.MatchExpressions...)
}

func (s postSelector) matches(params map[string]any) bool {
	for _, r := range s {
		value, holds := lookUpFlat(params, r.Key)
		if len(r.Values) > 0 {
			holds = holds && slices.Contains(r.Values, value)
		}
		if negated := r.Operator == metav1.LabelSelectorOpNotIn || r.Operator == metav1.LabelSelectorOpDoesNotExist; holds == negated {
			return false
		}
	}
	return true
}

// lookUpFlat returns what key would hold in the flattened parent, without the cost of flattening it.
func lookUpFlat(parent any, key string) (string, bool) {
	if value, ok := childOf(parent, key); ok && isLeaf(value) {
		return stringify(value), true
	}
	// Any dot may be a separator or a part of a name.
	for end := len(key); ; {
		if end = strings.LastIndexByte(key[:end], '.'); end < 0 {
			return "", false
		}
		if child, ok := childOf(parent, key[:end]); ok {
			if value, ok := lookUpFlat(child, key[end+1:]); ok {
				return value, true
			}
		}
	}
}

func childOf(parent any, key string) (any, bool) {
	switch parent := parent.(type) {
	case map[string]any:
		value, ok := parent[key]
		return value, ok
	case map[string]string:
		value, ok := parent[key]
		return value, ok
	case []any:
		if i, err := strconv.Atoi(key); err == nil && i >= 0 && i < len(parent) && strconv.Itoa(i) == key {
			return parent[i], true
		}
	}
	return nil, false
}

// isLeaf holds for path.segments and other typed lists too: Argo CD's selectors cannot look inside them.
func isLeaf(value any) bool {
	switch value.(type) {
	case map[string]any, map[string]string, []any:
		return false
	}
	return true
}
