package diff

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

// ignoring takes pointers and jq expressions.
func ignoring(application string, paths ...string) *Rules {
	difference := argo.IgnoreDifference{Name: application}
	for _, path := range paths {
		if strings.HasPrefix(path, "/") {
			difference.JSONPointers = append(difference.JSONPointers, path)
		} else {
			difference.JQPathExpressions = append(difference.JQPathExpressions, path)
		}
	}
	return NewRules(&argo.SetSpec{IgnoreApplicationDifferences: []argo.IgnoreDifference{difference}}, argo.PreservedFields{})
}

func cartWithSpec(t *testing.T, fields string) *argo.Application {
	return decodeYAML[argo.Application](t, `{metadata: {name: cart}, spec: {`+fields+`}}`)
}

func TestIgnoredFields(t *testing.T) {
	const (
		revisionOfA = `.spec.sources[] | select(.repoURL == "a") | .targetRevision`
		revisions   = `.spec.sources[].targetRevision`
		tag         = `.spec.source.helm.parameters[] | select(.name == "tag")`
	)
	parameters := func(items string) string { return `source: {repoURL: a, helm: {parameters: [` + items + `]}}` }
	// An empty want means no change.
	tests := []struct{ name, rule, live, desired, want string }{
		{"a hand edit stays", "/spec/source/targetRevision",
			`source: {repoURL: a, targetRevision: fix}`, `source: {repoURL: a, targetRevision: main, path: p}`, `source: {repoURL: a, targetRevision: fix, path: p}`},
		{"a hand deletion stays", "/spec/syncPolicy", ``, `syncPolicy: {automated: {}}`, ``},
		{"a parent that the template lacks stays", "/spec/syncPolicy/automated", `syncPolicy: {automated: {}}`, ``, ``},
		{"automated goes with the template's", "/spec/syncPolicy/automated/selfHeal",
			`project: p, syncPolicy: {automated: {selfHeal: true}}`, `project: p`, `project: p`},
		{"source gives way to sources", "/spec/source/targetRevision", `source: {repoURL: a, targetRevision: fix}`, `sources: [{repoURL: a}]`, `sources: [{repoURL: a}]`},
		{"a new source has the template's revision", "/spec/source/targetRevision",
			`sources: [{repoURL: a}]`, `source: {repoURL: a, targetRevision: v1}`, `source: {repoURL: a, targetRevision: v1}`},
		{"a tool gives way to another", tag,
			`source: {repoURL: a, helm: {version: v3, parameters: [{name: tag}]}}`, `source: {repoURL: a, kustomize: {namePrefix: p}}`, `source: {repoURL: a, kustomize: {namePrefix: p}}`},
		{"another item changes", revisionOfA,
			`sources: [{repoURL: a, targetRevision: fix}, {repoURL: b, targetRevision: v1}]`, `sources: [{repoURL: a, targetRevision: v2}, {repoURL: b, targetRevision: v2}]`,
			`sources: [{repoURL: a, targetRevision: fix}, {repoURL: b, targetRevision: v2}]`},
		{"items are added, removed, edited and reordered", revisions,
			`sources: [{repoURL: a, targetRevision: fixA}, {repoURL: gone, targetRevision: x}, {repoURL: b, targetRevision: fixB}]`,
			`sources: [{repoURL: b, path: p, targetRevision: v1}, {repoURL: new, targetRevision: v1}, {repoURL: a, targetRevision: v1}]`,
			`sources: [{repoURL: b, path: p, targetRevision: fixB}, {repoURL: new, targetRevision: v1}, {repoURL: a, targetRevision: fixA}]`},
		{"another chart does not inherit", revisions,
			`sources: [{repoURL: a, chart: dns, targetRevision: fix}]`, `sources: [{repoURL: a, chart: logs, targetRevision: v1}]`, `sources: [{repoURL: a, chart: logs, targetRevision: v1}]`},
		{"by index", "/spec/sources/0/targetRevision",
			`sources: [{repoURL: a, targetRevision: fix}, {repoURL: b}]`, `sources: [{repoURL: a}, {repoURL: c}]`, `sources: [{repoURL: a, targetRevision: fix}, {repoURL: c}]`},
		{"by slice", ".spec.sources[-1:][0].path", `sources: [{repoURL: a}, {repoURL: b, path: hand}]`, `sources: [{repoURL: a}, {repoURL: b}]`, ``},
		{"a whole item", tag,
			parameters(`{name: a, value: "1"}, {name: tag, value: v7}`), parameters(`{name: tag, value: v1}, {name: a, value: "2"}`), parameters(`{name: tag, value: v7}, {name: a, value: "2"}`)},
		{"an item added by hand", tag, parameters(`{name: tag}, {name: stray}`), `source: {repoURL: a}`, parameters(`{name: tag}`)},
		{"an item removed by hand", tag, parameters(`{name: a}`), parameters(`{name: b}, {name: tag}`), parameters(`{name: b}`)},
		{"an item moved by hand", tag, parameters(`{name: tag}, {name: a}`), parameters(`{name: a}, {name: tag}`), ``},
		{"a string item", `.spec.source.kustomize.images[] | select(startswith("shop"))`,
			`source: {kustomize: {images: ["shop:7", "db:1"]}}`, `source: {kustomize: {images: ["shop:1", "db:2"]}}`, `source: {kustomize: {images: ["shop:7", "db:2"]}}`},
		{"a large integer", ".spec.sources[].helm",
			`sources: [{repoURL: a, helm: {valuesObject: {id: 9007199254740993}}}]`, `sources: [{repoURL: a, path: p}]`, `sources: [{repoURL: a, path: p, helm: {valuesObject: {id: 9007199254740993}}}]`},
		{"a condition that ends", `.spec.source | select(.repoURL == "a") | .path`, `source: {repoURL: a, path: hand}`, `source: {repoURL: b}`, `source: {repoURL: b}`},
		{"a rule that fails is skipped", `.spec.project[]`, `project: a`, `project: b`, `project: b`},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			live := cartWithSpec(t, test.live)
			change, err := ignoring("", test.rule).Diff(live, cartWithSpec(t, test.desired))
			require.NoError(t, err)
			if test.want == "" {
				assert.Zero(t, change)
				return
			}
			rest, err := ignoring("").Diff(afterChange(t, live, change), cartWithSpec(t, test.want))
			require.NoError(t, err)
			assert.Zero(t, rest)
		})
	}
}

