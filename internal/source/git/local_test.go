package git

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func (c checkoutDir) workingTree() Tree {
	tree, err := WorkingTree(c.dir)
	require.NoError(c.t, err)
	return tree
}

func (c checkoutDir) at(revision string) Tree {
	tree, err := LocalRevision(c.dir, revision)
	require.NoError(c.t, err)
	return tree
}

func TestWorkingTreeIsWhatGitWouldCommit(t *testing.T) {
	c := newCheckoutDir(t)
	c.commit(keys{".gitignore": "# comment\r\n*.log\r\n!keep.log\n/build/\ncache/**\n", "edited": "old", "gone/file": "", "build/forced": "", "forced.log": ""})
	require.NoError(t, os.Remove(filepath.Join(c.dir, "gone/file")))
	writeFiles(t, c.dir, keys{
		"edited": "new", "apps/new/untracked": "", "apps/.gitignore": "/local\n", "apps/local": "", "apps/new/local": "", "apps/build/file": "",
		"logs/a.log": "", "keep.log": "", "build/keep.log": "", "cache/a/b": "", "excluded": "", ".git/info/exclude": "excluded\n",
	})
	tree := c.workingTree()
	c.git("add", "--all")
	assert.Equal(t, strings.Fields(c.git("ls-files")), tree.Files())
	assert.Equal(t, []string{"apps", "apps/build", "apps/new", "build"}, tree.Directories())
	assert.Equal(t, "new", read(t, tree, "edited"))
	assert.Empty(t, tree.Commit())

	writeFiles(t, os.Getenv("HOME"), keys{".gitconfig": "[core]\nexcludesfile = ~/ignore\n", "ignore": "*.swp\n"})
	writeFiles(t, c.dir, keys{"edited.swp": ""})
	assert.Equal(t, tree.Files(), c.workingTree().Files(), "the user's own ignore file")
}

func TestLocalRevisions(t *testing.T) {
	c := newCheckoutDir(t)
	first := c.commit(keys{"apps/version": "1"})
	c.git("tag", "--annotate", "--message=release", "v1")
	c.git("update-ref", "refs/remotes/origin/main", first)
	c.git("gc")
	c.commit(keys{"apps/version": "2", "new/file": ""})
	for _, revision := range []string{"HEAD~1", "main^", "v1", "origin/main", first, first[:7]} {
		assert.Equal(t, first, c.at(revision).Commit(), revision)
		assert.Equal(t, "1", read(t, c.at(revision), "apps/version"))
	}
	assert.Equal(t, []string{"version"}, checkoutDir{t, filepath.Join(c.dir, "apps")}.at("v1").Files())
	assert.Empty(t, checkoutDir{t, filepath.Join(c.dir, "new")}.at("v1").Files())
	for _, revision := range []string{"absent", "HEAD~5", "main@{1}"} {
		_, err := LocalRevision(c.dir, revision)
		require.ErrorContains(t, err, revision)
	}

	bare := t.TempDir()
	c.git("clone", "--bare", ".", bare)
	w := newWorld(t, Options{Local: true})
	for _, url := range []string{c.dir, "file://" + bare} {
		assert.Equal(t, first, w.open(Request{URL: url, Revision: "v1"}).Commit())
	}
	w.fails(Request{URL: filepath.Join(c.dir, "apps")}, isInvalid, "root of a local repository")
	w.demand("head", "key")
	w.fails(Request{URL: c.dir, Project: "red"}, isUnauthorized, "signatures")
}

func TestLinkedWorktrees(t *testing.T) {
	c := newCheckoutDir(t)
	c.commit(keys{"apps/version": "main"})
	c.git("remote", "add", "origin", "git@example.com:team/app.git")
	c.git("remote", "add", "upstream", "short:app")
	c.git("config", "url.https://example.com/up/.insteadOf", "short:")
	c.git("config", "extensions.worktreeConfig", "true")
	c.git("worktree", "add", "-b", "side", "linked")
	linked := checkoutDir{t, filepath.Join(c.dir, "linked")}
	linked.commit(keys{"apps/version": "side"})

	root, urls, err := Remotes(filepath.Join(linked.dir, "apps"))
	require.NoError(t, err)
	assert.Equal(t, linked.dir, root)
	assert.Equal(t, []string{"git@example.com:team/app.git", "https://example.com/up/app", "short:app"}, urls)
	assert.Equal(t, "side", read(t, linked.at("HEAD"), "apps/version"))
	assert.Equal(t, "main", read(t, linked.at("main"), "apps/version"))
	assert.Equal(t, []string{"apps/version"}, linked.workingTree().Files())
	assert.Equal(t, []string{"apps/version"}, c.workingTree().Files())

	_, _, err = Remotes(t.TempDir())
	assert.ErrorIs(t, err, ErrNoRepository)
}

func TestWhatIsNotOnDiskIsNotChecked(t *testing.T) {
	lib, c := newCheckoutDir(t), newCheckoutDir(t)
	lib.commit(keys{"version": "committed"})
	c.git("submodule", "add", lib.dir, "vendor/lib")
	c.commit(keys{"apps/a": ""})
	writeFiles(t, c.dir, keys{"vendor/lib/version": "edited"})
	assert.Equal(t, "edited", read(t, c.workingTree(), "vendor/lib/version"))
	assert.False(t, slices.Contains(c.workingTree().Files(), "vendor/lib/.git"))
	assert.Equal(t, "committed", read(t, c.at("HEAD"), "vendor/lib/version"))

	clone := t.TempDir()
	c.git("clone", ".", clone)
	_, err := WorkingTree(clone)
	require.ErrorIs(t, err, argo.ErrNotChecked)
	_, err = LocalRevision(clone, "HEAD")
	require.ErrorIs(t, err, argo.ErrNotChecked)

	c.git("sparse-checkout", "set", "vendor")
	_, err = WorkingTree(c.dir)
	require.ErrorIs(t, err, argo.ErrNotChecked)
}
