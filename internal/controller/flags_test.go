package controller

import (
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func resolveFlags(t *testing.T, variables map[string]string, args ...string) (Options, *Flags, error) {
	t.Helper()
	flags := NewFlags()
	require.NoError(t, flags.Set.Parse(args))
	options, err := flags.Resolve(func(name string) string { return variables[name] }, io.Discard)
	return options, flags, err
}

func TestArgoCDsVariablesAreRead(t *testing.T) {
	options, flags, err := resolveFlags(t, map[string]string{
		"ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES":                 "team-*, /^ops$/",
		"ARGOCD_APPLICATIONSET_CONTROLLER_GLOBAL_PRESERVED_LABELS":    "a,b",
		"ARGOCD_APPLICATIONSET_CONTROLLER_TOKENREF_STRICT_MODE":       "true",
		"ARGOCD_APPLICATIONSET_CONTROLLER_REQUEUE_AFTER":              "45s",
		"ARGOCD_APPLICATIONSET_CONTROLLER_CONCURRENT_RECONCILIATIONS": "3",
		"ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_PROGRESSIVE_SYNCS":   "",
		"ARGOCD_APPLICATIONSET_CONTROLLER_REPO_SERVER":                "repo:8081",
		"ARGOCD_GIT_MODULES_ENABLED":                                  "false",
		"ARGOCD_K8S_CLIENT_QPS":                                       "50",
	}, "--concurrent-reconciliations=7", "--repo-server-plaintext")
	require.NoError(t, err)

	assert.Equal(t, []string{"team-*", "/^ops$/"}, options.SetNamespaces)
	assert.Equal(t, []string{"a", "b"}, options.PreservedLabels)
	assert.True(t, options.SCM.StrictTokenRefs)
	assert.Equal(t, 45*time.Second, options.PollInterval)
	assert.Equal(t, 7, options.ConcurrentSets, "a flag beats its variable")
	assert.False(t, options.Git.Submodules)
	assert.EqualValues(t, 50, flags.qps)
	assert.Equal(t, []string{"--argocd-repo-server", "--repo-server-plaintext"}, flags.unusedButGiven())
}

func TestThePolicyOverrideIsOffUnlessItIsTurnedOn(t *testing.T) {
	const policy, override = "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY", "ARGOCD_APPLICATIONSET_CONTROLLER_ENABLE_POLICY_OVERRIDE"
	for name, c := range map[string]struct {
		variables map[string]string
		args      []string
		want      bool
	}{
		"flag":           {nil, []string{"--policy=create-update"}, false},
		"both flags":     {nil, []string{"--policy=create-update", "--enable-policy-override"}, true},
		"variable":       {map[string]string{policy: "create-update"}, nil, false},
		"both variables": {map[string]string{policy: "create-update", override: "true"}, nil, true},
	} {
		options, _, err := resolveFlags(t, c.variables, c.args...)
		require.NoError(t, err, name)
		assert.Equal(t, "create-update", options.Policy, name)
		assert.Equal(t, c.want, options.PolicyOverride, name)
	}
}

func TestABadVariableIsNamed(t *testing.T) {
	_, _, err := resolveFlags(t, map[string]string{"ARGOCD_APPLICATIONSET_CONTROLLER_DRY_RUN": "maybe"}, "--on-error=stop")
	assert.ErrorContains(t, err, "ARGOCD_APPLICATIONSET_CONTROLLER_DRY_RUN")
	assert.ErrorContains(t, err, `--on-error: "stop"`)
}
