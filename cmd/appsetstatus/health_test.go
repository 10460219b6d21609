package main

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

// inHealthDir moves the test to a directory with these files and an empty kubeconfig.
func inHealthDir(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	files["kubeconfig"] = ""
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func runHealth(t *testing.T, input, args string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut bytes.Buffer
	commandLine := strings.Fields("appsetstatus --kubeconfig kubeconfig health " + args)
	code = run(t.Context(), commandLine, genericiooptions.IOStreams{In: strings.NewReader(input), Out: &out, ErrOut: &errOut})
	return out.String(), errOut.String(), code
}

func TestHealthExport(t *testing.T) {
	inHealthDir(t, map[string]string{})
	var patch struct{ Data map[string]string }
	out, _, code := runHealth(t, "", "export")
	require.Zero(t, code)
	require.NoError(t, yaml.UnmarshalStrict([]byte(out), &patch))
	assert.Equal(t, health.ConfigMapData(), patch.Data)
	assert.Equal(t, len(patch.Data), strings.Count(out, ": |\n"), "each script is a readable block")

	var values struct {
		Configs struct{ CM map[string]string }
	}
	out, _, code = runHealth(t, "", "export ApplicationSet -o helm --addon a.io/Dashboard")
	require.Zero(t, code)
	require.NoError(t, yaml.UnmarshalStrict([]byte(out), &values))
	const set, addon = "resource.customizations.health.argoproj.io_ApplicationSet", "resource.customizations.health.a.io_Dashboard"
	all := health.ConfigMapData(schema.GroupKind{Group: "a.io", Kind: "Dashboard"})
	assert.Equal(t, map[string]string{set: all[set], addon: all[addon]}, values.Configs.CM)
}

func TestHealthCommands(t *testing.T) {
	const (
		thing = "{apiVersion: a.io/v1, kind: Thing, metadata: {name: one}}\n"
		upper = "\nreturn {status = 'Healthy', message = string.upper(obj.metadata.name)}"
		table = "tests:\n- {inputPath: thing.yaml, healthStatus: {status: Healthy, message: %s}}\n"
		hint  = "hint: scripts in argocd-cm have no string library"
	)
	inHealthDir(t, map[string]string{
		"set.yaml":                         "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: shop, generation: 3}}",
		"silent.lua":                       "return {}",
		"escape.lua":                       `return {status = "Degraded", message = "\27[2J"}`,
		"c1.lua":                           `return {status = "Degraded", message = "\194\1552J"}`,
		"cm.yaml":                          `data: {resource.customizations.health.a.io_Thing: "return {status = 'Missing'}"}`,
		"good/a.io/Thing/health.lua":       upper,
		"good/a.io/Thing/thing.yaml":       thing,
		"good/a.io/Thing/health_test.yaml": fmt.Sprintf(table, "ONE"),
		"good/_/_/health.lua":              "return {status = 'Healthy', message = 'any'}",
		"good/_/_/thing.yaml":              thing,
		"good/_/_/other.yaml":              "{apiVersion: a.io/v1, kind: Other}",
		"good/_/_/health_test.yaml":        fmt.Sprintf(table, "ONE") + "- {inputPath: other.yaml, healthStatus: {status: Healthy, message: any}}",
		"bad/wrong/health.lua":             upper,
		"bad/wrong/thing.yaml":             thing,
		"bad/wrong/health_test.yaml":       fmt.Sprintf(table, "TWO"),
		"bad/no-script/health_test.yaml":   fmt.Sprintf(table, "ONE"),
		"bad/no-tests/health_test.yaml":    "test: []",
		"empty/README":                     "",
	})
	for _, test := range []struct {
		args, input, stdout, stderr string
		code                        int
	}{
		{args: "eval set.yaml", stdout: "ApplicationSet/shop: Progressing: Waiting for appsetstatus to observe generation 3\n"},
		{args: "eval -f set.yaml -o json", stdout: `"status": "Progressing"`},
		{
			args: "eval -",
			input: "# nothing\n---\nkind: List\nitems:\n- " + thing +
				"---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, status: {phase: Bound}}",
			stdout: "Thing/one: no health check here, but Argo CD may bundle one (see --scripts); without one, a wave does not wait for it\nPersistentVolumeClaim/data: Healthy\n",
		},
		{args: "eval --script good/a.io/Thing/health.lua -", input: thing, stdout: "Unknown: good/a.io/Thing/health.lua:2: ", stderr: hint, code: 1},
		{args: "eval --scripts good --open-libs -", input: thing, stdout: "Thing/one: Healthy: ONE\n"},
		{args: "eval --scripts good --argocd-cm cm.yaml -", input: thing, stdout: "Thing/one: Missing\n"},
		{args: "eval --script silent.lua set.yaml", stdout: "no verdict"},
		{args: "eval --script escape.lua set.yaml", stdout: `[2J`},
		{args: "eval --script c1.lua -o json set.yaml", stdout: `\u009b2J`},
		{args: "eval", stderr: "name a file", code: 2},
		{args: "eval sets/absent.yaml", stderr: "open sets/absent.yaml", code: 2},
		{args: "eval -", stderr: "standard input holds no object", code: 2},
		{args: "eval -", input: "kind: A\n---\nname: no kind", stderr: "standard input, document 2: it is not an object with a kind", code: 2},
		{args: "eval --argocd-cm set.yaml set.yaml", stderr: "neither a ConfigMap nor a patch", code: 2},
		{args: "eval --scripts empty set.yaml", stderr: "--scripts empty: it has no GROUP/KIND/health.lua", code: 2},

		{args: "test --open-libs -v good", stdout: "thing.yaml\n3 passed, 0 failed\n"},
		{args: "test good", stdout: "1 passed, 2 failed\n", stderr: hint, code: 1},
		{args: "test --open-libs bad", stdout: "want Healthy \"TWO\"\n     got  Healthy \"ONE\"\n0 passed, 3 failed\n", code: 1},
		{args: "test empty", stderr: "there is no health_test.yaml below empty", code: 2},

		{args: "export Deployment", stderr: `there is no script for "Deployment"`, code: 2},
		{args: "export --addon Dashboard", stderr: "want GROUP/KIND", code: 2},
	} {
		t.Run(test.args, func(t *testing.T) {
			stdout, stderr, code := runHealth(t, test.input, test.args)
			assert.Equal(t, test.code, code, stderr)
			assert.Contains(t, stdout, test.stdout)
			assert.NotContains(t, stdout, "\x1b")
			assert.Contains(t, stderr, test.stderr)
			assert.Equal(t, test.stderr == "", stderr == "", stderr)
		})
	}
}

func TestHealthEvalOfALiveObject(t *testing.T) {
	replies := map[string]string{
		"/api":  `{"versions": []}`,
		"/apis": `{"groups": [{"name": "argoproj.io", "versions": [{"groupVersion": "argoproj.io/v1alpha1", "version": "v1alpha1"}]}]}`,
		"/apis/argoproj.io/v1alpha1": `{"groupVersion": "argoproj.io/v1alpha1", "resources": [
			{"name": "applicationsets", "singularName": "applicationset", "shortNames": ["appset"], "kind": "ApplicationSet", "namespaced": true}]}`,
		"/apis/argoproj.io/v1alpha1/namespaces/argocd/applicationsets/shop": `{
			"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "shop", "generation": 4}}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, ok := replies[r.URL.Path]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(reply))
	}))
	defer server.Close()
	inHealthDir(t, map[string]string{})
	eval := "eval --server " + server.URL + " -n argocd "

	for _, reference := range []string{"appset/shop", "ApplicationSet/shop", "applicationsets.argoproj.io/shop"} {
		stdout, stderr, code := runHealth(t, "", eval+reference)
		assert.Zero(t, code, stderr)
		assert.Contains(t, stdout, "observe generation 4")
	}
	for reference, want := range map[string]string{"appset/absent": "absent", "widget/shop": `the cluster has no resource type "widget"`} {
		_, stderr, code := runHealth(t, "", eval+reference)
		assert.Equal(t, command.ExitCouldNotRun, code)
		assert.Contains(t, stderr, want)
	}
}
