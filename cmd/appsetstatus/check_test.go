package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

var checkFormats = map[string]string{"text": "txt", "yaml": "yaml", "json": "json", "junit": "xml", "markdown": "md", "github": "log"}

// inPullRequest moves the test to a checkout of testdata/check/base, edited as in testdata/check/head.
func inPullRequest(t *testing.T) {
	isolate(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.CopyFS(".", os.DirFS(filepath.Join(testdata, "check", "base"))))
	for _, command := range []string{"init --initial-branch=main", "remote add origin https://git.example.com/shop.git", "add .", "commit -m base"} {
		gittest.Run(t, ".", strings.Fields(command)...)
	}
	head := os.DirFS(filepath.Join(testdata, "check", "head"))
	edited, err := fs.Glob(head, "*/*.yaml")
	require.NoError(t, err)
	for _, name := range edited {
		content, err := fs.ReadFile(head, name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(name, content, 0o600))
	}
}

func TestCheckOutputs(t *testing.T) {
	inPullRequest(t)
	for format, extension := range checkFormats {
		t.Run(format, func(t *testing.T) {
			out, errOut, code := cli(t, "check appsets --offline --base main -o "+format)
			assert.Equal(t, command.ExitFailed, code, errOut)
			assertGolden(t, "check."+extension, out)
			assert.Equal(t, format == "yaml", strings.Contains(errOut, "apps/ledger.yaml:1: error"))
		})
	}
}

// inDirectoryWithSet moves the test to a directory whose set.yaml has the generators and the namespace field.
func inDirectoryWithSet(t testing.TB, generators, namespace string) {
	isolate(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("set.yaml", fmt.Appendf(nil, `apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop}
spec:
  goTemplate: true
  generators: %s
  template:
    metadata: {name: "{{.name}}{{.suffix | default \"\"}}", labels: {team: web}}
    spec:
      project: default
      source: {repoURL: "https://git.example.com/shop.git", targetRevision: main, path: "apps/{{.name}}"}
      destination: {name: in-cluster, namespace: %q}
      syncPolicy: {automated: {prune: true}}
`, generators, namespace), 0o600))
}

func TestCheckKeepsTextAsText(t *testing.T) {
	quoted, err := json.Marshal(hostile)
	require.NoError(t, err)
	element := strings.ReplaceAll(string(quoted), "\u009b", `\u009b`)
	inDirectoryWithSet(t, "[{list: {elements: [{name: "+element+"}, {name: ok, ns: "+element+"}]}}]", "{{.ns | default 1}}")
	require.NoError(t, os.Rename("set.yaml", "a,b|`c`.yaml"))
	for format, extension := range checkFormats {
		out, _, code := cli(t, "check . --complete -o "+format)
		assert.Equal(t, command.ExitFailed, code)
		assertGolden(t, "check-hostile."+extension, out)
		switch format {
		case "github":
			assert.Equal(t, 2, strings.Count(out, "\n"), "one annotation, and the summary")
		case "junit":
			assert.NoError(t, xml.Unmarshal([]byte(out), new(struct{})))
		}
	}
}

