package git

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func TestAThousandOpensCostOneListingAndOneFetch(t *testing.T) {
	var observed atomic.Int32
	w := newWorld(t, Options{Observe: func(string, error) { observed.Add(1) }})
	sha := w.commit("1")
	url, start := w.listen(w.server)+"/app", time.Now()
	var group sync.WaitGroup
	for i := range 1000 {
		group.Go(func() {
			request := Request{URL: url, Revision: []string{"HEAD", "main", sha}[i%3], Project: []string{"red", "blue"}[i%2], ListedAfter: start}
			if tree, err := w.client.Open(t.Context(), request); assert.NoError(t, err) {
				content, err := tree.ReadFile("version", 10)
				assert.NoError(t, err)
				assert.Equal(t, "1", string(content))
			}
		})
	}
	group.Wait()
	assert.Equal(t, gitserver.Counts{Listings: 1, Fetches: 1}, w.server.Counts("app"))
	assert.EqualValues(t, 2, observed.Load())
}

func TestListedAfterSeesAForcePush(t *testing.T) {
	w := newWorld(t, Options{})
	url := w.listen(w.server) + "/app"
	w.commit("old")
	require.Equal(t, "old", w.version(Request{URL: url}))
	w.push("app", gitserver.Change{Force: true, Files: bytesOf(keys{"version": "new"})})
	assert.Equal(t, "old", w.version(Request{URL: url}))
	assert.Equal(t, "new", w.version(Request{URL: url, ListedAfter: time.Now()}))
	assert.Equal(t, "new", w.version(Request{URL: url, ListedAfter: time.Now()}))
	assert.Equal(t, gitserver.Counts{Listings: 3, Fetches: 2}, w.server.Counts("app"))
}

func TestAListingInFlightDoesNotCountForALaterCaller(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("old")
	var requests atomic.Int32
	listed, release := make(chan struct{}), make(chan struct{})
	url := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		w.server.ServeHTTP(reply, r)
		if requests.Add(1) == 1 {
			close(listed)
			<-release
		}
		rw.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		_, _ = reply.Body.WriteTo(rw)
	})) + "/app"
	var early sync.WaitGroup
	early.Go(func() {
		_, err := w.client.Open(t.Context(), Request{URL: url})
		assert.NoError(t, err)
	})
	<-listed
	w.commit("new")
	assert.Equal(t, "new", w.version(Request{URL: url, ListedAfter: time.Now()}))
	close(release)
	early.Wait()
	assert.Equal(t, "new", w.version(Request{URL: url}), "the listing that ended last is the older one")
}

func BenchmarkOpenAndReadTenThousandFiles(b *testing.B) {
	w := newWorldFor(b, Options{})
	files := keys{}
	for i := range 10000 {
		files[fmt.Sprintf("apps/app-%d/config.yaml", i)] = fmt.Sprintf("name: app-%d\n", i)
	}
	_, err := w.server.Commit("app", "", bytesOf(files))
	require.NoError(b, err)
	listener := httptest.NewServer(w.server)
	defer listener.Close()
	for name, client := range map[string]func() *Client{
		"cold":   func() *Client { return NewClient(w.client.installation, Options{}) },
		"cached": func() *Client { return w.client },
	} {
		b.Run(name, func(b *testing.B) {
			_, err := w.client.Open(b.Context(), Request{URL: listener.URL + "/app"})
			require.NoError(b, err)
			for b.Loop() {
				tree, err := client().Open(b.Context(), Request{URL: listener.URL + "/app"})
				require.NoError(b, err)
				require.NoError(b, tree.Prefetch(b.Context(), tree.Files()))
				for _, path := range tree.Files() {
					_, err := tree.ReadFile(path, 100)
					require.NoError(b, err)
				}
			}
		})
	}
}
