package git

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func TestResolveFindsWhatToPin(t *testing.T) {
	w := newWorld(t, Options{})
	url := w.listen(w.server) + "/app.git"
	tagged, tip := w.commit("tagged"), w.commit("tip")
	side := w.push("app", gitserver.Change{Branch: "side"})
	require.NoError(t, w.server.Tag("app", "v1.2.0", tagged, nil))
	require.NoError(t, w.server.Tag("app", "stable", tagged, nil))
	head := Resolution{Pin: tip, Revision: tip, Ref: "refs/heads/main", Default: true}
	for revision, want := range map[string]Resolution{
		"": head, "HEAD": head, "main": head,
		"side":   {Pin: side, Revision: side, Ref: "refs/heads/side"},
		"stable": {Pin: tagged, Revision: tagged, Ref: "refs/tags/stable"},
		"1.x":    {Pin: "v1.2.0", Revision: tagged},
	} {
		got, err := w.client.Resolve(t.Context(), Request{URL: url, Revision: revision})
		require.NoError(t, err, revision)
		assert.Equal(t, want, got, revision)
	}
	_, err := w.client.Resolve(t.Context(), Request{URL: url, Revision: "missing"})
	assertFailure(t, err, isUnavailable, "no branch, tag or commit matches")
	_, err = w.client.Resolve(t.Context(), Request{URL: w.listen(w.private("secret")) + "/app.git"})
	assertFailure(t, err, isUnauthorized, "/app.git")

	later := w.commit("later")
	got, err := w.client.Resolve(t.Context(), Request{URL: url})
	require.NoError(t, err)
	assert.Equal(t, tip, got.Pin, "the listing is shared until a refresh")
	got, err = w.client.Resolve(t.Context(), Request{URL: url, ListedAfter: time.Now()})
	require.NoError(t, err)
	assert.Equal(t, later, got.Pin)
}

func TestDescribeTellsWhichPathsACommitChanges(t *testing.T) {
	w := newWorld(t, Options{})
	url := w.listen(w.server) + "/app.git"
	describe := func(changes keys) *Commit {
		files := keys{"README": "1", "apps/web/a.yaml": "1", "apps/web-old/a.yaml": "1", "values/prod.yaml": "1"}
		maps.Copy(files, changes)
		sha := w.push("app", gitserver.Change{Files: bytesOf(files), Message: "Fix\tthe cart\n\nIt was slow.\n"})
		commit, err := w.client.Describe(t.Context(), Request{URL: url, Revision: sha, ListedAfter: time.Now()})
		require.NoError(t, err)
		return commit
	}
	first := describe(nil)
	assert.Equal(t, []string{"Fix the cart", "appsetstatus"}, []string{first.Subject, first.Author})
	paths := []string{"apps/web", "values/*.yaml", "later"}
	for file, counts := range map[string]bool{
		"README": false, "apps/web-old/a.yaml": false, "values/notes.txt": false,
		"apps/web/a.yaml": true, "apps/web/deep/b.yaml": true, "values/prod.yaml": true, "values/dev.yaml": true, "later/a.yaml": true,
	} {
		next := describe(keys{file: "2"})
		assert.Equal(t, counts, next.Digest(paths) != first.Digest(paths), file)
		assert.NotEqual(t, first.Digest([]string{"."}), next.Digest([]string{"."}), file)
	}
}

func TestLogHasTheLastCommitsAsPlainText(t *testing.T) {
	w := newWorld(t, Options{})
	url := w.listen(w.server) + "/app.git"
	var want []LogEntry
	for i := range logDepth + 2 {
		sha := w.push("app", gitserver.Change{Message: fmt.Sprintf("Fix\x1b%%H %d\n\nIt was slow.\n", i)})
		want = append([]LogEntry{{sha, fmt.Sprint("Fix %H ", i), "appsetstatus"}}, want...)
	}

	got, err := w.client.Log(t.Context(), Request{URL: url, Revision: want[0].Revision})

	require.NoError(t, err)
	assert.Equal(t, want[:logDepth], got)
	assert.Empty(t, w.client.disk.kept)
}
