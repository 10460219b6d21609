package apptemplate

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var hasLegacyTag = regexp.MustCompile(`\{\{.*\}\}`)

// compileLegacy parses a text with {{key}} tags. A tag whose key has no string value stays as it is.
func compileLegacy(source string) (func(*run) (string, error), error) {
	type tag struct{ before, key, spelt string }
	var tags []tag
	for {
		before, rest, found := strings.Cut(source, "{{")
		if !found {
			break
		}
		key, after, closed := strings.Cut(rest, "}}")
		if !closed {
			return nil, errors.New(`a "{{" is not closed`)
		}
		tags = append(tags, tag{before, strings.TrimSpace(key), "{{" + key + "}}"})
		source = after
	}
	return func(r *run) (string, error) {
		var result strings.Builder
		for _, t := range tags {
			value, found := r.params[t.key].(string)
			if !found || t.key == "" {
				value = t.spelt
			}
			if value == printedNil {
				r.noteGap(printedNil, describeNull(t.key))
			} else if strings.HasPrefix(t.key, "values.") && strings.Contains(value, printedNil) {
				r.noteGap(printedNil, fmt.Sprintf("the parameter %q was made from one that is null", t.key))
			}
			if err := r.write(len(t.before) + len(value)); err != nil {
				return "", err
			}
			result.WriteString(t.before + value)
		}
		return result.String() + source, r.write(len(source))
	}, nil
}
