package crds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// theirs returns an ApplicationSet CRD with these status fields, and one column.
func theirs(fields map[string]jsonSchema) *definition {
	crd := minimalDefinitions()[0]
	v := findVersion(crd)
	v.Schema.OpenAPIV3Schema = &jsonSchema{Properties: map[string]jsonSchema{"status": {Type: "object", Properties: fields}}}
	v.AdditionalPrinterColumns = []column{{Name: "AGE", Type: "date", JSONPath: ".metadata.creationTimestamp"}}
	return crd
}

func statusOf(crd *definition) jsonSchema { return rootSchema(findVersion(crd)).Properties["status"] }

func TestRetractUndoesExtend(t *testing.T) {
	ownDefault := theirs(map[string]jsonSchema{"conditions": {Type: "array"}})
	status := statusOf(ownDefault)
	status.Default = &apiextensionsv1.JSON{Raw: []byte("{}")}
	rootSchema(findVersion(ownDefault)).Properties["status"] = status

	for name, original := range map[string]*definition{
		"as it is today":           theirs(map[string]jsonSchema{"conditions": {Type: "array"}}),
		"with a field that we add": theirs(map[string]jsonSchema{"conditions": {Type: "array"}, "observedGeneration": {Type: "integer"}}),
		"with a default":           ownDefault,
	} {
		t.Run(name, func(t *testing.T) {
			crd := original.DeepCopy()
			require.NoError(t, extend(crd))
			assert.Contains(t, statusOf(crd).Properties, "applications")
			assert.Equal(t, statusOf(original).Properties["conditions"], statusOf(crd).Properties["conditions"])
			assert.Len(t, findVersion(crd).AdditionalPrinterColumns, len(columns), "one Age")

			again := crd.DeepCopy()
			require.NoError(t, extend(again))
			assert.Equal(t, crd, again)

			retract(crd)
			assert.Equal(t, original, crd)
		})
	}
}

func TestExtendReplacesEarlierAdditions(t *testing.T) {
	earlier := theirs(map[string]jsonSchema{
		"summary": {Type: "string", Description: addedMark},
		"dropped": {Type: "string", Description: "No longer written. " + addedMark},
	})
	v := findVersion(earlier)
	v.AdditionalPrinterColumns = append(v.AdditionalPrinterColumns, column{Name: "Dropped", Description: addedMark})
	fresh := theirs(nil)
	require.NoError(t, extend(earlier))
	require.NoError(t, extend(fresh))
	assert.Equal(t, fresh, earlier)
}

func TestExtendRefusesWhatItDoesNotUnderstand(t *testing.T) {
	for want, change := range map[string]func(*version){
		"no version v1alpha1":   func(v *version) { v.Name = "v2" },
		"no status subresource": func(v *version) { v.Subresources = nil },
		"no status schema":      func(v *version) { v.Schema = nil },
		"a different status.summary": func(v *version) {
			rootSchema(v).Properties["status"].Properties["summary"] = jsonSchema{Type: "object"}
		},
	} {
		crd := theirs(map[string]jsonSchema{})
		change(findVersion(crd))
		assert.ErrorContains(t, extend(crd), want)
	}
}

func TestInstallRefusesAnUnknownMode(t *testing.T) {
	_, err := Install(t.Context(), nil, "watch")
	assert.EqualError(t, err, `unknown mode "watch": want manage or observe`)
}
