package check_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

// recorder is a server that refuses every request, and keeps its address and headers.
type recorder struct {
	*httptest.Server
	mutex sync.Mutex
	seen  []string
}

func newRecorder(t *testing.T) *recorder {
	r := &recorder{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.seen = append(r.seen, fmt.Sprint(request.URL, request.Header))
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *recorder) requests() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return strings.Join(r.seen, "\n")
}

func TestNoTokenReachesAHostThatOnlyAManifestNames(t *testing.T) {
	server := newRecorder(t)
	inDirectory(t, files{"set.yaml": appSet("s", fmt.Sprintf(`
  - pullRequest: {github: {api: %[1]s/a, owner: o, repo: r}}
  - pullRequest: {gitlab: {api: %[1]s/b, project: p}}
  - pullRequest: {gitea: {api: %[1]s/c, owner: o, repo: r}}
  - scmProvider: {github: {api: %[1]s/d, organization: o}}
  - scmProvider: {gitlab: {api: %[1]s/e, group: g}}
  - scmProvider: {gitea: {api: %[1]s/f, owner: o}}
  - git: {repoURL: %[1]s/g, revision: main, directories: [{path: "*"}]}`, server.URL))})
	variables := []string{"GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN"}
	for _, variable := range variables {
		t.Setenv(variable, "made-up-"+variable)
	}

	result, err := check.Run(t.Context(), []string{"."}, check.Options{})
	require.NoError(t, err)
	for _, path := range "abcdefg" {
		assert.Regexp(t, "(?m)^/"+string(path)+"/", server.requests())
	}
	assert.NotContains(t, server.requests(), "made-up")
	assert.Contains(t, result.Assumptions, server.URL+" needs no GITHUB_TOKEN, which it gets only with --token-host")

	_, err = check.Run(t.Context(), []string{"."}, check.Options{TokenHosts: []string{server.Listener.Addr().String()}})
	require.NoError(t, err)
	for _, variable := range variables {
		assert.Contains(t, server.requests(), "made-up-"+variable)
	}
}

// trap returns a program that leaves a file behind, and a function that reports whether it has run.
func trap(t *testing.T, name string) (path string, ran func() bool) {
	path = filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n: >"+path+".ran\n"), 0o700))
	return path, func() bool {
		_, err := os.Stat(path + ".ran")
		return err == nil
	}
}

func TestKustomizeRunsNoProgramAndFetchesNothing(t *testing.T) {
	server := newRecorder(t)
	program, ran := trap(t, "plugin")
	function := "apiVersion: example.com/v1\nkind: Fn\nmetadata:\n  name: fn\n  annotations:\n    config.kubernetes.io/function: 'exec: {path: " + program + "}'\n"
	const base = "resources: [set.yaml]\n"
	for name, kustomization := range map[string]string{
		"a generator":        base + "generators: [function.yaml]",
		"a transformer":      base + "transformers: [function.yaml]",
		"a remote file":      "resources: [set.yaml, URL/install.yaml]",
		"a remote base":      "resources: [set.yaml, URL/team/repo.git//base]",
		"a remote component": base + "components: [URL/team/repo.git//part]",
		"a remote patch":     base + "patches: [{path: URL/patch.yaml}]",
		"a remote plugin":    base + "transformers: [URL/team/repo.git//plugin]",
		"a remote value":     base + "configMapGenerator: [{name: c, files: [key=URL/file]}]",
		"a built-in plugin":  base + "transformers: [builtin.yaml]",
		"a chart":            base + "helmCharts: [{name: c, repo: URL}]",
	} {
		t.Run(name, func(t *testing.T) {
			inDirectory(t, files{
				"set.yaml": shop, "function.yaml": function, "kustomization.yaml": strings.ReplaceAll(kustomization, "URL", server.URL),
				"builtin.yaml": "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npath: " + server.URL + "/patch.yaml",
			})
			result := runOffline(t, check.Options{Stdin: strings.NewReader(appSet("other", listOf("")))}, ".", "-")
			require.Len(t, result.Findings, 1)
			assert.Equal(t, check.SeverityNotChecked, result.Findings[0].Severity, result.Findings[0].Message)
			assert.Empty(t, server.requests())
			assert.False(t, ran())
		})
	}
}

