package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/lua"
)

func newHealthEvalCommand(env *environment) *cobra.Command {
	var (
		choice scriptChoice
		format outputFormat
		files  []string
		hooks  = hookRun{env: env}
	)
	cmd := &cobra.Command{
		Use:   "eval (FILE | - | TYPE/NAME)...",
		Short: "Print the health of objects as Argo CD would judge it",
		Long: `Print the health of the objects in a file, on standard input or in the cluster, as Argo CD would judge it.

The scripts are those of 'health export' unless others are given. A kind without a script gets gitops-engine's own
check, if there is one. Scripts get the libraries that they would get in argocd-cm: no string, math or os.
With --hooks, --set-hook or --application-hook, the controller's hooks run instead, with its inputs and limits.
The exit code is 0 whatever the health, and 1 if a script fails.`,
		Example: `  # A live set
  appsetstatus health eval applicationset/shop -n argocd

  # A script in the making, on an object in a file
  appsetstatus health eval --script health.lua database.yaml

  # A hook in the making, on a live set and its Applications
  appsetstatus health eval --set-hook mostly-ready.lua applicationset/shop -n argocd

  # With the scripts that are installed
  kubectl get configmap argocd-cm -n argocd -o yaml > argocd-cm.yaml
  kubectl get applications -n argocd -o yaml | appsetstatus health eval --argocd-cm argocd-cm.yaml -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if hooks.isAsked() {
				return hooks.run(cmd.Context(), files, args, format.name)
			}
			scripts, err := choice.load()
			if err != nil {
				return err
			}
			objects, err := env.readObjects(cmd.Context(), files, args)
			if err != nil {
				return err
			}
			return evaluate(env, scripts, objects, format.name)
		},
	}
	format.addTo(cmd, "text", "json")
	cmd.Flags().StringArrayVarP(&files, "filename", "f", nil, "a `FILE` of objects, or - for standard input")
	cmd.Flags().StringVar(&choice.file, "script", "", "run the script in this `FILE` on every object")
	cmd.Flags().StringVar(&choice.configMap, "argocd-cm", "", "take the scripts from the ConfigMap or patch in this `FILE`, with its useOpenLibs settings")
	cmd.Flags().StringVar(&choice.folder, "scripts", "", "take the scripts from `DIR`/GROUP/KIND/health.lua; those of --argocd-cm come first")
	choice.libraries.addTo(cmd)
	hooks.addTo(cmd)
	cmd.MarkFlagsMutuallyExclusive("script", "argocd-cm")
	cmd.MarkFlagsMutuallyExclusive("script", "scripts")
	return cmd
}

// scriptChoice has the flags that say where the scripts come from.
type scriptChoice struct {
	file, configMap, folder string
	libraries               openLibs
}

func (c *scriptChoice) load() (health.Scripts, error) {
	environment := c.libraries.environment()
	switch {
	case c.file != "":
		source, err := os.ReadFile(c.file)
		return health.FromSource(c.file, string(source), environment), err
	case c.configMap == "" && c.folder == "":
		return health.FromFolder(lua.Scripts(), environment)
	case c.folder == "" && bool(c.libraries):
		return nil, errors.New("--open-libs does not apply to --argocd-cm: set resource.customizations.useOpenLibs.GROUP_KIND in that file")
	}
	var overrides, bundled health.Scripts
	var err error
	if c.configMap != "" {
		if overrides, err = scriptsInConfigMap(c.configMap); err != nil {
			return nil, fmt.Errorf("--argocd-cm %s: %w", c.configMap, err)
		}
	}
	if c.folder != "" {
		if bundled, err = health.FromFolder(os.DirFS(c.folder), environment); err == nil && len(bundled) == 0 {
			err = errors.New("it has no GROUP/KIND/health.lua")
		}
		if err != nil {
			return nil, fmt.Errorf("--scripts %s: %w", c.folder, err)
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

func evaluate(env *environment, scripts health.Scripts, objects []*unstructured.Unstructured, format string) error {
	var results []evaluation
	var verdict error
	var hint string
	for _, object := range objects {
		status, err := engine.GetResourceHealth(object, scripts)
		switch {
		case err != nil:
			verdict, hint = failed(nil), cmp.Or(hint, libraryHint(err))
		case status == nil:
			status = &engine.HealthStatus{Message: "no health check here, but Argo CD may bundle one (see --scripts); without one, a wave does not wait for it"}
		case status.Status == "":
			status.Message = "the script gave no verdict: this counts as Healthy, but holds a wave"
		}
		results = append(results, evaluation{object.GetKind(), object.GetNamespace(), object.GetName(), *status})
	}
	if err := printEvaluations(env.Out, results, format); err != nil {
		return err
	}
	if hint != "" {
		_, _ = fmt.Fprintln(env.ErrOut, hint)
	}
	return verdict
}

func printEvaluations(out io.Writer, results []evaluation, format string) error {
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(results)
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
