package check_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

const chartYAML = "{apiVersion: v2, name: web, version: 1.0.0}"

// ownSource is the set web, with one Application whose source is in the checkout and has the fields.
func ownSource(fields string) string {
	return setOfSources("web", `[{repoURL: "`+repoURL+`", `+fields+`}]`)
}

// change commits the files, edits them, and checks against the commit. An empty edit removes its file.
func change(t *testing.T, base, edits files) *check.Result {
	t.Helper()
	inCheckout(t, base)
	write(t, edits)
	for name, text := range edits {
		if text == "" {
			require.NoError(t, os.Remove(name))
		}
	}
	return runOffline(t, check.Options{Base: "main"})
}

// resourceChanges returns each as ACTION KIND NAME.
func resourceChanges(result *check.Result) (changes []string) {
	for _, c := range result.Manifests.Changes {
		changes = append(changes, fmt.Sprint(c.Action, " ", c.Kind, " ", c.Name))
	}
	return changes
}

func TestAnEditOfAnyInputReachesItsApplication(t *testing.T) {
	needHelm(t)
	sized := configMap("a", `size: "{{.Values.size}}{{.Values.sub.size}}"`)
	chart := files{"web/Chart.yaml": chartYAML, "web/values.yaml": "sub: {}", "web/templates/a.yaml": sized}
	kustomization := func(text string) files {
		return files{"web/kustomization.yaml": "resources: [a.yaml]\n" + text, "web/a.yaml": configMap("a", "")}
	}
	plain := func(size int) string { return configMap("a", fmt.Sprintf("size: '%d'", size)) }
	values := func(size int) string { return fmt.Sprint("size: ", size) }
	for name, test := range map[string]struct {
		source string
		others files
		file   string
		text   func(size int) string
	}{
		"a manifest":         {"path: web", nil, "web/a.yaml", plain},
		"the root":           {"path: ., directory: {include: a.yaml}", nil, "a.yaml", plain},
		"an import":          {"path: web", files{"web/a.jsonnet": `std.parseYaml(importstr "../lib/a")`}, "lib/a", func(size int) string { return plain(size)[4:] }},
		"a base":             {"path: web", files{"web/kustomization.yaml": "resources: [../mid]", "mid/kustomization.yaml": "resources: [../far/a.yaml]"}, "far/a.yaml", plain},
		"a remote base":      {"path: web", files{"web/kustomization.yaml": "resources: ['" + repoURL + "//far?ref=main']", "far/kustomization.yaml": "resources: [a.yaml]"}, "far/a.yaml", plain},
		"a generator's file": {"path: web", kustomization("configMapGenerator: [{name: a, behavior: merge, files: [key=../far/a]}]"), "far/a", values},
		"a patch option":     {"path: web, kustomize: {patches: [{path: ../far/a.yaml}]}", kustomization(""), "far/a.yaml", plain},
		"a transformer":      {"path: web", kustomization("transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: ../far/a.yaml}']"), "far/a.yaml", plain},
		"values":             {"path: web, helm: {valueFiles: [../far/web.yaml]}", chart, "far/web.yaml", values},
		"values by name":     {"path: web, helm: {valueFiles: [/far/$ARGOCD_APP_NAME.yaml]}", chart, "far/web.yaml", values},
		"values by pattern":  {"path: web, helm: {valueFiles: ['/far/**/*.yaml']}", chart, "far/x/web.yaml", values},
		"values by ref":      {"path: web, helm: {valueFiles: [$own/far/web.yaml]}}, {ref: own, repoURL: '" + repoURL + "'", chart, "far/web.yaml", values},
		"a file parameter":   {"path: web, helm: {fileParameters: [{name: size, path: /far/a}]}", chart, "far/a", func(size int) string { return fmt.Sprint(size) }},
		"an override":        {"path: web", chart, "web/.argocd-source-web.yaml", func(size int) string { return "helm: {values: '" + values(size) + "'}" }},
		"the revision":       {"path: web, helm: {parameters: [{name: size, value: $ARGOCD_APP_REVISION, forceString: true}]}", chart, "README", values},
		"a dependency": {"path: web", files{
			"web/Chart.yaml":       "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: sub, version: 1.x, repository: file://../sub}]}",
			"web/templates/a.yaml": sized, "sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 1.0.0}",
		}, "sub/values.yaml", values},
		"an API that the chart asks for": {"path: web", files{
			"web/Chart.yaml": chartYAML, "web/templates/a.yaml": `{{if .Capabilities.APIVersions.Has "example.com/v1"}}` + "\n" + configMap("a", `size: "{{.Values.size}}"`) + "{{end}}",
		}, "web/values.yaml", values},
	} {
		t.Run(name, func(t *testing.T) {
			base := files{"sets/web.yaml": ownSource(test.source), test.file: test.text(1), "other/a.yaml": plain(1),
				"sets/other.yaml": setOfSources("other", `[{repoURL: "`+repoURL+`", path: other}]`)}
			maps.Copy(base, test.others)
			result := change(t, base, files{test.file: test.text(2)})
			require.Equal(t, []string{"update ConfigMap a"}, resourceChanges(result), "%v %v", result.Manifests, findings(result))
			assert.Equal(t, 1, result.Manifests.Rendered)
			assert.Equal(t, name != "the revision", len(result.Manifests.Changes[0].Files) == 1 && result.Manifests.Changes[0].Files[0] == test.file)
		})
	}
}

