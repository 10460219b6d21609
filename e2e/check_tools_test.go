package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestAnInventoryLetsCheckRunOffline(t *testing.T) {
	w := newWorld(t)
	w.apply(`
apiVersion: v1
kind: Secret
metadata:
  name: oslo
  labels: {argocd.argoproj.io/secret-type: cluster, enable_external_secrets: "true"}
  annotations:
    region: north
    api-token: made-up-1
    repository: https://user:made-up-2@git.example.com/a.git
    kubectl.kubernetes.io/last-applied-configuration: made-up-3
stringData: {name: oslo, server: "https://oslo.example.com", config: '{"bearerToken": "made-up-4"}'}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: shop, annotations: {note: made-up-5}}
spec:
  sourceRepos: ["https://user:made-up-6@git.example.com/*"]
  destinations: [{name: oslo, namespace: "*"}]
  roles: [{name: ci, jwtTokens: [{iat: 1, id: made-up-7}]}]`)
	inventory := w.cli("inventory", "-n", w.namespace)
	require.Zero(t, inventory.exitCode, inventory.stderr)
	assert.NotContains(t, inventory.stdout, "made-up")
	assert.NotContains(t, inventory.stdout, "config")
	assert.Equal(t, "note: the annotation api-token of oslo may be a secret, and is masked\n", inventory.stderr)

	repository := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(repository, "inventory.yaml"), []byte(inventory.stdout), 0o600))
	const set = `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: fleet}
spec:
  goTemplate: true
  generators: [{clusters: {selector: {matchLabels: {enable_external_secrets: "true"}}}}]
  template:
    metadata: {name: "{{.metadata.annotations.region}}-{{len .metadata.annotations}}"}
    spec:
      project: shop
      source: {repoURL: "https://git.example.com/a.git", path: a}
      destination: {server: "{{.server}}", namespace: a}`
	check := func(set string) commandResult {
		require.NoError(t, os.WriteFile(filepath.Join(repository, "set.yaml"), []byte(set), 0o600))
		return w.cli("check", repository, "--offline", "--fail-on=not-checked,warnings")
	}
	result := check(set)
	assert.Zero(t, result.exitCode, result.stdout)
	assert.Contains(t, result.stdout, "north-3", "the inventory's own annotations are no parameters")
	assert.Contains(t, check(strings.Replace(set, "project: shop", "project: typo", 1)).stdout, "ProjectNotFound")
}

func TestHealthEvalAgreesWithTheControllersHooks(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.apply(`
apiVersion: v1
kind: ConfigMap
metadata: {name: hooks}
data:
  app.lua: |
    if entry.health == "Degraded" then return {status = "Suspended", message = entry.origin} end
    return entry.verdict
  set.lua: |
    local words = {}
    for _, app in ipairs(obj.status.applications) do words[#words + 1] = app.name .. "=" .. app.reason .. "/" .. (app.health or "-") end
    for _, c in ipairs(obj.status.conditions) do if c.type == "Ready" then words[#words + 1] = c.status end end
    return {status = "Healthy", message = table.concat(words, " ")}`)
	const annotated = "annotations: {appsetstatus.io/health: hooks/set.lua, appsetstatus.io/application-health: hooks/app.lua}, labels:"
	w.apply(strings.Replace(chartSet("shop", "", "v1", "cart", "till", "Bad"), "labels:", annotated, 1))
	w.waitForApplications("cart", "till")
	w.markHealthy("cart")
	w.markDegraded("till", "down")
	const want = "Bad=InvalidName/- till=Suspended/Degraded cart=Ready/Healthy False"
	w.waitForSet("shop", func(t assert.TestingT, set *setclient.Set) {
		_, message := set.RecordedVerdict()
		assert.Equal(t, want, message)
	})

	result := w.cli("health", "eval", "--hooks", "applicationset/shop")
	require.Zero(t, result.exitCode, result.stderr)
	assert.Contains(t, result.stdout, "Application/till: Suspended: generators[0].list.elements[1]\nApplicationSet/shop: Healthy: "+want+"\n")
}
