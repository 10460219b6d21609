package generate

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

func TestInvalidGeneratorFailsAloneAndCoversItsRows(t *testing.T) {
	one := numbered("a", 1)
	for _, tc := range []struct{ generator, origin, mentions string }{
		{`{lists: {}}`, "generators[0]", `unknown generator "lists"`},
		{`text`, "generators[0]", "found string where a map belongs"},
		{`{list: {elements: text}}`, "generators[0].list", "list.elements: found string where a list belongs"},
		{`{list: {}, selector: {matchLabels: {"a b": c}}}`, "generators[0]", `"a b" is not a valid label key`},
		{`{list: {}, selector: {matchExpressions: [{key: a, operator: Is}]}}`, "generators[0]", `operator "Is"`},
		{`{list: {}, selector: {matchExpressions: [{key: a, operator: In}]}}`, "generators[0]", "needs values"},
		{`{clusters: {selector: {matchLabels: {env: "{{env}}"}}}}`, "generators[0].clusters", "clusters.selector"},
		{`{clusters: {values: {a: "{{ .name"}}}`, "generators[0].clusters", "clusters.values.a: "},
		{`{git: {repoURL: r}}`, "generators[0].git", "directories or files"},
		{`{git: {files: [{path: a}]}}`, "generators[0].git", "repoURL"},
		{`{git: {repoURL: r, files: [{path: /a}]}}`, "generators[0].git", `git.files[0].path: "/a" is outside`},
		{`{matrix: {generators: [` + one + `]}}`, "generators[0].matrix", "exactly 2"},
		{matrixOf(`{list: {elements: []}}`, `{cluster: {}}`), "generators[0].matrix", `matrix.generators[1]: unknown generator "cluster"`},
		{matrixOf(one, `{}`), "generators[0].matrix", "has no generator"},
		{matrixOf(one, `{list: {}, clusters: {}}`), "generators[0].matrix", "both list and clusters"},
		{matrixOf(matrixOf(one, `{gti: {}}`), one), "generators[0].matrix", `matrix.generators[0]: matrix.generators[1]: unknown generator "gti"`},
		{matrixOf(matrixOf(matrixOf(one, one), one), one), "generators[0].matrix", "nested only once"},
		{`{merge: {mergeKeys: [a], generators: [` + one + `]}}`, "generators[0].merge", "at least 2"},
		{`{merge: {generators: [` + one + `,` + one + `]}}`, "generators[0].merge", "mergeKeys"},
		{`{clusterDecisionResource: {configMapRef: c}}`, "generators[0].clusterDecisionResource", "exactly one of name and labelSelector"},
	} {
		t.Run(tc.mentions, func(t *testing.T) {
			rows := generate(t, newGenerator(nil), goTemplate, "["+tc.generator+", "+one+"]").Rows
			require.Len(t, rows, 2)
			assert.Equal(t, tc.origin, rows[0].Origin)
			assertFailure(t, rows[0], appsetstatus.ReasonInvalidGenerator, tc.mentions)
			assert.NoError(t, rows[1].Err)
			assert.False(t, Covers(rows[0].Origin, rows[1].Origin))
		})
	}
}

func TestEntryRunsEachOfItsKinds(t *testing.T) {
	result := generate(t, newGenerator(nil), legacy, `[{clusters: {}, oci: {}, git: null, list: {elements: [{a: b}]}}]`)
	assert.Equal(t, []string{"list.elements[0]", "clusters[in-cluster]", "oci InvalidGenerator"}, outline(result))
}

func TestEntryWithoutKindWarns(t *testing.T) {
	result := generate(t, newGenerator(nil), legacy, `[{}]`)
	assert.Empty(t, result.Rows)
	require.Len(t, result.Warnings, 1)
	assert.Contains(t, result.Warnings[0].Message, "generators[0] has no generator")
}

func TestOnlyTopLevelTemplatesAreCollected(t *testing.T) {
	withTemplate := func(name string) string {
		return `{list: {elements: [{a: b}], template: {metadata: {name: "` + name + `"}}}}`
	}
	result := generate(t, newGenerator(nil), strictGo, "["+withTemplate("x")+","+numbered("a", 1)+","+withTemplate("x")+","+
		matrixOf(withTemplate("first"), withTemplate("{{.absent}}"))+"]")
	assert.Equal(t, []json.RawMessage{nil, json.RawMessage(`{"metadata":{"name":"x"}}`)}, result.Templates)
	var indexes []int
	for _, row := range result.Rows {
		require.NoError(t, row.Err)
		indexes = append(indexes, row.Template)
	}
	assert.Equal(t, []int{1, 0, 1, 0}, indexes)
}

