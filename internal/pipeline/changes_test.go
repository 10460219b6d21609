package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// matrixSet reads rows such as "a b=2". A row that is "!" lacks its value, and so fails to render.
func matrixSet(clusters, apps string) *argo.ApplicationSet {
	list := func(key, rows string) string {
		var elements []string
		for row := range strings.FieldsSeq(rows) {
			name, value, _ := strings.Cut(row, "=")
			if row == "!" {
				elements = append(elements, fmt.Sprintf(`{%q: "broken"}`, key))
			} else {
				elements = append(elements, fmt.Sprintf(`{%q: %q, "%[1]sValue": %[3]q}`, key, name, value))
			}
		}
		return `{"list": {"elements": [` + strings.Join(elements, ",") + `]}}`
	}
	return &argo.ApplicationSet{Spec: fmt.Appendf(nil, `{"goTemplate": true, "goTemplateOptions": ["missingkey=error"],
		"generators": [{"matrix": {"generators": [%s, %s]}}],
		"template": {"metadata": {"name": "{{.cluster}}-{{.app}}"}, "spec": {"project": "{{.clusterValue}}/{{.appValue}}"}}}`,
		list("cluster", clusters), list("app", apps))}
}

func TestAChangeTouchesOnlyItsOwnRows(t *testing.T) {
	const incomplete = "more has changed"
	for name, test := range map[string]struct{ before, clusters, apps, want string }{
		"nothing":                  {"a b", "a b", "x y", ""},
		"a row of the first":       {"a b", "a=2 b", "x y", "a-x a-y"},
		"a row of the second":      {"a b", "a b", "x y=2", "a-y b-y"},
		"a new row":                {"a b", "a b c", "x y", "c-x c-y"},
		"rows that move":           {"a b", "b a", "x y", "b-x b-y a-x a-y"},
		"a name twice":             {"a b", "a b b", "x y", "b-x b-y"},
		"beside a row that failed": {"a !", "a=2 !", "x y", "a-x a-y"},
		"a row that is gone":       {"a b", "a", "x y", incomplete},
		"a row that is renamed":    {"a b", "a c", "x y", incomplete},
		"a row that fails":         {"a b", "a b !", "x y", incomplete},
		"a row that is mended":     {"a !", "a broken", "x y", incomplete},
	} {
		t.Run(name, func(t *testing.T) {
			p := &Pipeline{Generator: &generate.Generator{}}
			before := p.Render(t.Context(), matrixSet(test.before, "x y"), time.Time{}, nil)
			after := p.Render(t.Context(), matrixSet(test.clusters, test.apps), time.Time{}, before)
			require.Equal(t, p.Render(t.Context(), matrixSet(test.clusters, test.apps), time.Time{}, nil).Items, after.Items, "as from scratch")
			require.Equal(t, p.Render(t.Context(), matrixSet(test.before, "x y"), time.Time{}, nil).Items, before.Items, "the earlier one is left alone")

			changed, complete := after.ChangesSince(before)
			var names []string
			for _, item := range changed {
				names = append(names, item.Name)
			}
			if !complete {
				names = []string{incomplete}
			}
			assert.Equal(t, test.want, strings.Join(names, " "))
		})
	}
}

func TestRowsThatHaveNotChangedComeInRuns(t *testing.T) {
	rows := func(prefix string) (names string) {
		for i := range 50 {
			names += fmt.Sprint(prefix, i, " ")
		}
		return names
	}
	p := &Pipeline{Generator: &generate.Generator{}}
	before := p.Render(t.Context(), matrixSet(rows("c")+"last", rows("a")), time.Time{}, nil)

	set := matrixSet(rows("c")+"last=2", rows("a"))
	spec, err := set.ParseSpec()
	require.NoError(t, err)
	messages := map[string]int{}
	p.newDesiredBuilder(set, spec, before).begin().run(t.Context(), p.Generator, generate.Request{Set: set, Spec: spec}, func(message any) {
		messages[fmt.Sprintf("%T", message)]++
	})
	assert.Equal(t, map[string]int{"pipeline.generated": 1, "pipeline.knownRun": 3, "pipeline.rowStart": 50, "pipeline.rowResult": 50}, messages)
}
