package check_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

func configMap(name, data string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}\n"
}

const (
	deployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: a, image: "nginx:1"}, {name: b, image: "registry.example.com:5000/redis:2"}]}
`
	// echoTemplate shows all that a chart is given.
	echoTemplate = `apiVersion: v1
kind: ConfigMap
metadata: {name: "{{.Release.Name}}-{{.Chart.Name}}"}
data:
  chart: "{{.Chart.Version}} in {{.Release.Namespace}} on {{.Capabilities.KubeVersion}}"
  apis: "{{.Capabilities.APIVersions.Has "example.com/v1"}} {{.Capabilities.APIVersions.Has "example.com/v2"}}"
  values: {{toJson .Values | quote}}
`
)

func echoChart(directory, name, version, more string) files {
	return files{
		directory + "Chart.yaml":          fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, more),
		directory + "values.yaml":         "size: 1\ndeep: {a: 1, b: 1}\n",
		directory + "templates/echo.yaml": echoTemplate,
	}
}

// sourceFiles is a repository with every kind of source. CHARTS stands for the URL of a Helm repository.
func sourceFiles() files {
	all := files{
		"dir/a.yaml": configMap("a", "") + "---\n# nothing\n" + configMap("b", ""), "dir/values.yaml": "size: 1", "dir/notes.txt": configMap("text", ""),
		"dir/c.json":    `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}`,
		"dir/list.yml":  "{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: item}}]}\n---\n{apiVersion: v1, kind: List, items: null}",
		"dir/skip.yaml": "# +argocd:skip-file-rendering\n" + configMap("skipped", ""), "dir/a/deep.yaml": "\uFEFF" + strings.ReplaceAll(configMap("deep", ""), "\n", "\r\n"),
		"broken/a.yaml": configMap("a", "") + "---\nsize: 1\n",

		"jsonnet/main.jsonnet":  `function(size=1, word="none") [(import "map.libsonnet")("a", [size, word]), import "own.libsonnet"]`,
		"jsonnet/own.libsonnet": `(import "../lib/map.libsonnet")("b", "own")`, "vars/one.jsonnet": `(import "map.libsonnet")("c", [std.extVar("a"), std.extVar("b")])`,
		"lib/map.libsonnet": `function(name, value) {apiVersion: "v1", kind: "ConfigMap", metadata: {name: name}, data: {value: std.toString(value)}}`,

		"base/kustomization.yaml": "resources: [web.yaml]\ncommonAnnotations: {owner: base}\ncommonLabels: {tier: base}\nimages: [{name: nginx, newName: proxy, newTag: '2'}]\n" +
			"configMapGenerator: [{name: settings, literals: [a=1]}]",
		"base/web.yaml": deployment, "base/patch.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {paused: true}}",
		"component/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nnameSuffix: -part",
		"outside/kustomization.yaml":   "resources: [../base/web.yaml]", "empty/kustomization.yaml": "resources: []",
		"metadata/kustomization.yaml": "resources: [../base]\nbuildMetadata: [managedByLabel, originAnnotations]",
		"remote/kustomization.yaml":   "resources: [CHARTS/map.yaml, 'REPOSITORY//base?ref=main']",
		"inflated/kustomization.yaml": `helmCharts:
