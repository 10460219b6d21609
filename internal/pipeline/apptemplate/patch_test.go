package apptemplate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

func renderPatched(t *testing.T, patch string) Result {
	t.Helper()
	return renderRow(t, fmt.Sprintf(`{goTemplate: true, goTemplateOptions: [missingkey=error], templatePatch: %q, template: {
		metadata: {name: "{{.name}}"},
		spec: {project: p, newer: 1, source: {repoURL: r, helm: {valuesObject: {image: {name: shop}}}}}}}`, patch), `{name: cart}`)
}

func TestPatch(t *testing.T) {
	tests := []struct{ name, patch, want, warning string }{
		{"merges nested values", "spec: {source: {helm: {valuesObject: {image: {tag: v1, gone: null}}}}}", `"image":{"name":"shop","tag":"v1"}`, ""},
		{"replaces on request", "spec: {source: {helm: {$patch: replace, version: v3}}}", `"helm":{"version":"v3"}`, ""},
		{"keeps large integers", "spec: {source: {helm: {valuesObject: {id: 9007199254740993}}}}", `"id":9007199254740993`, ""},
		{"cannot change the project", "spec: {project: other}", `"project":"p"`, ""},
		{"ignores the case of fields", "spec: {source: {repoUrl: other}}", `"repoURL":"other"}`, ""},
		{"sets a newer field that the template has", "spec: {newer: 2}", `"newer":2`, ""},
		{"drops a misspelt field", "spec: {syncPolcy: {automated: {}}}", `"repoURL":"r"}}`,
			`templatePatch: spec.syncPolcy: unknown field, ignored (did you mean "syncPolicy"?)`},
		{"deletes a bare key", "spec:\n  source:\n    helm:\n", `"source":{"repoURL":"r"}`, ""},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			result := renderPatched(t, test.patch)
			require.NoError(t, result.Err)
			assert.Contains(t, string(result.App.Spec), test.want)
			if test.warning == "" {
				assert.Empty(t, result.Warnings)
			} else {
				assert.Equal(t, []fieldpath.Warning{{Message: test.warning, Place: fieldpath.InSet("spec.templatePatch")}}, result.Warnings)
			}
		})
	}
}

func TestPatchSetsAnOperation(t *testing.T) {
	result := renderPatched(t, "operation: {sync: {revision: v1, prune: false}}")
	require.NoError(t, result.Err)
	assert.JSONEq(t, `{"initiatedBy":{},"retry":{},"sync":{"revision":"v1"}}`, string(result.App.Operation))
}

func TestBadPatches(t *testing.T) {
	for patch, message := range map[string]string{
		"spec:\n":            "templatePatch: spec: has nothing under it",
		"spec:\n  source:\n": "templatePatch: spec: the patch removes the only source",
		"metadata:\n":        "templatePatch: metadata: has nothing under it",
		"spec: {syncPolicy: {automated: {prune: sometimes}}}": "templatePatch: spec.syncPolicy.automated.prune: must be true or false, not a string",
		"metadata: {labels: {auto: true}}":                    "templatePatch: metadata.labels.auto: must be a string, not a boolean",
		"spec: {revisionHistoryLimit: 1.5}":                   "must be an integer, not a number",
		"spec: {$patch: 1}":                                   "templatePatch: ",
		"- spec":                                              "templatePatch: must be a map",
		"{spec: {}}":                                          "must be JSON",
		"spec: [":                                             "templatePatch: yaml: line 1",
	} {
		result := renderPatched(t, patch)
		assert.Equal(t, "cart", result.Name)
		requireFailure(t, result.Err, appsetstatus.ReasonInvalidPatch, message)
	}
	requireFailure(t, renderPatched(t, "spec: {{.nmae}}").Err, appsetstatus.ReasonMissingParameter, `templatePatch: no parameter "nmae" (did you mean "name"?)`)
}
