// Package apptemplate turns rows of parameters into Applications. It bounds the size of a result. The time and the memory
// that a template takes are bounded by the worker that runs it.
package apptemplate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const strictOption = "missingkey=error"

var knownOptions = []string{"missingkey=default", strictOption, "missingkey=invalid", "missingkey=zero"}

// Dialect is a set's choice of template language.
type Dialect struct {
	// GoTemplate selects text/template over the legacy {{key}} tags.
	GoTemplate bool
	// Options are the set's goTemplateOptions. An unknown one fails the set's [Template]; a [Value] reads it as strict.
	Options []string
}

// Strict returns the dialect in which a missing key of a Go template is an error, whatever the options say.
func (d Dialect) Strict() Dialect {
	d.Options = append(slices.Clip(d.Options), strictOption)
	return d
}

func (d Dialect) check() error {
	for i, option := range d.Options {
		if d.GoTemplate && !slices.Contains(knownOptions, option) {
			return at(argo.ItemPath(optionsPath, i), fmt.Errorf("unknown option %q%s", option, suggest("", option, knownOptions)))
		}
	}
	return nil
}

// option returns the one option that decides what a missing key does.
func (d Dialect) option() string {
	switch {
	case d.check() != nil:
		return strictOption
	case len(d.Options) == 0:
		return "missingkey=default"
	}
	return d.Options[len(d.Options)-1]
}

// lenient reports whether the options ask for a missing key to be printed.
func (d Dialect) lenient() bool {
	return d.GoTemplate && len(d.Options) > 0 && d.option() != strictOption
}

// Value is a decoded JSON value whose strings and map keys are templates. It is safe for concurrent use.
type Value struct {
	root   node
	traits traits
	limits Limits
}

// CompileValue parses the templates in a decoded JSON value. Like those of Render, its errors are *appsetstatus.Error
// and begin with the path of the field within the value.
func CompileValue(value any, d Dialect, l Limits) (*Value, error) {
	c := compiler{dialect: d}
	root := c.value("", value, nil)
	if c.err != nil {
		return nil, c.err
	}
	return &Value{root: root, traits: c.traits, limits: l.withDefaults()}, nil
}

// Render fills in the parameters, which it leaves unchanged. Null map entries vanish. Static parts are shared between
// results, and must not be changed.
func (v *Value) Render(params map[string]any) (any, error) {
	return v.root.render(newRun(params, v.traits, v.limits))
}

// Static reports whether the value holds no template action.
func (v *Value) Static() bool {
	_, static := v.root.(constant)
	return static
}

// Volatile reports whether the value uses time or chance.
func (v *Value) Volatile() bool { return v.traits.volatile }

// traits are what the functions that a template calls say about it.
type traits struct {
	volatile bool // uses time or chance
	mutates  bool // may change its parameters
}

// node is a compiled part of a value.
type node interface {
	render(r *run) (any, error)
}

type constant struct{ value any }

func (c constant) render(*run) (any, error) { return c.value, nil }

// text is a string with at least one action.
type text struct {
	path   string
	expand func(r *run) (string, error)
}

func (t text) render(r *run) (any, error) {
	r.field = t.path
	result, err := t.expand(r)
	if err != nil {
		return nil, at(t.path, err)
	}
	return argo.ValidUTF8(result), nil
}

type list []node

func (l list) render(r *run) (any, error) {
	items := make([]any, len(l))
	for i, item := range l {
		var err error
		if items[i], err = item.render(r); err != nil {
			return nil, err
		}
	}
	return items, nil
}

type entry struct{ key, value node }

type object []entry

func (o object) render(r *run) (any, error) {
	entries := make(map[string]any, len(o))
	for _, e := range o {
		key, err := renderString(r, e.key)
		if err != nil {
			return nil, err
		}
		if entries[key], err = e.value.render(r); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// renderString renders a node that was compiled from a string.
func renderString(r *run, n node) (string, error) {
	value, err := n.render(r)
	result, _ := value.(string)
	return result, err
}

type compiler struct {
	dialect Dialect
	traits  traits
	// err is the first syntax error. The text that has it fails when rendered, and the others still work.
	err error
}

// value compiles a decoded JSON value. Given its shape, the static lists and maps are encoded here, once.
func (c *compiler) value(path string, value any, shape *argo.Shape) node {
	var compiled node
	static := true
	child := func(n node) node {
		_, isConstant := n.(constant)
		static = static && isConstant
		return n
	}
	switch value := value.(type) {
	case string:
		return c.text(path, value)
	case []any:
		items := make(list, len(value))
		for i, item := range value {
			items[i] = child(c.value(argo.ItemPath(path, i), item, shape.Element()))
		}
		compiled = items
	case map[string]any:
		var entries object
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if field := argo.FieldPath(path, key); value[key] != nil {
				entries = append(entries, entry{child(c.text(field, key)), child(c.value(field, value[key], shape.Field(key)))})
			}
		}
		compiled = entries
	default:
		return constant{value}
	}
	if !static {
		return compiled
	}
	folded, _ := compiled.render(nil) // Constants cannot fail.
	if shape != nil {
		return constant{encode(shape, folded)}
	}
	return constant{folded}
}

func (c *compiler) text(path, source string) node {
	if !strings.Contains(source, "{{") {
		return constant{source}
	}
	var expand func(*run) (string, error)
	var err error
	switch {
	case c.dialect.GoTemplate:
		expand, err = compileGo(source, c.dialect.option(), &c.traits)
	case hasLegacyTag.MatchString(source):
		expand, err = compileLegacy(source)
	default:
		return constant{source}
	}
	if err != nil {
		expand = func(*run) (string, error) { return "", err }
		c.err = cmp.Or(c.err, at(path, err))
	}
	return text{path, expand}
}
