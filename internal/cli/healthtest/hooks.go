package healthtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus/hooks"
	"github.com/appsetstatus/appsetstatus/lua"
)

// HookFiles names the hooks of a set, each as a Lua file or as the manifest of a ConfigMap with one key.
type HookFiles struct {
	Set         string `json:"set"`
	Application string `json:"application"`
}

// Load reads the hooks into an input. Their paths are relative to a directory.
func (f HookFiles) Load(dir string) (in hooks.Input, err error) {
	var setErr, applicationErr error
	in.SetHook, setErr = readHook(dir, f.Set)
	in.ApplicationHook, applicationErr = readHook(dir, f.Application)
	return in, errors.Join(setErr, applicationErr)
}

func readHook(dir, path string) (hooks.Script, error) {
	if path == "" {
		return hooks.Script{}, nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if !slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
		source, err := os.ReadFile(path)
		return hooks.Script{Name: path, Source: strings.TrimPrefix(string(source), "\uFEFF")}, err
	}
	var configMap struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Data     map[string]string `json:"data"`
	}
	if err := readYAML(path, &configMap); err != nil {
		return hooks.Script{}, fmt.Errorf("%s: %w", path, err)
	}
	for key, source := range configMap.Data {
		if len(configMap.Data) == 1 {
			return hooks.Script{Name: configMap.Metadata.Name + "/" + key, Source: source}, nil
		}
	}
	return hooks.Script{}, fmt.Errorf("%s is not a ConfigMap with one key", path)
}

// WithObjects returns the input with the set and the Applications among some objects.
func WithObjects(in hooks.Input, objects []*unstructured.Unstructured) (hooks.Input, error) {
	for _, object := range objects {
		encoded, err := object.MarshalJSON()
		switch {
		case err != nil:
			return in, err
		case object.GetKind() == "Application":
			in.Applications = append(in.Applications, encoded)
		case object.GetKind() != "ApplicationSet":
		case in.Set != nil:
			return in, errors.New("hooks run on one ApplicationSet at a time")
		default:
			in.Set = encoded
		}
	}
	if in.Set == nil && in.Applications == nil {
		return in, errors.New("hooks need an ApplicationSet or an Application")
	}
	return in, nil
}

// runHooks returns the verdict on the set, or on the only Application if the set has no hook.
func (r runner) runHooks(ctx context.Context, test Case) (lua.Result, error) {
	in, err := r.hooks.Load(r.dir)
	if err != nil {
		return lua.Result{}, err
	}
	objects, err := ReadObjects(test.InputPath)
	if err != nil {
		return lua.Result{}, err
	}
	if in, err = WithObjects(in, objects); err != nil {
		return lua.Result{}, err
	}
	out, err := hooks.Evaluate(ctx, in)
	if err == nil && r.hooks.Set == "" && len(out.Applications) == 1 {
		return out.Applications[0].Result, nil
	}
	return out.Set.Result, err
}
