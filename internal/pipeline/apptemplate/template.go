package apptemplate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

var applicationType = metav1.TypeMeta{APIVersion: argo.GroupVersion.String(), Kind: "Application"}

// Template makes a set's Applications. It is safe for concurrent use.
type Template struct {
	namespace    string
	addFinalizer bool
	keepsMissing bool
	dialect      Dialect
	limits       Limits
	traits       traits

	// verbatim is the template as written, which is what an empty row gets.
	verbatim map[string]any
	// The name is apart from the other metadata, so that it is known when something else fails.
	name, metadata, spec node
	// project is a part of spec, compiled again for [Template.Salvage].
	project     node
	patch       node // nil without a templatePatch
	patchSource string
	// err fails every row, and syntaxErr every row that is not empty.
	err, syntaxErr error
}

// Result is an Application, or the reason why a row gives none.
type Result struct {
	// Name is set whenever metadata.name could be rendered, also on failure.
	Name string
	// App has no owner reference yet. Its spec is spelt as the API server will return it.
	App      *argo.Application
	Warnings []fieldpath.Warning
	// Missing are the parameters that App lacks, as far as the set does not put up with that.
	Missing []Missing
	// Err holds an *appsetstatus.Error and the place of the field, whose path starts the message.
	Err error
}

// Compile parses a set's template, merged with that of a generator, which may be empty. A fault in them fails each
// Render, so that it is reported for each Application.
func Compile(set *argo.ApplicationSet, spec *argo.SetSpec, generatorTemplate json.RawMessage, l Limits) *Template {
	t := &Template{
		namespace: set.Namespace, addFinalizer: !spec.SyncPolicy.PreserveResourcesOnDeletion,
		dialect: Dialect{GoTemplate: spec.GoTemplate, Options: spec.GoTemplateOptions}, limits: l.withDefaults(),
		keepsMissing: KeepsMissing(set), patchSource: spec.TemplatePatch,
	}
	t.verbatim, t.err = mergeTemplates(spec.Template, generatorTemplate)
	if t.err == nil {
		t.err = t.dialect.check()
	}
	metadata := maps.Clone(asMap(t.verbatim["metadata"]))
	name, _ := metadata["name"].(string)
	delete(metadata, "name")

	c := compiler{dialect: t.dialect}
	t.name = c.text(namePath, name)
	t.metadata = c.value("metadata", metadata, nil)
	if spec.TemplatePatch == "" {
		t.spec = c.value("spec", t.verbatim["spec"], argo.SpecShape)
	} else {
		t.spec = c.value("spec", t.verbatim["spec"], nil) // The patch must be able to look into it.
		t.patch = c.text(patchPath, spec.TemplatePatch)
	}
	project, _ := asMap(t.verbatim["spec"])["project"].(string)
	t.project = c.text("spec.project", project)
	t.traits, t.syntaxErr = c.traits, c.err
	return t
}

// KeepsMissing reports whether a set asks for its Applications to be written even if they lack a parameter.
func KeepsMissing(set *argo.ApplicationSet) bool {
	return set.Annotations[appsetstatus.AnnotationMissingParameters] == "keep"
}

// Check returns a fault that would fail any row: one of syntax, or one of a patch that has no action.
func (t *Template) Check() error {
	err := cmp.Or(t.err, t.syntaxErr)
	if _, isStatic := t.patch.(constant); isStatic && err == nil {
		_, _, err = t.applyPatch(newRun(nil, t.traits, t.limits), t.verbatim)
	}
	return err
}

// Volatile reports whether the template uses time or chance, so that its results must not be cached.
func (t *Template) Volatile() bool { return t.traits.volatile }

// Render makes the Application of one row, which it leaves unchanged.
func (t *Template) Render(params map[string]any) Result {
	r := newRun(params, t.traits, t.limits)
	name, document, err := t.renderFields(r)
	if err != nil {
		return Result{Name: name, Err: err}
	}
	var warnings []fieldpath.Warning
	if t.patch != nil {
		if document, warnings, err = t.applyPatch(r, document); err != nil {
			return Result{Name: name, Err: err}
		}
	}
	app := t.application(document)
	if size(app) > t.limits.MaxBytes {
		return Result{Name: app.Name, Err: at("spec", t.limits.tooLarge("the Application"))}
	}
	result := Result{Name: app.Name, App: app, Warnings: warnings}
	if len(r.gaps) > 0 || slices.ContainsFunc(telltales, func(text string) bool { return Contains(app, text) }) {
		result.Missing, warnings = t.leftovers(r, document)
		result.Warnings = append(result.Warnings, warnings...)
	}
	return result
}

