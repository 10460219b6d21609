package render

import (
	"maps"
	"strings"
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
	bytes := len(s.Project)
	for _, entries := range [...]map[string]string{s.Labels, s.Subscriptions} {
		for key, value := range entries {
			bytes += len(key) + len(value)
		}
	}
	return bytes
}

// Salvager renders the fields of [Salvaged] one by one, so that no fault elsewhere in the template stops them.
type Salvager struct {
	template            *Template
	labels, annotations []loneEntry
	project             loneText
}

type loneEntry struct{ key, value loneText }

// loneText has no value if it does not parse.
type loneText struct{ value *Value }

// Salvager parses the fields again, each by itself.
func (t *Template) Salvager() *Salvager {
	text := func(source any) loneText {
		value, _ := CompileValue(source, t.dialect, t.limits) // Each row reports the error.
		return loneText{value}
	}
	entries := func(field string) (compiled []loneEntry) {
		written := asMap(asMap(t.verbatim["metadata"])[field])
		for _, key := range keysOf(written) {
			compiled = append(compiled, loneEntry{text(key), text(written[key])})
		}
		return compiled
	}
	return &Salvager{template: t, labels: entries("labels"), annotations: entries("annotations"), project: text(asMap(t.verbatim["spec"])["project"])}
}

// Salvage takes those of a row's parameters that are known, which may be none.
func (s *Salvager) Salvage(params map[string]any) *Salvaged {
	found := &Salvaged{}
	found.Project, _ = s.project.render(params)
	labels, _ := renderLone(s.labels, "", params)
	subscriptions, complete := renderLone(s.annotations, SubscriptionPrefix, params)
	metadata := map[string]any{"labels": labels, "annotations": subscriptions}
	if t := s.template; t.patch != nil && (t.err != nil || t.syntaxErr != nil) {
		complete = false
	} else if t.patch != nil {
		patched, _, err := t.applyPatch(newRun(params, t.traits, t.limits), map[string]any{"metadata": metadata})
		if err == nil {
			metadata = asMap(patched["metadata"])
		}
		complete = complete && err == nil
	}
	found.Labels = stringMap(metadata["labels"])
	found.Subscriptions = stringMap(metadata["annotations"])
	maps.DeleteFunc(found.Subscriptions, func(key, _ string) bool { return !strings.HasPrefix(key, SubscriptionPrefix) })

	unfinished := func(key, value string) bool { return lacksValue(key) || lacksValue(value) }
	before := len(found.Subscriptions)
	maps.DeleteFunc(found.Labels, unfinished)
	maps.DeleteFunc(found.Subscriptions, unfinished)
	found.Incomplete = !complete || len(found.Subscriptions) < before
	return found
}

// renderLone renders the entries whose keys have the prefix, and reports whether it can have missed none.
func renderLone(entries []loneEntry, prefix string, params map[string]any) (rendered map[string]any, complete bool) {
	rendered = map[string]any{}
	complete = true
	for _, e := range entries {
		key, ok := e.key.render(params)
		if ok && !strings.HasPrefix(key, prefix) {
			continue
		}
		if value, valueOK := e.value.render(params); ok && valueOK {
			rendered[key] = value
		} else {
			complete = false
		}
	}
	return rendered, complete
}

func (t loneText) render(params map[string]any) (string, bool) {
	if t.value == nil {
		return "", false
	}
	value, err := t.value.Render(params)
	text, isText := value.(string)
	if err != nil || !isText || lacksValue(text) {
		return "", false
	}
	return text, true
}

// lacksValue reports whether a lenient template has left a gap for a missing parameter.
func lacksValue(text string) bool {
	return strings.Contains(text, "<no value>") || strings.Contains(text, "{{")
}
