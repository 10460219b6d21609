package apptemplate

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

const (
	maxLeftovers = 10
	maxMissing   = 100
	namePath     = "metadata.name"
)

var (
	// telltales are in any Application that has a leftover, also when it is encoded as JSON. Looking for them is cheap.
	telltales = []string{"{{", "no value", "%!"}
	// placeholder is what Go templates print for a missing value.
	placeholder = regexp.MustCompile(`<no value>|%!\w\(<nil>\)`)
	// literalTag is a tag with nothing but a key.
	literalTag = regexp.MustCompile(`\{\{\s*(\.?[\pL_][\pL\pN_./\[\]-]*)\s*\}\}`)
	// foreignKey is a word of Go templates that stands alone, or a name such as Helm's .Values and Alertmanager's .Labels.
	foreignKey = regexp.MustCompile(`^(?:end|else|break|continue|now|uuidv4|\.[A-Z].*)$`)
	// foreignField is one whose text is often a template for another program.
	foreignField = regexp.MustCompile(`\.helm\.(?:values|valuesObject|parameters)\b|\.kustomize\.(?:patches|commonAnnotations)\b|\.plugin\.`)
	// foreignScope gives another program's template a dot of its own.
	foreignScope = regexp.MustCompile(`\{\{-?\s*(?:range|with|define)\b`)
)

// Missing is text that stands in the spec or the name of an Application in the place of a parameter.
type Missing struct {
	// Field is a path in the Application, and Text what it holds, such as "<no value>".
	Field, Text string
	// Whole says that Text is all of the field.
	Whole bool
	fieldpath.Warning
}

// InName reports whether the row may stand for an Application of another name.
func (m Missing) InName() bool { return m.Field == namePath }

// Count returns how often the text occurs in the given texts of its field.
func (m Missing) Count(texts []string) (count int) {
	for _, text := range texts {
		if !m.Whole || text == m.Text {
			count += strings.Count(text, m.Text)
		}
	}
	return count
}

// Contains reports whether a text occurs in the name, labels, annotations or spec of an Application, which may be nil.
func Contains(app *argo.Application, text string) bool {
	if app == nil {
		return false
	}
	for _, entries := range [...]map[string]string{app.Labels, app.Annotations} {
		for key, value := range entries {
			if strings.Contains(key, text) || strings.Contains(value, text) {
				return true
			}
		}
	}
	return strings.Contains(app.Name, text) || bytes.Contains(app.Spec, []byte(text))
}

// leftover is text in a result that its author did not mean to be there.
type leftover struct {
	text, why string
	// missing says that a parameter should have taken its place.
	missing bool
}

