package check_test

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

const chartFile = "apiVersion: v2\nname: sets\nversion: 1.0.0\n"

func needHelm(t testing.TB) {
	if _, err := exec.LookPath("helm"); err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skip("helm is not on PATH")
	}
}

// templateOf is a set in which only the generators are Helm's to fill in.
func templateOf(name, generators string) string {
	return strings.Replace(strings.ReplaceAll(appSet(name, "GENERATORS"), "{{", `{{"{{"}}`), "GENERATORS", generators, 1)
}

// chartOf is a chart with the Applications a and b, after some edits.
func chartOf(edits files) files {
	chart := files{
		"chart/Chart.yaml": chartFile, "chart/values.yaml": "rows: [{name: a}, {name: b}]",
		"chart/templates/set.yaml": templateOf("s", "[{list: {elements: {{ toJson .Values.rows }} }}]"),
	}
	maps.Copy(chart, edits)
	return chart
}

func TestAChartIsRenderedWithTheValuesOfEachRevision(t *testing.T) {
	needHelm(t)
	inCheckout(t, chartOf(files{"prod.yaml": "rows: [{name: a}, {name: c}]"}))
	write(t, files{"prod.yaml": "rows: [{name: a}, {name: d}]", "chart/values.yaml": "rows: [{name: a}]"})

	result := runOffline(t, check.Options{Base: "main"})
	assert.Equal(t, map[string]check.Action{"b": "delete"}, actions(result))
	assert.Equal(t, "chart/templates/set.yaml", result.Sets[0].Place())

	result = runOffline(t, check.Options{Base: "main", Values: []check.Values{{Chart: "chart", File: "prod.yaml"}}})
	assert.Equal(t, map[string]check.Action{"c": "delete", "d": "create"}, actions(result))

	write(t, files{"chart/templates/set.yaml": "kind: ApplicationSet\n{{ if }}"})
	result = runOffline(t, check.Options{Base: "main"})
	assert.Empty(t, actions(result), "a chart that cannot be rendered has not lost its sets")
	assert.Equal(t, []string{"chart/Chart.yaml"}, result.NotCompared)
	assert.Equal(t, 1, result.Summary.Errors)
}

func TestAChartIsNotBlamedForItsDefaultValues(t *testing.T) {
	needHelm(t)
	for name, test := range map[string]struct{ template, want string }{
		"a required value": {templateOf("s", `{{ required "name the rows" .Values.more }}`), "name the rows"},
		"no set":           {"{{ if .Values.on }}\n" + templateOf("s", "[]") + "{{ end }}", "gives no ApplicationSet with its default values"},
		"a placeholder":    {templateOf("s", "[{git: {repoURL: CHANGE-ME, revision: main, directories: [{path: '*'}]}}]"), "may be placeholders"},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, chartOf(files{"chart/templates/set.yaml": test.template, "plain.yaml": shop}))
			git(t, "init")
			result, err := check.Run(t.Context(), []string{"."}, check.Options{})
			require.NoError(t, err)
			require.Len(t, findings(result), 1)
			assert.Regexp(t, "^chart/.*: not checked: .*"+test.want, findings(result)[0])
		})
	}
}

func TestAChartGetsTheDependenciesThatTheCheckoutHas(t *testing.T) {
	needHelm(t)
	inDirectory(t, chartOf(files{
		"chart/Chart.yaml":            chartFile + "dependencies: [{name: common, version: 1.0.0, repository: 'file://../common'}]",
		"chart/templates/set.yaml":    templateOf("s", `{{ include "rows" . }}`),
		"common/Chart.yaml":           "apiVersion: v2\nname: common\nversion: 1.0.0\ntype: library",
		"common/templates/_named.tpl": `{{ define "rows" }}` + listOf("{name: shared}") + "{{ end }}",
	}))
	assert.Equal(t, map[string]string{"shared": "Valid"}, verdicts(runOffline(t, check.Options{})))
}

func TestWithoutHelmAChartIsNotChecked(t *testing.T) {
	inDirectory(t, chartOf(files{"plain.yaml": shop}))
	t.Setenv("PATH", "")
	assert.Equal(t, []string{"chart/Chart.yaml: not checked: this chart is not rendered: the helm program is not on the PATH"},
		findings(runOffline(t, check.Options{})))
}
