package fetch

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
)

// fixture is a pool with a clock of its own, and a server that counts its requests.
type fixture struct {
	t        *testing.T
	pool     *Pool
	url      string
	requests atomic.Int64
	elapsed  atomic.Int64
}

func newFixture(t *testing.T, options Options, handler func(w http.ResponseWriter, r *http.Request, count int64)) *fixture {
	f := &fixture{t: t, pool: NewPool(options)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler(w, r, f.requests.Add(1)) }))
	t.Cleanup(server.Close)
	f.url, f.pool.now = server.URL, f.now
	return f
}

func counting(w http.ResponseWriter, _ *http.Request, count int64) { _, _ = fmt.Fprint(w, count) }

func (f *fixture) now() time.Time {
	return time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
}

func (f *fixture) advance(by time.Duration) time.Time {
	f.elapsed.Add(int64(by))
	return f.now()
}

func (f *fixture) fetch(ctx context.Context, source Source, path string) (string, error) {
	session, err := f.pool.Open(source)
	if err != nil {
		return "", err
	}
	return f.read(ctx, session, path)
}

func (f *fixture) read(ctx context.Context, session *Session, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.url+path, nil)
	if err != nil {
		return "", err
	}
	response, err := session.RoundTrip(request)
	if err != nil {
		return "", err
	}
	body, err := io.ReadAll(response.Body)
	return string(body), errors.Join(err, response.Body.Close())
}

func (f *fixture) get(source Source, path string) string {
	f.t.Helper()
	body, err := f.fetch(f.t.Context(), source, path)
	assert.NoError(f.t, err)
	return body
}

func (f *fixture) failure(source Source, path string) *Error {
	f.t.Helper()
	_, err := f.fetch(f.t.Context(), source, path)
	var failure *Error
	require.ErrorAs(f.t, err, &failure)
	return failure
}

func withToken(token string) Source { return Source{Credential: http.Header{"Authorization": {token}}} }

func TestWhenAReplyIsReused(t *testing.T) {
	f := newFixture(t, Options{}, counting)
	asked := f.now()
	assert.Equal(t, "1", f.get(Source{}, "/"))
	f.advance(29 * time.Minute)
	assert.Equal(t, "1", f.get(Source{}, "/"))
	assert.Equal(t, "1", f.get(Source{ReadAfter: asked}, "/"))
	assert.Equal(t, "2", f.get(Source{ReadAfter: asked.Add(1)}, "/"))
	f.advance(31 * time.Minute)
	assert.Equal(t, "3", f.get(Source{ReadAfter: asked}, "/"))

	assert.Equal(t, "4", f.get(Source{}, "/?page=2"))
	assert.Equal(t, "5", f.get(withToken("a"), "/"))
	assert.Equal(t, "6", f.get(withToken("b"), "/"))
	assert.Equal(t, "7", f.get(Source{Identity: "a"}, "/"))
	assert.Equal(t, "8", f.get(Source{Route: Route{Insecure: true}}, "/"))
	assert.Equal(t, "5", f.get(withToken("a"), "/"))
}

func TestANewFirstPageIsNeverJoinedWithAnOldSecond(t *testing.T) {
	f := newFixture(t, Options{}, counting)
	list := func(pause time.Duration) (pages []string) {
		session, err := f.pool.Open(Source{})
		require.NoError(t, err)
		for _, path := range []string{"/", "/?page=2"} {
			page, err := f.read(t.Context(), session, path)
			require.NoError(t, err)
			pages = append(pages, page)
			f.advance(pause)
		}
		return pages
	}
	assert.Equal(t, []string{"1", "2"}, list(time.Minute))
	assert.Equal(t, []string{"1", "2"}, list(0))
	f.advance(maxReplyAge - 90*time.Second) // Only the first page has expired.
	assert.Equal(t, []string{"3", "4"}, list(0))
}

func TestARequestUnderWayIsSharedUnlessItIsTooOld(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, count int64) {
		if count == 1 {
			close(arrived)
			<-release
		}
		counting(w, r, count)
	})
	var waiting sync.WaitGroup
	waiting.Go(func() { assert.Equal(t, "1", f.get(Source{}, "/")) })
	<-arrived

	assert.Equal(t, "2", f.get(Source{ReadAfter: f.advance(time.Second)}, "/"))
	close(release)
	waiting.Wait()
	assert.Equal(t, "2", f.get(Source{}, "/"), "the slower, older reply does not replace the newer")
}

func TestOneCallerGivingUpDoesNotFailTheOthers(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	release := make(chan struct{})
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, count int64) {
		giveUp()
		<-release
		counting(w, r, count)
	})
	_, err := f.fetch(ctx, Source{}, "/")
	assert.ErrorIs(t, err, context.Canceled)

	var others sync.WaitGroup
	for range 20 {
		others.Go(func() { assert.Equal(t, "1", f.get(Source{}, "/")) })
	}
	close(release)
	others.Wait()
}

