package crds

import (
	"embed"
	"errors"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	version    = apiextensionsv1.CustomResourceDefinitionVersion
	column     = apiextensionsv1.CustomResourceColumnDefinition
	jsonSchema = apiextensionsv1.JSONSchemaProps
)

const (
	// SetName is the name of Argo CD's ApplicationSet CRD.
	SetName    = "applicationsets.argoproj.io"
	reportName = "applicationsetreports.appsetstatus.io"

	// minimalMark is the description of a minimal CRD's schema. Later releases must recognise it.
	minimalMark = "A minimal definition by appsetstatus, for a cluster without Argo CD's."
)

//go:embed generated/*.yaml
var generated embed.FS

func reportDefinition() *definition { return ownDefinition("applicationsetreports") }

func ownDefinition(plural string) *definition {
	var crd definition
	content, err := generated.ReadFile("generated/appsetstatus.io_" + plural + ".yaml")
	utilruntime.Must(errors.Join(err, yaml.UnmarshalStrict(content, &crd)))
	return &crd
}

func isOwn(crd *definition) bool { return crd.Spec.Group == appsetstatus.GroupVersion.Group }

// minimalDefinitions stand in for Argo CD's CRDs where those are absent. They validate and prune nothing.
func minimalDefinitions() []*definition {
	sets := minimal("ApplicationSet", "appset", "appsets")
	sets.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{
		Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
	}
	applications := minimal("Application", "app", "apps")
	applications.Spec.Versions[0].AdditionalPrinterColumns = []column{
		{Name: "Sync", Type: "string", JSONPath: ".status.sync.status"},
		{Name: "Health", Type: "string", JSONPath: ".status.health.status"},
	}
	return []*definition{sets, applications, minimal("AppProject", "appproj", "appprojs")}
}

func minimal(kind string, shortNames ...string) *definition {
	singular := strings.ToLower(kind)
	anything := jsonSchema{Type: "object", XPreserveUnknownFields: new(true)}
	root := anything
	root.Description = minimalMark
	root.Properties = map[string]jsonSchema{"spec": anything, "status": anything}
	return &definition{
		ObjectMeta: metav1.ObjectMeta{Name: singular + "s." + argo.GroupVersion.Group},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: argo.GroupVersion.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{
				Kind: kind, ListKind: kind + "List", Singular: singular, Plural: singular + "s", ShortNames: shortNames,
			},
			Versions: []version{{
				Name: argo.GroupVersion.Version, Served: true, Storage: true,
				Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &root},
			}},
		},
	}
}

// isMinimal reports whether crd is one of ours that Argo CD has not taken over.
func isMinimal(crd *definition) bool {
	return !slices.ContainsFunc(crd.Spec.Versions, func(v version) bool { return rootSchema(&v).Description != minimalMark })
}

func rootSchema(v *version) *jsonSchema {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return &jsonSchema{}
	}
	return v.Schema.OpenAPIV3Schema
}

// findVersion returns the version that both Argo CD's kinds and ours have, or nil.
func findVersion(crd *definition) *version {
	i := slices.IndexFunc(crd.Spec.Versions, func(v version) bool { return v.Name == argo.GroupVersion.Version })
	if i < 0 {
		return nil
	}
	return &crd.Spec.Versions[i]
}
