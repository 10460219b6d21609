package git

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

type submodules = map[string]gitserver.Submodule

func writeFiles(t *testing.T, dir string, files keys) {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
}

func TestLinksAreFollowedAlikeInACommitAndOnDisk(t *testing.T) {
	files := keys{"a/b/file": "deep", "a/top": "top", "a-b/.hidden/file": "", "lfs": "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"}
	links := keys{
		"to-file": "a/b/file", "chain": "./to-file", "to-dir": "a/b/", "through": "to-dir/../top", "a/b/up": "..",
		"dangling": "absent", "under-file": "a/top/x", "ping": "pong", "pong": "ping", "out": "a/../../outside", "absolute": "/a/top",
	}
	w := newWorld(t, Options{})
	w.push("app", gitserver.Change{Files: bytesOf(files), Symlinks: links})
	dir := filepath.Join(t.TempDir(), "app")
	writeFiles(t, dir, files)
	writeFiles(t, filepath.Dir(dir), keys{"outside": "secret"})
	for name, target := range links {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	onDisk, err := WorkingTree(dir)
	require.NoError(t, err)

	for _, tree := range []Tree{w.open(Request{URL: w.listen(w.server) + "/app"}), onDisk} {
		assert.Equal(t, strings.Fields("a a/b a/b/up a-b a-b/.hidden to-dir to-dir/up to-dir/up/b"), tree.Directories())
		assert.Equal(t, strings.Fields(`a-b/.hidden/file a/b/file a/top absolute chain dangling lfs out ping pong through
			to-dir/file to-dir/up/top to-file under-file`), tree.Files())
		for path, want := range (keys{"to-file": "deep", "chain": "deep", "to-dir/file": "deep", "through": "top", "a-b/.hidden/file": ""}) {
			assert.Equal(t, want, read(t, tree, path))
		}
		for path, why := range (keys{
			"dangling": "to nothing", "under-file": "to nothing", "ping": "loop", "out": "out of the repository",
			"absolute": "out of the repository", "lfs": "LFS pointer", "../outside": "not a file", "a": "not a file",
		}) {
			_, err := tree.ReadFile(path, 100)
			assertFailure(t, err, isUnreadable, why)
		}
		_, err := tree.ReadFile("to-file", 4)
		require.NoError(t, err)
		_, err = tree.ReadFile("to-file", 3)
		assertFailure(t, err, isTooLarge, "to-file is larger than 3 bytes (--max-git-file-bytes)")
	}
}

func TestLinksThatMultiplyPathsAreRefused(t *testing.T) {
	w := newWorld(t, Options{MaxFetchBytes: 1 << 20})
	links := keys{}
	for i := range 40 {
		links[fmt.Sprintf("%d/a", i)], links[fmt.Sprintf("%d/b", i)] = fmt.Sprint("../", i+1), fmt.Sprint("../", i+1)
	}
	w.push("app", gitserver.Change{Symlinks: links})
	w.fails(Request{URL: w.listen(w.server) + "/app"}, isTooLarge, "the list of paths")
}

func TestSubmodules(t *testing.T) {
	w := newWorld(t, Options{})
	host, other := w.listen(w.private("hunter2")), w.listen(w.refusingCredentials())
	public := w.push("public", changeTo("public"))
	pinned := w.push("team/lib", gitserver.Change{
		Files: bytesOf(keys{"version": "pinned"}), Symlinks: keys{"parent": "../../version"},
		Submodules: submodules{"nested": {URL: other + "/public", Commit: public}},
	})
	w.push("team/lib", changeTo("later"))
	w.push("team/app", gitserver.Change{
		Files: bytesOf(keys{"version": "app"}), Symlinks: keys{"link": "vendor/lib/nested/version"},
		Submodules: submodules{"vendor/lib": {URL: "../lib.git", Commit: pinned}},
	})
	request := Request{URL: host + "/team/app.git"}
	w.only(keys{"url": request.URL, "username": "me", "password": "hunter2"})
	for range 2 {
		tree := w.open(request)
		assert.Equal(t, []string{"vendor", "vendor/lib", "vendor/lib/nested"}, tree.Directories())
		for path, want := range (keys{"vendor/lib/version": "pinned", "vendor/lib/parent": "app", "vendor/lib/nested/version": "public", "link": "public"}) {
			assert.Equal(t, want, read(t, tree, path))
		}
	}
	own := w.open(Request{URL: request.URL, SkipSubmoduleFiles: true})
	assert.Equal(t, []string{".gitmodules", "link", "version"}, own.Files())
	assert.Contains(t, own.Directories(), "vendor/lib/nested")
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 1}, w.server.Counts("team/lib"))

	w.client = NewClient(w.client.installation, Options{DisableSubmodules: true})
	assert.Equal(t, []string{".gitmodules", "link", "version"}, w.open(request).Files())
}

func TestAPrivateSubmoduleIsNotServedToAnotherProject(t *testing.T) {
	w := newWorld(t, Options{})
	private := w.listen(w.private("hunter2")) + "/lib"
	w.push("app", gitserver.Change{Submodules: submodules{"lib": {URL: private, Commit: w.push("lib", changeTo("private"))}}})
	w.only(keys{"url": private, "project": "red", "username": "me", "password": "hunter2"})
	url := w.listen(w.server) + "/app"
	assert.Equal(t, "private", read(t, w.open(Request{URL: url, Project: "red"}), "lib/version"))
	w.fails(Request{URL: url, Project: "blue"}, isUnauthorized, `submodule "lib": `+private)
}

func TestASubmoduleThatCannotBeReadFailsTheTree(t *testing.T) {
	w := newWorld(t, Options{MaxListingAge: 1, Local: true})
	request := Request{URL: w.listen(w.server) + "/app"}
	lib := w.push("lib", changeTo("1"))
	for _, url := range []string{"file://" + t.TempDir(), t.TempDir(), "../../lib", ""} {
		w.push("app", gitserver.Change{Submodules: submodules{"lib": {URL: url, Commit: lib}}})
		w.fails(request, isInvalid, `submodule "lib"`)
	}
	w.push("app", gitserver.Change{Submodules: submodules{"lib": {URL: "../lib", Commit: strings.Repeat("1", 40)}}})
	w.fails(request, isUnavailable, "no branch, tag or commit")

	w.push("app", gitserver.Change{
		Files:      bytesOf(keys{".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../absent\nupdate = none\n"}),
		Submodules: submodules{"lib": {Commit: lib}},
	})
	assert.Equal(t, []string{"lib"}, w.open(request).Directories(), "one that a checkout skips")
}
