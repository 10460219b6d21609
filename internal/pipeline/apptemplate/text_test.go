package apptemplate

import (
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func renderText(source string, params map[string]any, l Limits) (any, error) {
	value, err := CompileValue(source, Dialect{GoTemplate: true}, l)
	if err != nil {
		return nil, err
	}
	return value.Render(params)
}

func TestValue(t *testing.T) {
	source := map[string]any{"{{.key}}": []any{"{{.absent}}", 1.0, nil}, "gone": nil}
	params := map[string]any{"key": "k"}
	lenient := Dialect{GoTemplate: true, Options: []string{"missingkey=zero"}}

	value, err := CompileValue(source, lenient, Limits{})
	require.NoError(t, err)
	assert.False(t, value.Static())
	got, err := value.Render(params)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"k": []any{"<no value>", 1.0, nil}}, got)

	value, err = CompileValue(source, lenient.Strict(), Limits{})
	require.NoError(t, err)
	_, err = value.Render(params)
	requireFailure(t, err, appsetstatus.ReasonMissingParameter, `no parameter "absent"`)

	value, err = CompileValue(map[string]any{"a": []any{"{ b }", true}}, lenient, Limits{})
	require.NoError(t, err)
	assert.True(t, value.Static())
}

// The limits and the fast path must not change what a template means.
func TestAgreesWithPlainTextTemplate(t *testing.T) {
	params := func() map[string]any {
		return map[string]any{
			"s": "Text", "n": 3.0, "null": nil, "list": []any{"a", nil, 2.0}, "map": map[string]any{"k": "v"},
			"labels": map[string]string{"a": "b"}, "long": strings.Repeat("ab c", 200),
		}
	}
	for _, source := range []string{
		`{{.s}}-{{.map.k}} {{- .labels.a}}`, `{{.n}} {{.null}} {{.absent}} {{.labels.absent}} {{.list}} {{.map}} {{.}}`, `{{.s.deeper}}`, `{{.null.x}}`,
		`{{index .list 1}} {{index .map "x"}} {{get .map "x"}} {{first (list)}} {{default nil nil}} {{1}} {{1.5}} {{'a'}} {{true}}`,
		`{{range $i, $v := .list}}{{if not $v}}{{continue}}{{end}}{{$i}}{{$v}}{{else}}none{{end}}{{range 5}}{{.}}{{break}}{{end}}`,
		`{{define "a"}}{{if .}}{{first .}}{{template "a" (rest .)}}{{end}}{{end}}{{template "a" .list}}{{block "b" .s}}{{.}}{{end}}`,
		`{{define "only"}}x{{end}}`, `{{/* nothing */}}`, `{{$a := .s}}{{$a = print $a 1 nil}}{{$a}}{{with .absent}}a{{else with .s}}{{.}}{{end}}`,
		`{{$l := list 1}}{{eq .s "a" "Text"}} {{ne 1 2}} {{eq .absent "a"}} {{eq .null nil}} {{eq (len $l) 1}} {{.absent | eq "a"}}`, `{{eq (list) (list)}}`,
		`{{semver "1.2.3"}} {{(semver "1.2.3").Compare (semver "1.0.0")}} {{(toDate "2006" "2020").Format "06"}}`,
		`{{printf "%5s|%-*d|%[1]s" .s 4 2}} {{println .n}} {{html "<"}} {{js "'"}} {{urlquery "a b"}} {{slice .list 1}}`,
		`{{mergeOverwrite (dict "k" 1 "d" (dict "a" 1)) .map (dict "d" (dict "b" 2)) | toJson}} {{mustMerge (dict) .map}}`,
		`{{seq 3}} {{seq 5 -2 1}} {{untilStep 0 9 4}} {{until -2}} {{repeat 2 .s}} {{uniq .list}} {{indent 2 "a\nb"}}`,
		`{{regexReplaceAll "\\b|c*" .long "-"}} {{regexSplit "^a|c" .long -1}} {{regexMatch "z" .long}}`,
	} {
		for _, option := range knownOptions {
			var want strings.Builder
			wantErr := template.Must(template.New("").Option(option).Funcs(sprig.TxtFuncMap()).Parse(source)).Execute(&want, params())
			value, err := CompileValue(source, Dialect{GoTemplate: true, Options: []string{option}}, Limits{})
			require.NoError(t, err)
			got, err := value.Render(params())
			if wantErr != nil {
				assert.Error(t, err, "%s with %s", source, option)
			} else if assert.NoError(t, err, "%s with %s", source, option) {
				assert.Equal(t, want.String(), got, "%s with %s", source, option)
			}
		}
	}
}

func TestKeysAndValuesAreSorted(t *testing.T) {
	got, err := renderText("{{keys .}} {{values .}}", map[string]any{"d": 1, "b": 2, "a": 3, "c": 4, "e": 5}, Limits{})
	require.NoError(t, err)
	assert.Equal(t, "[a b c d e] [3 2 4 1 5]", got)
}