func TestAFailureOutdatesTheReplyBeforeIt(t *testing.T) {
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, count int64) {
		if count == 2 {
			w.WriteHeader(http.StatusBadGateway)
		}
		counting(w, r, count)
	})
	f.get(Source{}, "/")
	assert.Equal(t, "HTTP 502 Bad Gateway", f.failure(Source{ReadAfter: f.advance(1)}, "/").Message)
	assert.Equal(t, "3", f.get(Source{}, "/"))
}

func TestConditionalRequests(t *testing.T) {
	for path, wantConditional := range map[string]bool{
		"/one":               true,
		"/short?per_page=3":  true,
		"/linked?per_page=2": true,
		"/full?per_page=2":   false,
	} {
		var conditional atomic.Bool
		f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, _ int64) {
			if conditional.Store(r.Header.Get("If-None-Match") == `W/"a"`); conditional.Load() {
				w.WriteHeader(http.StatusNotModified)
				return
			}
			if r.URL.Path == "/linked" {
				w.Header().Set("Link", `<?page=2>; rel="next"`)
			}
			w.Header().Set("ETag", `W/"a"`)
			_, _ = io.WriteString(w, `[{"id":1},{"id":2}]`)
		})
		first := f.get(Source{}, path)
		refreshed := Source{ReadAfter: f.advance(1)}
		assert.Equal(t, first, f.get(refreshed, path))
		assert.Equal(t, first, f.get(refreshed, path))
		assert.Equal(t, wantConditional, conditional.Load(), path)
		assert.EqualValues(t, 2, f.requests.Load(), path)
	}
}

func TestTheCacheKeepsToItsBudget(t *testing.T) {
	f := newFixture(t, Options{}, func(w http.ResponseWriter, _ *http.Request, count int64) { _, _ = fmt.Fprintf(w, "%-1000d", count) })
	f.pool.replies = f.pool.newReplyCache(10_000)
	for i := range 20 {
		f.get(Source{}, "/"+strconv.Itoa(i))
	}
	assert.Equal(t, "20", strings.TrimSpace(f.get(Source{}, "/19")))
	assert.Equal(t, "21", strings.TrimSpace(f.get(Source{}, "/0")))
}

func TestARateLimitHoldsOnlyItsCredentialUntilItsEnd(t *testing.T) {
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, count int64) {
		if count == 1 {
			w.Header().Set("Retry-After", "60")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		counting(w, r, count)
	})
	end := f.now().Add(time.Minute)
	assert.Equal(t, end, f.failure(withToken("a"), "/").RetryAt)
	f.advance(59 * time.Second)
	assert.Equal(t, end, f.failure(withToken("a"), "/other").RetryAt)
	assert.Equal(t, "2", f.get(withToken("b"), "/"))
	f.advance(time.Second)
	assert.Equal(t, "3", f.get(withToken("a"), "/"))
}

