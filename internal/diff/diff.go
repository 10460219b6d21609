// Package diff works out the patch that brings a live Application to the desired state, sparing the fields that its set
// preserves or ignores.
package diff

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Rules say which parts of a set's live Applications an update leaves alone. They are safe for concurrent use.
type Rules struct {
	preserved argo.PreservedFields
	ignored   []ignoreRule
}

// NewRules joins a set's rules with the controller's preserved fields. A faulty rule fails each Diff that it applies to.
func NewRules(spec *argo.SetSpec, global argo.PreservedFields) *Rules {
	return &Rules{preserved: joinPreserved(spec.PreservedFields, global), ignored: compileIgnoreRules(spec.IgnoreApplicationDifferences)}
}

// Change is what it takes to bring a live Application to the desired state.
type Change struct {
	// Patch is a JSON merge patch, and nil if there is nothing to do.
	Patch map[string]any
	// Fields are the sorted paths that differ, such as spec.source.targetRevision.
	Fields      []string
	SpecChanged bool
}

// Diff compares a live Application with the desired one, and changes neither. A pause or a pin is no difference.
func (r *Rules) Diff(live, desired *argo.Application) (Change, error) {
	ignored, err := rulesFor(r.ignored, desired.Name)
	if err != nil {
		return Change{}, err
	}
	live = live.Resumed().Unpinned()
	current, wanted := contentOf(live), r.preserve(live, desired)
	if wanted.equal(current) {
		return Change{}, nil
	}
	if len(ignored) == 0 && bytes.Equal(current.spec, wanted.spec) {
		current.spec, wanted.spec = nil, nil // Decoding them would be most of the work.
	}
	before, err := current.document(desired)
	if err != nil {
		return Change{}, err
	}
	after, err := wanted.document(desired)
	if err != nil {
		return Change{}, err
	}
	if len(ignored) > 0 {
		if after, err = keepIgnored(ignored, before, after); err != nil {
			return Change{}, err
		}
	}
	var change Change
	change.Patch = change.compareMaps("", before, after)
	change.SpecChanged = change.Patch["spec"] != nil
	slices.Sort(change.Fields)
	return change, nil
}

// content is the part of an Application that a set decides.
type content struct {
	labels, annotations map[string]string
	finalizers          []string
	spec, operation     json.RawMessage
}

func contentOf(app *argo.Application) content {
	return content{app.Labels, app.Annotations, app.Finalizers, app.Spec, app.Operation}
}

func (c content) equal(other content) bool {
	return bytes.Equal(c.spec, other.spec) && bytes.Equal(c.operation, other.operation) && slices.Equal(c.finalizers, other.finalizers) &&
		maps.Equal(c.labels, other.labels) && maps.Equal(c.annotations, other.annotations)
}

// document returns the content as decoded JSON in normal form, under the name of the given Application.
func (c content) document(named *argo.Application) (map[string]any, error) {
	encoded, err := json.Marshal(map[string]any{
		"apiVersion": argo.GroupVersion.String(), "kind": "Application", "spec": c.spec, "operation": c.operation,
		"metadata": map[string]any{
			"name": named.Name, "namespace": named.Namespace, "labels": c.labels, "annotations": c.annotations, "finalizers": c.finalizers,
		},
	})
	if err != nil {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonRejected, "spec: %v", err)
	}
	document, err := decodeDocument(encoded)
	if err != nil {
		return nil, err
	}
	return normalize(document)
}

// normalize returns a copy of a document in the form that Argo CD would write. It has labels and annotations even if
// they are empty, so that a patch removes keys one by one.
func normalize(document map[string]any) (map[string]any, error) {
	normal, err := decodeDocument(argo.ApplicationShape.AppendJSON(nil, document))
	if err != nil {
		return nil, err
	}
	metadata, _ := normal["metadata"].(map[string]any)
	normal["metadata"] = overlayKeys(map[string]any{"labels": map[string]any{}, "annotations": map[string]any{}}, metadata)
	return normal, nil
}

// decodeDocument keeps numbers as they are spelt: a list is written back whole, with the large integers in it.
func decodeDocument(encoded []byte) (document map[string]any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonRejected, "spec: %v", err)
	}
	return document, nil
}

// compareMaps returns the merge patch between two maps, or nil. Null equals absent, since a merge patch cannot set it.
func (c *Change) compareMaps(path string, before, after map[string]any) map[string]any {
	patch := map[string]any{}
	for key := range overlayKeys(before, after) {
		if reflect.DeepEqual(before[key], after[key]) {
			continue
		}
		field := argo.FieldPath(path, key)
		oldMap, wasMap := before[key].(map[string]any)
		newMap, isMap := after[key].(map[string]any)
		if !wasMap || !isMap {
			patch[key] = after[key]
			c.noteDifference(field, before[key], after[key])
		} else if inner := c.compareMaps(field, oldMap, newMap); inner != nil {
			patch[key] = inner
		}
	}
	if len(patch) == 0 {
		return nil
	}
	return patch
}

// noteDifference names the fields in which two unequal values differ, within the items of a list that kept its length.
func (c *Change) noteDifference(path string, before, after any) {
	noted := len(c.Fields)
	switch before := before.(type) {
	case map[string]any:
		if after, ok := after.(map[string]any); ok {
			c.compareMaps(path, before, after)
		}
	case []any:
		if after, ok := after.([]any); ok && len(before) == len(after) && !strings.HasPrefix(path, "metadata.") {
			for i := range before {
				if !reflect.DeepEqual(before[i], after[i]) {
					c.noteDifference(argo.ItemPath(path, i), before[i], after[i])
				}
			}
		}
	}
	if len(c.Fields) == noted {
		c.Fields = append(c.Fields, path)
	}
}

// overlayKeys returns a map with the keys of both, and the value of b where they share one.
func overlayKeys(a, b map[string]any) map[string]any {
	union := make(map[string]any, len(a))
	maps.Copy(union, a)
	maps.Copy(union, b)
	return union
}
