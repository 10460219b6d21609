package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/place"
)

const maxLeftovers = 10

var (
	// telltales are in any Application that has a leftover, also when it is encoded as JSON.
	telltales = []string{"{{", "no value", "%!"}
	// placeholder is what Go templates print for a missing value.
	placeholder = regexp.MustCompile(`<no value>|%!\w\(<nil>\)`)
	// literalTag is a tag with nothing but a key.
	literalTag = regexp.MustCompile(`\{\{\s*(\.?[\pL_][\pL\pN_./\[\]-]*)\s*\}\}`)
	// foreignKey is a keyword of Go templates, or a name such as Helm's .Values and Alertmanager's .Labels.
	foreignKey = regexp.MustCompile(`^(?:end|else|break|continue|\.[A-Z].*)$`)
	// foreignField is one whose text is often a template for another program.
	foreignField = regexp.MustCompile(`\.helm\.(?:values|valuesObject|parameters)\b|\.kustomize\.patches\b`)
)

// looksUnfinished is a cheap test that rules out leftovers in most Applications.
func looksUnfinished(app *argo.Application) bool {
	return slices.ContainsFunc(telltales, func(telltale string) bool {
		for _, entries := range []map[string]string{app.Labels, app.Annotations} {
			for key, value := range entries {
				if strings.Contains(key, telltale) || strings.Contains(value, telltale) {
					return true
				}
			}
		}
		return strings.Contains(app.Name, telltale) || bytes.Contains(app.Spec, []byte(telltale))
	})
}

// leftovers returns a warning for each placeholder and each unfilled tag in a rendered document.
func leftovers(document, params map[string]any, d Dialect) []place.Warning {
	var warnings []place.Warning
	warn := func(path, message string) {
		if warning := warningAt(path, message); len(warnings) < maxLeftovers && !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	eachString("", document, func(path, text string) {
		if found := placeholder.FindString(text); found != "" {
			warn(path, fmt.Sprintf("contains %q: a parameter is missing (goTemplateOptions: [%s] would name it)", found, strictOption))
		}
		for _, tag := range literalTag.FindAllStringSubmatch(text, maxLeftovers) {
			if why := whyUnfilled(path, tag[0], tag[1], params, d); why != "" {
				warn(path, fmt.Sprintf("contains the literal %s: %s", strings.Join(strings.Fields(tag[0]), " "), why))
			}
		}
	})
	return warnings
}

// whyUnfilled explains a tag in the result, or returns nothing if the tag seems to be meant for another program.
func whyUnfilled(path, tag, key string, params map[string]any, d Dialect) string {
	name, dotted := strings.CutPrefix(key, ".")
	value, known := params[name]
	if !known {
		value, known = lookup(params, strings.Split(name, "."))
	}
	_, isString := value.(string)
	switch {
	case !known && (foreignKey.MatchString(key) || dotted && foreignField.MatchString(path)):
		return ""
	case len(params) == 0:
		return "an element without parameters is not rendered"
	case (d.GoTemplate || known) && holds(params, tag):
		return "it is part of a parameter's value, which is not rendered again"
	case d.GoTemplate: // The template escaped it.
		return ""
	case dotted:
		return "this is Go template syntax, but goTemplate is not true"
	case known && !isString:
		return "the parameter is not a string"
	}
	return fmt.Sprintf("no parameter %q%s", key, suggest("", key, keysOf(params)))
}

func holds(params map[string]any, tag string) (found bool) {
	eachString("", params, func(_, text string) { found = found || strings.Contains(text, tag) })
	return found
}

// eachString visits the strings and the map keys in a value, in a fixed order.
func eachString(path string, value any, visit func(path, text string)) {
	switch value := value.(type) {
	case string:
		visit(path, value)
	case []any:
		for i, item := range value {
			eachString(argo.ItemPath(path, i), item, visit)
		}
	case map[string]any, map[string]string:
		for _, key := range keysOf(value) {
			field := argo.FieldPath(path, key)
			entry, _ := lookup(value, []string{key})
			visit(field, key)
			eachString(field, entry, visit)
		}
	}
}
