package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/lua"
)

// EvalOptions are the flags of health eval.
type EvalOptions struct {
	Files  []string
	Format string
	// Script, ConfigMap and Folder are paths that the scripts come from.
	Script, ConfigMap, Folder string
	Libraries                 lua.Environment
	// NamedHooks and HookFiles run the controller's hooks in place of the scripts.
	NamedHooks    bool
	HookFiles     healthtest.HookFiles
	HookNamespace string
}

// EvalHealth prints the health of the objects in the files and the arguments.
func (e *Environment) EvalHealth(ctx context.Context, args []string, options EvalOptions) error {
	if options.NamedHooks || options.HookFiles != (healthtest.HookFiles{}) {
		return (&hookRun{env: e, EvalOptions: options}).run(ctx, args)
	}
	scripts, err := options.loadScripts()
	if err != nil {
		return err
	}
	objects, err := e.readObjects(ctx, options.Files, args)
	if err != nil {
		return err
	}
	return e.evaluate(scripts, objects, options.Format)
}

func (o EvalOptions) loadScripts() (health.Scripts, error) {
	switch {
	case o.Script != "":
		source, err := os.ReadFile(o.Script)
		return health.FromSource(o.Script, string(source), o.Libraries), err
	case o.ConfigMap == "" && o.Folder == "":
		return health.FromFolder(lua.Scripts(), o.Libraries)
	case o.Folder == "" && o.Libraries == lua.OpenLibs:
		return nil, errors.New("--open-libs does not apply to --argocd-cm: set resource.customizations.useOpenLibs.GROUP_KIND in that file")
	}
	var overrides, bundled health.Scripts
	var err error
	if o.ConfigMap != "" {
		if overrides, err = scriptsInConfigMap(o.ConfigMap); err != nil {
			return nil, fmt.Errorf("--argocd-cm %s: %w", o.ConfigMap, err)
		}
	}
	if o.Folder != "" {
		if bundled, err = health.FromFolder(os.DirFS(o.Folder), o.Libraries); err == nil && len(bundled) == 0 {
			err = errors.New("it has no GROUP/KIND/health.lua")
		}
		if err != nil {
			return nil, fmt.Errorf("--scripts %s: %w", o.Folder, err)
		}
	}
	return append(overrides, bundled...), nil
}

func scriptsInConfigMap(path string) (health.Scripts, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var configMap struct {
		Kind string            `json:"kind"`
		Data map[string]string `json:"data"`
	}
	if err := yaml.Unmarshal(content, &configMap); err != nil {
		return nil, err
	}
	if configMap.Kind != "ConfigMap" && (configMap.Kind != "" || configMap.Data == nil) {
		return nil, errors.New("it is neither a ConfigMap nor a patch with data")
	}
	return health.FromConfigMap(configMap.Data)
}

// evaluation is one object's health. The status is empty where nothing checks its kind, or its script gave no verdict.
type evaluation struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	engine.HealthStatus
}

func (e *Environment) evaluate(scripts health.Scripts, objects []*unstructured.Unstructured, format string) error {
	var results []evaluation
	var verdict error
	var hint string
	for _, object := range objects {
		status, err := engine.GetResourceHealth(object, scripts)
		switch {
		case err != nil:
			verdict, hint = Failed(nil), cmp.Or(hint, libraryHint(err))
		case status == nil:
			status = &engine.HealthStatus{Message: "no health check here, but Argo CD may bundle one (see --scripts); without one, a wave does not wait for it"}
		case status.Status == "":
			status.Message = "the script gave no verdict: this counts as Healthy, but holds a wave"
		}
		results = append(results, evaluation{object.GetKind(), object.GetNamespace(), object.GetName(), *status})
	}
	if err := printEvaluations(e.Out, results, format); err != nil {
		return err
	}
	if hint != "" {
		_, _ = fmt.Fprintln(e.ErrOut, hint)
	}
	return verdict
}

func printEvaluations(out io.Writer, results []evaluation, format string) error {
	if format == "json" {
		text, err := view.JSON(results)
		if err == nil {
			_, err = io.WriteString(out, text)
		}
		return err
	}
	for _, result := range results {
		line := result.Kind + "/" + result.Name
		for _, part := range []string{string(result.Status), result.Message} {
			if part != "" {
				line += ": " + part
			}
		}
		if _, err := fmt.Fprintln(out, view.Text(line)); err != nil {
			return err
		}
	}
	return nil
}
