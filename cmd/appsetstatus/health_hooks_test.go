package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func fixtureApplication(name, health string) string {
	return "---\n{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: " + name + "}, spec: {},\n" +
		" status: {health: {status: " + health + "}, sync: {status: Synced}, resources: [{kind: Pod}]}}\n"
}

func TestHealthRunsHooks(t *testing.T) {
	const set = "{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {name: shop, annotations: {appsetstatus.io/health: hooks/set.lua}}}\n"
	const count = "return {status = 'Healthy', message = string.format('%d of %d', obj.status.summary.ready, #obj.status.applications)}"
	example := filepath.Join(testdata, "../../../examples/hooks/mostly-ready.yaml")
	inHealthDir(t, map[string]string{
		"set.yaml":  set,
		"apps.yaml": fixtureApplication("a", "Healthy") + fixtureApplication("b", "Degraded"),
		"one.yaml":  fixtureApplication("a", "Suspended"),
		"cm.yaml":   `{apiVersion: v1, kind: ConfigMap, metadata: {name: hooks}, data: {set.lua: "` + count + `"}}`,
		"set.lua":   count,
		"app.lua":   "assert(obj.status.resources == nil and entry.verdict) return {status = entry.health, message = entry.name}",
		"file.lua":  "return dofile('set.lua')",
		"huge.lua":  "return {status = 'Healthy', message = string.rep('x', 100000000)}",
		"typo.lua":  "return )",
		"both/health_test.yaml": "hooks: {set: ../cm.yaml, application: ../app.lua}\n" +
			"tests: [{inputPath: ../apps.yaml, healthStatus: {status: Healthy, message: 1 of 2}}, {inputPath: ../one.yaml, healthStatus: {status: Degraded}}]",
		"app/health_test.yaml": "hooks: {application: ../app.lua}\ntests: [{inputPath: ../one.yaml, healthStatus: {status: Suspended, message: a}}]",
	})
	for _, test := range []struct {
		args, want string
		code       int
	}{
		{"eval --application-hook app.lua set.yaml cm.yaml apps.yaml", "Application/a: Healthy: a\nApplication/b: Degraded: b\nApplicationSet/shop: Healthy: 1 of 2\n", 0},
		{"eval --hooks set.yaml cm.yaml", "ApplicationSet/shop: Healthy: 0 of 0\n", 0},
		{"eval --application-hook app.lua --set-hook " + example + " set.yaml apps.yaml", "ApplicationSet/shop: Degraded", 0},
		{"eval --set-hook file.lua set.yaml", "hook file.lua:1", 1},
		{"eval --set-hook huge.lua set.yaml", "hook huge.lua", 1},
		{"eval --set-hook typo.lua set.yaml", "typo.lua:1: ", 1},
		{"eval --hooks set.yaml", `the ConfigMap "hooks" is not among the objects`, 2},
		{"eval --hooks apps.yaml", "names a hook", 2},
		{"eval --hooks set.yaml set.yaml", "one ApplicationSet at a time", 2},
		{"test app", "1 passed, 0 failed", 0},
		{"test both", "got  Healthy \"0 of 1\"\n1 passed, 1 failed", 1},
	} {
		stdout, stderr, code := runHealth(t, "", test.args)
		assert.Equal(t, test.code, code, test.args)
		assert.Contains(t, stdout+stderr, test.want, test.args)
	}
}

func TestHealthExportsOwnScripts(t *testing.T) {
	inHealthDir(t, map[string]string{
		"good/a.io/Thing/health.lua": "\uFEFFlocal a\r\nreturn {}\r\n", "good/Service/health.lua": "return {}",
		"bad/a.io/Thing/health.lua": "return )", "wild/_/_/health.lua": "return {}",
	})
	out, _, code := runHealth(t, "", "export ApplicationSet --scripts good --open-libs")
	require.Zero(t, code)
	var patch struct{ Data map[string]string }
	require.NoError(t, yaml.Unmarshal([]byte(out), &patch))
	assert.Len(t, patch.Data, 5)
	assert.Equal(t, "local a\nreturn {}\n", patch.Data["resource.customizations.health.a.io_Thing"])
	assert.Equal(t, "true", patch.Data["resource.customizations.useOpenLibs.Service"])
	for folder, want := range map[string]string{"bad": "a.io/Thing/health.lua:1", "wild": "wildcard", "absent": "no GROUP/KIND"} {
		_, stderr, code := runHealth(t, "", "export --scripts "+folder)
		assert.Equal(t, command.ExitCouldNotRun, code)
		assert.True(t, strings.Contains(stderr, want), stderr)
	}
}
