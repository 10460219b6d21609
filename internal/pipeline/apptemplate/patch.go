package apptemplate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

// maxUnknownFields bounds the warnings of one patch.
const maxUnknownFields = 100

// applyPatch renders the templatePatch and merges it into a copy of the document.
func (t *Template) applyPatch(r *run, document map[string]any) (patched map[string]any, warnings []fieldpath.Warning, err error) {
	source, err := renderString(r, t.patch)
	if err != nil {
		return nil, nil, err
	}
	patch, err := parsePatch(r, source)
	if err != nil {
		return nil, nil, t.patchError(r, source, err)
	}
	warnings = keepKnownFields("", patch, document, argo.ApplicationShape)
	warnings = warnings[:min(len(warnings), maxUnknownFields)]
	if patched, err = mergePatch(document, patch); err != nil {
		return nil, nil, t.patchError(r, source, err)
	}
	spec := asMap(patched["spec"])
	if spec != nil {
		spec["project"] = asMap(document["spec"])["project"]
	}
	if hasSource(asMap(document["spec"])) && !hasSource(spec) {
		return nil, nil, t.patchError(r, "", errors.New("spec: the patch removes the only source; a key with nothing under it deletes its field"))
	}
	return patched, warnings, nil
}

func hasSource(spec map[string]any) bool {
	return spec["source"] != nil || spec["sources"] != nil || spec["sourceHydrator"] != nil
}

// patchError blames a missing parameter if the rendered patch has one, since its text is seldom of the field's type.
func (t *Template) patchError(r *run, rendered string, err error) error {
	if _, hasReason := errors.AsType[*appsetstatus.Error](err); hasReason {
		return at(patchPath, err)
	}
	for _, found := range slices.Concat(t.placeholdersIn(r, patchPath, rendered), t.tagsIn(r, patchPath, rendered)) {
		if found.missing {
			return at(patchPath, appsetstatus.Errorf(appsetstatus.ReasonMissingParameter, "%s; %v", found.why, err))
		}
	}
	return at(patchPath, appsetstatus.Errorf(appsetstatus.ReasonInvalidPatch, "%v", err))
}

func parsePatch(r *run, source string) (patch map[string]any, err error) {
	encoded := []byte(source)
	if !strings.HasPrefix(strings.TrimSpace(source), "{") {
		// [Template.Check] reads a static patch outside any worker.
		if exceeds, err := AliasesExceed(encoded, int64(r.MaxBytes)); err != nil {
			return nil, err
		} else if exceeds {
			return nil, r.tooLarge("the YAML with its aliases expanded")
		}
		if encoded, err = yamlToJSON(source); err != nil {
			return nil, err
		}
	}
	var value any
	if err := utiljson.Unmarshal(encoded, &value); err != nil {
		return nil, fmt.Errorf(`a patch that starts with "{" must be JSON: %w`, err)
	}
	if patch = asMap(value); patch == nil && value != nil {
		return nil, errors.New("must be a map of an Application's fields")
	}
	for _, key := range []string{"metadata", "spec"} {
		if value, found := patch[key]; found && value == nil {
			return nil, fmt.Errorf("%s: has nothing under it, which would delete the whole %s", key, key)
		}
	}
	return patch, nil
}

// keepKnownFields removes from a patch the fields that neither we nor the template know, and returns a warning for each.
// No schema has checked a patch, and a field that the API server drops would look like drift for ever.
func keepKnownFields(path string, patch, template any, shape *argo.Shape) (warnings []fieldpath.Warning) {
	if shape == nil {
		return nil
	}
	if items, ok := patch.([]any); ok {
		// The patch replaces the list, so any item of the template may vouch for a field.
		var vouched any
		originals, _ := template.([]any)
		for _, original := range originals {
			vouched = overlay(vouched, original)
		}
		for i, item := range items {
			warnings = append(warnings, keepKnownFields(argo.ItemPath(path, i), item, vouched, shape.Element())...)
		}
		return warnings
	}
	entries, known := asMap(patch), shape.FieldNames()
	if known == nil {
		return nil
	}
	for _, key := range keysOf(entries) {
		value := entries[key]
		// Like Argo CD, take repoUrl for repoURL.
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			delete(entries, key)
			entries[known[i]] = value
			warnings = append(warnings, keepKnownFields(argo.FieldPath(path, known[i]), value, asMap(template)[known[i]], shape.Field(known[i]))...)
		} else if asMap(template)[key] == nil && !strings.HasPrefix(key, "$") {
			delete(entries, key)
			warnings = append(warnings, warningAt(patchPath, argo.FieldPath(path, key)+": unknown field, ignored"+suggest("", key, known)))
		}
	}
	return warnings
}

func mergePatch(document, patch map[string]any) (merged map[string]any, err error) {
	if err := argo.ApplicationShape.Check("", patch); err != nil {
		return nil, err
	}
	defer func() { // The library trusts the types of its directives.
		if cause := recover(); cause != nil {
			err = panicError(cause)
		}
	}()
	merged, err = strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(cloneMap(document), patch, mergeRules{})
	argo.RemoveNulls(merged)
	return merged, err
}

// mergeRules merges maps at any depth and metadata.finalizers, and replaces every other list.
type mergeRules struct{ path string }

func (m mergeRules) Name() string { return m.path }

func (m mergeRules) LookupPatchMetadataForStruct(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	return mergeRules{argo.FieldPath(m.path, key)}, strategicpatch.PatchMeta{}, nil
}

func (m mergeRules) LookupPatchMetadataForSlice(key string) (strategicpatch.LookupPatchMeta, strategicpatch.PatchMeta, error) {
	var meta strategicpatch.PatchMeta
	if m.path == "metadata" && key == "finalizers" {
		meta.SetPatchStrategies([]string{"merge"})
	}
	return mergeRules{argo.FieldPath(m.path, key)}, meta, nil
}
