package gitserver_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

func serve(t *testing.T) (server *gitserver.Server, url string, commit func(content string) string) {
	server = gitserver.New()
	t.Cleanup(server.Close)
	listener := httptest.NewServer(server)
	t.Cleanup(listener.Close)
	return server, listener.URL + "/team/app.git", func(content string) string {
		sha, err := server.Commit("team/app", "", map[string][]byte{"a/b.yaml": []byte(content), "a.txt": nil, "a-b/c": nil})
		require.NoError(t, err)
		return sha
	}
}

func TestGitClonesAndFollowsABranch(t *testing.T) {
	server, url, commit := serve(t)
	for i := range 40 { // Enough for git to negotiate in several rounds.
		commit(fmt.Sprint(i))
	}
	require.NoError(t, server.Tag("team/app", "v1", commit("tagged"), nil))
	dir := t.TempDir()
	gittest.Run(t, dir, "clone", url, ".")
	assert.Equal(t, "tagged", gittest.Run(t, dir, "show", "v1:a/b.yaml"))
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 1}, server.Counts("team/app"))

	next := commit("next")
	gittest.Run(t, dir, "pull", "--ff-only")
	assert.Equal(t, next, gittest.Run(t, dir, "rev-parse", "HEAD"))

	_, err := server.Push("team/app", gitserver.Change{Force: true, Symlinks: map[string]string{"link": "target"}})
	require.NoError(t, err)
	gittest.Run(t, dir, "fetch", "origin", "--tags", "--force", "--prune")
	assert.Equal(t, "1", gittest.Run(t, dir, "rev-list", "--count", "origin/main"))
	assert.True(t, strings.HasPrefix(gittest.Run(t, dir, "ls-tree", "origin/main"), "120000 blob"))
	gittest.Run(t, dir, "fsck", "--strict")
}

func TestGitFetchesShallowly(t *testing.T) {
	_, url, commit := serve(t)
	first := commit("1")
	commit("2")
	commit("3")
	dir := t.TempDir()
	count := func(revision string) string { return gittest.Run(t, dir, "rev-list", "--count", revision) }
	gittest.Run(t, dir, "clone", "--depth=1", url, ".")
	assert.Equal(t, "1", count("HEAD"))

	commit("4")
	gittest.Run(t, dir, "fetch", "--depth=2")
	assert.Equal(t, "2", count("origin/main"))
	gittest.Run(t, dir, "fetch", "--depth=1", "origin", first)
	assert.Equal(t, "1", gittest.Run(t, dir, "show", first+":a/b.yaml"))
	gittest.Run(t, dir, "fetch", "--unshallow")
	assert.Equal(t, "4", count("origin/main"))
	gittest.Run(t, dir, "fsck", "--strict")
}

func TestBadRequestsAreRefused(t *testing.T) {
	server, _, commit := serve(t)
	commit("1")
	for target, status := range map[string]int{
		"GET /absent/info/refs?service=git-upload-pack":    http.StatusNotFound,
		"GET /team/app/info/refs?service=git-receive-pack": http.StatusForbidden,
		"POST /team/app/git-upload-pack":                   http.StatusUnsupportedMediaType,
	} {
		method, path, _ := strings.Cut(target, " ")
		recorder := httptest.NewRecorder()
		server.ServeHTTP(recorder, httptest.NewRequest(method, path, strings.NewReader("not a packet")))
		assert.Equal(t, status, recorder.Code, target)
	}
	_, err := server.Commit("team/app", "", map[string][]byte{"a": nil, "a/b": nil})
	assert.ErrorContains(t, err, "both a file and a directory")
}
