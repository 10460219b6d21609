package apptemplate

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// clone copies a value so that no change to a map in the copy reaches the original.
func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return cloneMap(value)
	case []any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = clone(item)
		}
		return items
	case []map[string]any:
		items := slices.Clone(value)
		for i, item := range items {
			items[i] = cloneMap(item)
		}
		return items
	case map[string]string:
		return maps.Clone(value)
	case []string: // sortAlpha sorts these in place.
		return slices.Clone(value)
	}
	return value
}

func cloneMap(entries map[string]any) map[string]any {
	copied := make(map[string]any, len(entries))
	for key, value := range entries {
		copied[key] = clone(value)
	}
	return copied
}

func asMap(value any) map[string]any {
	entries, _ := value.(map[string]any)
	return entries
}

// lookup follows keys through nested parameters.
func lookup(value any, keys []string) (any, bool) {
	for _, key := range keys {
		found := false
		switch entries := value.(type) {
		case map[string]any:
			value, found = entries[key]
		case map[string]string:
			value, found = entries[key]
		}
		if !found {
			return nil, false
		}
	}
	return value, true
}

func keysOf(value any) []string {
	if entries, ok := value.(map[string]string); ok {
		return slices.Sorted(maps.Keys(entries))
	}
	return slices.Sorted(maps.Keys(asMap(value)))
}

// encode returns a value's normal form, without spare capacity: thousands of these are kept.
func encode(shape *argo.Shape, value any) json.RawMessage {
	return slices.Clone(shape.AppendJSON(make([]byte, 0, 512), value))
}

// yamlToJSON converts the first document of a text.
func yamlToJSON(source string) ([]byte, error) {
	converted, err := yaml.YAMLToJSON([]byte(source))
	if err != nil && !strings.HasPrefix(err.Error(), "yaml: ") {
		// The library's own message quotes the value, in map order.
		return nil, errors.New("yaml: a key or a number has no equivalent in JSON")
	}
	return converted, err
}
