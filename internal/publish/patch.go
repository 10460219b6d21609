package publish

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
)

// statusPatch returns nil if there is nothing to write.
func (p *Publisher) statusPatch(wanted argo.SetStatus) (json.RawMessage, error) {
	changes, err := changedFields(p.set.Status, wanted)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	patch, err := json.Marshal(changes)
	// The CRD of an older Argo CD prunes the fields that it does not know. What is left of the patch then would only be pruned again.
	if err != nil || p.lastPatch == p.set.ResourceVersion+fingerprint.Hex(string(patch), sha256.Size) {
		return nil, err
	}
	return patch, nil
}

func (p *Publisher) patchStatus(ctx context.Context, patch json.RawMessage) error {
	if patch == nil {
		return nil
	}
	body := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":%s}`, p.set.ResourceVersion, patch)
	written := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: p.set.Namespace, Name: p.set.Name}}
	if err := p.API.Status().Patch(ctx, written, client.RawPatch(types.MergePatchType, body)); err != nil {
		return p.explainRefusal(ctx, fmt.Errorf("writing the status: %w", err))
	}
	warning := p.CRDWarning()
	p.lastPatch = written.ResourceVersion + fingerprint.Hex(string(patch), sha256.Size)
	p.remember(written, written.ObjectMeta)
	if p.CRDWarning() != warning {
		return ErrOutdated // The CRD is not as the status assumed, which may then belong elsewhere.
	}
	return nil
}

// changedFields returns a merge patch with the top-level fields that differ. It never names a field that we do not know.
func changedFields(stored, wanted argo.SetStatus) (map[string]json.RawMessage, error) {
	before, after := statusFields(&stored), statusFields(&wanted)
	changes := map[string]json.RawMessage{}
	for name := range after {
		if reflect.DeepEqual(before[name], after[name]) {
			continue
		}
		old, oldErr := json.Marshal(before[name])
		patch, err := json.Marshal(after[name])
		merges := err == nil && old[0] == '{' && patch[0] == '{'
		if merges {
			// A merge patch merges objects, so a key that is gone must be named.
			patch, err = jsonpatch.CreateMergePatch(old, patch)
		}
		if err := errors.Join(oldErr, err); err != nil {
			return nil, fmt.Errorf("encoding status.%s: %w", name, err)
		}
		if !bytes.Equal(old, patch) && (!merges || string(patch) != "{}") {
			changes[name] = patch
		}
	}
	// A summary of zeros reads the same as none, but users want to see it.
	if _, changed := changes["observedGeneration"]; changed {
		changes["summary"], _ = json.Marshal(wanted.Summary)
	}
	return changes, nil
}

// statusFields returns the fields by their names in JSON, with nil for one that is left out.
func statusFields(s *argo.SetStatus) map[string]any {
	fields, status := map[string]any{}, reflect.ValueOf(s).Elem()
	for _, field := range storedFields {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := status.FieldByIndex(field.Index)
		empty := value.IsZero() && value.Kind() != reflect.Struct || value.Kind() == reflect.Slice && value.Len() == 0
		if fields[name] = nil; !empty {
			fields[name] = value.Interface()
		}
	}
	fields["conditions"] = storedConditions(s.Conditions)
	return fields
}

var storedFields = slices.DeleteFunc(reflect.VisibleFields(reflect.TypeFor[argo.SetStatus]()), func(field reflect.StructField) bool { return field.Anonymous })

// storedCondition always has a message, as Argo CD's schema demands, also where another writer left it empty.
type storedCondition struct {
	appsetstatus.Condition
	Message string `json:"message"`
}

func storedConditions(conditions []appsetstatus.Condition) (stored []storedCondition) {
	for _, condition := range conditions {
		stored = append(stored, storedCondition{condition, condition.Message})
	}
	return stored
}
