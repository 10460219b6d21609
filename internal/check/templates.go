package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// writtenGenerator is a generator as the spec has it.
type writtenGenerator struct {
	kind string
	// path leads to it from spec, and top to the generator of the set's own list that holds it.
	path, top string
	// overRows marks the second child of a matrix, all of which is a template over the rows of the first.
	overRows bool
	fields   map[string]json.RawMessage
}

// writtenGenerators returns those of a list at any depth, parents first. The set's own list has no parent. It passes over
// what is malformed.
func writtenGenerators(entries []json.RawMessage, parent *writtenGenerator) (all []writtenGenerator) {
	for i, entry := range entries {
		var kinds map[string]map[string]json.RawMessage
		_ = json.Unmarshal(entry, &kinds)
		delete(kinds, "selector")
		for _, kind := range slices.Sorted(maps.Keys(kinds)) {
			g := writtenGenerator{kind: kind, path: fmt.Sprintf("generators[%d].%s", i, kind), fields: kinds[kind]}
			g.top = g.path
			if parent != nil {
				g.path = parent.path + "." + g.path
				g.top = parent.top
				g.overRows = parent.kind == "matrix" && i == 1
			}
			var children []json.RawMessage
			_ = json.Unmarshal(g.fields["generators"], &children)
			all = append(append(all, g), writtenGenerators(children, &g)...)
		}
	}
	return all
}

// parseUnusedTemplates finds the faults that no row has run into.
func (e *evaluation) parseUnusedTemplates(limits apptemplate.Limits) {
	spec := e.desired.Spec
	reached := func(scope string) bool {
		return slices.ContainsFunc(e.items, func(item pipeline.Item) bool {
			return generate.Covers(scope, item.Origin) && item.State(appsetstatus.ParametersGenerated).IsTrue()
		})
	}
	parse := func(scope string, own json.RawMessage) bool {
		err := apptemplate.Compile(e.set, spec, own, limits).Check()
		if err != nil {
			at, _ := e.locateField(scope, fieldpath.Of(err))
			if at.File == "" {
				at = locate(e.manifest, "spec.template")
			}
			reason := appsetstatus.FailedWith(err, appsetstatus.ReasonInvalidTemplate).Reason
			e.findings = append(e.findings, Finding{Severity: SeverityError, Location: at, Reason: reason, Message: err.Error()})
		}
		return err == nil
	}
	failsToRender := slices.ContainsFunc(e.items, func(item pipeline.Item) bool {
		return item.State(appsetstatus.TemplateRendered).Reason == appsetstatus.ReasonInvalidTemplate
	})
	sound := !failsToRender && (reached("generators") || parse("", nil))
	for _, g := range writtenGenerators(spec.Generators, nil) {
		if reached(g.top) {
			continue
		}
		if own := g.fields["template"]; sound && own != nil && g.path == g.top {
			parse(g.top, own)
		}
		e.parseGenerator(g, limits)
	}
}

// parseGenerator covers the templates that stand in a generator's own fields.
func (e *evaluation) parseGenerator(g writtenGenerator, limits apptemplate.Limits) {
	hasFailed := slices.ContainsFunc(e.items, func(item pipeline.Item) bool {
		return generate.Covers(g.top, item.Origin) && item.State(appsetstatus.ParametersGenerated).IsFalse()
	})
	if hasFailed {
		return
	}
	dialect := apptemplate.Dialect{GoTemplate: e.desired.Spec.GoTemplate, Options: e.desired.Spec.GoTemplateOptions}
	for _, name := range slices.Sorted(maps.Keys(g.fields)) {
		holdsTemplates := name == "values" || g.overRows
		if !holdsTemplates || name == "template" || name == "generators" {
			continue
		}
		var value any
		_ = json.Unmarshal(g.fields[name], &value) // It was cut from valid JSON.
		if _, err := apptemplate.CompileValue(map[string]any{name: value}, dialect, limits); err != nil {
			e.failAt(appsetstatus.ReasonInvalidGenerator, "spec."+g.path+"."+name, fmt.Sprintf("spec.%s.%v", g.path, err))
		}
	}
}
