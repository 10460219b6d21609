package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestOCIGeneratorReadsTheArtifact(t *testing.T) {
	g := newGenerator(files{"apps/git.yaml": "{}"})
	g.OCI = &repository{tree: files{"apps/a.yaml": "{}", "apps/bad.yaml": "[", "apps/deep/b.yaml": "{}"}}
	for generator, want := range map[string][]string{
		`{oci: {repoURL: r, directories: [{path: "apps/*"}]}}`:                  {"oci.directories[apps/deep]"},
		`{oci: {repoURL: r, files: [{path: "apps/*.yaml"}]}}`:                   {"oci.files[apps/a.yaml]", "oci.files[apps/bad.yaml] InvalidParameters"},
		`{oci: {repoURL: r, files: [{path: "**/b.yaml"}]}}`:                     {"oci.files[apps/deep/b.yaml]"},
		`{oci: {repoURL: r, files: [{path: .}, {path: "*/*", exclude: true}]}}`: {"oci.files[apps/deep/b.yaml]"},
		`{oci: {repoURL: r, revision: gone, files: [{path: a}]}}`:               {"oci SourceUnavailable"},
		`{oci: {repoURL: r}}`: {"oci InvalidGenerator"},
		matrixOf(`{git: {repoURL: r, files: [{path: apps}], pathParamPrefix: git}}`, `{oci: {repoURL: r, files: [{path: apps/a.yaml}]}}`): {
			"matrix.git.files[apps/git.yaml] + oci.files[apps/a.yaml]",
		},
	} {
		assert.Equal(t, want, outline(generate(t, g, goTemplate, "["+generator+"]")), generator)
	}
	result := generate(t, g, goTemplate, `[{oci: {repoURL: "oci://host/r", revision: v1, files: [{path: a}]}}]`)
	assert.Equal(t, []appsetstatus.Source{{Origin: "generators[0].oci", URL: "oci://host/r", Revision: "v1", Commit: "c0ffee"}}, result.Sources)
	assert.Equal(t, DefaultPollInterval, result.PollAfter)
}
