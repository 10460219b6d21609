package generate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

func TestLegacyElementsMustBeStrings(t *testing.T) {
	rows := generate(t, &Generator{}, legacy, `[{list: {elements: [
		{name: cart, values: {tier: gold}}, {z: 1, replicas: 3}, {values: {debug: true}}, {values: text}, [a]]}}]`).Rows
	require.Len(t, rows, 5)
	assert.Equal(t, map[string]any{"name": "cart", "values.tier": "gold"}, rows[0].Params)
	for i, mentions := range []string{`"replicas" is a number`, `"values.debug" is a boolean`, "values is a string", "the element is a list"} {
		assertFailure(t, rows[i+1], appsetstatus.ReasonInvalidParameters, mentions)
	}
}

func TestElementsYAML(t *testing.T) {
	for text, want := range map[string][]string{
		``:                 {"list.elements[0]"},
		`[]`:               {"list.elements[0]"},
		`[{a: 1}, {a: 2}]`: {"list.elements[0]", "list.elementsYaml[0]", "list.elementsYaml[1]"},
		`{a: 1}`:           {"list.elements[0]", "list.elementsYaml InvalidParameters"},
		`[{a: 1}, b]`:      {"list.elements[0]", "list.elementsYaml InvalidParameters"},
		`<no value>`:       {"list.elements[0]", "list.elementsYaml InvalidParameters"},
		`[{a: `:            {"list.elements[0]", "list.elementsYaml InvalidParameters"},
	} {
		assert.Equal(t, want, outline(generate(t, &Generator{}, legacy, `[{list: {elements: [{a: b}], elementsYaml: "`+text+`"}}]`)), text)
	}
}

func TestElementsYAMLIsNotFlattened(t *testing.T) {
	params := onlyParams(t, generate(t, &Generator{}, legacy, `[{list: {elementsYaml: "[{a: {b: 3}}]"}}]`))
	assert.Equal(t, map[string]any{"a": map[string]any{"b": 3.0}}, params)
}

func TestRespeltElementWarns(t *testing.T) {
	rows := generate(t, &Generator{}, goTemplate, `[{list: {elements: [{quota: {bytes: 1000000}, replicas: 3}], elementsYaml: "[{v: 1.20}]"}}]`).Rows
	require.Len(t, rows, 2)
	assert.Equal(t, []Warning{{
		Message: `"quota.bytes" is the number 1000000, which renders as 1e+06; quote it to keep its spelling`, Number: Number{"quota.bytes", "1000000", "1e+06"},
	}}, rows[0].Warnings)
	assert.Equal(t, []Warning{{
		Place:   fieldpath.Place{Line: 1},
		Message: `elementsYaml: line 1: "v" is the number 1.20, which renders as 1.2; quote it to keep its spelling`, Number: Number{"v", "1.20", "1.2"},
	}}, rows[1].Warnings)
}
