package git

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func TestRevisionsResolve(t *testing.T) {
	w := newWorld(t, Options{})
	url := w.listen(w.server) + "/app.git"
	commits := keys{}
	for _, version := range []string{"v1.0.0", "v1.10.0", "v1.9.0", "v2.0.0-rc.1", "untagged", "tip"} {
		commits[version] = w.commit(version)
		if version[0] == 'v' {
			require.NoError(t, w.server.Tag("app", version, commits[version], nil))
		}
	}
	w.push("app", gitserver.Change{Branch: "1.x"})
	commits["v0"] = w.push("app", gitserver.Change{Branch: "7.x", Files: bytesOf(keys{"version": "v0"})})
	commits["side"] = w.push("app", gitserver.Change{Branch: "release/1", Files: bytesOf(keys{"version": "side"})})
	for ref, version := range (keys{"refs/tags/light": "v1.0.0", "refs/tags/release/1": "v1.0.0", "refs/pull/7/head": "v1.9.0"}) {
		require.NoError(t, w.server.SetRef("app", ref, commits[version]))
	}
	for revision, want := range (keys{
		"": "tip", "HEAD": "tip", "main": "tip", "refs/heads/main": "tip",
		"release/1": "side", "refs/tags/release/1": "v1.0.0", "light": "v1.0.0", "v1.9.0": "v1.9.0", "refs/pull/7/head": "v1.9.0",
		commits["untagged"]: "untagged", commits["untagged"][:7]: "untagged", strings.ToUpper(commits["side"]): "side",
		"1.x": "v1.10.0", "7.x": "v0", ">=1.0.0-0 <2.0.1": "v2.0.0-rc.1",
		"1.*": "v1.10.0", "*": "v1.10.0", ">=1.0.0 <1.10.0": "v1.9.0", "*-0": "v2.0.0-rc.1",
	}) {
		tree := w.open(Request{URL: url, Revision: revision})
		assert.Equal(t, want, read(t, tree, "version"), revision)
		assert.Equal(t, commits[want], tree.Commit(), revision)
	}
	for _, revision := range []string{"no-such-branch", "3.*", "1.9", "v1.0.0^{}", "deadbee", strings.Repeat("ab", 20)} {
		w.fails(Request{URL: url, Revision: revision}, isUnavailable, url+` at "`+revision+`": no branch, tag or commit matches`)
	}
}

func TestARepositoryWithoutTheDefaultBranchIsNotAnEmptyTree(t *testing.T) {
	w := newWorld(t, Options{MaxListingAge: 1})
	request := Request{URL: w.listen(w.server) + "/app"}
	w.push("app", gitserver.Change{Branch: "other"})
	w.fails(request, isUnavailable, "no default branch")
	require.NoError(t, w.server.SetRef("app", "refs/heads/other", ""))
	w.fails(request, isUnavailable, "the repository is empty")
}

func TestFetchesAreShallowAndOfferMultiAck(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	asked := make(chan string, 8)
	url := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		asked <- string(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		oldProtocol(w.server).ServeHTTP(rw, r)
	}))
	w.open(Request{URL: url + "/app"})
	<-asked
	<-asked
	assert.Regexp(t, `(?s)want \w+ multi_ack_detailed .*deepen 1\n?0000`, <-asked)
}

func TestOnlyRemoteURLsAreAllowed(t *testing.T) {
	w := newWorld(t, Options{})
	dir := t.TempDir()
	for _, url := range []string{"", dir, "file://" + dir, "../app", "git://127.0.0.1/app", "ext::true", "https:///app", "git@127.0.0.1:--help", "http://127.0.0.1/a/%2e%2e/b"} {
		w.fails(Request{URL: url}, isInvalid, "URL")
	}
}

func TestSameRepository(t *testing.T) {
	groups := [][]string{
		{"https://github.com/Team/App.git", "git@github.com:team/app", "ssh://git@ssh.github.com:443/team/app.git", "https://me:pw@GitHub.com:443/team/app/"},
		{"https://github.com/team/app-two"},
		{"https://gitlab.com/team/app"},
		{"https://org@dev.azure.com/org/my%20project/_git/app", "git@ssh.dev.azure.com:v3/org/my%20project/app", "https://org.visualstudio.com/my%20project/_git/app"},
		{"https://git.example.com/scm/team/app.git", "ssh://git@git.example.com:7999/team/app.git"},
		{"http://127.0.0.1:1/app"},
		{"http://127.0.0.1:2/app"},
		{"/srv/app", "file:///srv/app/"},
	}
	for i, group := range groups {
		for j, other := range groups {
			for _, a := range group {
				for _, b := range other {
					assert.Equal(t, i == j, SameRepository(a, b), "%s and %s", a, b)
				}
			}
		}
	}
	assert.False(t, SameRepository("", ""))
}