// leftovers sorts the placeholders and the unfilled tags of a rendered document into those that must not be deployed and
// those that deserve a warning.
func (t *Template) leftovers(r *run, document map[string]any) (missing []Missing, warnings []fieldpath.Warning) {
	var optionalFiles []string
	eachValue("", document, func(path string, value any) {
		if asMap(value)["ignoreMissingValueFiles"] == true {
			optionalFiles = append(optionalFiles, path+".valueFiles[")
		}
		text, isText := value.(string)
		if !isText {
			return
		}
		optional := slices.ContainsFunc(optionalFiles, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		matters := path == namePath || strings.HasPrefix(path, "spec.") && !optional && !t.keepsMissing && !t.dialect.lenient()
		for _, found := range slices.Concat(t.placeholdersIn(r, path, text), t.tagsIn(r, path, text)) {
			warning := warningAt(path, found.why)
			switch m := (Missing{Field: path, Text: found.text, Warning: warning}); {
			case found.missing && matters:
				if len(missing) < maxMissing && !slices.Contains(missing, m) {
					missing = append(missing, m)
				}
			case len(warnings) < maxLeftovers && !slices.Contains(warnings, warning):
				warnings = append(warnings, warning)
			}
		}
	})
	return missing, warnings
}

// placeholdersIn finds what was printed into a field for a parameter that is missing or null.
func (t *Template) placeholdersIn(r *run, path, text string) (found []leftover) {
	for _, gap := range r.gaps {
		// The patch can write anywhere, and a path with a templated key is not that of the result.
		mayBeHere := gap.path == path || gap.path == patchPath || strings.Contains(gap.path, "{{")
		if mayBeHere && strings.Contains(text, gap.text) {
			found = append(found, leftover{gap.text, fmt.Sprintf("contains %q: %s", gap.text, gap.why), true})
		}
	}
	printed := placeholder.FindString(text)
	if printed == "" || slices.ContainsFunc(found, func(l leftover) bool { return l.text == printed }) {
		return found
	}
	why, missing := "a parameter is missing or null", true
	if name := holder(r.params, printed); name != "" {
		why = fmt.Sprintf("the parameter %q was made from one that is missing or null", name)
	} else if holder(t.verbatim, printed) != "" || strings.Contains(t.patchSource, printed) {
		why, missing = "the template has this text", false
	}
	return append(found, leftover{printed, fmt.Sprintf("contains %q: %s", printed, why), missing})
}

// tagsIn finds the tags in a field, apart from those that seem to be meant for another program.
func (t *Template) tagsIn(r *run, path, text string) (found []leftover) {
	foreign := path == patchPath || foreignField.MatchString(path)
	scoped := foreignScope.MatchString(text)
	for _, match := range literalTag.FindAllStringSubmatch(text, maxMissing) {
		tag, key := match[0], match[1]
		if scoped && key[0] == '.' {
			continue
		}
		if why, missing := whyUnfilled(tag, key, foreign, r.params, t.dialect); why != "" {
			found = append(found, leftover{tag, fmt.Sprintf("contains the literal %s: %s", strings.Join(strings.Fields(tag), " "), why), missing})
		}
	}
	return found
}

// whyUnfilled explains a tag in the result, or returns nothing if the tag is meant to stay.
func whyUnfilled(tag, key string, inForeignField bool, params map[string]any, d Dialect) (why string, missing bool) {
	name, dotted := strings.CutPrefix(key, ".")
	value, known := params[name]
	if !known {
		value, known = lookup(params, strings.Split(name, "."))
	}
	_, isString := value.(string)
	mayBeForeign := dotted && inForeignField
	if !known && (foreignKey.MatchString(key) || mayBeForeign) {
		return "", false
	}
	switch carrier := holder(params, tag); {
	case len(params) == 0:
		return "an element without parameters is not rendered", true
	case carrier != "":
		// A generator's values and the second child of a matrix leave unfilled tags in their parameters.
		leftByGenerator := !d.GoTemplate && !mayBeForeign && (!inForeignField || strings.HasPrefix(carrier, "values."))
		return fmt.Sprintf("it is part of the parameter %q, which is not rendered again", carrier), leftByGenerator
	case d.GoTemplate: // The template escaped it.
		return "", false
	case dotted:
		return "this is Go template syntax, but goTemplate is not true", !mayBeForeign
	case known && value == nil:
		return "the parameter is null", true
	case known && !isString:
		return "the parameter is not a string", true
	}
	return fmt.Sprintf("no parameter %q%s", key, suggest("", key, keysOf(params))), true
}

// holder returns the path of the first string in a map that holds a text, or nothing.
func holder(values map[string]any, text string) (found string) {
	for _, key := range keysOf(values) {
		eachValue(key, values[key], func(path string, value any) {
			if held, _ := value.(string); found == "" && strings.Contains(held, text) {
				found = path
			}
		})
	}
	return found
}

// Texts returns the strings and map keys of a decoded Application, or of a merge patch for one, by their fields.
func Texts(document any) map[string][]string {
	texts := map[string][]string{}
	eachValue("", document, func(path string, value any) {
		if text, isText := value.(string); isText {
			texts[path] = append(texts[path], text)
		}
	})
	return texts
}

// eachValue visits a value and then all within it, map keys included, in a fixed order.
func eachValue(path string, value any, visit func(path string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			eachValue(argo.ItemPath(path, i), item, visit)
		}
	case []map[string]any:
		for i, item := range value {
			eachValue(argo.ItemPath(path, i), item, visit)
		}
	case map[string]any, map[string]string:
		for _, key := range keysOf(value) {
			field := argo.FieldPath(path, key)
			entry, _ := lookup(value, []string{key})
			visit(field, key)
			eachValue(field, entry, visit)
		}
	}
}
