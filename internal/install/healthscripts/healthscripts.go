// Package healthscripts chooses the health scripts to put into argocd-cm, for health export and for the chart.
package healthscripts

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/lua"
)

var groupAndKind = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*)/([A-Z][A-Za-z0-9]*)$`)

// Kinds returns the kinds that the project has a script for.
func Kinds() (kinds []string) {
	for _, key := range slices.Sorted(maps.Keys(health.ConfigMapData())) {
		kinds = append(kinds, kindOfKey(key))
	}
	return kinds
}

func kindOfKey(key string) string {
	_, kind, _ := strings.Cut(key, "_")
	return kind
}

// Select returns the keys of argocd-cm for the project's scripts for some kinds, for add-ons given as GROUP/KIND, and for
// the user's own scripts given as GROUP/KIND=BASE64.
func Select(kinds, addons, own []string) (map[string]string, error) {
	known := Kinds()
	for _, kind := range kinds {
		if !slices.Contains(known, kind) {
			return nil, fmt.Errorf("there is no script for %q, only for %s", kind, strings.Join(known, ", "))
		}
	}
	var addonKinds []schema.GroupKind
	for _, addon := range addons {
		match := groupAndKind.FindStringSubmatch(addon)
		if match == nil {
			return nil, fmt.Errorf("--addon %q: want GROUP/KIND, such as addons.example.com/Dashboard", addon)
		}
		addonKinds = append(addonKinds, schema.GroupKind{Group: match[1], Kind: match[2]})
	}
	data := health.ConfigMapData(addonKinds...)
	for key := range health.ConfigMapData() {
		if !slices.Contains(kinds, kindOfKey(key)) {
			delete(data, key)
		}
	}
	return data, addEncodedScripts(data, own)
}

// addEncodedScripts takes GROUP/KIND=BASE64. In plain text, Kubernetes would expand each $(NAME) of an argument.
func addEncodedScripts(data map[string]string, scripts []string) error {
	for _, script := range scripts {
		kind, encoded, _ := strings.Cut(script, "=")
		source, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return fmt.Errorf("--script %s: %w", kind, err)
		}
		keys, err := health.ConfigMapKeys(kind, string(source), lua.Default)
		if err != nil {
			return fmt.Errorf("healthScripts.custom: %w", err)
		}
		maps.Copy(data, keys)
	}
	return nil
}

// FromFolder returns the keys of argocd-cm for DIR/GROUP/KIND/health.lua and DIR/KIND/health.lua.
func FromFolder(dir string, environment lua.Environment) (map[string]string, error) {
	folder := os.DirFS(dir)
	ofCore, _ := fs.Glob(folder, "*/health.lua") // The patterns are well formed.
	ofGroups, _ := fs.Glob(folder, "*/*/health.lua")
	data := map[string]string{}
	for _, file := range append(ofCore, ofGroups...) {
		source, err := fs.ReadFile(folder, file)
		if err != nil {
			return nil, err
		}
		keys, err := health.ConfigMapKeys(path.Dir(file), string(source), environment)
		if err != nil {
			return nil, err
		}
		maps.Copy(data, keys)
	}
	if len(data) == 0 {
		return nil, errors.New("it has no GROUP/KIND/health.lua")
	}
	return data, nil
}
