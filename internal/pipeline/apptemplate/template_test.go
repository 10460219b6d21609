package apptemplate

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

var testSet = &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Name: "shop", Namespace: "argocd"}}

func fromYAMLText[T any](t testing.TB, source string) (value T) {
	t.Helper()
	converted, err := yaml.YAMLToJSON([]byte(source))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(converted, &value))
	return value
}

func renderRow(t *testing.T, spec, row string) Result {
	t.Helper()
	return Compile(testSet, fromYAMLText[*argo.SetSpec](t, spec), nil, Limits{}).Render(fromYAMLText[map[string]any](t, row))
}

func requireFailure(t *testing.T, err error, reason appsetstatus.Reason, message string) {
	t.Helper()
	var failure *appsetstatus.Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, reason, failure.Reason)
	assert.Contains(t, failure.Message, message)
	assert.NotContains(t, failure.Message, "\n")
}

type recordedApplication struct {
	Name                string
	Labels, Annotations map[string]string
	Finalizers          []string
	Spec, Operation     any
}

type listGenerator struct {
	Elements     []map[string]any
	ElementsYaml string
	Template     json.RawMessage
}

// plainLists returns a set's generators if their rows are their elements, as they stand.
func plainLists(t *testing.T, spec *argo.SetSpec) (lists []listGenerator) {
	for _, raw := range spec.Generators {
		generator := fromYAMLText[map[string]listGenerator](t, string(raw))
		list, isList := generator["list"]
		if !isList || len(generator) > 1 || list.ElementsYaml != "" || !spec.GoTemplate && strings.Contains(string(raw), `"values"`) {
			return nil
		}
		lists = append(lists, list)
	}
	return lists
}

func TestMatchesRecordingsOfArgoCD(t *testing.T) {
	recordings, err := filepath.Glob("../../../e2e/testdata/conformance/*.stock.yaml")
	require.NoError(t, err)
	corners, err := filepath.Glob("testdata/*.stock.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, corners)
	read := func(path string) string {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(content)
	}
	compared := 0
	for _, path := range append(recordings, corners...) {
		if name := filepath.Base(path); !strings.HasPrefix(name, "template-") && !strings.HasPrefix(name, "list-") {
			continue
		}
		steps := fromYAMLText[struct {
			Steps []struct {
				Set  struct{ Spec argo.SetSpec }
				Want any
			}
		}](t, read(strings.Replace(path, ".stock", "", 1))).Steps
		for i, step := range steps {
			lists := plainLists(t, &step.Set.Spec)
			if lists == nil || step.Want != nil {
				continue
			}
			var got []recordedApplication
			for _, list := range lists {
				template := Compile(testSet, &step.Set.Spec, list.Template, Limits{})
				for _, row := range list.Elements {
					result := template.Render(row)
					require.NoError(t, result.Err, path)
					app := recordedApplication{result.Name, result.App.Labels, result.App.Annotations, result.App.Finalizers, nil, nil}
					app.Operation = fromYAMLText[any](t, string(result.App.Operation))
					require.NoError(t, json.Unmarshal(result.App.Spec, &app.Spec))
					served, err := json.Marshal(app.Spec)
					require.NoError(t, err)
					assert.Equal(t, string(served), string(result.App.Spec), "%s: spelt as the API server would", path)
					got = append(got, app)
				}
			}
			recorded := fromYAMLText[[]struct{ Applications []recordedApplication }](t, read(path))
			assert.ElementsMatch(t, recorded[i].Applications, got, "%s, step %d", path, i)
			compared++
		}
	}
	assert.GreaterOrEqual(t, compared, 15)
}

func TestFailuresNameTheFieldAndTheApplication(t *testing.T) {
	const missing, invalid = appsetstatus.ReasonMissingParameter, appsetstatus.ReasonInvalidTemplate
	tests := []struct {
		option, field string
		reason        appsetstatus.Reason
		message       string
	}{
		{"error", "{{.team}}", missing, `no parameter "team" (did you mean "taem"?)`},
		{"error", "{{.tier}}", missing, `no parameter "tier"`},
		{"error", "{{.path.basname | lower}}", missing, `no parameter "path.basname" (did you mean "path.basename"?)`},
		{"error", "a\n{{$.owner.id}}", missing, `no parameter "owner.id" (line 2)`},
		{"error", "{{range $z := .zones}}{{$z.id}}{{end}}", missing, `no parameter "$z.id"`},
		{"zero", "{{.owner.id}}", missing, `no parameter "owner.id"`},
		{"default", "{{lower .owner}}", missing, `no parameter "owner"`},
		{"default", "{{ .owner | lower }}", missing, `no parameter "owner"`},
		{"error", "{{lowr .name}}", invalid, `function "lowr" not defined (did you mean "lower"?)`},
		{"error", `{{env "HOME"}}`, invalid, `function "env" not defined`},
		{"error", "{{.name", invalid, "unclosed action"},
		{"error", "{{index .zones 2}}", invalid, "{{index .zones 2}}: error calling index: index out of range: 2"},
		{"error", `{{fail "no\nway"}}`, invalid, `{{fail "no\nway"}}: error calling fail: no way`},
	}
	for _, test := range tests {
		t.Run(test.field, func(t *testing.T) {
			result := renderRow(t, fmt.Sprintf(`{goTemplate: true, goTemplateOptions: [missingkey=%s],
				template: {metadata: {name: "{{.name}}"}, spec: {destination: {namespace: %q}}}}`, test.option, test.field),
				`{name: cart, taem: web, path: {basename: b}, zones: [{}]}`)
			want := appsetstatus.Errorf(test.reason, "spec.destination.namespace: %s", test.message)
			assert.Equal(t, Result{Name: "cart", Err: fieldpath.InTemplate("spec.destination.namespace").Wrap(want)}, result)
		})
	}
}

func TestBrokenSets(t *testing.T) {
	tests := []struct{ spec, name, message string }{
		{`{goTemplate: true, goTemplateOptions: [missingkey=eror], template: {metadata: {name: "{{.name}}"}}}`, "cart",
			`goTemplateOptions[0]: unknown option "missingkey=eror" (did you mean "missingkey=error"?)`},
		{`{template: {metadata: {name: "{{name}}"}, spec: {sources: [{helm: {skipCrds: "{{skip}}"}}]}}}`, "cart",
			"spec.sources[0].helm.skipCrds: must be true or false, not a string"},
		{`{template: {metadata: {name: "{{name}}", labels: {a.b/c: "{{name}} {{"}}}}`, "cart", `metadata.labels["a.b/c"]: a "{{" is not closed`},
		{`{goTemplate: true, template: {metadata: {name: "{{name}}"}}}`, "", `metadata.name: function "name" not defined`},
		{`{template: []}`, "", "template: must be a map"},
	}
	for _, test := range tests {
		result := renderRow(t, test.spec, `{name: cart}`)
		assert.Equal(t, test.name, result.Name)
		requireFailure(t, result.Err, appsetstatus.ReasonInvalidTemplate, test.message)
	}
}

func TestUnknownFieldsOfTheTemplatePassThrough(t *testing.T) {
	result := renderRow(t, `{template: {metadata: {name: a, namespace: other}, spec: {newer: {zero: 0, tag: "{{tag}}"}, source: {path: "{{none}}"}}}}`,
		`{tag: "<v1>", none: ""}`)
	require.NoError(t, result.Err)
	assert.Equal(t, `{"destination":{},"newer":{"tag":"\u003cv1\u003e","zero":0},"project":"","source":{"repoURL":""}}`, string(result.App.Spec))
	assert.Equal(t, "argocd", result.App.Namespace)
	assert.Equal(t, "Application", result.App.Kind)
}

func TestRowsStayUnchangedUnderConcurrentUse(t *testing.T) {
	template := Compile(testSet, fromYAMLText[*argo.SetSpec](t, `{goTemplate: true, template: {
		metadata: {name: '{{$_ := set .shared "id" .id}}{{$_ := merge . (dict "more" "x")}}{{sortAlpha .zones | join ""}}{{.id}}'},
		spec: {project: "{{.shared.id}}{{.more}}"}}}`), nil, Limits{})
	shared, zones := map[string]any{}, []string{"b", "a"}
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			id := strconv.Itoa(i)
			row := map[string]any{"id": id, "shared": shared, "zones": zones}
			if result := template.Render(row); assert.NoError(t, result.Err) {
				assert.Equal(t, "ab"+id, result.Name)
				assert.Contains(t, string(result.App.Spec), `"`+id+`x"`, "a later field sees what an earlier one set")
			}
			assert.Len(t, row, 3)
		})
	}
	group.Wait()
	assert.Empty(t, shared)
	assert.Equal(t, []string{"b", "a"}, zones)
}

