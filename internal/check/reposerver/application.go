// Package reposerver renders the manifests of an Application as Argo CD's repo-server does, from files that nobody has
// vouched for. It runs no plugin, and reads nothing outside the repositories that it is given.
package reposerver

import (
	"encoding/json"
	"maps"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check/jsonnet"
	"github.com/appsetstatus/appsetstatus/internal/check/kustomize"
)

// Application is all that the manifests depend on, besides files.
type Application struct {
	// InstanceName starts with the Application's namespace, unless that is Argo CD's own.
	Name, InstanceName string
	Project            string
	// Namespace is that of the destination.
	Namespace string
	Sources   []Source
	Cluster   Cluster
	Settings  Settings
}

// Cluster is what is known of a destination.
type Cluster struct {
	KubeVersion string
	APIVersions []string
}

// Settings are keys of argocd-cm. They are nil if that is not known.
type Settings map[string]string

// SettingsOf returns the keys of argocd-cm that change manifests.
func SettingsOf(data map[string]string) Settings {
	settings := Settings{}
	maps.Copy(settings, data)
	maps.DeleteFunc(settings, func(key, _ string) bool {
		return !strings.HasPrefix(key, "kustomize.") && !strings.HasPrefix(key, "helm.") && key != "jsonnet.enable" ||
			key == "helm.repositories"
	})
	return settings
}

func (s Settings) enables(tool string) bool { return s[tool+".enable"] != "false" }

// Source is where an Application gets manifests.
type Source struct {
	RepoURL, TargetRevision, TagPrefix, Path, Chart, Ref string
	// Field leads to it in the Application.
	Field string `json:"-"`
	// JSON is all of it.
	JSON json.RawMessage `json:"-"`
}

// Sources returns those that count of an Application's spec, and skips what has the wrong type.
func Sources(spec json.RawMessage) (sources []Source) {
	var fields struct {
		Source         json.RawMessage
		Sources        []json.RawMessage
		SourceHydrator struct{ DrySource json.RawMessage }
	}
	_ = json.Unmarshal(spec, &fields)
	add := func(field string, encoded json.RawMessage) {
		var fields map[string]any
		if source := (Source{Field: field}); json.Unmarshal(encoded, &source) == nil && utiljson.Unmarshal(encoded, &fields) == nil && fields != nil {
			source.JSON, _ = json.Marshal(fields) // Equal sources get equal bytes.
			sources = append(sources, source)
		}
	}
	switch {
	case fields.SourceHydrator.DrySource != nil:
		add("spec.sourceHydrator.drySource", fields.SourceHydrator.DrySource)
	case len(fields.Sources) == 0:
		add("spec.source", fields.Source)
	default:
		for i, encoded := range fields.Sources {
			add(argo.ItemPath("spec.sources", i), encoded)
		}
	}
	return sources
}

func (s Source) isArtifact() bool { return strings.HasPrefix(s.RepoURL, "oci://") }

// givesNothing reports whether the source is only there for others to refer to.
func (s Source) givesNothing() bool {
	return strings.HasPrefix(s.Field, "spec.sources") && s.Path == "" && s.Chart == "" && !s.isArtifact()
}

// tools are the options of a source, of which at most one may be set.
type tools struct {
	Directory *directoryOptions
	Helm      *helmOptions
	Kustomize *kustomizeOptions
	Plugin    *struct{}
}

type directoryOptions struct {
	Recurse, DisableExtensionFilter bool
	Include, Exclude                string
	Jsonnet                         jsonnet.Program
}

type helmOptions struct {
	Cluster
	ReleaseName, Namespace string
	ValueFiles             []string
	Values                 string
	ValuesObject           json.RawMessage
	Parameters             []struct {
		Name, Value string
		ForceString bool
	}
	FileParameters                            []struct{ Name, Path string }
	IgnoreMissingValueFiles, PassCredentials  bool
	SkipCrds, SkipTests, SkipSchemaValidation bool
}

type kustomizeOptions struct {
	Cluster
	kustomize.Edits
	Version                                            string
	IgnoreMissingComponents, CommonAnnotationsEnvsubst bool
}
