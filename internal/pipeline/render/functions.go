package render

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// measuredName is the function that is planted before each value is printed. Templates cannot name it.
const measuredName = "_measured"

func nameSet(names string) map[string]bool {
	set := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		set[name] = true
	}
	return set
}

var (
	// The date functions fall back on the current time when they do not understand their argument.
	volatileFunctions = nameSet(`now ago date dateInZone date_in_zone htmlDate htmlDateInZone durationRound
		randAlpha randAlphaNum randAscii randNumeric randBytes randInt shuffle uuidv4 bcrypt htpasswd encryptAES
		genPrivateKey genCA genCAWithKey genSelfSignedCert genSelfSignedCertWithKey genSignedCert genSignedCertWithKey`)
	mergeFunctions    = nameSet(`merge mergeOverwrite mustMerge mustMergeOverwrite`)
	mutatingFunctions = nameSet(`set unset sortAlpha`)
	// These return what exists already, or a small value, and never look into their arguments' elements.
	selectingFunctions = nameSet(`get hasKey dig set unset default empty coalesce all any ternary first mustFirst last mustLast
		slice mustSlice kindOf kindIs typeOf typeIs typeIsLike`)
	// These make a new list or map of existing values, without looking into them.
	collectingFunctions = nameSet(`list tuple dict append mustAppend push mustPush prepend mustPrepend concat rest mustRest
		initial mustInitial reverse mustReverse compact mustCompact chunk mustChunk keys values pick omit pluck`)
	// text/template's own, where they need no guard.
	builtinFunctions = nameSet(`and or not call index len eq ne lt le gt ge`)
)

func (t *traits) note(function string) {
	t.volatile = t.volatile || volatileFunctions[function]
	t.mutates = t.mutates || mutatingFunctions[function] || mergeFunctions[function]
}

// library has Argo CD's function set, apart from what [executor.bind] adds.
var library = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for name := range nameSet(`env expandenv getHostByName`) {
		delete(functions, name)
	}
	maps.Copy(functions, template.FuncMap{
		"normalize": Normalize, "slugify": slugify, "toYaml": toYAML,
		// sprig's come in map order, which would change an Application at every rendering.
		"keys": sortedKeys, "values": sortedValues,
		// text/template's own, named here to get a guard.
		"print": fmt.Sprint, "println": fmt.Sprintln, "printf": fmt.Sprintf,
		"html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	})
	for name := range mergeFunctions {
		functions[name] = mergingCopies(functions[name])
	}
	return functions
})

// functionNames has every function that a template may name, in the form that the parser wants.
var functionNames = sync.OnceValue(func() map[string]any {
	names := map[string]any{"fromYaml": true, "fromYamlArray": true}
	maps.Copy(names, library())
	for name := range builtinFunctions {
		names[name] = true
	}
	return names
})

// bind returns a function that is held to the limits of the executor's run, or nil where text/template's own will do.
func (e *executor) bind(name string) any {
	switch {
	case name == measuredName:
		return e.measured
	case name == "fromYaml":
		return e.guard(name, fromYAML(e, func() map[string]any { return map[string]any{} }))
	case name == "fromYamlArray":
		return e.guard(name, fromYAML(e, func() []any { return []any{} }))
	case builtinFunctions[name]:
		return nil
	}
	return e.guard(name, library()[name])
}

// mergingCopies keeps a merge from reading maps that it is writing to, which might never end.
func mergingCopies(merge any) any {
	original := reflect.ValueOf(merge)
	return reflect.MakeFunc(original.Type(), func(args []reflect.Value) []reflect.Value {
		return original.CallSlice([]reflect.Value{args[0], reflect.ValueOf(clone(args[1].Interface()))})
	}).Interface()
}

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
	return Slugify(Normalize(text), maxLen, wordBoundary), nil
}

func toYAML(value any) (string, error) {
	encoded, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(encoded), "\n"), err
}

func fromYAML[T map[string]any | []any](e *executor, empty func() T) func(string) (T, error) {
	return func(source string) (T, error) {
		value := empty()
		converted, err := e.run.yamlToJSON(source)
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