func TestWhatBecomesOfAResourceThatLeaves(t *testing.T) {
	annotated := func(annotation string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {" + annotation + "}}}"
	}
	withPolicy := func(policy string) string {
		return strings.Replace(ownSource("path: web"), "project:", policy+", project:", 1)
	}
	for name, test := range map[string]struct{ set, manifest, want string }{
		"automated":   {withPolicy("syncPolicy: {automated: {prune: true}}"), annotated(""), "prune: prune is on"},
		"disabled":    {withPolicy("syncPolicy: {automated: {prune: true, enabled: false}}"), annotated(""), "prune: prune is off"},
		"manual":      {ownSource("path: web"), annotated(""), "prune: prune is off"},
		"Prune=false": {ownSource("path: web"), annotated("argocd.argoproj.io/sync-options: 'Replace=true, Prune=false'"), "keep: it has Prune=false"},
		"a hook":      {ownSource("path: web"), annotated("argocd.argoproj.io/hook: PreSync"), "keep: it is a hook"},
	} {
		t.Run(name, func(t *testing.T) {
			result := change(t, files{"set.yaml": test.set, "web/a.yaml": test.manifest, "web/README": "."}, files{"web/a.yaml": ""})
			require.Len(t, result.Manifests.Changes, 1)
			assert.Contains(t, string(result.Manifests.Changes[0].Action)+": "+result.Manifests.Changes[0].Why, test.want)
		})
	}
}

