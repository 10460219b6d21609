package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestMatrixFirstChildWinsDeeply(t *testing.T) {
	result := generate(t, &Generator{}, goTemplate, "["+matrixOf(
		`{list: {elements: [{tuning: {debug: false}, zones: [], note: ""}]}}`,
		`{list: {elements: [{tuning: {debug: true, cpu: 2}, zones: [a], note: set, only: second}]}}`)+"]")
	assert.Equal(t, map[string]any{"tuning": map[string]any{"debug": false, "cpu": 2.0}, "zones": []any{}, "note": "", "only": "second"}, onlyParams(t, result))
}

func TestLegacyMatrixStringifiesAndRefusesConflicts(t *testing.T) {
	rows := generate(t, &Generator{}, legacy, "["+matrixOf(
		`{list: {elementsYaml: "[{a: 1, b: 2}]"}}`, `{list: {elements: [{a: "1"}, {a: x, b: x}]}}`)+"]").Rows
	require.Len(t, rows, 2)
	assert.Equal(t, map[string]any{"a": "1", "b": "2"}, rows[0].Params)
	assertFailure(t, rows[1], appsetstatus.ReasonInvalidParameters, `both generators set "a"`)
}

func TestSecondChildIsRenderedForEachRow(t *testing.T) {
	g := newGenerator(nil, cluster("east", "env", "prod"), cluster("north", "env", "test"))
	result := generate(t, g, goTemplate, "["+matrixOf(
		`{list: {elements: [{app: cart, env: prod, values: {own: kept}}, {app: lab, env: test}, {app: none, env: dev}]}}`,
		`{clusters: {selector: {matchLabels: {env: "{{.env}}"}}, values: {first: "{{.app}}", second: "{{.name}}"}}}`)+"]")
	assert.Equal(t, []string{"matrix.list.elements[0] + clusters[east]", "matrix.list.elements[1] + clusters[north]"}, outline(result))
	assert.Equal(t, []string{"map[first:cart own:kept second:east]", "map[first:lab second:north]"}, printed(t, result, "values"))
}

func TestSecondChildRunsOnceForEachRendering(t *testing.T) {
	for input, calls := range map[string]int{"fixed": 1, "{{mod (atoi .a) 3}}": 3} {
		service := &stubService{params: map[string]any{"b": "c"}}
		result := generate(t, &Generator{SCM: service}, goTemplate, "["+matrixOf(numbered("a", 50), `{plugin: {input: {parameters: {x: "`+input+`"}}}}`)+"]")
		assert.Len(t, result.Rows, 50)
		assert.Len(t, service.specs, calls)
	}
}

func TestMatrixRowFailsAlone(t *testing.T) {
	tree := files{"bad": "[", "down": "ref: gone", "good": "ref: main", "typo": "rfe: main", "x/y": ""}
	generators := "[" + matrixOf(`{git: {repoURL: r, files: [{path: "*"}, {path: x, exclude: true}]}}`,
		`{git: {repoURL: r, revision: "{{.ref}}", directories: [{path: x}]}}`) + "]"
	broken := generate(t, newGenerator(tree), strictGo, generators)
	require.Equal(t, []string{
		"matrix.git.files[bad] InvalidParameters", "matrix.git.files[down] + git SourceUnavailable",
		"matrix.git.files[good] + git.directories[x]", "matrix.git.files[typo] + git InvalidParameters",
	}, outline(broken))
	assert.ErrorContains(t, broken.Rows[3].Err, `git.revision: no parameter "ref"`)

	tree["bad"], tree["down"], tree["typo"] = "[{ref: main}]", "ref: main", "ref: main"
	for i, fixed := range generate(t, newGenerator(tree), strictGo, generators).Rows {
		for j, row := range broken.Rows {
			assert.Equal(t, i == j, Covers(row.Origin, fixed.Origin), "%s over %s", row.Origin, fixed.Origin)
		}
	}
}

func TestFailureOfAStaticSecondChildIsOneRow(t *testing.T) {
	result := generate(t, newGenerator(nil), legacy, "["+matrixOf(numbered("a", 9), `{git: {repoURL: r, revision: gone, files: [{path: a}]}}`)+"]")
	assert.Equal(t, []string{"matrix SourceUnavailable"}, outline(result))
}

func TestSelectorsApplyAtEveryDepth(t *testing.T) {
	two := `{list: {elements: [{b: "0"}, {b: "1"}]}, selector: {matchLabels: {b: "1"}}}`
	inner := `{matrix: {generators: [` + numbered("a", 2) + `, ` + two + `]}, selector: {matchLabels: {a: "0"}}}`
	assert.Equal(t, []string{"matrix.list.elements[0] + matrix.list.elements[0] + list.elements[1]"},
		outline(generate(t, &Generator{}, goTemplate, "["+matrixOf(numbered("c", 1), inner)+"]")))
}

func TestHugeMatrixIsRefusedBeforeItIsExpanded(t *testing.T) {
	thousand, dependent := numbered("a", 1000), `{list: {elementsYaml: "{{range until 1000}}- {b: x{{$.a}}}\n{{end}}"}}`
	for name, generator := range map[string]string{
		"nested first":  matrixOf(matrixOf(thousand, thousand), thousand),
		"nested second": matrixOf(thousand, matrixOf(thousand, thousand)),
		"dependent":     matrixOf(thousand, dependent),
		"both":          matrixOf(thousand, matrixOf(dependent, thousand)),
	} {
		t.Run(name, func(t *testing.T) {
			row := onlyRow(t, generate(t, &Generator{Options: Options{MaxApplications: 5000}}, goTemplate, "["+generator+"]"))
			assert.Equal(t, "generators[0].matrix", row.Origin)
			assertFailure(t, row, appsetstatus.ReasonLimitExceeded, "--max-applications")
		})
	}
}
