// Package shape knows the fields of an ApplicationSet, and finds what the API server would refuse or drop.
package shape

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Fault is the kind of a problem.
type Fault int

// The faults.
const (
	UnknownField Fault = iota
	MissingField
	WrongValue
)

// Problem is a fault at a field.
type Problem struct {
	Fault Fault
	// Path is such as spec.generators[0].git.
	Path    string
	Message string
}

// Check returns the problems of an ApplicationSet that was decoded from JSON.
func Check(set any) []Problem {
	var c checker
	c.check(applicationSet(), set, "", true)
	return c.problems
}

// kind is worded for messages.
type kind string

const (
	kindAny         kind = ""
	kindText        kind = "a string"
	kindBool        kind = "true or false"
	kindInteger     kind = "a whole number"
	kindIntOrString kind = "a whole number or a string"
	kindList        kind = "a list"
	kindMap         kind = "a map"
)

// shape describes a value.
type shape struct {
	kind kind
	// fields is set for a map whose keys are known, and item for a list or any other map.
	fields   map[string]*shape
	required []string
	item     *shape
	oneOf    []string
	// unvalidated is a part in which the API server demands no field.
	unvalidated bool
}

type checker struct {
	problems []Problem
	// around has the maps that hold the present value, outermost first.
	around []position
}

func (c *checker) addf(fault Fault, path, format string, args ...any) {
	c.problems = append(c.problems, Problem{fault, strings.TrimPrefix(path, "."), fmt.Sprintf(format, args...)})
}

func (c *checker) check(s *shape, value any, path string, demand bool) {
	if s.kind == kindAny || value == nil { // The API server drops a null.
		return
	}
	if !s.kind.admits(value) {
		c.addf(WrongValue, path, "found %s where %s belongs%s", describe(value), s.kind, advice(s.kind, value))
		return
	}
	switch value := value.(type) {
	case string:
		if s.oneOf != nil && !slices.Contains(s.oneOf, value) {
			c.addf(WrongValue, path, "%q is none of %s", value, strings.Join(s.oneOf, ", "))
		}
	case []any:
		for i := 0; i < len(value) && s.item.kind != kindAny; i++ {
			c.check(s.item, value[i], path+"["+strconv.Itoa(i)+"]", demand)
		}
	case map[string]any:
		c.checkMap(s, value, path, demand && !s.unvalidated)
	}
}

func (c *checker) checkMap(s *shape, value map[string]any, path string, demand bool) {
	c.around = append(c.around, position{s, path})
	defer func() { c.around = c.around[:len(c.around)-1] }()
	var suggested []string
	for _, key := range slices.Sorted(maps.Keys(value)) {
		field := s.item
		if s.fields != nil {
			field = s.fields[key]
		}
		if field != nil {
			c.check(field, value[key], path+"."+key, demand)
		} else if meant := Nearest(key, slices.Sorted(maps.Keys(s.fields))); meant != "" {
			c.addf(UnknownField, path+"."+key, "unknown field (did you mean %q?)", meant)
			suggested = append(suggested, meant)
		} else if home, found := c.homeOf(key); found {
			c.addf(UnknownField, path+"."+key, "unknown field here; it belongs in %s", home)
		} else {
			c.addf(UnknownField, path+"."+key, "unknown field; here there are %s", strings.Join(slices.Sorted(maps.Keys(s.fields)), ", "))
		}
	}
	for _, key := range s.required {
		if demand && value[key] == nil && !slices.Contains(suggested, key) {
			c.addf(MissingField, path+"."+key, "this required field is missing")
		}
	}
}

func (k kind) admits(value any) bool {
	switch value := value.(type) {
	case string:
		return k == kindText || k == kindIntOrString
	case bool:
		return k == kindBool
	case float64:
		return (k == kindInteger || k == kindIntOrString) && value == math.Trunc(value)
	case []any:
		return k == kindList
	default:
		return k == kindMap
	}
}

func describe(value any) string {
	switch value.(type) {
	case string:
		return string(kindText)
	case bool:
		return "a boolean"
	case float64:
		return "a number"
	case []any:
		return string(kindList)
	default:
		return string(kindMap)
	}
}

func advice(wanted kind, value any) string {
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "{{") {
			return "; only strings can be templates, so set this field in spec.templatePatch"
		}
	case bool, float64:
		if wanted == kindText {
			return "; put it in quotes"
		}
	}
	return ""
}

// Nearest returns the candidate that a word is probably a misspelling of, or nothing.
func Nearest(word string, candidates []string) string {
	const lettersPerMistake = 4
	best, least := "", max(2, len(word)/lettersPerMistake)+1
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(candidate)); distance < least {
			best, least = candidate, distance
		}
	}
	return best
}
