package git

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

// misreading serves the repositories, with one text of each request replaced by another of the same length.
func (w *world) misreading(replacer func() *strings.Replacer) string {
	w.server.AllowFilters = true
	return w.failing(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(w, err)
		r.Body = io.NopCloser(bytes.NewBufferString(replacer().Replace(string(body))))
		rw.Header().Del("Content-Type")
		w.server.ServeHTTP(rw, r)
	})
}

// Git does not check that a partial clone is complete, so each reader must notice what is missing.
func TestAPackThatLacksTreesIsNotAShorterCommit(t *testing.T) {
	for _, filter := range []string{"tree:0000", "tree:0001", "tree:0002"} {
		w := newWorld(t, Options{})
		w.push("app", gitserver.Change{Files: bytesOf(keys{"a.yaml": "a", "apps/b.yaml": "b", "apps/deep/c.yaml": "c"})})
		url := w.misreading(func() *strings.Replacer { return strings.NewReplacer("blob:none", filter) })
		w.fails(Request{URL: url}, isUnavailable, "directories cannot all be read")
	}
}

func TestAPackThatLacksAWantedFileFailsTheBatch(t *testing.T) {
	w := newWorld(t, Options{})
	w.push("app", gitserver.Change{Files: bytesOf(keys{"a.yaml": "a", "b.yaml": "b"})})
	const blobA, blobB = "2e65efe2a145dda7ee51d1741299f848e5bf752e", "63d8dbd40c23542e740659a7168a0ce3138ea748"
	var opened atomic.Bool
	url := w.misreading(func() *strings.Replacer {
		if opened.Load() {
			// The second pair spoils the fetch of the whole commit, which is the next resort.
			return strings.NewReplacer(blobB, blobA, "deepen 1", "deepen x")
		}
		return strings.NewReplacer()
	})
	tree := w.open(Request{URL: url})
	opened.Store(true)
	assertFailure(t, tree.Prefetch(t.Context(), tree.Files()), isUnavailable, "fetching the files")
	_, err := tree.ReadFile("b.yaml", 100)
	require.Error(t, err)
	assert.Equal(t, []string{"a.yaml", "b.yaml"}, tree.Files())
}

func TestALinkOrModulesFileThatCannotBeFetchedFailsTheCommit(t *testing.T) {
	for name, change := range map[string]gitserver.Change{
		"link":      {Files: bytesOf(keys{"apps/a/config.yaml": "a"}), Symlinks: keys{"apps/b": "a"}},
		"submodule": {Submodules: submodules{"apps": {URL: "../lib", Commit: strings.Repeat("1", 40)}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, Options{})
			w.server.AllowFilters = true
			w.push("app", change)
			url := w.failing(http.MethodPost, func(rw http.ResponseWriter, r *http.Request) {
				if w.server.Counts("app").Fetches > 0 {
					rw.WriteHeader(http.StatusBadGateway)
					return
				}
				rw.Header().Del("Content-Type")
				w.server.ServeHTTP(rw, r)
			})
			w.fails(Request{URL: url}, isUnavailable, "502")
		})
	}
}

// Git sends a probe before a request of more than a megabyte.
func TestManyFilesAreFetchedWithoutTheRestOfTheCommit(t *testing.T) {
	w := newWorld(t, Options{MaxFetchBytes: 8 << 20})
	w.server.AllowFilters = true
	files := map[string][]byte{"asset": noise(9 << 20)}
	var wanted []string
	for i := range 22_000 {
		wanted = append(wanted, fmt.Sprintf("apps/%d/%d.yaml", i/200, i))
		files[wanted[i]] = fmt.Append(nil, i)
	}
	w.push("app", gitserver.Change{Files: files})
	tree := w.open(Request{URL: w.listen(w.server) + "/app"})
	require.NoError(t, tree.Prefetch(t.Context(), wanted))
	assert.Equal(t, "21999", read(t, tree, wanted[21_999]))
}
