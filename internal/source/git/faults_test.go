package git

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/repo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
)

func pktLine(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

// failing answers requests with one method by fault, and the others properly.
func (w *world) failing(method string, fault http.HandlerFunc) string {
	return w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != method {
			w.server.ServeHTTP(rw, r)
			return
		}
		rw.Header().Set("Content-Type", "application/x-git-upload-pack-"+keys{"GET": "advertisement", "POST": "result"}[method])
		fault(rw, r)
	})) + "/app"
}

func TestFaultsAreStableAndHoldNoToken(t *testing.T) {
	const token = "glpat-0123456789abcdef"
	w := newWorld(t, Options{MaxFetchBytes: 1 << 16})
	w.commit("1")
	var serial atomic.Int32
	status := func(code int) http.HandlerFunc {
		return func(rw http.ResponseWriter, r *http.Request) { http.Error(rw, fmt.Sprint(r, serial.Add(1)), code) }
	}
	faults := []struct {
		handler  http.HandlerFunc
		reason   appsetstatus.Reason
		mentions string
	}{
		{status(401), isUnauthorized, "401 Unauthorized"},
		{status(203), isUnauthorized, "203"},
		{status(404), isUnavailable, "does not exist"},
		{status(429), appsetstatus.ReasonRateLimited, "429"},
		{status(500), isUnavailable, "500"},
		{status(200), isUnavailable, "not Git's smart HTTP"},
		{func(http.ResponseWriter, *http.Request) {}, isUnavailable, "ended early"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, isUnavailable, "EOF"},
		{func(rw http.ResponseWriter, r *http.Request) {
			http.Redirect(rw, r, r.URL.String(), http.StatusTemporaryRedirect)
		}, isUnavailable, "redirects"},
		{func(rw http.ResponseWriter, r *http.Request) {
			_, _ = fmt.Fprint(rw, pktLine(fmt.Sprintf("ERR denied\n%s %s %s request id %d", token, r.Header.Get("Authorization"), r.URL, serial.Add(1))))
		}, isUnavailable, "denied ***"},
		{func(rw http.ResponseWriter, r *http.Request) {
			reply := httptest.NewRecorder()
			w.server.ServeHTTP(reply, r)
			_, _ = rw.Write(reply.Body.Bytes()[:reply.Body.Len()-30])
		}, isUnavailable, "EOF"},
		{func(rw http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = fmt.Fprint(rw, pktLine(strings.Repeat("a", 40)+" refs/heads/endless\n"))
			}
		}, isTooLarge, "--max-git-fetch-bytes"},
	}
	for _, fault := range faults {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			plain := w.failing(method, fault.handler)
			for _, url := range []string{strings.Replace(plain, "//", "//me:"+token+"@", 1), strings.Replace(plain, "//", "//"+token+"@", 1), plain + "?access_token=" + token} {
				first := w.fails(Request{URL: url}, fault.reason, fault.mentions)
				second := w.fails(Request{URL: url, ListedAfter: time.Now()}, fault.reason, plain)
				assert.Equal(t, first, second)
				assert.NotRegexp(t, token+`|Basic \w`, first)
			}
		}
	}
}

func TestAMalformedURLKeepsItsPasswordToItself(t *testing.T) {
	w := newWorld(t, Options{})
	for _, url := range []string{"https://me:hunter2/x@127.0.0.1/app", "https://me:hunter2%zz@127.0.0.1/app", "ftp://me:hunter2@127.0.0.1/\napp", "me:hunter2@127.0.0.1:app"} {
		assert.NotContains(t, w.fails(Request{URL: url}, isInvalid, "URL"), "hunter2")
	}
}

func TestAHangingServerTimesOut(t *testing.T) {
	w := newWorld(t, Options{Timeout: 500 * time.Millisecond})
	w.commit("1")
	hang := func(rw http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_ = http.NewResponseController(rw).Flush()
		<-r.Context().Done()
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = silent.Close() })
	sshURL := "ssh://git@" + silent.Addr().String() + "/app"
	w.only(keys{"url": sshURL, "sshPrivateKey": newSSHKey(t).pem})
	for _, url := range []string{w.failing(http.MethodGet, hang), w.failing(http.MethodPost, hang), sshURL} {
		w.fails(Request{URL: url}, isUnavailable, "within 500ms")
	}
}

func TestAnOutageFailsFreshReadsButNotPinnedOnes(t *testing.T) {
	w := newWorld(t, Options{})
	sha := w.commit("1")
	var down atomic.Bool
	url := w.failing(http.MethodGet, func(rw http.ResponseWriter, r *http.Request) {
		if down.Load() {
			rw.WriteHeader(http.StatusBadGateway)
			return
		}
		w.server.ServeHTTP(rw, r)
	})
	w.open(Request{URL: url})
	down.Store(true)
	w.fails(Request{URL: url, ListedAfter: time.Now()}, isUnavailable, "502")
	assert.Equal(t, "1", w.version(Request{URL: url, Revision: sha, ListedAfter: time.Now()}))
	down.Store(false)
	assert.Equal(t, "1", w.version(Request{URL: url, ListedAfter: time.Now()}))
}

func TestASmallPackThatUnpacksLargeIsRefused(t *testing.T) {
	w := newWorld(t, Options{MaxFetchBytes: 1 << 16})
	w.push("app", gitserver.Change{Files: map[string][]byte{"zeros": make([]byte, 1<<20)}})
	w.fails(Request{URL: w.listen(w.server) + "/app"}, isTooLarge, "an unpacked object is larger than 65536 bytes")
}

func TestWhatTheInstallationCannotTell(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	request := Request{URL: w.listen(w.server) + "/app", Project: "ghost"}
	w.fails(request, isUnavailable, `the project "ghost" does not exist`)
	w.readError = fmt.Errorf("no cluster: %w", argo.ErrNotChecked)
	assert.Equal(t, "1", w.version(request))
	w.readError = errors.New("the API server is down")
	w.fails(request, isUnavailable, "the API server is down")
	w.fails(Request{URL: request.URL}, isUnavailable, "the API server is down")
}

func FuzzLocations(f *testing.F) {
	f.Add("git@example.com:team/app.git", "../other")
	f.Add("https://me:pw@example.com/a", "./../../b")
	f.Fuzz(func(t *testing.T, raw, relative string) {
		parent, err := parseLocation(raw)
		if err != nil {
			return
		}
		assert.True(t, SameRepository(raw, raw))
		if child, err := parent.resolve("./" + relative); err == nil {
			assert.True(t, repo.SameServer(&parent.URL, &child.URL))
			assert.NotContains(t, strings.Split(child.Path, "/"), "..")
		}
	})
}
