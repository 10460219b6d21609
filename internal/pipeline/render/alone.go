package render

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// MetadataAlone renders only the given labels and annotations of a row, which may work where [Template.Render] fails.
// It returns false unless they are what the whole Application would have had.
func (t *Template) MetadataAlone(params map[string]any, labels, annotations []string) (metav1.ObjectMeta, bool) {
	// A field that sets a parameter may decide what the others render to.
	if t.err != nil || t.traits.mutates || len(params) == 0 {
		return metav1.ObjectMeta{}, false
	}
	r := newRun(params, t.traits, t.limits)
	metadata := map[string]any{}
	for field, keys := range map[string][]string{"labels": labels, "annotations": annotations} {
		var err error
		if metadata[field], err = renderEntries(r, t.metadata, field, keys); err != nil {
			return metav1.ObjectMeta{}, false
		}
	}
	if t.patch != nil {
		patched, _, err := t.applyPatch(r, map[string]any{"metadata": metadata})
		if err != nil {
			return metav1.ObjectMeta{}, false
		}
		metadata = asMap(patched["metadata"])
	}
	return metav1.ObjectMeta{Labels: stringMap(metadata["labels"]), Annotations: stringMap(metadata["annotations"])}, true
}

// renderEntries renders the entries with the given keys of one map in the metadata.
func renderEntries(r *run, metadata node, field string, keys []string) (map[string]any, error) {
	rendered := map[string]any{}
	if len(keys) == 0 {
		return rendered, nil
	}
	fields, err := pick(r, metadata, []string{field})
	if err != nil {
		return nil, err
	}
	entries, err := pick(r, fields[field], keys)
	if err != nil {
		return nil, err
	}
	for key, value := range entries {
		if rendered[key], err = value.render(r); err != nil {
			return nil, err
		}
	}
	return rendered, nil
}

// pick returns the values of a map that have the given keys. All keys are rendered, since any may turn out to be one of them.
func pick(r *run, from node, keys []string) (map[string]node, error) {
	picked := map[string]node{}
	switch from := from.(type) {
	case constant:
		for _, key := range keys {
			if value, found := asMap(from.value)[key]; found {
				picked[key] = constant{value}
			}
		}
	case object:
		for _, e := range from {
			key, err := renderString(r, e.key)
			if err != nil {
				return nil, err
			}
			if slices.Contains(keys, key) {
				picked[key] = e.value
			}
		}
	}
	return picked, nil
}
