package generate

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var patternFiles = []string{
	".hidden/app.yaml", "a.json", "apps-old/app.yaml", "apps/[x]/app.yaml", "apps/app.yaml", "apps/cart/app.yaml",
	"apps/cart/eu/app.yaml", "apps/x/app.yml", "v1+2/{a,b}.json",
}

func TestPathspecsMatchAsInGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skip("git is not on PATH")
	}
	root := t.TempDir()
	runGit := func(args ...string) []string {
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir, command.Env = root, []string{"GIT_CONFIG_NOSYSTEM=1", "HOME=" + root}
		output, err := command.Output()
		require.NoError(t, err, args)
		return strings.Fields(string(output))
	}
	for _, file := range patternFiles {
		require.NoError(t, os.MkdirAll(filepath.Join(root, filepath.Dir(file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, file), nil, 0o600))
	}
	runGit("init")
	runGit("add", ".")
	for _, pattern := range []string{
		"*", ".", "./", "*.json", "apps", "apps/", "app", "./apps/*.yaml", "apps//cart", "apps/x/../cart", "apps/*/app.yaml", "apps/**/app.yaml",
		"**/app.yaml", "apps/*/", "apps/c*t", "apps/[x]/app.yaml", "apps/[x]/*", "apps/[!c]*", "apps/[^c]*", "apps/[a-c]*", "apps/[",
		`apps/\[x\]/*`, "apps?app.yaml", "[[:alpha:]].json", "v1+2/{a,b}.*", "a.json/", "A.json", ":(glob)apps/*/app.yaml", ":(glob)**/app.yaml",
	} {
		m, err := pathspecMatcher(pathPattern{Path: pattern})
		require.NoError(t, err, pattern)
		assert.ElementsMatch(t, runGit("ls-files", "--", pattern), selectPaths(patternFiles, []matcher{m}), pattern)
	}
}

func TestNewGlobbingStopsAtSlashes(t *testing.T) {
	tree := files{}
	for _, file := range patternFiles {
		tree[file] = ""
	}
	g := newGenerator(tree)
	g.Options.NewGlobbing = true
	for patterns, want := range map[string][]string{
		`{path: apps/*.yaml}`:                                          {"apps"},
		`{path: "./apps/{cart,x}/app.*"}`:                              {"apps/cart", "apps/x"},
		`{path: apps/cart/*, exclude: true}, {path: apps/**/app.yaml}`: {"apps/[x]", "apps", "apps/cart/eu"},
	} {
		assert.Equal(t, want, printed(t, generate(t, g, legacy, `[{git: {repoURL: r, files: [`+patterns+`]}}]`), "path"), patterns)
	}
	assert.Equal(t, []string{"git InvalidGenerator"}, outline(generate(t, g, legacy, `[{git: {repoURL: r, files: [{path: "a["}]}}]`)))
}
