package syncer

import (
	"encoding/json"
	"slices"
)

// Argo CD drops a spec's empty fields when it repeats them in the status, except for these.
var (
	keptWhenEmpty = []string{"helm", "kustomize", "directory", "plugin", "valuesObject", "target", "string", "array", "map", "repoURL"}
	// requiredOf has the fields that the items of a list always have.
	requiredOf = map[string][]string{
		"env": {"name", "value"}, "extVars": {"name", "value"}, "tlas": {"name", "value"},
		"replicas": {"name", "count"}, "ignoreDifferences": {"kind"},
	}
	// Below userMaps, only a key whose value is null is dropped.
	userMaps = []string{"valuesObject", "commonLabels", "commonAnnotations", "options", "map"}
)

// recorded returns the spec's fields as Argo CD would repeat them. As there, large integers are rounded.
func (c comparedTo) recorded() (comparedTo, error) {
	var result comparedTo
	var fields any
	if err := convert(c, &fields); err != nil {
		return result, err
	}
	dropEmpty(fields, "", false)
	err := convert(fields, &result)
	return result, err
}

func convert(from, to any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, to)
}

// dropEmpty changes the value of the named field in place, and reports whether it is empty.
func dropEmpty(value any, field string, verbatim bool) bool {
	verbatim = verbatim || slices.Contains(userMaps, field)
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			empty := dropEmpty(child, key, verbatim)
			kept := verbatim || slices.Contains(keptWhenEmpty, key) || slices.Contains(requiredOf[field], key)
			droppable := empty && !kept
			if child == nil || droppable {
				delete(value, key)
			}
		}
		return len(value) == 0
	case []any:
		for _, item := range value {
			dropEmpty(item, field, verbatim)
		}
		return len(value) == 0
	}
	return value == "" || value == false || value == 0.0
}
