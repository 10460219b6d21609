package apptemplate

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/dnsname"
)

func nameSet(names string) sets.Set[string] { return sets.New(strings.Fields(names)...) }

var (
	// The date functions fall back on the current time when they do not understand their argument.
	volatileFunctions = nameSet(`now ago date dateInZone date_in_zone htmlDate htmlDateInZone durationRound
		randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)
	mutatingFunctions = nameSet(`set unset sortAlpha merge mergeOverwrite mustMerge mustMergeOverwrite`)
	// builtinFunctions are text/template's own.
	builtinFunctions = nameSet(`and or not call index len eq ne lt le gt ge print println printf html js urlquery`)
)

// library has Argo CD's function set.
var library = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for name := range nameSet(`env expandenv getHostByName`) {
		delete(functions, name)
	}
	maps.Copy(functions, template.FuncMap{
		"normalize": dnsname.Normalize, "slugify": slugify, "toYaml": toYAML,
		"fromYaml":      fromYAML(func() map[string]any { return map[string]any{} }),
		"fromYamlArray": fromYAML(func() []any { return []any{} }),
		// sprig's come in map order, which would change an Application at every rendering.
		"keys": sortedKeys, "values": sortedValues,
	})
	return functions
})

// functionNames has every function that a template may name, in the form that the parser wants.
var functionNames = sync.OnceValue(func() map[string]any {
	names := maps.Clone(library())
	for name := range builtinFunctions {
		names[name] = true
	}
	return names
})

const defaultSlugLength = 50

func slugify(args ...any) (string, error) {
	usage := errors.New("takes an optional length, then an optional true or false, then a string")
	if len(args) == 0 || len(args) > 3 {
		return "", usage
	}
	maxLen, wordBoundary := defaultSlugLength, true
	text, ok := args[len(args)-1].(string)
	if ok && len(args) > 1 {
		maxLen, ok = args[0].(int)
	}
	if ok && len(args) > 2 {
		wordBoundary, ok = args[1].(bool)
	}
	if !ok {
		return "", usage
	}
	return dnsname.Slugify(dnsname.Normalize(text), maxLen, wordBoundary), nil
}

func toYAML(value any) (string, error) {
	encoded, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(encoded), "\n"), err
}

func fromYAML[T map[string]any | []any](empty func() T) func(string) (T, error) {
	return func(source string) (T, error) {
		value := empty()
		converted, err := yamlToJSON(source)
		if err == nil && string(converted) != "null" {
			err = json.Unmarshal(converted, &value)
		}
		return value, err
	}
}

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, keysOf(dict)...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range slices.Sorted(maps.Keys(dict)) {
		values = append(values, dict[key])
	}
	return values
}
