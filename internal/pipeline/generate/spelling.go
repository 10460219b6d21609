package generate

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	yamlnode "go.yaml.in/yaml/v3"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// maxRespellings bounds the respelt numbers of one row, each of which is searched for in its Application.
const maxRespellings = 64

// respelling is a number that templates print otherwise than it was written, such as 1.20 or 1000000.
type respelling struct {
	key, written, printed string
	// line is zero where it is not known.
	line int
}

// Number is a parameter that templates print otherwise than it was written.
type Number struct{ Key, Written, Printed string }

// dottedIndexes spells a key as the legacy dialect does.
var dottedIndexes = strings.NewReplacer("[", ".", "]", "")

// Quoted returns the parameters that a row would have if the number had been written in quotes.
func (n Number) Quoted(params map[string]any) map[string]any {
	return n.quotedIn("", params).(map[string]any)
}

func (n Number) quotedIn(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		quoted := make(map[string]any, len(value))
		for name, child := range value {
			quoted[name] = n.quotedIn(joinKey(key, name), child)
		}
		return quoted
	case map[string]string:
		quoted := make(map[string]string, len(value))
		for name, child := range value {
			quoted[name] = n.quotedIn(joinKey(key, name), child).(string)
		}
		return quoted
	case []any:
		quoted := make([]any, len(value))
		for i, item := range value {
			quoted[i] = n.quotedIn(indexed(key, i), item)
		}
		return quoted
	}
	// A generator's values may have been made of it.
	isIt := dottedIndexes.Replace(key) == dottedIndexes.Replace(n.Key) || strings.HasPrefix(key, "values.")
	if isIt && strings.TrimPrefix(stringify(value), "v") == n.Printed {
		return strings.TrimSuffix(stringify(value), n.Printed) + n.Written
	}
	return value
}

func appendIfRespelt(found []respelling, r respelling, value float64) []respelling {
	if r.printed = stringify(value); r.printed == r.written || len(found) >= maxRespellings {
		return found
	}
	return append(found, r)
}

func respeltInYAML(found []respelling, key string, node *yamlnode.Node) []respelling {
	switch node.Kind {
	case yamlnode.AliasNode:
		return respeltInYAML(found, key, node.Alias)
	case yamlnode.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			childKey := key
			if node.Content[i].Tag != "!!merge" {
				childKey = joinKey(key, node.Content[i].Value)
			}
			found = respeltInYAML(found, childKey, node.Content[i+1])
		}
	case yamlnode.SequenceNode:
		for i, item := range node.Content {
			found = respeltInYAML(found, indexed(key, i), item)
		}
	default:
		var value float64
		if (node.Tag == "!!int" || node.Tag == "!!float") && node.Decode(&value) == nil {
			return appendIfRespelt(found, respelling{key: key, written: node.Value, line: node.Line}, value)
		}
	}
	return found
}

// respeltInJSON searches a decoded value, whose numbers should be json.Numbers.
func respeltInJSON(found []respelling, key string, value any) []respelling {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			found = respeltInJSON(found, joinKey(key, name), value[name])
		}
	case []any:
		for i, item := range value {
			found = respeltInJSON(found, indexed(key, i), item)
		}
	case json.Number:
		if number, err := value.Float64(); err == nil {
			return appendIfRespelt(found, respelling{key: key, written: value.String()}, number)
		}
	case float64: // Its spelling is lost already, but few write an exponent.
		return appendIfRespelt(found, respelling{key: key, written: strconv.FormatFloat(value, 'f', -1, 64)}, value)
	}
	return found
}

// joinKey keeps only the end of a long path, so that deep nesting costs linear time.
func joinKey(parent, name string) string {
	const maxBytes = 120
	key := name
	if parent != "" {
		key = parent + "." + name
	}
	if len(key) > maxBytes {
		return "..." + string([]rune(key[len(key)-maxBytes:]))
	}
	return key
}

func hasNumber(value any) bool {
	switch value := value.(type) {
	case float64:
		return true
	case []any:
		return slices.ContainsFunc(value, hasNumber)
	case map[string]any:
		for _, child := range value {
			if hasNumber(child) {
				return true
			}
		}
	}
	return false
}

func spellingWarnings(file string, found []respelling) []Warning {
	var warnings []Warning
	for _, r := range found {
		message := fmt.Sprintf("%q is the number %s, which renders as %s; quote it to keep its spelling", r.key, r.written, r.printed)
		if r.line > 0 {
			message = fmt.Sprintf("%s: line %d: %s", file, r.line, message)
		}
		warnings = append(warnings, Warning{Message: message, Number: Number{Key: r.key, Written: r.written, Printed: r.printed}, Place: fieldpath.Place{Line: r.line}})
	}
	return warnings
}
