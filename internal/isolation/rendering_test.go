package isolation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

const (
	memoryFlag = "--max-set-memory-bytes"
	cpuFlag    = "--max-set-cpu"
	// hoard holds a gigabyte in values that are each within the limit.
	hoard = `{{$l := list}}{{range 2000}}{{$l = append $l (repeat 500000 "x")}}{{end}}`
	// backtrack is one call that takes minutes.
	backtrack = `{{regexFindAll "^a|a*b|a" (repeat 500000 "a") -1 | len}}`
)

func TestAWorkerGivesWhatThisProcessWould(t *testing.T) {
	repo := &repository{commit: "1", files: map[string]string{
		"apps/c.yaml": "name: c\nversion: 1.20", "apps/broken.yaml": "a: b\n c: d", "apps/lost.yaml": "unreadable", "apps/bad-name.yaml": "name: D",
	}}
	for i := range 300 {
		repo.files[fmt.Sprintf("apps/%d.yaml", i)] = fmt.Sprint("name: app-", i)
	}
	set := newSet(t, allFiles+`, {git: {repoURL: r, revision: gone, directories: [{path: "*"}]}}, {oci: {repoURL: r, directories: [{path: "*"}]}},
    {clusters: {}}, {pullRequest: {}}, {plugin: {}}, {scmProvider: {}}, {list: {}}, {clusterDecisionResource: {configMapRef: a, name: b}}`,
		`{{printf "%#v" .}} {{toJson .}}`, "")
	set.Annotations = map[string]string{appsetstatus.AnnotationSyncWaves: "true"}
	p := newPipeline(t, worker.Options{}, repo)
	got := renderAfter(t, p, set, nil)
	p.Workers = nil
	want := renderAfter(t, p, set, nil)

	require.Len(t, want.Items, 313)
	assert.Equal(t, want.Items, got.Items)
	assert.Equal(t, []any{want.Sources, want.PlacedWarnings, want.PollAfter, true}, []any{got.Sources, got.PlacedWarnings, got.PollAfter, got.UsesClusters})
}

func TestASetThatSpendsItsBudgetFailsWholeAndRests(t *testing.T) {
	aliases := map[string]string{}
	for i := range 300 {
		aliases[fmt.Sprintf("apps/%d.yaml", i)] = fmt.Sprintf("name: a%d\ns: &s %s\nl: [%s]", i, strings.Repeat("x", 1000), strings.Repeat("*s,", 1000))
	}
	plain := map[string]string{"apps/a.yaml": "name: a"}
	withValue := func(template string) string {
		return fmt.Sprintf(`{git: {repoURL: r, files: [{path: "apps/*.yaml"}], values: {v: %q}}}`, template)
	}
	for name, c := range map[string]struct {
		generator string
		files     map[string]string
		flag      string
	}{
		"a dense file":           {allFiles, map[string]string{"apps/a.yaml": "l: [" + strings.Repeat("1,", 4_000_000) + "1]"}, memoryFlag},
		"aliases in many files":  {allFiles, aliases, memoryFlag},
		"a glob":                 {`{git: {repoURL: r, files: [{path: ":(glob)` + strings.Repeat("{,}", 40) + `x"}]}}`, plain, cpuFlag},
		"values that allocate":   {withValue(hoard), plain, memoryFlag},
		"a regular expression":   {withValue(backtrack), plain, cpuFlag},
		"a matrix's second part": {fmt.Sprintf(`{matrix: {generators: [%s, {list: {elementsYaml: %q}}]}}`, allFiles, hoard), plain, memoryFlag},
	} {
		t.Run(name, func(t *testing.T) {
			repo := &repository{commit: "1", files: c.files}
			budget := tight
			if c.flag == memoryFlag {
				budget.CPU = time.Minute
			}
			p := newPipeline(t, budget, repo)
			set := newSet(t, `{list: {elements: [{name: first}]}}, `+c.generator, "p", "")
			desired := renderAfter(t, p, set, nil)

			require.Len(t, desired.Items, 1)
			state := desired.Items[0].State(appsetstatus.ParametersGenerated)
			assert.Equal(t, appsetstatus.ReasonLimitExceeded, state.Reason)
			assert.Contains(t, state.Message, c.flag)
			assert.True(t, generate.Covers(desired.Items[0].Origin, "generators[0].list.elements[0]"))
			assert.True(t, desired.Incomplete())
			assert.Same(t, desired, renderAfter(t, p, set, desired), "it is not tried again")
		})
	}
}