func TestChangesOfApplicationsReachTheirResources(t *testing.T) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: role}}\n"
	const preserve = "  syncPolicy: {preserveResourcesOnDeletion: true}"
	set := func(name, elements string) string {
		return strings.Replace(appSet(name, listOf(elements)), `{name: "{{.name}}"}`, `{name: "{{.name}}", annotations: {appsetstatus.io/moved-from: '{{dig "from" "" .}}'}}`, 1)
	}
	one, gone := set("one", "{name: a}, {name: b}"), []string{"prune ClusterRole role", "prune ConfigMap a"}
	for name, test := range map[string]struct {
		base, edits         files
		applications, wants []string
	}{
		"a deletion":       {files{"one.yaml": one}, files{"one.yaml": set("one", "{name: a}")}, []string{"delete b"}, gone},
		"a preserved one":  {files{"one.yaml": one + preserve}, files{"one.yaml": set("one", "{name: a}") + preserve}, []string{"delete b"}, nil},
		"a rename":         {files{"one.yaml": one}, files{"one.yaml": set("one", "{name: a}, {name: c, from: b}")}, []string{"move b c"}, nil},
		"its revert":       {files{"one.yaml": set("one", "{name: a}, {name: c, from: b}")}, files{"one.yaml": one}, []string{"move c b"}, nil},
		"an adoption":      {files{"one.yaml": one}, files{"one.yaml": set("one", "{name: a}"), "two.yaml": set("two", "{name: b}")}, []string{"move one/b b"}, nil},
		"a renamed set":    {files{"one.yaml": one}, files{"one.yaml": set("two", "{name: a}, {name: b}")}, []string{"move one/a a", "move one/b b"}, nil},
		"a claim ahead":    {files{"one.yaml": one}, files{"and.yaml": set("two", "{name: b, from: one/b}")}, []string{"keep b"}, nil},
		"the old let go":   {files{"one.yaml": one, "two.yaml": set("two", "{name: b, from: one/b}")}, files{"one.yaml": set("one", "{name: a}")}, []string{"move one/b b"}, nil},
		"another project":  {files{"one.yaml": one}, files{"one.yaml": set("one", "{name: a}, {name: c, from: b, project: p}")}, []string{"delete b", "keep c"}, gone},
		"a new namespace":  {files{"one.yaml": set("one", "{name: a}")}, files{"one.yaml": strings.Replace(set("one", "{name: a}"), "namespace: apps", "namespace: new", 1)}, []string{"update a"}, []string{"prune ConfigMap a", "create ConfigMap a"}},
		"a refused update": {files{"one.yaml": one}, files{"one.yaml": set("one", "{name: a}, {name: b, dir: .}") + "  syncPolicy: {applicationsSync: create-only}"}, []string{"keep b"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			test.base["app/a.yaml"] = role + configMap("a", "")
			result := change(t, test.base, test.edits)
			var applications []string
			for _, set := range result.Sets {
				for _, c := range set.Changes {
					applications = append(applications, strings.Join(strings.Fields(fmt.Sprint(c.Action, " ", c.From, " ", c.Name)), " "))
				}
			}
			assert.Equal(t, test.applications, applications)
			assert.Equal(t, test.wants, resourceChanges(result))
			assert.Zero(t, result.Summary.Errors, findings(result))
		})
	}
}

func TestOnlyRandomPartsAndSecretsAreHidden(t *testing.T) {
	needHelm(t)
	result := change(t, files{"set.yaml": ownSource("path: web"), "web/Chart.yaml": chartYAML, "web/values.yaml": "{host: old, password: made-up-1}",
		"web/templates/a.yaml": configMap("a", `url: "db://{{randAlpha 20}}@{{.Values.host}}"`) + configMap("test-{{randAlpha 20 | lower}}", "") + `---
{apiVersion: v1, kind: Secret, metadata: {name: b}, stringData: {same: made-up-3, salt: "{{randAlpha 20}}"},
 data: {mixed: "{{print (randAlpha 20) ":" .Values.password | b64enc}}"}}`,
	}, files{"web/values.yaml": "{host: new, password: made-up-2}"})
	require.Equal(t, []string{"update ConfigMap a", "update Secret b"}, resourceChanges(result))
	assert.Contains(t, result.Manifests.Changes[0].Diff, "-  url: db://(random)@old\n+  url: db://(random)@new\n")
	assert.Contains(t, result.Manifests.Changes[1].Diff, "-  mixed: '***'\n+  mixed: '*** (changed)'\n")
	assert.Contains(t, fmt.Sprint(result.Manifests.Random), "Secret stringData.salt")

	all, err := json.Marshal(runOffline(t, check.Options{Base: "main", Manifests: check.ManifestsAll}))
	require.NoError(t, err)
	assert.Contains(t, string(all), `"mixed":"Kioq"`)
	assert.NotContains(t, string(all), "made-up")
}

func TestAFailureQuotesNoSecret(t *testing.T) {
	needHelm(t)
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: "
	for _, content := range []files{
		{"web/kustomization.yaml": "secretGenerator: [{name: a, behavior: merge, literals: [a=made-up]}]"},
		{"web/kustomization.yaml": "secretGenerator: [{name: a, literals: [made-up]}]"},
		{"web/kustomization.yaml": "patches: [{patch: '{kind: Secret, stringData: {a: made-up}'}]"},
		{"web/kustomization.yaml": "patches: [{path: a.yaml}]", "web/a.yaml": secret + "{a: made-up}"},
		{"web/kustomization.yaml": "resources: [a.yaml]", "web/a.yaml": "{kind: Secret, stringData: {a: made-up}}"},
		{"web/kustomization.yaml": "resources: [a.yaml]", "web/a.yaml": secret + "{a: {{made-up}}}"},
		{"web/Chart.yaml": chartYAML, "web/templates/a.yaml": secret + `{a: {{"{{made-up}}"}}}`},
		{"web/a.yaml": secret + "{a: !!int made-up}"},
	} {
		content["sets/set.yaml"] = ownSource("path: web")
		inCheckout(t, content)
		found := findings(runOffline(t, check.Options{Manifests: check.ManifestsAll}, "sets"))
		require.Len(t, found, 1, content)
		assert.NotContains(t, found[0], "made-up")
	}
}

