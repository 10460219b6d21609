package main

import (
	"fmt"
	"log"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// interfaces has the TypeScript of each struct, by name.
type interfaces map[string]string

func types(phases []string) string {
	found := interfaces{}
	for _, root := range []any{webui.Update{}, webui.Settings{}, webui.Request{}, webui.Answer{}, webui.Rules{}, appsetstatus.Shard{}, setclient.HistoryLine{}} {
		found.spell(reflect.TypeOf(root))
	}
	text := `export type Phase = "` + strings.Join(phases, `" | "`) + "\";\n"
	for _, name := range slices.Sorted(maps.Keys(found)) {
		text += fmt.Sprintf("\nexport interface %s {\n%s}\n", name, found[name])
	}
	return text
}

// spell returns the type that encoding/json makes of a Go type.
func (found interfaces) spell(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[metav1.Time]():
		return "string"
	case reflect.TypeFor[metav1.ConditionStatus]():
		return `"True" | "False" | "Unknown"`
	case reflect.TypeFor[setclient.Phase]():
		return "Phase"
	}
	switch t.Kind() {
	case reflect.String:
		return "string"
	case reflect.Bool:
		return "boolean"
	case reflect.Int, reflect.Int64:
		return "number"
	case reflect.Pointer:
		return found.spell(t.Elem())
	case reflect.Slice:
		return found.spell(t.Elem()) + "[]"
	case reflect.Struct:
		found[t.Name()] = found.fields(t)
		return t.Name()
	default:
		log.Fatalf("%s has no TypeScript type", t)
		return ""
	}
}

func (found interfaces) fields(t reflect.Type) (text string) {
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, _, omitted := strings.Cut(field.Tag.Get("json"), ",omit")
		if omitted {
			name += "?"
		}
		text += fmt.Sprintf("  %s: %s;\n", name, found.spell(field.Type))
	}
	return text
}