func TestANewCommitEndsTheRest(t *testing.T) {
	repo := &repository{commit: "1", files: map[string]string{"apps/a.yaml": "l: [" + strings.Repeat("1,", 4_000_000) + "1]"}}
	p := newPipeline(t, tight, repo)
	set := newSet(t, allFiles, "p", "")
	failed := renderAfter(t, p, set, nil)
	require.True(t, failed.Incomplete())

	*repo = repository{commit: "2", files: map[string]string{"apps/a.yaml": "name: a"}}
	assert.False(t, renderAfter(t, p, set, failed).Incomplete())
}

func TestTimeEndsTheRest(t *testing.T) {
	now := clocktesting.NewFakeClock(time.Unix(0, 0))
	p := newPipeline(t, worker.Options{MemoryBytes: tight.MemoryBytes, Clock: now}, nil)
	set := newSet(t, `{list: {elements: [{name: a}]}}`, hoard, "")
	failed := renderAfter(t, p, set, nil)
	require.True(t, failed.Incomplete())

	now.Step(worker.RetryAfter - time.Second)
	assert.Same(t, failed, renderAfter(t, p, set, failed))
	now.Step(2 * time.Second)
	assert.NotSame(t, failed, renderAfter(t, p, set, failed))
}

func TestARowThatSpendsTheBudgetFailsAlone(t *testing.T) {
	onlyBad := func(template string) string { return `{{if .bad}}` + template + `{{end}}` }
	for name, c := range map[string]struct{ path, more, flag string }{
		"a template":                {onlyBad(hoard), "", memoryFlag},
		"a patch":                   {"p", fmt.Sprintf("templatePatch: %q", onlyBad(`l: [{{repeat 500000 "1,"}}1]`)), memoryFlag},
		"a regular expression":      {onlyBad(backtrack), "", "--template-timeout"},
		"a silent loop":             {onlyBad(`{{range 9000000000}}{{end}}`), "", "--template-timeout"},
		"calls that branch":         {`{{define "a"}}{{if lt . 60}}{{template "a" (add1 .)}}{{template "a" (add1 .)}}{{end}}{{end}}` + onlyBad(`{{template "a" 0}}`), "", "--template-timeout"},
		"one large allocation":      {onlyBad(`{{repeat 2000000000 "x"}}`), "", memoryFlag},
		"an impossible allocation":  {onlyBad(`{{repeat 90000000000000 "x"}}`), "", memoryFlag},
		"a sequence":                {onlyBad(`{{until 9000000000}}`), "", memoryFlag},
		"a value that holds itself": {onlyBad(`{{$d := dict}}{{$_ := set $d "self" $d}}{{$d}}`), "", memoryFlag},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPipeline(t, worker.Options{MemoryBytes: tight.MemoryBytes}, nil)
			if c.flag != memoryFlag {
				p.Generator.Options.Render.Timeout = 300 * time.Millisecond
			}
			desired := renderAfter(t, p, newSet(t, `{list: {elements: [{name: a}, {name: b, bad: true}, {name: c}]}}`, c.path, c.more), nil)

			require.Len(t, desired.Items, 3)
			assert.True(t, desired.Items[0].Valid())
			assert.True(t, desired.Items[2].Valid())
			state := desired.Items[1].State(appsetstatus.TemplateRendered)
			assert.Equal(t, appsetstatus.ReasonLimitExceeded, state.Reason)
			assert.Contains(t, state.Message, c.flag)
			assert.True(t, desired.Incomplete())
		})
	}
}

func TestAfterThreeSuchRowsTheRestIsNotTried(t *testing.T) {
	set := newSet(t, `{list: {elements: [{name: a}, {name: b}, {name: c}, {name: d}]}}`, hoard, "")
	desired := renderAfter(t, newPipeline(t, worker.Options{MemoryBytes: tight.MemoryBytes}, nil), set, nil)
	require.Len(t, desired.Items, 4)
	assert.Regexp(t, "^not tried, since 3 rows .*"+memoryFlag, desired.Items[3].State(appsetstatus.TemplateRendered).Message)
}

func TestTheApplicationsOfASetMayTakeHalfOfItsMemory(t *testing.T) {
	elements := ""
	for i := range 12 {
		elements += fmt.Sprintf("{name: a%d},", i)
	}
	set := newSet(t, `{list: {elements: [`+elements+`]}}`, `{{repeat 1000000 "x"}}`, "")
	p := newPipeline(t, worker.Options{MemoryBytes: 20 << 20}, nil)
	items := renderAfter(t, p, set, nil).Items
	assert.Contains(t, items[len(items)-1].State(appsetstatus.TemplateRendered).Message, "half of "+memoryFlag)
}

