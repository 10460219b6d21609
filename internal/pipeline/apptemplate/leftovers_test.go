package apptemplate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

const (
	leftoverRow = `{name: cart, taem: web, count: 1, none: null, flat: "<nil>", nested: "{{name}}", values.rev: "{{gone}}",
		values: {rev: "<no value>"}, title: "it's nil: <nil>", zones: [{}]}`
	inGo     = "goTemplate: true"
	inLegacy = "goTemplate: false"
)

func TestLeftoversInHelmValues(t *testing.T) {
	const field = "spec.source.helm.values"
	tests := []struct{ dialect, source, missing, message string }{
		{inLegacy, "{{ team }}", "{{ team }}", `contains the literal {{ team }}: no parameter "team" (did you mean "taem"?)`},
		{inLegacy, "{{count}}", "{{count}}", "contains the literal {{count}}: the parameter is not a string"},
		{inLegacy, "{{none}}", "{{none}}", "contains the literal {{none}}: the parameter is null"},
		{inLegacy, "{{flat}}", "<nil>", `contains "<nil>": the parameter "flat" is null`},
		{inLegacy, "{{values.rev}}", "{{gone}}", `contains the literal {{gone}}: it is part of the parameter "values.rev", which is not rendered again`},
		{inLegacy, "{{nested}}", "", `contains the literal {{name}}: it is part of the parameter "nested", which is not rendered again`},
		{inLegacy, "{{.name}}", "", "contains the literal {{.name}}: this is Go template syntax, but goTemplate is not true"},
		{inLegacy, `{{ .Release.Name }} {{ .password }} {{ if .a }}{{ end }} {{}} {{ include "a" . }} {{ now }} {{title}}`, "", ""},
		{inLegacy, "{{ range .Values.hosts }}{{ .name }}{{ end }}", "", ""},
		{inLegacy + ", goTemplateOptions: [missingkey=zero]", "{{tier}}", "{{tier}}", `contains the literal {{tier}}: no parameter "tier"`},
		{inGo, "{{.team}}", noValue, `contains "<no value>": no parameter "team" (did you mean "taem"?)`},
		{inGo, "{{if .optional}}{{end}}{{.tier}}", noValue, `contains "<no value>": no parameter "tier"`},
		{inGo, "{{range .zones}}{{.id}}{{end}}", noValue, `contains "<no value>": no parameter "id"`},
		{inGo, `{{index . "a-b"}}`, noValue, `contains "<no value>": {{index . "a-b"}} has no value`},
		{inGo, `{{printf "%s-%s" .name .tier}}`, "%!s(<nil>)", `contains "%!s(<nil>)": no parameter "tier"`},
		{inGo, `{{printf "%s" .tier | normalize}}`, "s--nil", `contains "s--nil": no parameter "tier"`},
		{inGo, `{{$a := printf "%s" .tier}}{{$a}}`, "%!s(<nil>)", `contains "%!s(<nil>)": a parameter is missing or null`},
		{inGo, "{{.values.rev}}", noValue, `contains "<no value>": the parameter "values.rev" was made from one that is missing or null`},
		{inGo + ", goTemplateOptions: [missingkey=error]", "{{.none}}", noValue, `contains "<no value>": the parameter "none" is null`},
		{inGo + ", goTemplateOptions: [missingkey=default]", "{{.tier}}", "", `contains "<no value>": no parameter "tier"`},
		{inGo, "{{.nested}}", "", `contains the literal {{name}}: it is part of the parameter "nested", which is not rendered again`},
		{inGo, "{{`{{cluster}}`}} {{.tier | default 1}} {{.tier | quote}} {{.title}} {{slugify .title}} {{.tier | default .title}}", "", ""},
	}
	for _, test := range tests {
		t.Run(test.source, func(t *testing.T) {
			result := renderRow(t, fmt.Sprintf(`{%s, template: {spec: {source: {helm: {values: %q}}}}}`, test.dialect, test.source), leftoverRow)
			require.NoError(t, result.Err)
			var want Result
			warning := fieldpath.Warning{Message: field + ": " + test.message, Place: fieldpath.InTemplate(field)}
			if test.missing != "" {
				want.Missing = []Missing{{Field: field, Text: test.missing, Warning: warning}}
			} else if test.message != "" {
				want.Warnings = []fieldpath.Warning{warning}
			}
			assert.Equal(t, want, Result{Missing: result.Missing, Warnings: result.Warnings})
		})
	}
}

func TestWhereAMissingParameterMatters(t *testing.T) {
	for name, test := range map[string]struct {
		spec     string
		missing  []string
		warnings int
	}{
		"metadata":                {inGo + `, template: {metadata: {annotations: {a: "{{.a}}"}}}`, nil, 1},
		"the template's own text": {inGo + `, template: {spec: {source: {path: '{{"<no value>"}}'}}}`, nil, 1},
		"the name":                {inGo + `, template: {metadata: {name: "{{.a}}"}}`, []string{"metadata.name"}, 0},
		"a key":                   {inGo + `, template: {spec: {source: {helm: {valuesObject: {"{{.a}}": 1}}}}}`, []string{`spec.source.helm.valuesObject["<no value>"]`}, 0},
		"null":                    {inGo + `, template: {spec: {source: {path: "{{toString .none}}"}}}`, []string{"spec.source.path"}, 0},
		"value files": {
			inGo + `, template: {spec: {sources: [{helm: {ignoreMissingValueFiles: true, valueFiles: ["{{.a}}"]}}, {helm: {valueFiles: ["{{.a}}"]}}]}}`,
			[]string{"spec.sources[1].helm.valueFiles[0]"}, 1,
		},
		"the patch":              {inGo + `, template: {spec: {}}, templatePatch: "spec: {source: {path: {{.a}}}}"`, []string{"spec.source.path"}, 0},
		"a legacy patch":         {inLegacy + `, template: {spec: {}}, templatePatch: "spec: {source: {path: '{{a}}'}}"`, []string{"spec.source.path"}, 0},
		"what the patch mends":   {inGo + `, template: {spec: {source: {path: "{{.a}}"}}}, templatePatch: "spec: {source: {path: p}}"`, nil, 0},
		"the wrong dialect":      {inLegacy + `, template: {spec: {source: {path: "{{.name}}"}}}`, []string{"spec.source.path"}, 0},
		"a tag from a parameter": {inLegacy + `, template: {spec: {source: {path: "{{nested}}"}}}`, []string{"spec.source.path"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			result := renderRow(t, "{"+test.spec+"}", `{name: cart, none: null, nested: "{{gone}}"}`)
			require.NoError(t, result.Err)
			var fields []string
			for _, missing := range result.Missing {
				fields = append(fields, missing.Field)
			}
			assert.Equal(t, test.missing, fields)
			assert.Len(t, result.Warnings, test.warnings)
		})
	}
}

func TestAPatchThatAMissingParameterSpoilsNamesIt(t *testing.T) {
	for dialect, tag := range map[string]string{inGo: "{{.prune}}", inLegacy: "{{prune}}"} {
		result := renderRow(t, fmt.Sprintf(`{%s, template: {}, templatePatch: "spec:\n  syncPolicy:\n    automated:\n      prune: %s"}`, dialect, tag), `{name: cart}`)
		requireFailure(t, result.Err, appsetstatus.ReasonMissingParameter, `no parameter "prune"`)
	}
}