func TestHelmRunsNoProgramAndFetchesNothing(t *testing.T) {
	needHelm(t)
	server := newRecorder(t)
	program, ran := trap(t, "plugin")
	inDirectory(t, chartOf(files{
		"chart/Chart.yaml":         chartFile + "dependencies: [{name: far, version: 1.0.0, repository: " + server.URL + "}]",
		"chart/values.schema.json": `{"$ref": "` + server.URL + `/schema.json"}`,
		"plugins/p/plugin.yaml":    "name: template\nversion: 1.0.0\ncommand: " + program,
		"chart/plugin.yaml":        "{apiVersion: v1, type: postrenderer/v1, name: p, version: 1.0.0, runtime: subprocess}",
	}))
	t.Setenv("HELM_PLUGINS", "plugins")
	result := runOffline(t, check.Options{})
	assert.Len(t, verdicts(result), 2)
	assert.Equal(t, []string{
		"chart/Chart.yaml: not checked: rendered without the chart far, since nothing is fetched or read from outside the checkout",
	}, findings(result))
	assert.Empty(t, server.requests())
	assert.False(t, ran())
}

func TestNothingIsReadFromOutsideTheCheckout(t *testing.T) {
	const private = "made-up-private"
	inCheckout(t, files{"set.yaml": appSet("s", listOf("{name: "+private+"}")), "kustomization.yaml": "resources: [set.yaml]", "apps/a.yaml": "name: " + private})
	outside, err := os.Getwd()
	require.NoError(t, err)
	for name, test := range map[string]struct{ files, links files }{
		"a link to a file":       {links: files{"link.yaml": outside + "/set.yaml"}},
		"a link to a directory":  {links: files{"link": outside}},
		"a parameter file":       {files{"a.yaml": appSet("a", gitFiles("main"))}, files{"apps/a.yaml": outside + "/apps/a.yaml"}},
		"a local repository":     {files: files{"a.yaml": strings.Replace(appSet("a", gitFiles("main")), repoURL, "file://"+outside, 1)}},
		"an absolute resource":   {files: files{"k/kustomization.yaml": "resources: [a.yaml, " + outside + "/set.yaml]", "k/a.yaml": shop}},
		"a base above the root":  {files: files{"k/kustomization.yaml": "resources: [a.yaml, ../../outside]", "k/a.yaml": shop}},
		"a linked resource":      {files{"k/kustomization.yaml": "resources: [a.yaml, link]", "k/a.yaml": shop}, files{"k/link": outside}},
		"Git's own files":        {files{"k/kustomization.yaml": "resources: [a.yaml, ../.git/set.yaml]", "k/a.yaml": shop, ".git/set.yaml": appSet(private, "[]")}, files{"link.yaml": ".git/set.yaml"}},
		"a link in a chart":      {chartOf(nil), files{"chart/templates/link.yaml": outside + "/set.yaml"}},
		"a link to chart values": {chartOf(files{"chart/templates/a.yaml": templateOf("a", `[{list: {elements: [{ {{ .Files.Get "row" }} }]}}]`)}), files{"chart/row": outside + "/apps/a.yaml"}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.files["chart/Chart.yaml"] != "" {
				needHelm(t)
			}
			inCheckout(t, files{"own.yaml": appSet("own", listOf(""))})
			require.NoError(t, os.Symlink(outside, "../outside"))
			write(t, test.files)
			for link, target := range test.links {
				require.NoError(t, os.MkdirAll(filepath.Dir(link), 0o700))
				require.NoError(t, os.Symlink(target, link))
			}
			result, err := check.Run(t.Context(), []string{"."}, check.Options{})
			require.NoError(t, err)
			encoded, err := json.Marshal(result)
			require.NoError(t, err)
			assert.NotContains(t, string(encoded), private)
		})
	}

	inCheckout(t, nil)
	require.NoError(t, os.Symlink(outside, "sets"))
	_, err = check.Run(t.Context(), []string{"sets"}, check.Options{})
	assert.ErrorContains(t, err, "leads out of the checkout")
	assert.Contains(t, verdicts(runOffline(t, check.Options{}, outside)), private, "what the user names is read")
}
