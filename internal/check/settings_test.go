package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check"
)

// annotated gives a set and its template annotations, whose keys start with our prefix where they start with "~".
func annotated(set, onSet, inTemplate string) string {
	set = strings.Replace(set, "metadata: {", "metadata: {annotations: {"+onSet+"}, ", 1)
	set = strings.Replace(set, "    metadata: {", "    metadata: {annotations: {"+inTemplate+"}, ", 1)
	return strings.ReplaceAll(set, "~", "appsetstatus.io/")
}

var withAndWithoutRows = []string{listOf("{name: a}"), listOf(""), "[{clusters: {selector: {matchLabels: {tier: gold}}}}]"}

func TestReleaseControlsAreAccepted(t *testing.T) {
	for _, generators := range withAndWithoutRows {
		inDirectory(t, files{"set.yaml": annotated(appSet("s", generators),
			`~sync-waves: "true", ~lanes: cluster, ~depends-on: "crds, hub/*", ~max-unavailable: 10%, ~paused: incident`,
			`~soak: 30m, ~approval: required, ~moved-from: "old/{{.name}}", ~excused: why, argocd.argoproj.io/sync-wave: "1"`)})
		write(t, files{"crds.yaml": appSet("crds", listOf("")), "hub.yaml": appSet("hub", listOf(""))})
		assert.Empty(t, findings(runOffline(t, check.Options{Complete: true})), generators)
	}
}

func TestAControlThatCannotBeReadIsInvalidSettings(t *testing.T) {
	for _, test := range [][2]string{
		{"~lanes: rack", ""}, {"~max-unavailable: some", ""}, {"~depends-on: A_B", ""}, {"~depends-on: s", ""}, {"~sync-waves: maybe", ""},
		{"", "~soak: long"}, {"", "~approval: please"}, {"", "~moved-from: a/b/c"},
	} {
		for _, generators := range withAndWithoutRows[:2] {
			inDirectory(t, files{"set.yaml": annotated(appSet("s", generators), test[0], test[1])})
			result := runOffline(t, check.Options{Complete: true})
			require.Equal(t, 1, result.Summary.Errors, "%v %s: %v", test, generators, findings(result))
			assert.Equal(t, appsetstatus.ReasonInvalidSettings, result.Sets[0].Findings[0].Reason, test)
		}
	}
}

func TestUnknownAnnotationsAreWarnings(t *testing.T) {
	for _, generators := range withAndWithoutRows {
		inDirectory(t, files{"set.yaml": annotated(appSet("s", generators), "~pause: now", "~lanes: cluster")})
		assert.Equal(t, []string{
			`set.yaml:3: warning: metadata.annotations["appsetstatus.io/pause"]: this annotation has no effect (did you mean "appsetstatus.io/paused"?)`,
			`set.yaml:9: warning: spec.template.metadata.annotations["appsetstatus.io/lanes"]: this annotation has no effect here (it belongs on the set)`,
		}, findings(runOffline(t, check.Options{Complete: true})))
	}
}

func TestTemplatesAreParsedWithoutRows(t *testing.T) {
	const unknown = "[{clusters: {}}]"
	for name, test := range map[string]struct{ set, at, mentions string }{
		"the template":   {strings.Replace(appSet("s", unknown), ".name", ".name | lowr", 1), "set.yaml:9", "lowr"},
		"an empty list":  {strings.Replace(appSet("s", listOf("")), ".name", ".name | lowr", 1), "set.yaml:9", "lowr"},
		"with a row":     {strings.Replace(appSet("s", listOf("{name: a}")), ".name", ".name | lowr", 1), "set.yaml:7", "lowr"},
		"the patch":      {appSet("s", unknown) + "  templatePatch: '{{if .a}}'\n", "set.yaml:14", "templatePatch"},
		"a plain patch":  {appSet("s", unknown) + "  templatePatch: 'spec: ['\n", "set.yaml:14", "templatePatch"},
		"values":         {appSet("s", "[{clusters: {values: {a: '{{lowr .name}}'}}}]"), "set.yaml:7", "clusters.values.a"},
		"a second child": {appSet("s", "[{matrix: {generators: [{clusters: {}}, {list: {elementsYaml: '{{lowr .a}}'}}]}}]"), "set.yaml:7", "elementsYaml"},
		"a generator's own": {
			appSet("s", "[{list: {elements: [{name: a}]}}, {clusters: {template: {metadata: {name: '{{lowr .a}}'}, spec: {project: p, destination: {}}}}}]"),
			"set.yaml:7", "lowr",
		},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, files{"set.yaml": test.set})
			result := runOffline(t, check.Options{})
			require.Equal(t, 1, result.Summary.Errors, findings(result))
			assert.Equal(t, test.at, result.Sets[0].Findings[0].Place())
			assert.Contains(t, result.Sets[0].Findings[0].Message, test.mentions)
		})
	}
}