func TestVolatile(t *testing.T) {
	for patch, want := range map[string]bool{"{{lower .now}}": false, "{{(now).Year}}": true, "{{if .a}}{{else}}{{print (randAlpha 3)}}{{end}}": true} {
		assert.Equal(t, want, Compile(testSet, &argo.SetSpec{GoTemplate: true, TemplatePatch: patch}, nil, Limits{}).Volatile(), patch)
	}
}

func BenchmarkRender10000(b *testing.B) {
	spec := fromYAMLText[*argo.SetSpec](b, `
goTemplate: true
goTemplateOptions: [missingkey=error]
template:
  metadata: {name: "{{.path.basename}}-{{.name}}", labels: {tier: "{{.metadata.labels.tier}}"}}
  spec:
    project: default
    source:
      repoURL: https://git.example.com/repo.git
      targetRevision: main
      path: "{{.path.path}}"
      helm: {releaseName: "{{.path.basename}}", valueFiles: [values.yaml, "values-{{.name | lower}}.yaml"]}
    destination: {server: "{{.server}}", namespace: "{{.path.basename}}"}
    syncPolicy: {automated: {prune: true}}`)
	rows := make([]map[string]any, 10_000)
	for i := range rows {
		app, cluster := fmt.Sprint("app-", i/100), fmt.Sprint("cluster-", i%100)
		rows[i] = map[string]any{
			"name": cluster, "server": "https://" + cluster, "path": map[string]any{"basename": app, "path": "apps/" + app},
			"metadata": map[string]any{"labels": map[string]string{"tier": "gold"}},
		}
	}
	b.ReportAllocs()
	for b.Loop() {
		template := Compile(testSet, spec, nil, Limits{})
		for _, row := range rows {
			if result := template.Render(row); result.Err != nil {
				b.Fatal(result.Err)
			}
		}
	}
}
