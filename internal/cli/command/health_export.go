package command

import (
	"fmt"
	"maps"

	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/install/healthscripts"
	"github.com/appsetstatus/appsetstatus/lua"
)

// ExportHealth prints the project's scripts for some kinds, or for all, with those for add-ons and those in a folder.
func (e *Environment) ExportHealth(kinds, addons []string, folder string, libraries lua.Environment, format string) error {
	if len(kinds) == 0 {
		kinds = healthscripts.Kinds()
	}
	data, err := healthscripts.Select(kinds, addons, nil)
	if err != nil {
		return err
	}
	if folder != "" {
		own, err := healthscripts.FromFolder(folder, libraries)
		if err != nil {
			return fmt.Errorf("--scripts %s: %w", folder, err)
		}
		maps.Copy(data, own)
	}
	var document any = map[string]any{"data": data}
	switch format {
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
		_, err = e.Out.Write(text)
	}
	return err
}