func TestCheckExitCodes(t *testing.T) {
	const valid = "[{list: {elements: [{name: cart}]}}]"
	for name, test := range map[string]struct {
		generators, namespace, args string
		want                        int
	}{
		"clean":                    {valid, "web", "set.yaml --strict", 0},
		"a missing parameter":      {valid, "{{.team}}", "set.yaml", command.ExitFailed},
		"a warning":                {valid, "{{`<no value>`}}", "set.yaml", 0},
		"a strict warning":         {valid, "{{`<no value>`}}", "set.yaml --strict", command.ExitFailed},
		"fail on warnings":         {valid, "{{`<no value>`}}", "set.yaml --fail-on warnings", command.ExitFailed},
		"nothing unchecked":        {valid, "web", "set.yaml --fail-on not-checked,warnings", 0},
		"something unchecked":      {"[{clusters: {}}]", "web", "set.yaml --fail-on not-checked", command.ExitFailed},
		"an unknown cause":         {valid, "web", "set.yaml --fail-on typos", command.ExitCouldNotRun},
		"deletions without a base": {valid, "web", "set.yaml --fail-on deletions", command.ExitCouldNotRun},
		"prunes without a base":    {valid, "web", "set.yaml --fail-on prunes", command.ExitCouldNotRun},
		"all manifests and none":   {valid, "web", "set.yaml -o manifests --no-manifests", command.ExitCouldNotRun},
		"manifests elsewhere":      {valid, "web", "set.yaml --offline --manifests --fail-on not-checked", command.ExitFailed},
		"values without a chart":   {valid, "web", "set.yaml --values set.yaml", command.ExitCouldNotRun},
		"a failure":                {"[{list: {elements: [{name: Cart}]}}]", "web", "set.yaml", command.ExitFailed},
		"not YAML":                 {"[", "web", "set.yaml", command.ExitFailed},
		"over a limit":             {valid, "web", "set.yaml --max-application-bytes 10", command.ExitFailed},
		"no set":                   {valid, "web", "-", command.ExitCouldNotRun},
		"no file":                  {valid, "web", "absent.yaml", command.ExitCouldNotRun},
		"no argument":              {valid, "web", "", command.ExitCouldNotRun},
		"a bad mapping":            {valid, "web", "set.yaml --repo dir", command.ExitCouldNotRun},
		"no such context":          {valid, "web", "set.yaml --context absent", command.ExitCouldNotRun},
	} {
		t.Run(name, func(t *testing.T) {
			inDirectoryWithSet(t, test.generators, test.namespace)
			out, errOut, code := cli(t, "check "+test.args)
			assert.Equal(t, test.want, code, out+errOut)
		})
	}
}

func TestCheckReadsAClusterOnlyWhenAsked(t *testing.T) {
	inDirectoryWithSet(t, "[{list: {elements: [{name: cart}]}}]", "web")
	newMockCluster(t) // It has no project.
	out, _, _ := cli(t, "check .")
	assert.Contains(t, out, "1 passed")
	out, errOut, _ := cli(t, "check . --context mock")
	assert.Contains(t, out, "ProjectNotFound", errOut)
}

func BenchmarkCheck(b *testing.B) {
	list := func(key string, count int) string {
		var elements strings.Builder
		for i := range count {
			fmt.Fprintf(&elements, "\n      {%s: app-%d, team: team-%d, tier: backend},", key, i, i%50)
		}
		return "{list: {elements: [" + elements.String() + "]}}"
	}
	for _, count := range []int{1_000, 10_000} {
		for _, shape := range [][2]string{
			{"list", list("name", count)},
			{"matrix", "{matrix: {generators: [" + list("name", count/100) + ", " + list("suffix", 100) + "]}}"},
		} {
			b.Run(fmt.Sprintf("%s/%d", shape[0], count), func(b *testing.B) {
				inDirectoryWithSet(b, "["+shape[1]+"]", "{{.team}}")
				b.ReportAllocs()
				for b.Loop() {
					var out strings.Builder
					run(b.Context(), []string{"appsetstatus", "check", "set.yaml", "--complete"}, genericiooptions.IOStreams{Out: &out, ErrOut: io.Discard})
					require.True(b, strings.Contains(out.String(), fmt.Sprint(count, " passed")))
				}
			})
		}
	}
}

func TestCheckFailsOnDeletionsOnlyWhenAsked(t *testing.T) {
	inDirectoryWithSet(t, "[{list: {elements: [{name: cart}, {name: till}]}}]", "web")
	for _, command := range []string{"init --initial-branch=main", "add .", "commit -m base"} {
		gittest.Run(t, ".", strings.Fields(command)...)
	}
	set, err := os.ReadFile("set.yaml")
	require.NoError(t, err)
	out, _, code := cli(t, "check . --offline --base main --fail-on deletions")
	assert.Zero(t, code)
	assert.Contains(t, out, "no changes")
	for _, annotations := range []string{"{}", `{appsetstatus.io/max-deletions: "0"}`} {
		edit := strings.NewReplacer(", {name: till}", "", "{name: shop}", "{name: shop, annotations: "+annotations+"}")
		require.NoError(t, os.WriteFile("set.yaml", []byte(edit.Replace(string(set))), 0o600))
		_, _, code = cli(t, "check . --offline --base main --fail-on=")
		assert.Zero(t, code)
		_, errOut, code := cli(t, "check . --offline --base main --fail-on deletions")
		assert.Equal(t, command.ExitFailed, code)
		assert.Contains(t, errOut, "deletes Applications")
	}
}