// renderFields returns the Application before the patch.
func (t *Template) renderFields(r *run) (name string, document map[string]any, err error) {
	if len(r.params) == 0 { // Argo CD neither renders an empty row nor gives it the finalizer.
		name, _ = asMap(t.verbatim["metadata"])["name"].(string)
		return name, t.verbatim, t.err
	}
	name, err = renderString(r, t.name)
	if err := cmp.Or(t.err, t.syntaxErr, err); err != nil {
		return name, nil, err
	}
	rendered, err := t.metadata.render(r)
	if err != nil {
		return name, nil, err
	}
	spec, err := t.spec.render(r)
	if err != nil {
		return name, nil, err
	}
	metadata := map[string]any{"name": name}
	maps.Copy(metadata, asMap(rendered))
	if finalizers, _ := metadata["finalizers"].([]any); len(finalizers) == 0 && t.addFinalizer {
		metadata["finalizers"] = []any{argo.FinalizerResources}
	}
	return name, map[string]any{"metadata": metadata, "spec": spec}, nil
}

// application converts a document whose types have been checked.
func (t *Template) application(document map[string]any) *argo.Application {
	metadata := asMap(document["metadata"])
	app := &argo.Application{TypeMeta: applicationType, Spec: encode(argo.SpecShape, document["spec"])}
	app.Name, _ = metadata["name"].(string)
	app.Namespace = t.namespace
	app.Labels, app.Annotations = stringMap(metadata["labels"]), stringMap(metadata["annotations"])
	finalizers, _ := metadata["finalizers"].([]any)
	for _, finalizer := range finalizers {
		name, _ := finalizer.(string)
		app.Finalizers = append(app.Finalizers, name)
	}
	if operation := document["operation"]; operation != nil {
		app.Operation = encode(argo.OperationShape, operation)
	}
	return app
}

func stringMap(value any) map[string]string {
	entries := asMap(value)
	if len(entries) == 0 {
		return nil
	}
	converted := make(map[string]string, len(entries))
	for key, entry := range entries {
		converted[key], _ = entry.(string)
	}
	return converted
}

func size(app *argo.Application) int {
	return len(app.Name) + len(app.Spec) + len(app.Operation) + bytesOf(app.Labels) + bytesOf(app.Annotations)
}

func bytesOf(entries map[string]string) (total int) {
	for key, value := range entries {
		total += len(key) + len(value)
	}
	return total
}

// mergeTemplates returns the metadata and the spec that a generator's rows are rendered with. On a wrong type it still
// returns them, for the sake of the name.
func mergeTemplates(ofSet, ofGenerator json.RawMessage) (map[string]any, error) {
	var templates [2]map[string]any
	for i, raw := range []json.RawMessage{ofSet, ofGenerator} {
		if len(raw) > 0 && json.Unmarshal(raw, &templates[i]) != nil {
			return nil, at(templatePath, fmt.Errorf("must be a map with %q and %q", "metadata", "spec"))
		}
		argo.RemoveNulls(templates[i])
	}
	merged := asMap(overlay(templates[0], templates[1]))
	document := map[string]any{"metadata": merged["metadata"], "spec": merged["spec"]}
	if err := argo.ApplicationShape.Check("", document); err != nil {
		return document, at("", err)
	}
	delete(asMap(document["metadata"]), "namespace") // The set's always wins.
	return document, nil
}

// overlay lays a generator's template over the set's: maps are joined, and of other values the generator's wins unless
// it is empty.
func overlay(base, override any) any {
	switch override := override.(type) {
	case map[string]any:
		merged := map[string]any{}
		maps.Copy(merged, asMap(base))
		for key, value := range override {
			if key == "valuesObject" { // To Argo CD this is one value, not a map.
				merged[key] = value
			} else {
				merged[key] = overlay(merged[key], value)
			}
		}
		return merged
	case []any:
		if len(override) == 0 && base != nil {
			return base
		}
	default:
		if base != nil && (override == "" || override == false || override == 0.0) {
			return base
		}
	}
	return override
}