func TestRefusals(t *testing.T) {
	// The server's clock is a year ahead.
	now, serverNow := time.Unix(1_900_000_000, 0), time.Unix(1_930_000_000, 0).UTC()
	for name, test := range map[string]struct {
		status  int
		headers []string
		body    string
		reason  appsetstatus.Reason
		wait    time.Duration
	}{
		"seconds":            {429, []string{"Retry-After", "7"}, "", appsetstatus.ReasonRateLimited, 7 * time.Second},
		"a date":             {429, []string{"Retry-After", serverNow.Add(time.Minute).Format(http.TimeFormat)}, "", appsetstatus.ReasonRateLimited, time.Minute},
		"an absurd wait":     {429, []string{"Retry-After", "999999999"}, "", appsetstatus.ReasonRateLimited, time.Hour},
		"no time":            {429, []string{"Retry-After", "soon"}, "", appsetstatus.ReasonRateLimited, 0},
		"GitLab's reset":     {429, []string{"RateLimit-Reset", "1930000030"}, "", appsetstatus.ReasonRateLimited, 30 * time.Second},
		"GitHub's primary":   {403, []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", "1930000600"}, "", appsetstatus.ReasonRateLimited, 10 * time.Minute},
		"GitHub's other":     {403, []string{"X-RateLimit-Remaining", "9", "X-RateLimit-Reset", "1930000600"}, "secondary rate limit", appsetstatus.ReasonRateLimited, time.Minute},
		"in a message":       {403, nil, `{"message": "You have exceeded a Secondary Rate Limit"}`, appsetstatus.ReasonRateLimited, time.Minute},
		"a denial":           {403, []string{"X-RateLimit-Remaining", "9", "X-RateLimit-Reset", "1930000600"}, "", appsetstatus.ReasonUnauthorized, 0},
		"maintenance":        {503, []string{"Retry-After", "7"}, "", appsetstatus.ReasonSourceUnavailable, 7 * time.Second},
		"a bad request":      {400, nil, "", appsetstatus.ReasonInvalidGenerator, 0},
		"an unasked-for 304": {304, nil, "", appsetstatus.ReasonSourceUnavailable, 0},
	} {
		header := http.Header{"Date": {serverNow.Format(http.TimeFormat)}}
		for i := 0; i < len(test.headers); i += 2 {
			header.Set(test.headers[i], test.headers[i+1])
		}
		got := refusal(&Reply{Status: test.status, Header: header, Body: []byte(test.body)}, now)
		assert.Equal(t, test.reason, got.Reason, name)
		assert.Equal(t, test.wait, max(got.RetryAt.Sub(now), 0), name)
	}
}

func TestTheSizeLimitCountsWhatIsUnpacked(t *testing.T) {
	f := newFixture(t, Options{MaxReplyBytes: 1000}, func(w http.ResponseWriter, r *http.Request, _ int64) {
		size, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		_, _ = packed.Write(make([]byte, size))
		_ = packed.Close()
	})
	assert.Len(t, f.get(Source{}, "/1000"), 1000)
	assert.Equal(t, appsetstatus.ReasonLimitExceeded, f.failure(Source{}, "/1001").Reason)
}

func TestAReplyThatStallsTimesOut(t *testing.T) {
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, _ int64) {
		_, _ = io.WriteString(w, "[")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	assert.Equal(t, "no complete reply within 50ms", f.failure(Source{Timeout: 50 * time.Millisecond}, "/").Message)
}

func TestTheLargestOfManyRepliesFailsAndSaysSo(t *testing.T) {
	const size = 4 << 20
	f := newFixture(t, Options{MaxReplyBytes: size}, func(w http.ResponseWriter, _ *http.Request, _ int64) { _, _ = w.Write(make([]byte, size)) })
	var others []*inflight.Claim
	for range 6 {
		other := f.pool.budget.Claim(func(err error) { t.Error(err) })
		_, err := other.Write(make([]byte, size/2))
		require.NoError(t, err)
		others = append(others, other)
	}
	failure := f.failure(Source{}, "/crowded")
	assert.Contains(t, failure.Message, "the largest of those being read")
	assert.True(t, failure.Reason.Transient())

	for _, other := range others {
		other.Release()
	}
	assert.Len(t, f.get(Source{}, "/first"), size)
	assert.Len(t, f.get(Source{}, "/second"), size)
}

func TestRedirectsEnd(t *testing.T) {
	f := newFixture(t, Options{}, func(w http.ResponseWriter, r *http.Request, _ int64) { http.Redirect(w, r, "/", http.StatusFound) })
	assert.Equal(t, "more than 5 redirects", f.failure(Source{}, "/").Message)
}

func TestSameOrigin(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"https://a.example/x", "https://A.example:443/y"}: true,
		{"http://a.example", "https://a.example"}:          true,
		{"https://a.example", "http://a.example"}:          false,
		{"https://a.example", "https://a.example:8443"}:    false,
		{"https://a.example", "https://b.a.example"}:       false,
	} {
		from, _ := url.Parse(pair[0])
		to, _ := url.Parse(pair[1])
		assert.Equal(t, want, sameOrigin(from, to), pair)
	}
}

func TestWhichRequestsGoThroughTheProxy(t *testing.T) {
	const proxy = "http://proxy.invalid:3128"
	proxyFor := func(options Options, route Route, address string) string {
		transport, err := NewPool(options).transport(route)
		require.NoError(t, err)
		chosen, err := transport.Proxy(httptest.NewRequest(http.MethodGet, address, nil))
		require.NoError(t, err)
		return fmt.Sprint(chosen)
	}
	options := Options{ProxyURL: proxy, NoProxy: "internal.invalid"}
	assert.Equal(t, proxy, proxyFor(options, Route{}, "https://git.invalid/"))
	assert.NotEqual(t, proxy, proxyFor(options, Route{}, "https://git.internal.invalid/"))
	assert.NotEqual(t, proxy, proxyFor(options, Route{IgnorePoolProxy: true}, "https://git.invalid/"))

	_, err := NewPool(Options{ProxyURL: "http://user:secret@%"}).Open(Source{})
	require.EqualError(t, err, "--scm-proxy-url is not a URL with a scheme and a host")
}

func FuzzRetryAt(f *testing.F) {
	f.Add("120", "1900000000", "Tue, 01 Jan 2030 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, after, reset, date string) {
		now := time.Unix(1_900_000_000, 0)
		if at := retryAt(http.Header{"Retry-After": {after}, "Ratelimit-Reset": {reset}, "Date": {date}}, now); !at.IsZero() {
			require.WithinRange(t, at, now, now.Add(maxHold))
		}
	})
}