func TestWhatCannotBeRenderedIsNotCompared(t *testing.T) {
	needHelm(t)
	for why, test := range map[string]struct {
		source string
		others files
	}{
		"config management plugin":    {"path: web, plugin: {}", nil},
		"Kustomize plugin":            {"path: web", files{"web/kustomization.yaml": "generators: [g.yaml]", "web/g.yaml": "apiVersion: example.com/v1\nkind: Exec"}},
		"not fetched offline":         {"path: web", files{"web/kustomization.yaml": "resources: ['https://git.example.com/other/repo/base?ref=v1']"}},
		"neither now nor at the base": {"path: web", files{"web/kustomization.yaml": "resources: [absent.yaml]"}},
		"bytes of memory":             {"path: web", files{"web/Chart.yaml": chartYAML, "web/templates/a.yaml": `{{$a := list}}{{range until 2000}}{{$a = append $a (repeat 1000000 "x")}}{{end}}`}},
	} {
		t.Run(why, func(t *testing.T) {
			base := files{"set.yaml": ownSource(test.source), "web/notes": "1"}
			maps.Copy(base, test.others)
			result := change(t, base, files{"web/notes": "2"})
			assert.Contains(t, fmt.Sprint(result.Manifests.NotCompared), why)
			assert.True(t, result.HasGaps())
			assert.Zero(t, result.Summary.Errors)
		})
	}
}

func TestASourceThatBreaksIsOneErrorAtItsFile(t *testing.T) {
	base := files{"set.yaml": appSet("shop", listOf("{name: a}, {name: b}")), "app/kustomization.yaml": "resources: [../base]", "base/kustomization.yaml": "resources: []"}
	result := change(t, base, files{"base/kustomization.yaml": "resources: [absent.yaml]"})
	require.Len(t, result.Findings, 1)
	assert.Regexp(t, `^base/kustomization.yaml: error: .*absent.yaml`, findings(result)[0])
	assert.Equal(t, []string{"a", "b"}, result.Findings[0].Applications)
	assert.Empty(t, runOffline(t, check.Options{Base: "main", Manifests: check.ManifestsNone}).Findings)
}

func TestEditsThatNoKnownApplicationReads(t *testing.T) {
	const application = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: plain}\nspec: {source: {repoURL: '" + repoURL + "', path: far}}"
	edits := files{"far/a.yaml": configMap("a", "a: b"), "README": "new", "ci.yaml": "on: push"}
	for name, test := range map[string]struct {
		base            files
		changes, unread []string
	}{
		"a stray file":            {files{"set.yaml": ownSource("path: web"), "web/README": "."}, nil, nil},
		"a plain Application":     {files{"set.yaml": ownSource("path: web"), "web/README": ".", "plain.yaml": application}, []string{"update ConfigMap a"}, nil},
		"a fork":                  {files{"set.yaml": setOfSources("web", "[{repoURL: 'https://git.example.com/upstream.git', path: far}]")}, nil, []string{"far/a.yaml"}},
		"a chart of Applications": {files{"set.yaml": ownSource("path: web"), "web/Chart.yaml": chartYAML, "web/templates/a.yaml": application}, nil, []string{"far/a.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			test.base["far/a.yaml"] = configMap("a", "")
			result := change(t, test.base, edits)
			assert.Equal(t, test.changes, resourceChanges(result))
			assert.Equal(t, test.unread, result.Manifests.Unread)
		})
	}
}

