package generate

import (
	"fmt"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

// valueTemplate is one entry of a generator's values.
type valueTemplate struct {
	key, text string
	compiled  *apptemplate.Value
}

// compileValues returns the entries sorted by key, so that the same fault is always reported first.
func (r *reading) compileValues(n *node, dialect apptemplate.Dialect) ([]valueTemplate, error) {
	templates := make([]valueTemplate, 0, len(n.Values))
	for _, key := range slices.Sorted(maps.Keys(n.Values)) {
		compiled, err := apptemplate.CompileValue(n.Values[key], dialect, r.options.Render)
		if err != nil {
			return nil, n.valueError(key, templateError(appsetstatus.ReasonInvalidGenerator, err))
		}
		r.result.Volatile = r.result.Volatile || compiled.Volatile()
		templates = append(templates, valueTemplate{key, n.Values[key], compiled})
	}
	return templates, nil
}

func allStatic(templates []valueTemplate) bool {
	return !slices.ContainsFunc(templates, func(t valueTemplate) bool { return !t.compiled.Static() })
}

func (n *node) valueError(key string, err error) error {
	return fmt.Errorf("%s.values.%s: %w", n.kind, key, err)
}

// addValues renders a generator's values into its rows, whose top-level maps must be their own. A row for which they
// cannot be rendered fails alone.
func (r *reading) addValues(n *node, rows []Row) ([]Row, error) {
	templates, err := r.compileValues(n, r.dialect)
	if err != nil {
		return nil, err
	}
	static := allStatic(templates)
	for i := range rows {
		row, values := &rows[i], n.Values
		if row.Err == nil && !static {
			values, row.Err = n.renderValues(templates, row.Params, false)
		}
		if row.Err != nil {
			continue
		}
		r.setValues(row.Params, values)
	}
	return rows, nil
}

// renderValues with keepUnfilled leaves as written the values that lack a parameter.
func (n *node) renderValues(templates []valueTemplate, params map[string]any, keepUnfilled bool) (map[string]string, error) {
	values := make(map[string]string, len(templates))
	for _, template := range templates {
		value, err := template.compiled.Render(params)
		if keepUnfilled && hasReason(err, appsetstatus.ReasonMissingParameter) {
			value = template.text
		} else if err != nil {
			return nil, n.valueError(template.key, templateError(appsetstatus.ReasonInvalidParameters, err))
		}
		values[template.key] = stringify(value)
	}
	return values, nil
}

func (r *reading) setValues(params map[string]any, values map[string]string) {
	switch {
	case len(values) == 0:
	case r.dialect.GoTemplate:
		params["values"] = values
	default:
		setPrefixed(params, "values.", values)
	}
}
