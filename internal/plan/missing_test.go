package plan

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// missingSet describes a set whose elements are a YAML list.
type missingSet struct{ elements, name, revision, more string }

func (m missingSet) render(t *testing.T) *pipeline.Desired {
	t.Helper()
	name := m.name
	if name == "" {
		name = "{{.name}}"
	}
	spec, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{goTemplate: true, generators: [{list: {elementsYaml: %q}}],
		template: {metadata: {name: %q}, spec: {project: p, source: {repoURL: r, targetRevision: %q}}}, %s}`, m.elements, name, m.revision, m.more))
	require.NoError(t, err)
	return (&pipeline.Pipeline{Generator: &generate.Generator{}}).Render(t.Context(), &argo.ApplicationSet{Spec: spec}, time.Time{}, nil)
}

// inputAfter is that of a set which has written all that it rendered before.
func (m missingSet) inputAfter(t *testing.T, before missingSet) Input {
	t.Helper()
	c := newCluster()
	c.Previous.Entries = map[string]*appsetstatus.Entry{}
	for _, item := range before.render(t).Items {
		c.put(item.Rendered)
		c.Previous.Entries[item.Name] = &appsetstatus.Entry{Origin: item.Origin}
	}
	desired := m.render(t)
	c.Items = desired.Items
	c.Compare(diff.NewRules(desired.Spec, argo.PreservedFields{}).Diff)
	return c.Input
}

func TestAWriteMayNotAddAMissingParameter(t *testing.T) {
	const row = "[{name: a, cpu: 1.0}]"
	at := func(revision string) missingSet { return missingSet{elements: row, revision: revision} }
	version := func(value string) missingSet {
		return missingSet{elements: "[{name: a, chart: {version: " + value + "}}]", revision: "v{{.chart.version}}"}
	}
	ignoring := at("{{.tag}}")
	ignoring.more = "ignoreApplicationDifferences: [{jsonPointers: [/spec/source/targetRevision]}]"
	for name, test := range map[string]struct {
		before, after missingSet
		fails         bool
		action        Action
		warnings      int
	}{
		"a new Application":         {before: missingSet{elements: "[]"}, after: at("{{.tag}}"), fails: true},
		"an update":                 {before: at("v1"), after: at("{{.tag}}"), fails: true},
		"one more":                  {before: at("{{.tag}}"), after: at("{{.tag}}{{.tag}}"), fails: true},
		"text that is there":        {before: at("{{.tag}}"), after: at("{{.tag}}"), warnings: 1},
		"a change beside that text": {before: at("a-{{.tag}}"), after: at("b-{{.tag}}"), action: Update, warnings: 1},
		"an ignored field":          {before: at("v1"), after: ignoring, warnings: 1},
		"a lost zero":               {before: version("'1.20'"), after: version("1.20"), fails: true},
		"an exponent":               {before: version("7"), after: version("1234567"), fails: true},
		"a zero that was lost":      {before: version("1.20"), after: version("1.20"), warnings: 1},
		"a number that is whole":    {before: version("1.1"), after: version("1.2"), action: Update},
		"another number":            {before: at("v2"), after: at("v1"), action: Update, warnings: 1},
	} {
		t.Run(name, func(t *testing.T) {
			in := test.after.inputAfter(t, test.before)
			for _, made := range []*Plan{Make(in), Observe(in, nil, time.Minute).Plan} {
				step := made.Wanted[0]
				assert.Equal(t, test.fails, step.State(appsetstatus.TemplateRendered).Reason == appsetstatus.ReasonMissingParameter)
				assert.Equal(t, test.action, step.Action)
				assert.Len(t, step.Warnings, test.warnings)
				assert.Equal(t, !test.fails, made.Revisable())
			}
			assert.True(t, in.Items[0].Valid(), "the item is shared, and stays as it was")
		})
	}
}

func TestWhatAMissingParameterHolds(t *testing.T) {
	before := missingSet{elements: "[{name: b, tag: v1}, {name: c, tag: v1}, {name: a, tag: v1}, {name: d, tag: v1}]", revision: "{{.tag}}"}
	const others = "[{name: b, tag: v2}, {name: c, tag: v1}, "
	for name, test := range map[string]struct {
		rows, name       string
		eager, halt      bool
		writes, deletion int
	}{
		"only its own Application":     {rows: "{name: a}", writes: 1, deletion: 1},
		"one that may be a rename":     {rows: "{name: a, tag: v1}, {name: e}", writes: 1},
		"a name, even if eager":        {rows: "{name: a, tag: v1}, {tag: v1}", eager: true, writes: 1},
		"a name that is made legal":    {rows: "{name: a, tag: v1}, {tag: v1}", name: `{{printf "%s" .name | normalize}}`, eager: true, writes: 1},
		"a duplicate name":             {rows: "{name: a}, {name: a}", writes: 1},
		"everything, if asked to halt": {rows: "{name: a}", halt: true},
	} {
		t.Run(name, func(t *testing.T) {
			in := missingSet{elements: others + test.rows + "]", name: test.name, revision: "{{.tag}}"}.inputAfter(t, before)
			in.Guard.Eager, in.Halt = test.eager, test.halt
			made := Make(in)
			assert.Len(t, made.Writes(), test.writes)
			assert.Len(t, made.Deletions(), test.deletion)
			if test.halt {
				assert.Nil(t, new(Planner).Revise(in))
			}
		})
	}
}
