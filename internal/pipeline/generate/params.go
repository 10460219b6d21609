package generate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// stringify prints a value as a Go template would.
func stringify(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return fmt.Sprint(value)
}

// flatten turns nested parameters into the dotted keys of legacy templates.
func flatten(params map[string]any) map[string]any {
	flat := make(map[string]any, len(params))
	flattenMap(flat, "", params)
	return flat
}

// flattenMap goes in sorted order, so that where keys collide, a literal "a.b" always wins over b inside a.
func flattenMap(flat map[string]any, prefix string, value map[string]any) {
	for _, key := range slices.Sorted(maps.Keys(value)) {
		flattenValue(flat, prefix+key, value[key])
	}
}

func flattenValue(flat map[string]any, key string, value any) {
	switch value := value.(type) {
	case map[string]any:
		flattenMap(flat, key+".", value)
	case []any:
		for i, item := range value {
			flattenValue(flat, key+"."+strconv.Itoa(i), item)
		}
	default:
		flat[key] = stringify(value)
	}
}

// mergeDeep returns the union of two maps. Nested maps are merged; any other value of winner stands, even an empty
// one. The result shares what it did not have to merge.
func mergeDeep(winner, loser map[string]any) map[string]any {
	merged := make(map[string]any, len(winner)+len(loser))
	maps.Copy(merged, loser)
	for key, value := range winner {
		if other, shared := loser[key]; shared {
			value = mergeValues(value, other)
		}
		merged[key] = value
	}
	return merged
}

func mergeValues(winner, loser any) any {
	// A map of strings stays one: templates index a missing key of it as "", not as nil.
	if winner, ok := winner.(map[string]string); ok {
		if loser, ok := loser.(map[string]string); ok {
			merged := make(map[string]string, len(winner)+len(loser))
			maps.Copy(merged, loser)
			maps.Copy(merged, winner)
			return merged
		}
	}
	if winner, ok := asMap(winner); ok {
		if loser, ok := asMap(loser); ok {
			return mergeDeep(winner, loser)
		}
	}
	return winner
}

func asMap(value any) (map[string]any, bool) {
	if texts, ok := value.(map[string]string); ok {
		widened := make(map[string]any, len(texts))
		setPrefixed(widened, "", texts)
		return widened, true
	}
	object, ok := value.(map[string]any)
	return object, ok
}

func setPrefixed(params map[string]any, prefix string, values map[string]string) {
	for key, value := range values {
		params[prefix+key] = value
	}
}

// joinWarnings returns both lists as one, and copies only when it must.
func joinWarnings(a, b []Warning) []Warning {
	if len(a) == 0 {
		return b
	}
	return append(slices.Clip(a), b...)
}
