package generate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func mergeOf(keys string, children ...string) string {
	return "[{merge: {mergeKeys: [" + keys + "], generators: [" + strings.Join(children, ",") + "]}}]"
}

func TestMergeOverridesMatchingRows(t *testing.T) {
	result := generate(t, &Generator{}, goTemplate, mergeOf("app, shard",
		`{list: {elements: [{app: a, shard: 1, v: {x: 1, z: [1, 2]}}, {app: a, shard: 2, v: base}, {app: b, shard: 1, v: base}]}}`,
		`{list: {elements: [{app: a, shard: 1, v: {z: [3]}}, {app: a, shard: "2", v: never}, {app: b, shard: 1, v: early}]}}`,
		`{list: {elements: [{app: b, shard: 1, v: null}, {app: c, shard: 1}]}}`))
	assert.Equal(t, []string{"merge.list.elements[0]", "merge.list.elements[1]", "merge.list.elements[2]"}, outline(result))
	assert.Equal(t, []string{"map[x:1 z:[3]]", "base", "<nil>"}, printed(t, result, "v"))
}

func TestMergeJoinsValuesInBothDialects(t *testing.T) {
	generators := mergeOf("server", `{clusters: {values: {a: "1", b: "1"}}}`, `{clusters: {values: {b: "2"}}}`)
	assert.Equal(t, map[string]string{"a": "1", "b": "2"}, onlyParams(t, generate(t, newGenerator(nil), goTemplate, generators))["values"])
	assert.Subset(t, onlyParams(t, generate(t, newGenerator(nil), legacy, generators)), map[string]any{"values.a": "1", "values.b": "2"})
}

func TestAnyFailureFailsTheWholeMerge(t *testing.T) {
	g := newGenerator(files{"pins/cart.yaml": `v: "pinned`})
	for mentions, children := range map[string][]string{
		"merge.generators[1]: pins/cart.yaml: ":          {numbered("a", 2), allFiles},
		"merge.generators[0]: pins/cart.yaml: ":          {allFiles, numbered("a", 2)},
		"merge.generators[2]: pins/cart.yaml: ":          {numbered("a", 2), `{plugin: {}}`, allFiles},
		`have the same merge keys, {"a":"x"}`:            {numbered("a", 2), `{list: {elements: [{a: x}, {a: x}]}}`},
		`cannot be told apart: no row has the merge key`: {numbered("a", 2), numbered("b", 2)},
	} {
		row := onlyRow(t, generate(t, g, goTemplate, mergeOf("a", children...)))
		assert.Equal(t, "generators[0].merge", row.Origin)
		assertFailure(t, row, appsetstatus.ReasonInvalidParameters, mentions)
	}
	assert.Equal(t, []string{"merge NotChecked"}, outline(generate(t, g, goTemplate, mergeOf("a", numbered("a", 2), `{plugin: {}}`))))
}

func TestAbsentMergeKeyMatchesAndWarns(t *testing.T) {
	row := onlyRow(t, generate(t, &Generator{}, goTemplate, mergeOf("path.basename", numbered("a", 1), numbered("b", 1))))
	assert.Equal(t, map[string]any{"a": "0", "b": "0"}, row.Params)
	assert.Contains(t, row.Warnings, Warning{
		Message: `generators[0].merge.generators[1]: no row has the merge key "path.basename"; with goTemplate, a merge key cannot be nested`,
	})
}
