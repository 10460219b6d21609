package check_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

const repoURL = "https://git.example.com/repo.git"

type files = map[string]string

// appSet is a set with its generators on line 7, and the template's name, project and destination on 9, 11 and 13.
func appSet(name, generators string) string {
	return `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: ` + name + `}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators: ` + generators + `
  template:
    metadata: {name: "{{.name}}"}
    spec:
      project: '{{dig "project" "default" .}}'
      source: {repoURL: "` + repoURL + `", path: '{{dig "dir" "app" .}}'}
      destination: {name: '{{dig "cluster" "in-cluster" .}}', namespace: apps}
`
}

func listOf(elements string) string { return "[{list: {elements: [" + elements + "]}}]" }

func gitFiles(revision string) string {
	return fmt.Sprintf(`[{git: {repoURL: %q, revision: %q, files: [{path: "apps/*.yaml"}]}}]`, repoURL, revision)
}

const allowAll = "spec: {sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}]}"

func project(name string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: " + name + "}, " + allowAll + "}\n"
}

func clusterSecret(name string) string {
	return fmt.Sprintf(`---
apiVersion: v1
kind: Secret
metadata: {name: %[1]s, labels: {argocd.argoproj.io/secret-type: cluster}}
stringData: {name: %[1]s, server: "https://%[1]s.example.com"}
`, name)
}

// inDirectory moves the test to a new directory with the files, away from this checkout and the user's settings.
func inDirectory(t testing.TB, content files) {
	t.Helper()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	for _, variable := range []string{"GITHUB_TOKEN", "GITLAB_TOKEN", "GITEA_TOKEN", "GIT_CONFIG_GLOBAL", "SSH_AUTH_SOCK"} {
		t.Setenv(variable, "")
	}
	t.Chdir(t.TempDir())
	write(t, content)
}

func write(t testing.TB, content files) {
	t.Helper()
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

// inCheckout is inDirectory with the files committed to main, in a clone of repoURL.
func inCheckout(t *testing.T, content files) {
	t.Helper()
	inDirectory(t, content)
	git(t, "init --initial-branch=main", "remote add origin git@git.example.com:repo.git", "add .", "commit --allow-empty -m first")
}

func git(t testing.TB, commands ...string) {
	t.Helper()
	for _, command := range commands {
		gittest.Run(t, ".", strings.Fields(command)...)
	}
}

// runOffline checks the paths, or else the current directory.
func runOffline(t *testing.T, options check.Options, paths ...string) *check.Result {
	t.Helper()
	if options.Offline = true; len(paths) == 0 {
		paths = []string{"."}
	}
	result, err := check.Run(t.Context(), paths, options)
	require.NoError(t, err)
	return result
}

// verdicts has the reason of each Application's verdict by name.
func verdicts(result *check.Result) map[string]string {
	reasons := map[string]string{}
	for _, set := range result.Sets {
		for _, app := range set.Applications {
			reasons[app.Name] = string(app.Verdict().Reason)
		}
	}
	return reasons
}

// findings returns each as FILE:LINE: SEVERITY: MESSAGE.
func findings(result *check.Result) []string {
	all := result.Findings
	for _, set := range result.Sets {
		all = append(all, set.Findings...)
	}
	var lines []string
	for _, finding := range all {
		lines = append(lines, fmt.Sprintf("%s: %s: %s", finding.Place(), finding.Severity, finding.Message))
	}
	return lines
}
