package argo

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// Equivalent reports whether two JSON values of this shape are the same once Argo CD has copied them into an
// Application's status. Malformed JSON equals only itself.
func (s *Shape) Equivalent(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	left, leftErr := s.decodeRecorded(a)
	right, rightErr := s.decodeRecorded(b)
	return leftErr == nil && rightErr == nil && reflect.DeepEqual(left, right)
}

// decodeRecorded reads numbers as float64, since Argo CD's patch of the status rounds large integers the same way.
func (s *Shape) decodeRecorded(encoded json.RawMessage) (any, error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	var value any
	err := json.Unmarshal(encoded, &value)
	return s.recorded(value), err
}

// recorded removes, in place, the empty values that mean the same as none. Those of an unknown field go too: to expect
// one that Argo CD drops would be to wait for ever.
func (s *Shape) recorded(value any) any {
	var empty bool
	switch value := value.(type) {
	case map[string]any:
		if s != nil && s.fields == nil {
			RemoveNulls(value) // The keys are the user's, and each one counts.
			empty = len(value) == 0
		} else {
			empty = s.recordFields(value)
		}
	case []any:
		for i, item := range value {
			value[i] = s.Element().recorded(item)
		}
		empty = len(value) == 0
	default:
		empty = value == "" || value == false || value == 0.0
	}
	meaningful := s != nil && s.presence == whenSet
	if empty && !meaningful {
		return nil
	}
	return value
}

func (s *Shape) recordFields(record map[string]any) (empty bool) {
	empty = true
	for key, value := range record {
		field := s.Field(key)
		record[key] = field.recorded(value)
		if record[key] == nil {
			delete(record, key)
		} else if field == nil || field.presence != withOthers {
			empty = false
		}
	}
	return empty
}

// RemoveNulls does what a merge patch does to the keys of each map. A null in a list stays.
func RemoveNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, entry := range value {
			if entry == nil {
				delete(value, key)
			}
			RemoveNulls(entry)
		}
	case []any:
		for _, item := range value {
			RemoveNulls(item)
		}
	}
}
