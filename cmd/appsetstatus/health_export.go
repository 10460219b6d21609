package main

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func newHealthExportCommand(env *environment) *cobra.Command {
	var (
		format    outputFormat
		addons    []string
		folder    string
		libraries openLibs
	)
	cmd := &cobra.Command{
		Use:   "export [KIND...]",
		Short: "Print the health scripts for argocd-cm, Helm, Kustomize or the Argo CD operator",
		Long: `Print the health scripts as a merge patch for argocd-cm, as values for the Argo CD Helm chart, as a patch for
Kustomize, or as a merge patch for the ArgoCD object of the Argo CD operator.

There are scripts for ` + strings.Join(exportedKinds(), ", ") + `.
All are printed unless some are named. --scripts adds your own, which win for the same kind.`,
		Example: `  # Install every script
  appsetstatus health export > health.yaml
  kubectl patch configmap argocd-cm -n argocd --type merge --patch-file health.yaml

  # Only the script for sets, as values for the Argo CD Helm chart
  appsetstatus health export ApplicationSet -o helm

  # Under the Argo CD operator, which removes from argocd-cm what its object does not have
  appsetstatus health export ApplicationSet -o operator > health.yaml
  kubectl patch argocd argocd -n argocd --type merge --patch-file health.yaml

  # With your own scripts, from scripts/GROUP/KIND/health.lua
  appsetstatus health export --scripts scripts/

  # Also judge a kubebuilder-declarative-pattern add-on
  appsetstatus health export --addon addons.example.com/Dashboard`,
		ValidArgs: exportedKinds(),
		RunE: func(_ *cobra.Command, kinds []string) error {
			data, err := exportedData(kinds, addons)
			if err != nil {
				return err
			}
			if folder != "" {
				own, err := scriptsInFolder(folder, libraries)
				if err != nil {
					return fmt.Errorf("--scripts %s: %w", folder, err)
				}
				maps.Copy(data, own)
			}
			var document any = map[string]any{"data": data}
			switch format.name {
			case "helm":
				document = map[string]any{"configs": map[string]any{"cm": data}}
			case "operator":
				// A merge patch would replace the whole list in spec.resourceHealthChecks, but adds to this map.
				document = map[string]any{"spec": map[string]any{"extraConfig": data}}
			case "kustomize":
				document = map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": argo.SettingsConfigMap}, "data": data}
			}
			text, err := yaml.Marshal(document)
			if err == nil {
				_, err = env.Out.Write(text)
			}
			return err
		},
	}
	format.addTo(cmd, "patch", "helm", "kustomize", "operator")
	cmd.Flags().StringVar(&folder, "scripts", "", "also print the scripts in `DIR`/GROUP/KIND/health.lua")
	cmd.Flags().BoolVar((*bool)(&libraries), "open-libs", false, "set useOpenLibs for the scripts of --scripts")
	cmd.Flags().StringSliceVar(&addons, "addon", nil, "bind the script for kubebuilder-declarative-pattern add-ons to `GROUP/KIND`; may be repeated")
	return cmd
}

var groupAndKind = regexp.MustCompile(`^([a-z0-9][-a-z0-9.]*)/([A-Z][A-Za-z0-9]*)$`)

func exportedData(kinds, addons []string) (map[string]string, error) {
	known := exportedKinds()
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
		if len(kinds) > 0 && !slices.Contains(kinds, kindOfKey(key)) {
			delete(data, key)
		}
	}
	return data, nil
}

func exportedKinds() []string {
	var kinds []string
	for _, key := range slices.Sorted(maps.Keys(health.ConfigMapData())) {
		kinds = append(kinds, kindOfKey(key))
	}
	return kinds
}

func kindOfKey(key string) string {
	_, kind, _ := strings.Cut(key, "_")
	return kind
}
