package apptemplate

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const bytesFlag = "--max-application-bytes"

// Runaways that print nothing are a worker's to end, and are tested in the package isolation.
var tooLarge = []string{`{{repeat 70000 "x"}}`, `{{until 70000}}`, `{{printf "%*d" 999999 1}}`, `{{range 9999}}0123456789{{end}}`}

func TestTooLarge(t *testing.T) {
	for _, source := range tooLarge {
		t.Run(source, func(t *testing.T) {
			_, err := renderText(source, nil, Limits{MaxBytes: 1 << 16})
			requireFailure(t, err, appsetstatus.ReasonLimitExceeded, bytesFlag)
		})
	}
}

func TestTheAliasesOfAStaticPatchAreBounded(t *testing.T) {
	patch := "a: &a " + strings.Repeat("x", 100) + "\nb: [" + strings.Repeat("*a,", 100) + "]"
	err := Compile(testSet, &argo.SetSpec{TemplatePatch: patch}, nil, Limits{MaxBytes: 1000}).Check()
	requireFailure(t, err, appsetstatus.ReasonLimitExceeded, bytesFlag)
}

func TestLargeRowsMayBeReadInPart(t *testing.T) {
	row := map[string]any{"large": strings.Repeat("x", 2000), "name": "cart"}
	got, err := renderText(`{{dig "name" "" .}} {{hasKey . "large"}} {{pick . "name" | toJson}}`, row, Limits{MaxBytes: 1000})
	require.NoError(t, err)
	assert.Equal(t, `cart true {"name":"cart"}`, got)
}

func TestTheLimitIsOnTheWholeApplication(t *testing.T) {
	for _, template := range []string{
		`{"metadata": {"name": "cart", "annotations": {"a": "{{half}}", "b": "{{half}}"}}}`,
		`{"metadata": {"name": "cart"}, "spec": {"project": "` + strings.Repeat("x", 600) + `", "source": {"path": "{{half}}"}}}`,
	} {
		result := Compile(testSet, &argo.SetSpec{Template: json.RawMessage(template)}, nil, Limits{MaxBytes: 1000}).
			Render(map[string]any{"half": strings.Repeat("x", 600)})
		assert.Equal(t, "cart", result.Name)
		requireFailure(t, result.Err, appsetstatus.ReasonLimitExceeded, bytesFlag)
	}
}

// mayRunAway matches the templates that only a worker can stop.
var mayRunAway = regexp.MustCompile(`\w*\d\w{6}|\d[eEpP]|(?s:(range|until|seq|repeat|indent|rand).*){2}|define|block|set|[mM]erge`)

func FuzzRender(f *testing.F) {
	for _, source := range tooLarge {
		f.Add(source, "", true)
	}
	f.Add("{{name}} {{ x }}", `{"spec": {"info": [{"name": "{{name}}"}], "$retainKeys": ["info"]}}`, false)
	f.Add(`{{trunc 1 "é"}}{{.map.k | upper}}`, "metadata: {finalizers: [a]}\nspec: {source: {helm: {valuesObject: {{toJson .map}}}}}", true)
	f.Fuzz(func(t *testing.T, field, patch string, goTemplate bool) {
		if goTemplate && mayRunAway.MatchString(field+patch) {
			t.Skip()
		}
		template, err := json.Marshal(map[string]any{"spec": map[string]any{"source": map[string]any{"path": field}}})
		require.NoError(t, err)
		spec := &argo.SetSpec{GoTemplate: goTemplate, Template: template, TemplatePatch: patch}
		row := func() map[string]any {
			return map[string]any{"name": "cart", "map": map[string]any{"k": "v"}, "list": []any{1.0}}
		}
		params := row()
		result := Compile(testSet, spec, nil, Limits{MaxBytes: 1 << 16}).Render(params)
		assert.Equal(t, row(), params)
		if result.Err != nil {
			assert.ErrorAs(t, result.Err, new(*appsetstatus.Error))
			assert.NotContains(t, result.Err.Error(), "\n")
			return
		}
		assert.True(t, json.Valid(result.App.Spec))
		assert.LessOrEqual(t, len(result.App.Spec), 1<<16)
	})
}