func TestAllThatARowLeavesInThisProcessCounts(t *testing.T) {
	const rows = `{list: {elements: [{name: a}, {name: b}, {name: c}]}}`
	patch := func(text string) string { return fmt.Sprintf("templatePatch: %q", text) }
	for name, c := range map[string]struct{ generator, path, more string }{
		"a long failure":    {rows, `{{fail (repeat 1000 "x")}}`, ""},
		"a long name":       {rows, "p", patch(`metadata: {name: {{.name}}{{repeat 500 "x"}}}`)},
		"many small labels": {rows, "p", patch(`metadata: {labels: { {{range 15}}l{{.}}: "", {{end}} }}`)},
		"long warnings":     {rows, "p", patch(`spec: { {{range 2}}{{repeat 400 "x"}}{{.}}: 1, {{end}} }`)},
		"a failure to generate": {
			`{matrix: {generators: [` + rows + `, {list: {elementsYaml: '{{fail (repeat 1000 "x")}}'}}]}}`, "p", "",
		},
	} {
		p := newPipeline(t, worker.Options{}, nil)
		p.MaxSetBytes = 1500
		items := renderAfter(t, p, newSet(t, c.generator, c.path, c.more), nil).Items
		require.Len(t, items, 3, name)
		assert.Nil(t, items[2].Rendered, name)
		assert.Contains(t, items[2].State(appsetstatus.ParametersGenerated).Message+items[2].State(appsetstatus.TemplateRendered).Message,
			"--max-set-bytes", name)
	}
}

func TestAPatchGivesABoundedNumberOfWarnings(t *testing.T) {
	set := newSet(t, `{list: {elements: [{name: a}]}}`, "p", `templatePatch: "spec: { {{range 500}}k{{.}}: 1, {{end}} }"`)
	assert.Len(t, renderAfter(t, newPipeline(t, worker.Options{}, nil), set, nil).Items[0].Warnings, 100)
}

func TestAProvidersFiltersAreBounded(t *testing.T) {
	set := newSet(t, `{pullRequest: {filters: [`+strings.Repeat(`{titleMatch: "a{1000}"},`, 21)+`]}}`, "p", "")
	state := renderAfter(t, newPipeline(t, worker.Options{}, nil), set, nil).Items[0].State(appsetstatus.ParametersGenerated)
	assert.Equal(t, appsetstatus.ReasonLimitExceeded, state.Reason)
}

func TestOnlyWhatMayHaveChangedIsDoneAgain(t *testing.T) {
	for name, c := range map[string]struct {
		generator, path, commit, second string
		worked, sameFirst               bool
	}{
		"nothing changed":         {allFiles, "p", "1", "name: b", false, true},
		"another row changed":     {allFiles, "p", "2", "name: c", true, true},
		"a file could not be had": {allFiles, "p", "1", "unreadable", true, true},
		"the template has dice":   {allFiles, "{{randAlpha 9}}", "1", "name: b", true, false},
		"the values have dice":    {`{git: {repoURL: r, files: [{path: apps}], values: {v: "{{randAlpha 9}}"}}}`, "p", "1", "name: b", true, false},
	} {
		repo := &repository{commit: "1", files: map[string]string{"apps/a.yaml": "name: a", "apps/b.yaml": c.second}}
		p := newPipeline(t, worker.Options{}, repo)
		set := newSet(t, c.generator, c.path, "")
		before := renderAfter(t, p, set, nil)
		repo.commit = c.commit
		set.Annotations = map[string]string{argo.AnnotationSetRefresh: "true"}
		after := renderAfter(t, p, set, before)

		require.NotNil(t, after.Items[0].Rendered, name)
		assert.Equal(t, c.worked, repo.listings > 1, name)
		assert.Equal(t, c.sameFirst, before.Items[0].Rendered == after.Items[0].Rendered, name)
		assert.Equal(t, c.commit, after.Sources[0].Commit, name)
	}
}

func TestTheWebhookRunsAFirstChildInAWorker(t *testing.T) {
	for url, want := range map[string]int{"{{.name}}": 2, hoard: 1} {
		set := newSet(t, fmt.Sprintf(`{matrix: {generators: [{list: {elements: [{name: a}]}}, {git: {repoURL: %q}}]}}`, url), "p", "")
		spec, err := set.ParseSpec()
		require.NoError(t, err)
		leaves := slices.Collect(newPipeline(t, tight, nil).NewLeafFinder().Leaves(t.Context(), generate.Request{Set: set, Spec: spec}, generate.KindGit))
		distinct := slices.CompactFunc(leaves, func(a, b generate.Leaf) bool { return slices.Equal(a.Spec, b.Spec) })
		assert.Len(t, distinct, want)
	}
}