- {name: echo, repo: CHARTS, version: 1.1.0, releaseName: one, valuesFile: values.yaml, valuesInline: {deep: {b: 3}}, additionalValuesFiles: [more.yaml]}
- {name: echo, repo: CHARTS, version: 2.0.0, releaseName: two, namespace: own, valuesInline: {size: 5, new: 1}, valuesMerge: merge}
- {name: echo, repo: CHARTS, version: 1.0.0, releaseName: three, valuesFile: values.yaml, valuesInline: {new: 1}, valuesMerge: replace}`,
		"inflated/values.yaml": "deep: {a: 2, b: 2}", "inflated/more.yaml": "more: 1",
		"overlay/kustomization.yaml": "namespace: outer\nnamePrefix: x-\nresources: [../inflated, ../base]",
		"home/kustomization.yaml":    "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: chart, releaseName: local, includeCRDs: true, skipTests: true}]",

		"chart/crds/crd.yaml": configMap("crd", ""), "chart/prod.yaml": "size: 2", "chart/values.schema.json": `{"properties": {"size": {"type": "integer"}}}`,
		"chart/templates/test.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
		"values/apps.yaml":          "size: 3\nfrom: apps", "values/z.yaml": "size: 4", "values/m/deep.yaml": "size: 5",
		"overridden/.argocd-source.yaml": "helm: {releaseName: all, values: 'size: 7'}\npath: dir", "overridden/.argocd-source-overrides.yaml": "helm: {releaseName: own}",
		"locked/Chart.lock": "dependencies: [{name: echo, version: 1.0.0, repository: CHARTS}]\ndigest: sha256:0",
	}
	for _, chart := range []files{
		echoChart("chart/", "chart", "1.0.0", ""), echoChart("overridden/", "overridden", "1.0.0", ""),
		echoChart("umbrella/", "umbrella", "1.0.0", "dependencies: [{name: echo, version: ^1.0.0, repository: CHARTS, alias: far}, {name: chart, version: 1.x, repository: file://../chart}]"),
		echoChart("locked/", "locked", "1.0.0", "dependencies: [{name: echo, version: 2.0.0, repository: CHARTS}]"),
		echoChart("vendoring/", "vendoring", "1.0.0", "dependencies: [{name: echo, version: 9.0.0, repository: CHARTS}]"), echoChart("vendoring/charts/echo/", "echo", "9.0.0", ""),
	} {
		maps.Copy(all, chart)
	}
	return all
}

// sourceCases has the sources of each Application. Argo CD refuses those whose names start with "bad".
var sourceCases = map[string]string{
	"directory": "{path: dir}", "recurse": "{path: dir, directory: {recurse: true}}",
	"include": "{path: dir, directory: {recurse: true, include: '{*.json,a/*}'}}", "exclude": "{path: dir, directory: {recurse: true, exclude: 'a*'}}",
	"forced-directory": "{path: base, directory: {include: web.yaml}}",
	"bad-document":     "{path: broken}", "bad-path": "{path: absent}", "bad-two-tools": "{path: chart, helm: {releaseName: a}, kustomize: {namePrefix: a}}",
	"tlas":       "{path: jsonnet, directory: {jsonnet: {libs: [lib], tlas: [{name: size, value: 1+1, code: true}, {name: word, value: $ARGOCD_APP_NAME}]}}}",
	"ext-vars":   "{path: vars, directory: {jsonnet: {libs: [/lib], extVars: [{name: a, value: '[1]', code: true}, {name: b, value: $ARGOCD_APP_NAMESPACE}]}}}",
	"bad-import": "{path: jsonnet}",

	"kustomize": "{path: base}", "name-affixes": "{path: base, kustomize: {namePrefix: a-, nameSuffix: -z}}", "namespace": "{path: base, kustomize: {namespace: other}}",
	"images":           "{path: base, kustomize: {images: ['nginx:$ARGOCD_APP_REVISION_SHORT', 'registry.example.com:5000/redis=cache@sha256:12']}}",
	"images-star":      "{path: base, kustomize: {images: ['nginx=*:3', 'registry.example.com:5000/redis:4']}}",
	"replicas":         "{path: base, kustomize: {replicas: [{name: web, count: 3}]}}",
	"replicas-as-text": "{path: base, kustomize: {replicas: [{name: web, count: '0'}]}}",
	"patches": `{path: base, kustomize: {patches: [{path: patch.yaml}, {target: {kind: Deployment, labelSelector: ""}, options: {allowNameChange: true},
		patch: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: renamed}}"}]}}`,
	"components":         "{path: base, kustomize: {components: [../component, ../absent], ignoreMissingComponents: true}}",
	"labels":             "{path: base, kustomize: {commonLabels: {of: $ARGOCD_APP_NAME, tier: own}, forceCommonLabels: true}}",
	"labels-no-selector": "{path: base, kustomize: {commonLabels: {a: b}, labelWithoutSelector: true}}",
	"labels-templates":   "{path: base, kustomize: {commonLabels: {a: b}, labelWithoutSelector: true, labelIncludeTemplates: true}}",
	"bad-label":          "{path: base, kustomize: {commonLabels: {tier: own}}}", "bad-annotation": "{path: base, kustomize: {commonAnnotations: {owner: own}}}",
	"annotations":          "{path: base, kustomize: {commonAnnotations: {owner: $ARGOCD_APP_NAME}, forceCommonAnnotations: true}}",
	"annotations-envsubst": "{path: base, kustomize: {commonAnnotations: {of: $ARGOCD_APP_NAME}, commonAnnotationsEnvsubst: true}}",
	"build-metadata":       "{path: metadata}",
	"bad-version":          "{path: base, kustomize: {version: v1}}",
	"load-restrictor":      "{path: outside}", "no-resources": "{path: empty}", "remote-resources": "{path: remote}",
	"helm-charts": "{path: inflated}", "helm-charts-namespace": "{path: overlay}",
	"chart-home": "{path: home, kustomize: {kubeVersion: v1.28.1, apiVersions: [example.com/v2]}}",

	"helm": "{path: chart}", "release": "{path: chart, helm: {releaseName: other, namespace: own, version: v3}}",
	"value-files":     "{path: chart, helm: {valueFiles: [../values/z.yaml, /values/$ARGOCD_APP_NAMESPACE.yaml, prod.yaml]}}",
	"value-files-url": "{path: chart, helm: {valueFiles: [CHARTS/map.yaml]}}",
	"missing-values":  "{path: chart, helm: {valueFiles: [absent.yaml, prod.yaml], ignoreMissingValueFiles: true}}",
	"bad-values":      "{path: chart, helm: {valueFiles: [absent.yaml]}}", "bad-escape": "{path: chart, helm: {valueFiles: [../../a.yaml]}}",
	"value-globs":       "{path: chart, helm: {valueFiles: ['/values/**/*.yaml']}}",
	"value-globs-named": "{path: chart, helm: {valueFiles: [/values/z.yaml, '/values/*.yaml']}}",
	"values":            "{path: chart, helm: {valueFiles: [prod.yaml], values: 'deep: {a: null}'}}",
	"values-object":     "{path: chart, helm: {values: 'lost: 1', valuesObject: {deep: {a: 2, c: [1]}}}}",
	"parameters": `{path: chart, helm: {parameters: [{name: size, value: "4"}, {name: text, value: "4", forceString: true}, {name: list, value: "{a,b}"},
		{name: commas, value: 'a,b\,c'}, {name: 'a\.b', value: "$$1 $UNSET"}]}}`,
	"environment": `{path: chart, helm: {parameters: [{name: all, value: "$ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE $ARGOCD_APP_PROJECT_NAME $ARGOCD_APP_REVISION
		${ARGOCD_APP_REVISION_SHORT_8} $ARGOCD_APP_SOURCE_PATH $ARGOCD_APP_SOURCE_REPO_URL $ARGOCD_APP_SOURCE_TARGET_REVISION $KUBE_VERSION"}]}}`,
	"file-parameters": "{path: chart, helm: {fileParameters: [{name: file, path: prod.yaml}]}}",
	"capabilities":    "{path: chart, helm: {kubeVersion: 1.27.3+k3s1, apiVersions: [example.com/v2]}}",
	"skips":           "{path: chart, helm: {skipCrds: true, skipTests: true}}",
	"bad-schema":      "{path: chart, helm: {values: 'size: big'}}", "skip-schema": "{path: chart, helm: {values: 'size: big', skipSchemaValidation: true}}",
	"dependencies": "{path: umbrella, helm: {passCredentials: true}}", "vendored": "{path: vendoring}", "bad-lock": "{path: locked}", "overrides": "{path: overridden}",
	"chart": "{repoURL: CHARTS, chart: echo, targetRevision: 1.0.0}", "chart-range": "{repoURL: CHARTS, chart: echo, targetRevision: 1.*}",
	"bad-chart": "{repoURL: CHARTS, chart: echo, targetRevision: 3.0.0}",
	"ref": `{repoURL: CHARTS, chart: echo, targetRevision: 2.0.0, helm: {valueFiles: [$own/values/z.yaml], fileParameters: [{name: file, path: $own/chart/prod.yaml}]}},
		{ref: own}`,
	"sources": "{path: dir}, {path: base}",
}

// inOwnRemote is inCheckout for a repository that the repo-server can clone. It returns the URL.
func inOwnRemote(t testing.TB, content func(url string) files) string {
	inDirectory(t, nil)
	directory, err := os.Getwd()
	require.NoError(t, err)
	require.NoError(t, os.Mkdir("repo.git", 0o700))
	t.Chdir("repo.git")
	url := "file://" + directory + "/repo.git"
	write(t, content(url))
	git(t, "init --initial-branch=main", "remote add origin "+url, "add .", "commit -m first")
	return url
}

func needKustomize(t testing.TB) {
	needHelm(t)
	if _, err := exec.LookPath("kustomize"); err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skip("kustomize is not on PATH")
	}
}