func TestTriggersComeFromTheSpec(t *testing.T) {
	for _, tc := range []struct {
		generators string
		poll       time.Duration
		clusters   bool
	}{
		{`[{list: {}}]`, 0, false},
		{`[{clusters: {}}]`, 0, true},
		{`[{git: {}}]`, 3 * time.Minute, false},
		{`[{git: {requeueAfterSeconds: 0}}, {plugin: {}}]`, 30 * time.Minute, false},
		{`[{scmProvider: {}}, {pullRequest: {requeueAfterSeconds: 7}}]`, 7 * time.Second, false},
		{`[{clusterDecisionResource: {}}]`, 3 * time.Minute, true},
		{"[" + matrixOf(`{list: {}}`, matrixOf(`{git: {requeueAfterSeconds: 9}}`, `{clusters: {}}`)) + "]", 9 * time.Second, true},
	} {
		result := generate(t, newGenerator(nil), legacy, tc.generators)
		assert.Equal(t, tc.poll, result.PollAfter, tc.generators)
		assert.Equal(t, tc.clusters, result.UsesClusters, tc.generators)
	}
}

func TestAbsentSourcesAreNotChecked(t *testing.T) {
	result := generate(t, &Generator{}, legacy, `[{clusters: {}, git: {repoURL: r, files: [{path: a}]}, plugin: {},
		clusterDecisionResource: {configMapRef: c, name: x}}]`)
	assert.Equal(t, []string{"clusters NotChecked", "git NotChecked", "clusterDecisionResource NotChecked", "plugin NotChecked"}, outline(result))
}

type panickingReader struct{}

func (panickingReader) Open(context.Context, git.Request) (git.Tree, error) { panic("a bug") }

func TestPanicFailsOneGenerator(t *testing.T) {
	result := generate(t, &Generator{Git: panickingReader{}}, legacy, `[{git: {repoURL: r, files: [{path: a}]}, list: {elements: [{a: b}]}}]`)
	assert.Equal(t, []string{"list.elements[0]", "git InvalidGenerator"}, outline(result))
}

func TestLimitIsOnTheWholeSet(t *testing.T) {
	g := &Generator{Options: Options{MaxApplications: 5}}
	rows := generate(t, g, legacy, "["+numbered("a", 3)+","+numbered("a", 3)+","+numbered("a", 2)+"]").Rows
	require.Len(t, rows, 6)
	assert.Equal(t, "generators[1].list", rows[3].Origin)
	assertFailure(t, rows[3], appsetstatus.ReasonLimitExceeded, "at least 6 rows, but the limit is 5 Applications a set (--max-applications)")
	assert.NoError(t, rows[5].Err)
}

func TestConcurrentPassesAgree(t *testing.T) {
	g := &Generator{}
	request := requestFor(t, goTemplate, "["+matrixOf(`{list: {elementsYaml: "[{a: {b: 1}}]"}}`, `{list: {elementsYaml: "[{a: {c: 2}}]"}}`)+"]")
	var readings sync.WaitGroup
	for range 8 {
		readings.Go(func() {
			rows := g.Generate(t.Context(), request).Rows
			assert.Equal(t, map[string]any{"b": 1.0, "c": 2.0}, rows[0].Params["a"])
		})
	}
	readings.Wait()
	assert.Equal(t, []string{"map[b:1]"}, printed(t, generate(t, g, goTemplate, `[{list: {elementsYaml: "[{a: {b: 1}}]"}}]`), "a"),
		"the cached document must not change")
}

func TestPostSelector(t *testing.T) {
	const list = `{elements: [{id: a, live: true, size: 1000000, zones: [x], owner: {team.name: web}, url: "https://a"}, {id: b}]}`
	for selector, want := range map[string][]string{
		`{}`:                                    {"a", "b"},
		`{matchLabels: {live: "true"}}`:         {"a"},
		`{matchLabels: {size: "1e+06"}}`:        {"a"},
		`{matchLabels: {zones.0: x}}`:           {"a"},
		`{matchLabels: {owner.team.name: web}}`: {"a"},
		`{matchLabels: {live: "true", id: b}}`:  nil,
		`{matchExpressions: [{key: url, operator: NotIn, values: ["https://a"]}]}`: {"b"},
		`{matchExpressions: [{key: live, operator: DoesNotExist}]}`:                {"b"},
		`{matchExpressions: [{key: live, operator: Exists}]}`:                      {"a"},
		`{matchExpressions: [{key: owner, operator: Exists}]}`:                     nil,
	} {
		assert.Equal(t, want, printed(t, generate(t, &Generator{}, goTemplate, "[{list: "+list+", selector: "+selector+"}]"), "id"), selector)
	}
}

func TestSelectorKeepsFailedRows(t *testing.T) {
	result := generate(t, &Generator{}, legacy, `[{list: {elements: [{a: 1}, {a: b}]}, selector: {matchLabels: {a: c}}}]`)
	assert.Equal(t, []string{"list.elements[0] InvalidParameters"}, outline(result))
}
