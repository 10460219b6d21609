package git

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

// metered serves the repositories, and counts the bytes of its replies.
func (w *world) metered(moved *atomic.Int64) string {
	return w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		w.server.ServeHTTP(reply, r)
		moved.Add(int64(reply.Body.Len()))
		rw.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		_, _ = reply.Body.WriteTo(rw)
	}))
}

func (w *world) readAll(request Request, paths ...string) (contents []string) {
	w.Helper()
	tree := w.open(request)
	require.NoError(w, tree.Prefetch(w.Context(), paths))
	for _, path := range paths {
		contents = append(contents, read(w.T, tree, path))
	}
	return contents
}

func TestOnlyTheWantedFilesAreFetched(t *testing.T) {
	w := newWorld(t, Options{MaxFetchBytes: 1 << 20})
	w.server.AllowFilters = true
	files := map[string][]byte{"a.yaml": []byte("a"), "b.yaml": []byte("b"), "asset": noise(2 << 20)}
	w.push("app", gitserver.Change{Files: files})
	var moved atomic.Int64
	url := w.metered(&moved) + "/app"
	assert.Equal(t, []string{"a", "b"}, w.readAll(Request{URL: url}, "a.yaml", "b.yaml"))
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 2}, w.server.Counts("app"), "the commit, and one batch")
	assert.Less(t, moved.Load(), int64(10<<10))

	w.readAll(Request{URL: url, ListedAfter: time.Now()}, "a.yaml", "b.yaml")
	assert.Equal(t, gitserver.Counts{Listings: 2, Fetches: 2}, w.server.Counts("app"), "a refresh without a new commit")

	files["other"] = nil
	w.push("app", gitserver.Change{Files: files})
	w.readAll(Request{URL: url, ListedAfter: time.Now()}, "a.yaml", "b.yaml")
	assert.Equal(t, gitserver.Counts{Listings: 3, Fetches: 3}, w.server.Counts("app"), "a commit that changes neither file")

	assertFailure(t, w.open(Request{URL: url}).Prefetch(t.Context(), []string{"asset"}), isTooLarge, "--max-git-fetch-bytes")
}

func TestAThousandSetsWithFilesOfTheirOwnCostFewFetches(t *testing.T) {
	w := newWorld(t, Options{})
	w.server.AllowFilters = true
	files := keys{}
	for i := range 1000 {
		files[fmt.Sprint(i, "/config.yaml")] = fmt.Sprint(i)
	}
	w.push("app", gitserver.Change{Files: bytesOf(files)})
	request := Request{URL: w.listen(w.server) + "/app"}
	var group sync.WaitGroup
	for path, content := range files {
		group.Go(func() { assert.Equal(t, []string{content}, w.readAll(request, path)) })
	}
	group.Wait()
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 1 + exactBatches + 1}, w.server.Counts("app"))
}

func TestManySetsReadFromMemoryWhereTheServerSentEveryFile(t *testing.T) {
	w := newWorld(t, Options{})
	w.push("app", gitserver.Change{Files: bytesOf(keys{"a.yaml": "a", "b.yaml": "b", "c.yaml": "c", "d.yaml": "d"})})
	request := Request{URL: w.listen(w.server) + "/app"}
	for _, name := range []string{"a", "b", "c"} {
		require.Equal(t, []string{name}, w.readAll(request, name+".yaml"))
	}
	require.NoError(t, os.RemoveAll(w.client.disk.root))

	assert.Equal(t, []string{"d"}, w.readAll(request, "d.yaml"))
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 1}, w.server.Counts("app"))
}

func TestAServerThatFiltersButSendsNoSingleFile(t *testing.T) {
	c, w := newCheckoutDir(t), newWorld(t, Options{})
	c.commit(keys{"version": "1"})
	c.git("config", "uploadpack.allowFilter", "true")
	assert.Equal(t, []string{"1"}, w.readAll(Request{URL: realServers["http-backend"](w, c.dir)}, "version"))
}

