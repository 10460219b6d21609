package crds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	// addedMark ends the description of each field and column that was added. Later releases must recognise it.
	addedMark = "Added by appsetstatus."
	// statusDefault gives an untouched set a status, without which the default of observedGeneration never applies.
	statusDefault = `{"observedGeneration":-1}`

	readyCondition = `.status.conditions[?(@.type=="Ready")]`
)

// columns has Age because the API server shows it only while a CRD has no columns.
var columns = []column{
	{Name: "Ready", Type: "string", JSONPath: readyCondition + ".status"},
	{Name: "Total", Type: "integer", JSONPath: ".status.summary.total"},
	{Name: "Apps-Ready", Type: "integer", JSONPath: ".status.summary.ready"},
	{Name: "Apps-Failed", Type: "integer", JSONPath: ".status.summary.failed"},
	{Name: "Reason", Type: "string", JSONPath: readyCondition + ".reason"},
	{Name: "Age", Type: "date", JSONPath: ".metadata.creationTimestamp"},
	{Name: "Message", Type: "string", JSONPath: readyCondition + ".message", Priority: 1},
}

// extend replaces any earlier additions to the ApplicationSet CRD with today's. It leaves other CRDs alone.
func extend(crd *definition) error {
	if crd.Name != SetName {
		return nil
	}
	retract(crd)
	v := findVersion(crd)
	if v == nil {
		return fmt.Errorf("it has no version %s", argo.GroupVersion.Version)
	}
	status, ok := rootSchema(v).Properties["status"]
	if !ok || v.Subresources == nil || v.Subresources.Status == nil {
		return errors.New("it has no status schema or no status subresource: upgrade Argo CD's CRDs")
	}
	if err := addFields(&status); err != nil {
		return err
	}
	rootSchema(v).Properties["status"] = status
	for _, added := range columns {
		if !slices.ContainsFunc(v.AdditionalPrinterColumns, func(c column) bool { return strings.EqualFold(c.Name, added.Name) }) {
			added.Description = addedMark
			v.AdditionalPrinterColumns = append(v.AdditionalPrinterColumns, added)
		}
	}
	return nil
}

func addFields(status *jsonSchema) error {
	fields := rootSchema(findVersion(reportDefinition())).Properties["status"].Properties
	delete(fields, "conditions") // Argo CD's own.
	if status.Properties == nil {
		status.Properties = map[string]jsonSchema{}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		theirs, taken := status.Properties[name]
		if !taken {
			field.Description = strings.TrimSpace(field.Description + " " + addedMark)
			status.Properties[name] = field
		} else if theirs.Type != field.Type || !slices.Equal(fieldPaths(&theirs), fieldPaths(&field)) {
			return fmt.Errorf("it already has a different status.%s: use --mode=observe, which leaves it alone", name)
		}
	}
	if status.Default == nil && isAdded(status.Properties["observedGeneration"].Description) {
		status.Default = &apiextensionsv1.JSON{Raw: []byte(statusDefault)}
	}
	return nil
}

// retract removes what any release has added.
func retract(crd *definition) {
	v := findVersion(crd)
	if v == nil {
		return
	}
	v.AdditionalPrinterColumns = slices.DeleteFunc(v.AdditionalPrinterColumns, func(c column) bool { return isAdded(c.Description) })
	status, ok := rootSchema(v).Properties["status"]
	if !ok {
		return
	}
	if status.Default != nil && string(status.Default.Raw) == statusDefault && isAdded(status.Properties["observedGeneration"].Description) {
		status.Default = nil
	}
	maps.DeleteFunc(status.Properties, func(_ string, field jsonSchema) bool { return isAdded(field.Description) })
	rootSchema(v).Properties["status"] = status
}

func isAdded(description string) bool {
	return strings.HasSuffix(description, addedMark)
}

// fieldPaths lists every field below a schema, sorted.
func fieldPaths(schema *jsonSchema) []string {
	if schema.Items != nil && schema.Items.Schema != nil {
		return fieldPaths(schema.Items.Schema)
	}
	var paths []string
	for name, field := range schema.Properties {
		paths = append(paths, name)
		for _, below := range fieldPaths(&field) {
			paths = append(paths, name+"."+below)
		}
	}
	slices.Sort(paths)
	return paths
}
