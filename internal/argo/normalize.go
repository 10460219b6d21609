package argo

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Field returns the shape of a map's entry, or nil if that is not known.
func (s *Shape) Field(key string) *Shape {
	if s == nil || s.fields == nil {
		return s.Element()
	}
	return s.fields[key]
}

// Element returns the shape of a list's items, or nil if that is not known.
func (s *Shape) Element() *Shape {
	if s == nil {
		return nil
	}
	return s.element
}

// FieldNames returns the sorted names of a record's fields, and nil for a map with keys of the user's choice.
func (s *Shape) FieldNames() []string {
	if s == nil {
		return nil
	}
	return s.names
}

// FieldPath names an entry of a map: spec.project, or metadata.labels["example.com/team"].
func FieldPath(parent, key string) string {
	plain := key != "" && !strings.ContainsFunc(key, func(r rune) bool {
		return r != '-' && r != '_' && (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
	})
	switch {
	case !plain:
		return parent + "[" + strconv.Quote(key) + "]"
	case parent == "":
		return key
	}
	return parent + "." + key
}

// ItemPath names an item of a list: spec.sources[1].
func ItemPath(parent string, index int) string {
	return parent + "[" + strconv.Itoa(index) + "]"
}

// Check returns an error that names the first known field of a decoded JSON value that has the wrong type.
func (s *Shape) Check(path string, value any) error {
	if s == nil || value == nil {
		return nil
	}
	found := kindOf(value)
	if found != s.kind && (s.kind != kindCount || found != kindInteger && found != kindString) {
		if found == kindBoolean {
			found = "a boolean"
		}
		return fmt.Errorf("%s: must be %s, not %s", path, s.kind, found)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if err := s.Field(key).Check(FieldPath(path, key), value[key]); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range value {
			if err := s.element.Check(ItemPath(path, i), item); err != nil {
				return err
			}
		}
	}
	return nil
}

func kindOf(value any) jsonKind {
	switch value := value.(type) {
	case string:
		return kindString
	case bool:
		return kindBoolean
	case []any:
		return kindList
	case map[string]any:
		return kindMap
	case int64:
		return kindInteger
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return kindInteger
		}
	}
	return "a number"
}

// AppendJSON appends a decoded JSON value in its normal form: with the fields that Argo CD would write, and spelt as the
// API server would return it. A json.RawMessage within the value must be in that form already.
func (s *Shape) AppendJSON(out []byte, value any) []byte {
	switch value := value.(type) {
	case nil:
		return s.appendZero(out)
	case json.RawMessage:
		return append(out, value...)
	case string:
		return appendString(out, value)
	case bool:
		return strconv.AppendBool(out, value)
	case map[string]any:
		return s.appendMap(out, value)
	case []any:
		out = append(out, '[')
		for i, item := range value {
			if i > 0 {
				out = append(out, ',')
			}
			out = s.Element().AppendJSON(out, item)
		}
		return append(out, ']')
	}
	return appendEncoded(out, value)
}

func (s *Shape) appendZero(out []byte) []byte {
	switch {
	case s == nil:
		return append(out, "null"...)
	case s.kind == kindMap:
		return s.appendMap(out, nil)
	}
	return append(out, s.kind.zero()...)
}

func (k jsonKind) zero() string {
	switch k {
	case kindString:
		return `""`
	case kindBoolean:
		return "false"
	case kindList:
		return "[]"
	case kindMap:
		return "{}"
	default:
		return "0"
	}
}

func (s *Shape) appendMap(out []byte, entries map[string]any) []byte {
	out = append(out, '{')
	first, empty := len(out), true
	for _, key := range s.keysToWrite(entries) {
		shape, value := s.Field(key), entries[key]
		if value == nil && shape != nil && shape.presence != always {
			continue
		}
		start := len(out)
		if start > first {
			out = append(out, ',')
		}
		out = append(appendString(out, key), ':')
		valueStart := len(out)
		out = shape.AppendJSON(out, value)
		if shape == nil || s.fields == nil {
			empty = false
		} else if shape.presence < whenSet && string(out[valueStart:]) == shape.kind.zero() {
			out = out[:start]
		} else if shape.presence != withOthers {
			empty = false
		}
	}
	if empty && s != nil && s.presence == unlessZero {
		out = out[:first]
	}
	return append(out, '}')
}

// keysToWrite returns the sorted keys of the entries and of the known fields, without sorting in the usual case.
func (s *Shape) keysToWrite(entries map[string]any) []string {
	known := s.FieldNames()
	var others []string
	for key := range entries {
		if known == nil || s.fields[key] == nil {
			others = append(others, key)
		}
	}
	if others == nil {
		return known
	}
	others = append(others, known...)
	slices.Sort(others)
	return others
}

func appendString(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' || c == '<' || c == '>' || c == '&' {
			return appendEncoded(out, ValidUTF8(text))
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// ValidUTF8 returns the text as it comes back from the API server, with each stray byte replaced.
func ValidUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

func appendEncoded(out []byte, value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil { // Nothing that was decoded from JSON fails to encode.
		return append(out, "null"...)
	}
	return append(out, encoded...)
}
