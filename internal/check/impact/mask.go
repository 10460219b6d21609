package impact

import (
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/reposerver"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

// random stands for what differs between two renderings.
const random = "(random)"

var (
	lines = regexp.MustCompile(`[^\n]+|\n`)
	// words leaves base64 and UUIDs whole.
	words = regexp.MustCompile(`[\w+/=-]+|[^\w+/=-]`)
	// segments finds the parts of a path or an assignment. In base64 it finds others each time, which randomRun joins again.
	segments  = regexp.MustCompile(`[^/=]+|[/=]`)
	randomRun = regexp.MustCompile(`\(random\)([/=]*\(random\))*=*`)
)

// markRandom overwrites what another rendering has otherwise, and names those fields.
func markRandom(objects, again []reposerver.Object) (fields []string) {
	for i, object := range objects {
		if len(objects) == len(again) {
			markValue(object, again[i], "", func(path string) { fields = append(fields, fmt.Sprint(object["kind"], " ", path)) })
		}
	}
	return fields
}

func markValue(value, again any, path string, found func(path string)) any {
	switch value := value.(type) {
	case map[string]any:
		if again, ok := again.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(value)) {
				value[key] = markValue(value[key], again[key], argo.FieldPath(path, key), found)
			}
			return value
		}
	case []any:
		if again, ok := again.([]any); ok && len(again) == len(value) {
			for i := range value {
				value[i] = markValue(value[i], again[i], argo.ItemPath(path, i), found)
			}
			return value
		}
	case string:
		if again, ok := again.(string); ok && again != value {
			found(path)
			return randomRun.ReplaceAllString(markText(value, again, lines, words, segments), random)
		}
	}
	if reflect.DeepEqual(value, again) {
		return value
	}
	found(path)
	return random
}

// markText keeps the parts that both texts have, so that a random word hides no edit of the file that it is in.
func markText(text, again string, splitters ...*regexp.Regexp) string {
	if text == again {
		return text
	}
	if len(splitters) == 0 || strings.HasPrefix(text, "-----BEGIN") { // The start of a key is the same only by chance.
		return random
	}
	parts, others := splitters[0].FindAllString(text, -1), splitters[0].FindAllString(again, -1)
	if len(parts) != len(others) {
		return random
	}
	for i := range parts {
		parts[i] = markText(parts[i], others[i], splitters[1:]...)
	}
	return strings.Join(parts, "")
}

func isSecret(object reposerver.Object) bool { return object["kind"] == "Secret" }

// decodeSecrets decodes the data of Secrets in place, for their random parts to be told from the rest.
func decodeSecrets(objects []reposerver.Object) []reposerver.Object {
	for _, object := range objects {
		data, _ := object["data"].(map[string]any)
		for key, value := range data {
			if decoded, err := base64.StdEncoding.DecodeString(fmt.Sprint(value)); err == nil && isSecret(object) {
				data[key] = string(decoded)
			}
		}
	}
	return objects
}

// maskSecret returns a Secret without its values, and any other object as it is. It marks the values that the old
// Secret, which may be nil, has otherwise.
func maskSecret(object, old reposerver.Object) reposerver.Object {
	if !isSecret(object) {
		return object
	}
	masked := runtime.DeepCopyJSON(object)
	mask := func(path ...string) {
		value, exists, _ := unstructured.NestedFieldNoCopy(object, path...)
		previous, existed, _ := unstructured.NestedFieldNoCopy(old, path...)
		shown := redact.Mask
		if value == random {
			shown = random
		} else if existed && !reflect.DeepEqual(previous, value) {
			shown += " (changed)"
		}
		if exists && value != nil {
			_ = unstructured.SetNestedField(masked, shown, path...) // The path exists.
		}
	}
	mask("metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	for field, value := range object {
		values, isMap := value.(map[string]any)
		switch {
		case slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field):
		case !isMap:
			mask(field)
		default:
			for key := range values {
				mask(field, key)
			}
		}
	}
	return masked
}

// withoutSecrets masks the Secrets so that they stay valid.
func withoutSecrets(objects []reposerver.Object) []reposerver.Object {
	masked := make([]reposerver.Object, len(objects))
	for i, object := range objects {
		masked[i] = runtime.DeepCopyJSON(maskSecret(object, nil))
		if data, _ := masked[i]["data"].(map[string]any); isSecret(object) {
			for key := range data {
				data[key] = base64.StdEncoding.EncodeToString([]byte(redact.Mask))
			}
		}
	}
	return masked
}
