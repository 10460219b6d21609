package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

func TestCheckShowsWhatChangesInTheClusters(t *testing.T) {
	inDirectoryWithSet(t, "[{list: {elements: [{name: cart}, {name: till}, {name: vault}]}}]", "{{.name}}")
	put := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	set, err := os.ReadFile("set.yaml")
	require.NoError(t, err)
	put("set.yaml", strings.NewReplacer("{name: shop}", `{name: shop, annotations: {appsetstatus.io/sync-waves: "true"}}`,
		"labels: {team: web}", `annotations: {argocd.argoproj.io/sync-wave: '{{if eq .name "cart"}}1{{else}}2{{end}}'}`).Replace(string(set)))
	const base = "resources: [web.yaml%s]\nreplicas: [{name: web, count: %d}]\nsecretGenerator: [{name: login, literals: [password=%s], options: {disableNameSuffixHash: true}}]"
	put("base/kustomization.yaml", fmt.Sprintf(base, ", claim.yaml", 3, "made-up-1"))
	put("base/web.yaml", "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}")
	put("base/claim.yaml", "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}")
	for _, name := range []string{"cart", "till"} {
		put("apps/"+name+"/kustomization.yaml", "resources: [../../base]\nnamePrefix: "+name+"-")
	}
	put("apps/vault/.argocd-source.yaml", "plugin: {name: vault}")
	for _, command := range []string{"init --initial-branch=main", "remote add origin https://git.example.com/shop.git", "add .", "commit -m base"} {
		gittest.Run(t, ".", strings.Fields(command)...)
	}
	put("base/kustomization.yaml", fmt.Sprintf(base, "", 0, "made-up-2"))
	for format, extension := range map[string]string{"text": "txt", "markdown": "md", "github": "log", "manifests": "yaml"} {
		out, errOut, code := cli(t, "check . --offline --base main --fail-on prunes -o "+format)
		assert.Equal(t, command.ExitFailed, code)
		assert.Contains(t, errOut, "prunes resources")
		assertGolden(t, "check-resources."+extension, out)
	}
	report := filepath.Join(t.TempDir(), "report.md")
	out, _, code := cli(t, "check . --offline --base main --no-manifests --markdown-file "+report)
	assert.Zero(t, code)
	assert.Contains(t, out, "the same Applications; manifests not compared")
	assert.FileExists(t, report)
}
