package check_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

func parameters(t *testing.T, set, origin string, options check.Options) (map[string]any, error) {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(set))
	require.NoError(t, err)
	options.Offline = true
	return check.Parameters(t.Context(), encoded, origin, options)
}

func TestParametersHoldNothingSecret(t *testing.T) {
	commit := strings.Repeat("0a1b", 10)
	got, err := parameters(t, appSet("s", listOf(`{name: other}, {
    name: cart, replicas: 3, sha: `+commit+`, author: ada, path: apps/secrets/cart,
    dbPassword: hunter2, auth: {user: ada}, licenseKey: abc, url: "https://ada:hunter2@db.example.com/x",
    env: [{name: API_TOKEN, value: hunter2}, {name: MODE, value: fast}],
    values: "db:\n  password: hunter2", pat: ghp_`+strings.Repeat("x", 20)+`, blob: `+strings.Repeat("aB3", 9)+`}`)),
		"generators[0].list.elements[1]", check.Options{})
	require.NoError(t, err)
	assert.Equal(t, map[string]any{
		"name": "cart", "replicas": 3.0, "sha": commit, "author": "ada", "path": "apps/secrets/cart",
		"dbPassword": "***", "auth": "***", "licenseKey": "***", "url": "https://db.example.com/x",
		"env":    []any{map[string]any{"name": "API_TOKEN", "value": "***"}, map[string]any{"name": "MODE", "value": "fast"}},
		"values": "***", "pat": "***", "blob": "***",
	}, got)
}

func TestParametersOfACluster(t *testing.T) {
	set, options := appSet("s", "[{clusters: {}}]"), check.Options{Cluster: mockCluster(t, argoCDReplies())}
	got, err := parameters(t, set, "generators[0].clusters[prod]", options)
	require.NoError(t, err)
	assert.Equal(t, "https://prod", got["server"])
	assert.Equal(t, map[string]any{"annotations": map[string]any{"region": "eu"}}, got["metadata"])

	_, err = parameters(t, set, "generators[0].clusters[gone]", options)
	assert.ErrorContains(t, err, "no longer give a row")
}

func TestParametersComeFromTheCommitThatTheControllerRead(t *testing.T) {
	inCheckout(t, files{"apps/a.yaml": "name: then"})
	commit := gittest.Run(t, ".", "rev-parse", "HEAD")
	write(t, files{"apps/a.yaml": "name: now"})
	git(t, "commit -am second")
	set := appSet("s", gitFiles("main")) + "status: {sources: [{url: '" + repoURL + "', revision: main, commit: '" + commit + "'}]}"
	got, err := parameters(t, set, "generators[0].git.files[apps/a.yaml]", check.Options{Repositories: map[string]string{repoURL: "."}})
	require.NoError(t, err)
	assert.Equal(t, "then", got["name"])
}