func TestASourceReadsNothingOutsideItsRepository(t *testing.T) {
	needHelm(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a server was asked") }))
	t.Cleanup(server.Close)
	outside := filepath.Join(t.TempDir(), "outside.yaml")
	require.NoError(t, os.WriteFile(outside, []byte(configMap("made-up", "")), 0o600))
	far := strings.Repeat("../", 20) + outside
	content := files{
		"jsonnet/a.jsonnet": fmt.Sprintf("std.parseYaml(importstr %q)", outside), "kustomize/kustomization.yaml": "resources: [" + far + "]",
		"schema/values.schema.json": fmt.Sprintf(`{"$ref": %q}`, server.URL), "link/README": ".",
	}
	maps.Copy(content, echoChart("web/", "web", "1.0.0", ""))
	maps.Copy(content, echoChart("schema/", "web", "1.0.0", ""))
	for i, source := range []string{
		"path: jsonnet", "path: kustomize", "path: link", "path: schema", "path: " + filepath.Dir(far), "path: web, helm: {valueFiles: [" + far + "]}",
		"path: web, helm: {fileParameters: [{name: 'a=" + outside + ",b', path: values.yaml}]}", "path: web, helm: {valueFiles: ['" + server.URL + "']}",
	} {
		content[fmt.Sprint("sets/", i, ".yaml")] = setOfSources(fmt.Sprint("app-", i), `[{repoURL: "`+repoURL+`", `+source+`}]`)
	}
	inCheckout(t, content)
	require.NoError(t, os.Symlink(outside, "link/a.yaml"))
	result := runOffline(t, check.Options{Manifests: check.ManifestsAll}, "sets")
	assert.Equal(t, 1, result.Manifests.Rendered, "the chart with the schema")
	assert.NotContains(t, fmt.Sprint(result.Manifests, result.Findings), "made-up")
}

func TestOptionsThatTheTestedRepoServerLacks(t *testing.T) {
	hydrated := strings.Replace(setOfSources("hydrated", "[]"), "sources: []",
		`sourceHydrator: {drySource: {repoURL: "`+repoURL+`", targetRevision: main, path: base}, syncSource: {targetBranch: env, path: out}}`, 1)
	inCheckout(t, files{
		"sets/a.yaml": ownSource("path: web, directory: {disableExtensionFilter: true}"), "sets/b.yaml": hydrated,
		"sets/c.yaml": configMap("argocd-cm", `kustomize.enable: "false"`), "web/a.txt": configMap("a", ""),
		"base/kustomization.yaml": "{namePrefix: x-, resources: [a.yaml]}", "base/a.yaml": configMap("a", ""),
	})
	result := runOffline(t, check.Options{Manifests: check.ManifestsAll}, "sets")
	for _, name := range []string{"web", "hydrated"} {
		objects, _ := manifestsOf(t, result, name)
		require.Len(t, objects, 1, findings(result))
		assert.Equal(t, object{"name": "a"}, objects[0]["metadata"])
	}
}

func TestARangeOfTags(t *testing.T) {
	repository := gitserver.New()
	t.Cleanup(repository.Close)
	for _, tag := range []string{"1.5.0", "web/1.0.0", "web/1.1.0", "web/2.0.0"} {
		commit, err := repository.Commit("far", "main", map[string][]byte{"a.yaml": []byte(configMap("a", "tag: "+tag))})
		require.NoError(t, err)
		require.NoError(t, repository.Tag("far", tag, commit, nil))
	}
	server := httptest.NewServer(repository)
	t.Cleanup(server.Close)
	for prefix, want := range map[string]string{"": "1.5.0", "web/": "web/1.1.0"} {
		inDirectory(t, files{"set.yaml": setOfSources("web", fmt.Sprintf("[{repoURL: %q, path: ., targetRevision: 1.*, tagPrefix: %q}]", server.URL+"/far.git", prefix))})
		result, err := check.Run(t.Context(), []string{"."}, check.Options{Manifests: check.ManifestsAll})
		require.NoError(t, err)
		objects, _ := manifestsOf(t, result, "web")
		require.Len(t, objects, 1, "%v %v", result.Manifests.NotCompared, findings(result))
		assert.Equal(t, object{"tag": want}, objects[0]["data"])
	}
}
