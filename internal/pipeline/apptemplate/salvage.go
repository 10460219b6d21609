package apptemplate

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// SubscriptionPrefix starts the annotations of Argo CD Notifications.
const SubscriptionPrefix = "notifications.argoproj.io/subscri"

// Salvaged is what says whose Application a row would have been, as far as that renders although the row fails.
type Salvaged struct {
	Labels map[string]string
	// Subscriptions are the annotations that start with [SubscriptionPrefix].
	Subscriptions map[string]string
	// Incomplete says that the Application may have had further subscriptions.
	Incomplete bool
	Project    string
}

// Bytes is about the memory that it takes. It may be called on nil.
func (s *Salvaged) Bytes() int {
	if s == nil {
		return 0
	}
	return len(s.Project) + bytesOf(s.Labels) + bytesOf(s.Subscriptions)
}

// Salvage renders whose Application a row would have been. It takes those of the parameters that are known, which may be none.
func (t *Template) Salvage(params map[string]any) *Salvaged {
	r := newRun(params, t.traits, t.limits)
	isSubscription := func(key string) bool { return strings.HasPrefix(key, SubscriptionPrefix) }
	labels, _ := t.renderEntries(r, "labels", func(string) bool { return true })
	annotations, complete := t.renderEntries(r, "annotations", func(key string) bool { return isSubscription(key) || lacksValue(key) })
	metadata, patched := t.patchMetadata(r, labels, annotations)

	found := &Salvaged{Labels: metadata.Labels, Subscriptions: metadata.Annotations, Incomplete: !complete || !patched}
	maps.DeleteFunc(found.Labels, func(key, value string) bool { return lacksValue(key) || lacksValue(value) })
	maps.DeleteFunc(found.Subscriptions, func(key, value string) bool {
		unfinished := lacksValue(key) || isSubscription(key) && lacksValue(value)
		found.Incomplete = found.Incomplete || unfinished
		return unfinished || !isSubscription(key)
	})
	if project, _ := renderString(r, t.project); !lacksValue(project) {
		found.Project = project
	}
	return found
}

// RenderMetadata renders only the given labels and annotations of a row, which may work where [Template.Render] fails.
// It returns false unless they are what the whole Application would have had.
func (t *Template) RenderMetadata(params map[string]any, labelKeys, annotationKeys []string) (metav1.ObjectMeta, bool) {
	// A field that sets a parameter may decide what the others render to.
	if t.err != nil || t.traits.mutates || len(params) == 0 {
		return metav1.ObjectMeta{}, false
	}
	r := newRun(params, t.traits, t.limits)
	labels, allLabels := t.renderEntries(r, "labels", sets.New(labelKeys...).Has)
	annotations, allAnnotations := t.renderEntries(r, "annotations", sets.New(annotationKeys...).Has)
	metadata, patched := t.patchMetadata(r, labels, annotations)
	return metadata, patched && (allLabels || len(labelKeys) == 0) && (allAnnotations || len(annotationKeys) == 0)
}

// renderEntries renders the wanted entries of one map in the metadata, each by itself, and reports whether it can have
// missed none. All keys are rendered, since any may turn out to be wanted.
func (t *Template) renderEntries(r *run, field string, wanted func(key string) bool) (rendered map[string]any, complete bool) {
	var entries object
	for _, e := range entriesOf(t.metadata) {
		if name, _ := e.key.(constant); name.value == field {
			entries = entriesOf(e.value)
		}
	}
	rendered, complete = map[string]any{}, true
	for _, e := range entries {
		key, err := renderString(r, e.key)
		if err != nil {
			complete = false
		} else if wanted(key) {
			value, err := e.value.render(r)
			if text, isText := value.(string); err == nil && isText {
				rendered[key] = text
			} else {
				complete = false
			}
		}
	}
	return rendered, complete
}

// entriesOf returns the entries of a compiled map, also if it was folded into a constant.
func entriesOf(n node) object {
	entries, _ := n.(object)
	folded, _ := n.(constant)
	for key, value := range asMap(folded.value) {
		entries = append(entries, entry{constant{key}, constant{value}})
	}
	return entries
}

// patchMetadata applies the templatePatch to labels and annotations. If that fails, it returns them as they are, and false.
func (t *Template) patchMetadata(r *run, labels, annotations map[string]any) (_ metav1.ObjectMeta, ok bool) {
	metadata := map[string]any{"labels": labels, "annotations": annotations}
	if ok = t.patch == nil; !ok && t.err == nil {
		if patched, _, err := t.applyPatch(r, map[string]any{"metadata": metadata}); err == nil {
			metadata, ok = asMap(patched["metadata"]), true
		}
	}
	return metav1.ObjectMeta{Labels: stringMap(metadata["labels"]), Annotations: stringMap(metadata["annotations"])}, ok
}

// lacksValue reports whether a lenient template has left a gap for a missing parameter.
func lacksValue(text string) bool {
	return strings.Contains(text, noValue) || strings.Contains(text, "{{")
}
