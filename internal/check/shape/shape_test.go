package shape

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestCheck(t *testing.T) {
	const git = "{git: {repoURL: x, files: []}}"
	for name, test := range map[string]struct {
		generator, spec string
		want            []Problem
	}{
		"free-form parts":                        {generator: "{list: {elements: [{any: [1]}]}}", spec: "source: {repoURL: x, helm: {valuesObject: {any: [1]}}}"},
		"null is absent":                         {generator: "{clusters: null}", spec: "syncPolicy: null"},
		"a missing field":                        {generator: git, want: []Problem{{MissingField, "spec.generators[0].git.revision", "this required field is missing"}}},
		"nothing is required in a nested matrix": {generator: "{merge: {mergeKeys: [], generators: [{matrix: {generators: [" + git + "]}}]}}"},
		"a misspelt required field is one problem": {
			generator: "{git: {repoUrl: x, revision: main}}",
			want:      []Problem{{UnknownField, "spec.generators[0].git.repoUrl", `unknown field (did you mean "repoURL"?)`}},
		},
		"no near miss": {
			generator: "{list: {rows: []}}",
			want:      []Problem{{UnknownField, "spec.generators[0].list.rows", "unknown field; here there are elements, elementsYaml, template"}},
		},
		"a template in a boolean": {
			generator: "{}", spec: "syncPolicy: {automated: {prune: '{{.prune}}'}}",
			want: []Problem{{
				WrongValue, "spec.template.spec.syncPolicy.automated.prune",
				"found a string where true or false belongs; only strings can be templates, so set this field in spec.templatePatch",
			}},
		},
		"a fraction": {
			generator: "{}", spec: "revisionHistoryLimit: 1.5",
			want: []Problem{{WrongValue, "spec.template.spec.revisionHistoryLimit", "found a number where a whole number belongs"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var set any
			require.NoError(t, yaml.Unmarshal([]byte("{metadata: {}, spec: {generators: ["+test.generator+
				"], template: {metadata: {}, spec: {project: p, destination: {}, "+test.spec+"}}}}"), &set))
			assert.Equal(t, test.want, Check(set))
		})
	}
}