func TestALostCacheGivesTheSameFilesOrAFailure(t *testing.T) {
	removeAll := func(root, pattern string) {
		found, _ := filepath.Glob(root + pattern)
		require.NotEmpty(t, found)
		for _, path := range found {
			require.NoError(t, os.RemoveAll(path))
		}
	}
	for _, filters := range []bool{false, true} {
		w := newWorld(t, Options{})
		w.server.AllowFilters = filters
		lost := []string{"", "/*", "/*/*", "/*/objects/pack/*.pack", "/*/objects/pack/*"}
		files := keys{"last": "last"}
		for i, pattern := range lost {
			files[fmt.Sprint(i)] = "content " + pattern
		}
		w.push("app", gitserver.Change{Files: bytesOf(files)})
		request := Request{URL: w.listen(w.server) + "/app"}
		w.open(request)
		for i, pattern := range lost {
			removeAll(w.client.disk.root, pattern)
			assert.Len(t, w.open(request).Files(), len(files))
			assert.Equal(t, []string{"content " + pattern}, w.readAll(request, fmt.Sprint(i)))
		}

		removeAll(w.client.disk.root, "")
		w.client.disk.parent = os.DevNull
		tree := w.open(request)
		assertFailure(t, tree.Prefetch(t.Context(), []string{"last"}), isUnavailable, "the Git cache")
		_, err := tree.ReadFile("last", 100)
		assertFailure(t, err, isUnavailable, "the Git cache")
		request.ListedAfter = time.Now()
		w.fails(request, isUnavailable, "the Git cache")
	}
}

func TestTheCacheOnDiskIsBoundedAndSwept(t *testing.T) {
	const limit = 1 << 18
	w := newWorld(t, Options{MaxFetchBytes: limit})
	w.client.disk.parent = t.TempDir()
	writeFiles(t, w.client.disk.parent, keys{rootPrefix + "abandoned/file": "", "foreign/file": ""})
	request := Request{URL: w.listen(w.server) + "/app"}
	var trees []Tree
	for i := range 8 {
		request.Revision = w.push("app", gitserver.Change{Files: map[string][]byte{"version": fmt.Append(nil, i), "asset": noise(limit * 3 / 4)}})
		trees = append(trees, w.open(request))
		assert.LessOrEqual(t, sizeOf(w.client.disk.root), int64(4*limit+4096))
	}
	assert.Equal(t, "0", read(t, trees[0], "version"), "its clone was dropped")

	second := &disk{parent: w.client.disk.parent}
	_, err := second.newDirectory()
	require.NoError(t, err)
	second.close()
	left, _ := filepath.Glob(filepath.Join(w.client.disk.parent, "*"))
	assert.Equal(t, []string{w.client.disk.root, filepath.Join(w.client.disk.parent, "foreign")}, left)
}

func TestRepliesThatStallDelayNoOther(t *testing.T) {
	const limit = 8 << 20
	w := newWorld(t, Options{MaxFetchBytes: limit, Timeout: time.Hour})
	w.push("app", gitserver.Change{Files: map[string][]byte{"version": []byte("1"), "asset": noise(3 << 20)}})
	var sent, ended sync.WaitGroup
	release := make(chan struct{})
	for i := range 8 {
		sent.Add(1)
		stalled := sync.OnceFunc(sent.Done)
		url := w.failing([]string{http.MethodGet, http.MethodPost}[i%2], func(rw http.ResponseWriter, _ *http.Request) {
			_, _ = io.Copy(rw, bytes.NewReader(make([]byte, limit-4096)))
			stalled()
			<-release
			panic(http.ErrAbortHandler)
		})
		ended.Go(func() {
			_, err := w.client.Open(t.Context(), Request{URL: url, Revision: strings.Repeat("1", 7)})
			assert.Error(t, err)
		})
	}
	sent.Wait()
	assert.Equal(t, "1", w.version(Request{URL: w.listen(w.server) + "/app"}))
	close(release)
	ended.Wait()
}