func TestManifestsEqualThoseOfTheRepoServer(t *testing.T) {
	needKustomize(t)
	const buildOptions = "--enable-helm --load-restrictor LoadRestrictionsNone"
	server := startRepoServer(t, object{"kustomizeOptions": object{"buildOptions": buildOptions}, "kubeVersion": "1.30.2", "apiVersions": "example.com/v1"})
	repository := helmRepository("1.0.0", "1.1.0", "2.0.0")
	repository.HandleFunc("/map.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, configMap("fetched", "")) })
	charts := httptest.NewServer(repository)
	t.Cleanup(charts.Close)
	sources := map[string][]any{}
	inOwnRemote(t, func(url string) files {
		fill := strings.NewReplacer("CHARTS", charts.URL, "REPOSITORY", url, "\t", " ").Replace
		all := files{"sets/settings.yaml": configMap("argocd-cm", "kustomize.buildOptions: "+buildOptions) +
			configMap("appsetstatus-local-cluster", "kubeVersion: v1.30.2, apiVersions: example.com/v1")}
		for name, text := range sourceFiles() {
			all[name] = fill(text)
		}
		for name, text := range sourceCases {
			var list []object
			require.NoError(t, yaml.Unmarshal([]byte("["+fill(text)+"]"), &list), name)
			for _, source := range list {
				whole := object{"repoURL": url, "targetRevision": "main"}
				maps.Copy(whole, source)
				sources[name] = append(sources[name], whole)
			}
			encoded, err := json.Marshal(sources[name])
			require.NoError(t, err)
			all["sets/"+name+".yaml"] = setOfSources(name, string(encoded))
		}
		return all
	})
	result, err := check.Run(t.Context(), []string{"sets"}, check.Options{Manifests: check.ManifestsAll, CacheDirectory: t.TempDir()})
	require.NoError(t, err)
	for name := range sourceCases {
		t.Run(name, func(t *testing.T) {
			want, err := server.manifests(t, name, "default", "apps", sources[name])
			refused := slices.ContainsFunc(result.Findings, func(f check.Finding) bool { return slices.Contains(f.Applications, name) })
			require.Equal(t, strings.HasPrefix(name, "bad"), err != nil, err)
			require.Equal(t, err != nil, refused, "%v %v", result.Findings, result.Manifests.NotCompared)
			if got, ok := manifestsOf(t, result, name); !refused {
				require.True(t, ok, result.Manifests.NotCompared)
				assert.Equal(t, want, got)
				assert.Equal(t, name == "no-resources", len(got) == 0)
			}
		})
	}
}

// setOfSources is a set of one Application.
func setOfSources(name, sources string) string {
	return fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: %s}, spec: {generators: [{list: {elements: [{}]}}],
  template: {metadata: {name: %[1]s}, spec: {project: default, destination: {name: in-cluster, namespace: apps}, sources: %s}}}}`, name, sources)
}

func manifestsOf(t testing.TB, result *check.Result, name string) (objects []object, found bool) {
	for _, app := range result.Manifests.Applications {
		if app.Name == name {
			encoded, err := json.Marshal(app.Objects)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(encoded, &objects))
			return append([]object(nil), objects...), true
		}
	}
	return nil, false
}

// cpuSeconds is what a process of Linux has used together with all its descendants, living or not.
func cpuSeconds(pid string) (seconds float64) {
	stat, _ := os.ReadFile("/proc/" + pid + "/stat") // One that has just ended is counted by its parent.
	if _, rest, ok := strings.Cut(string(stat), ") "); ok {
		for _, field := range strings.Fields(rest)[11:15] {
			ticks, _ := strconv.ParseFloat(field, 64)
			seconds += ticks / 100
		}
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			seconds += cpuSeconds(child)
		}
	}
	return seconds
}

// BenchmarkManifests has 1,000 Applications: a third each of Helm, Kustomize and plain directories.
func BenchmarkManifests(b *testing.B) {
	needKustomize(b)
	const count = 1000
	url := inOwnRemote(b, func(url string) files {
		all := files{"base/kustomization.yaml": "resources: [web.yaml]", "base/web.yaml": deployment}
		all["set.yaml"] = strings.NewReplacer(repoURL, url, "{{.name}}", "{{.path.basename}}", `{{dig "dir" "app" .}}`, "{{.path.path}}").Replace(
			appSet("fleet", `[{git: {repoURL: "`+repoURL+`", revision: main, directories: [{path: apps/*}]}}]`))
		for i := range count {
			directory := fmt.Sprintf("apps/app-%d/", i)
			maps.Copy(all, []files{
				echoChart(directory, "echo", "1.0.0", ""),
				{directory + "kustomization.yaml": fmt.Sprintf("namePrefix: app-%d-\nresources: [../../base]", i)},
				{directory + "web.yaml": deployment},
			}[i%3])
		}
		return all
	})
	timed := func(unit string, run func()) {
		used, start := cpuSeconds("self"), time.Now()
		run()
		b.ReportMetric(time.Since(start).Seconds(), "s/"+unit)
		b.ReportMetric(cpuSeconds("self")-used, "cpu-s/"+unit)
	}
	render := func(options check.Options, want int) {
		result, err := check.Run(b.Context(), []string{"."}, options)
		require.NoError(b, err)
		require.Equal(b, want, result.Manifests.Rendered)
	}
	for b.Loop() {
		write(b, files{"apps/app-0/values.yaml": "size: 2"})
		timed("one", func() { render(check.Options{Offline: true, Base: "main"}, 1) })
		timed("all", func() { render(check.Options{Offline: true, Manifests: check.ManifestsAll}, count) })
		server := startRepoServer(b, nil)
		timed("repo-server", func() {
			var group errgroup.Group
			group.SetLimit(20) // The Application controller has as many status processors.
			for i := range count {
				group.Go(func() error {
					source := object{"repoURL": url, "targetRevision": "main", "path": fmt.Sprint("apps/app-", i)}
					_, err := server.manifests(b, fmt.Sprint("app-", i), "default", "apps", []any{source})
					return err
				})
			}
			require.NoError(b, group.Wait())
		})
	}
}