func TestIgnoreRulesByName(t *testing.T) {
	live := decodeYAML[argo.Application](t, `{metadata: {name: cart, annotations: {a.b/c: hand}}, spec: {}}`)
	for application, ignored := range map[string]bool{"cart": true, "ledger": false} {
		change, err := ignoring(application, "/metadata/annotations/a.b~1c").Diff(live, cartWithSpec(t, ``))
		require.NoError(t, err)
		assert.Equal(t, ignored, change.Patch == nil)
	}
}

func TestFaultyJQRulesStopTheUpdate(t *testing.T) {
	for rule, message := range map[string]string{".spec[": "is not valid jq", "nothing(1)": "is not valid jq"} {
		_, err := ignoring("", ".spec.info", rule).Diff(cartWithSpec(t, `project: a`), cartWithSpec(t, `project: b`))
		var failure *appsetstatus.Error
		require.ErrorAs(t, err, &failure)
		assert.Equal(t, appsetstatus.ReasonRejected, failure.Reason)
		assert.Regexp(t, `^ignoreApplicationDifferences\[0\]\.jqPathExpressions\[1\]: .*`+message, err.Error())
	}
}

// randomApplication draws from few values, so that two Applications have much in common.
func randomApplication(t *testing.T, random *rand.Rand) *argo.Application {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(item func() string) string {
		items := make([]string, random.IntN(4))
		for i := range items {
			items[i] = item()
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	word := func() string { return oneOf("a", "b", "c", `""`) }
	parameter := func() string { return "{name: " + word() + ", value: " + word() + "}" }
	source := func() string {
		return "{repoURL: " + word() + ", targetRevision: " + word() + ", path: " + word() + ", " +
			oneOf("", "helm: {}", "helm: {parameters: "+some(parameter)+", valueFiles: "+some(word)+"}", "kustomize: {images: "+some(word)+"}") + "}"
	}
	return decodeYAML[argo.Application](t, "{metadata: {name: cart, labels: "+oneOf("{}", "{a: b}", "{a: c, b: a}")+
		", finalizers: "+oneOf("[]", "[a]", "[b, a]", "[pre-delete-finalizer.argocd.argoproj.io]")+"}, spec: {"+
		oneOf("source: "+source(), "sources: "+some(source))+", syncPolicy: "+oneOf("null", "{}", "{automated: {}}", "{automated: {prune: true}, syncOptions: [a]}")+"}}")
}

func TestOneUpdateSettlesAnApplication(t *testing.T) {
	paths := []string{
		"/spec/syncPolicy", "/spec/syncPolicy/automated/prune", "/spec/source/targetRevision", "/spec/source/repoURL", "/spec/sources/0/targetRevision",
		"/spec/sources/1", "/spec/source/helm/valueFiles/0", "/spec/source/helm", "/metadata/labels/a", "/metadata/finalizers",
		`.spec.sources[].targetRevision`, `.spec.sources[] | select(.repoURL == "a")`, `.spec.sources[] | select(.path == "a") | .helm`,
		`.spec.sources[].helm.parameters[]? | select(.name == "a") | .value`, `.spec.source.helm.parameters[] | select(.value == "b")`,
		`.. | .images? | arrays | .[] | select(. == "a")`,
	}
	random := rand.New(rand.NewPCG(testseed.Get(t), 2))
	for range 600 {
		var chosen []string
		for range random.IntN(4) {
			chosen = append(chosen, paths[random.IntN(len(paths))])
		}
		rules, live, desired := ignoring("", chosen...), randomApplication(t, random), randomApplication(t, random)
		before := string(encodeJSON(t, []any{live, desired}))

		change, err := rules.Diff(live, desired)
		require.NoError(t, err)
		require.Equal(t, before, string(encodeJSON(t, []any{live, desired})))
		require.Equal(t, change.Patch == nil, change.Fields == nil)
		again, err := rules.Diff(afterChange(t, live, change), desired)
		require.NoError(t, err)
		require.Zero(t, again, "rules %q, live and desired %s, patch %v", chosen, before, change.Patch)
	}
}
