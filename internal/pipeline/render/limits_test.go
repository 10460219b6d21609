package render

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	bytesFlag   = "--max-application-bytes"
	timeoutFlag = "--template-timeout"
	// doubled leaves in $l a list of 2^60 items.
	doubled = `{{$l := list 1}}{{range 60}}{{$l = list $l $l}}{{end}}`
	cycle   = `{{$d := dict}}{{$_ := set $d "self" $d}}`
)

var tooLarge = []string{
	`{{repeat 9000000000 "x"}}`, `{{until 9000000000}}`, `{{until -9000000000}}`, `{{untilStep 0 9000000000 1}}`,
	`{{untilStep 9223372036854775800 9223372036854775807 100}}`, `{{seq 9000000000}}`, `{{seq 1 2 9000000000}}`, `{{seq 9000000000 1}}`,
	`{{indent 9000000000 "x"}}`, `{{nindent 60000 (repeat 60000 "\n")}}`, `{{randAlpha 9000000000}}`, `{{randBytes 9000000000}}`,
	`{{printf "%*d" 999999 1}}`,
	`{{$s := repeat 30000 "x"}}{{replace "" $s $s}}`,
	`{{$s := repeat 30000 "x"}}{{wrapWith 1 $s $s}}`, `{{join (repeat 30000 "x") (until 5000)}}`,
	`{{$s := "x"}}{{range 99}}{{$s = print $s $s}}{{end}}`, `{{$s := "x"}}{{range 99}}{{$s = b64enc $s}}{{end}}`,
	`{{$s := "2"}}{{range 99}}{{$s = (toDate "2006-01-02" "2020-01-22").Format $s}}{{$s = replace "0" "2" $s}}{{end}}`,
	`{{$l := list 1}}{{range 99}}{{$l = concat $l $l}}{{end}}`,
	`{{range 9999}}0123456789{{end}}`,
	doubled + `{{$l}}`, doubled + `{{toJson $l}}`, doubled + `{{dict $l 1}}`, doubled + `{{slice $l $l}}`,
	`{{fromYaml "a: &a [1,1,1,1,1,1,1,1]\nb: &b [*a,*a,*a,*a,*a,*a,*a,*a]\nc: &c [*b,*b,*b,*b,*b,*b,*b,*b]\nd: &d [*c,*c,*c,*c,*c,*c,*c,*c]\n` +
		`e: &e [*d,*d,*d,*d,*d,*d,*d,*d]\nf: [*e,*e,*e,*e,*e,*e,*e,*e]"}}`,
}

func TestTooLarge(t *testing.T) {
	for _, source := range tooLarge {
		t.Run(source, func(t *testing.T) {
			_, err := renderText(source, nil, Limits{MaxBytes: 1 << 16, Timeout: time.Minute})
			requireFailure(t, err, appsetstatus.ReasonLimitExceeded, bytesFlag)
		})
	}
}

func TestTooSlow(t *testing.T) {
	for _, source := range []string{
		`{{range 9000000000}}{{end}}`,
		`{{$l := until 9999}}{{range $l}}{{range $l}}{{range $l}}{{continue}}{{end}}{{end}}{{end}}`,
		`{{define "a"}}{{if lt . 60}}{{template "a" (add1 .)}}{{template "a" (add1 .)}}{{end}}{{end}}{{template "a" 0}}`,
	} {
		_, err := renderText(source, nil, Limits{Timeout: 50 * time.Millisecond})
		requireFailure(t, err, appsetstatus.ReasonLimitExceeded, timeoutFlag)
	}
}

func TestTooDeep(t *testing.T) {
	for _, source := range []string{
		`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`,
		strings.Repeat("{{if 1}}", 999) + strings.Repeat("{{end}}", 999),
		cycle + `{{$d}}`, cycle + `{{deepCopy $d}}`, cycle + `{{merge $d $d}}`,
		`{{$b := dict}}{{$_ := merge (dict "j" $b "k" $b) (dict "j" (dict "x" $b) "k" (dict "x" $b))}}` + cycle + `{{$d}}`,
	} {
		_, err := renderText(source, nil, Limits{Timeout: time.Minute})
		requireFailure(t, err, appsetstatus.ReasonLimitExceeded, "levels")
	}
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

func FuzzRender(f *testing.F) {
	for _, source := range tooLarge {
		f.Add(source, "", true)
	}
	f.Add("{{name}} {{ x }}", `{"spec": {"info": [{"name": "{{name}}"}], "$retainKeys": ["info"]}}`, false)
	f.Add(`{{trunc 1 "é"}}{{.map.k | upper}}`, "metadata: {finalizers: [a]}\nspec: {source: {helm: {valuesObject: {{toJson .map}}}}}", true)
	f.Fuzz(func(t *testing.T, field, patch string, goTemplate bool) {
		template, err := json.Marshal(map[string]any{"spec": map[string]any{"source": map[string]any{"path": field}}})
		require.NoError(t, err)
		spec := &argo.SetSpec{GoTemplate: goTemplate, Template: template, TemplatePatch: patch}
		row := func() map[string]any {
			return map[string]any{"name": "cart", "map": map[string]any{"k": "v"}, "list": []any{1.0}}
		}
		params := row()
		result := Compile(testSet, spec, nil, Limits{MaxBytes: 1 << 16, Timeout: 100 * time.Millisecond}).Render(params)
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
