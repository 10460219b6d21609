package fetch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
	"github.com/appsetstatus/appsetstatus/internal/source/inflight"
)

const (
	maxReplyAge   = 30 * time.Minute
	maxRedirects  = 5
	maxErrorBytes = 64 << 10
)

// Source describes a service and who asks it.
type Source struct {
	// Name keeps apart the rate limits of services that share a host.
	Name string
	// URL has the only origin that may be asked. It is nil when an SDK chooses the endpoints.
	URL *url.URL
	// Credential is added to each request.
	Credential http.Header
	// Identity stands for the credential when an SDK signs the requests.
	Identity string
	Route    Route
	// Timeout bounds one request and its reply; zero is 30 seconds.
	Timeout time.Duration
	// ReadAfter rules out replies that were asked for before it.
	ReadAfter time.Time
	// Pacing is nil for a session that may use the whole budget of its credential.
	Pacing *Pacing
	// Observe, if set, is told of each request that was really sent.
	Observe func(Exchange)
}

// Exchange is a request that was sent, and how it ended.
type Exchange struct {
	Method, Path string
	// Status is zero when no reply came.
	Status   int
	Header   http.Header
	Duration time.Duration
	// Err is nil for any answer, "unchanged" and "absent" included.
	Err error
}

// Session is the [http.RoundTripper] for one listing. It returns whole 2xx replies, and an [*Error] for all else.
type Session struct {
	pool   *Pool
	source Source
	client *http.Client
	used   sync.Map // of the keys of replies
	// firstAskedAt is when the session's first reply was asked for.
	firstAskedAt atomic.Pointer[time.Time]
}

// Open returns a session, or an *appsetstatus.Error when the TLS or proxy settings are unusable.
func (p *Pool) Open(source Source) (*Session, error) {
	transport, err := p.transport(source.Route)
	if err != nil {
		return nil, err
	}
	source.Timeout = cmp.Or(source.Timeout, defaultTimeout)
	return &Session{pool: p, source: source, client: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}, nil
}

// Client returns an HTTP client that asks through the session.
func (s *Session) Client() *http.Client { return &http.Client{Transport: s} }

// WithRefusals returns the session for a client that reads refusals itself, and so needs them as responses.
func (s *Session) WithRefusals() http.RoundTripper { return withRefusals{s} }

type withRefusals struct{ session *Session }

func (w withRefusals) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := w.session.RoundTrip(request)
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Reply == nil || failure.Reply.Status < http.StatusBadRequest {
		return response, err
	}
	// A request that is held back has no reply, and must fail with the same message as the one that began the hold.
	if failure.Reason == appsetstatus.ReasonRateLimited || !failure.RetryAt.IsZero() {
		return nil, err
	}
	return failure.Reply.Response(request), nil
}

// Distrust makes the next session ask again for all that this one asked for. After a failed listing, that keeps a
// malformed reply from being served again, and old pages from being joined with new ones.
func (s *Session) Distrust() {
	for key := range s.used.Range {
		s.pool.replies.Expire(key.(string))
	}
}

// RoundTrip answers from a recent reply, from a request under way, or by asking.
func (s *Session) RoundTrip(request *http.Request) (*http.Response, error) {
	body, err := drain(request)
	if err := cmp.Or(err, request.Context().Err()); err != nil {
		return nil, err
	}
	if s.source.URL != nil && !sameOrigin(s.source.URL, request.URL) {
		return nil, foreignHost("links", request.URL)
	}
	key := fingerprint.Key(s.caller(request.URL), s.source.Route, s.source.Timeout, request.Method, request.URL.String(),
		request.Header["Accept"], request.Header["X-Amz-Target"], body)
	s.used.Store(key, nil)

	now := s.pool.now()
	// Other callers may join the request, so it outlives this one's context.
	detached := request.Clone(context.WithoutCancel(request.Context()))
	fresh := cache.Freshness{ValueAfter: s.notBefore(now)}
	answer, err := cache.Get(request.Context(), s.pool.replies, key, fresh, func(context.Context) (datedReply, int64, error) {
		previous, _ := cache.Peek[datedReply](s.pool.replies, key)
		reply, err := s.ask(detached, body, previous.reply)
		if err != nil {
			return datedReply{}, 0, err
		}
		return datedReply{reply, now}, reply.size(), nil
	})
	if err != nil {
		return nil, err
	}
	s.firstAskedAt.CompareAndSwap(nil, &answer.askedAt)
	if answer.reply.absent() {
		return nil, refusal(answer.reply, now)
	}
	return answer.reply.Response(request), nil
}

// AskedAt returns a time that none of the session's replies is older than, or zero if it has had none.
func (s *Session) AskedAt() time.Time { return ptr.Deref(s.firstAskedAt.Load(), time.Time{}) }

// notBefore is the time of the oldest reply that may be reused. None may be older than the session's first: a new first
// page and an old second one both lack the item that has moved from one to the other.
func (s *Session) notBefore(now time.Time) time.Time {
	limits := []time.Time{now.Add(-maxReplyAge), s.source.ReadAfter}
	if first := s.firstAskedAt.Load(); first != nil {
		limits = append(limits, *first)
	}
	return slices.MaxFunc(limits, time.Time.Compare)
}

// caller identifies the credential at a host, which is what a rate limit applies to.
func (s *Session) caller(target *url.URL) string {
	return fingerprint.Key(s.source.Name, target.Host, s.source.Credential, s.source.Identity)
}

// ask sends a request unless the service said to wait. It returns the replies that are worth keeping: 2xx and "absent".
func (s *Session) ask(request *http.Request, body []byte, previous *Reply) (*Reply, error) {
	caller, started := s.caller(request.URL), s.pool.now()
	if err := s.admit(request, caller, started); err != nil {
		return nil, err
	}
	conditional := request.Method == http.MethodGet && previous != nil && previous.revalidates(request.URL.Query())
	if conditional {
		request.Header.Set("If-None-Match", previous.Header.Get("ETag"))
	}
	answer, err := s.send(request, body)
	exchange := Exchange{Method: request.Method, Path: request.URL.Path, Duration: s.pool.now().Sub(started)}
	if err == nil {
		exchange.Status, exchange.Header = answer.Status, answer.Header
		s.pool.reserveBudget(caller, answer.Header)
		if conditional && answer.Status == http.StatusNotModified {
			answer = previous
		} else if !answer.succeeded() && !answer.absent() {
			err = s.refused(caller, answer)
		}
	}
	if exchange.Err = err; s.source.Observe != nil {
		s.source.Observe(exchange)
	}
	return answer, err
}

func (s *Session) refused(caller string, answer *Reply) error {
	failure := refusal(answer, s.pool.now())
	if s.source.Pacing != nil {
		caller = pacedHold(caller)
	}
	if !failure.RetryAt.IsZero() {
		s.pool.holds.Add(caller, &Error{Reason: failure.Reason, Message: failure.Message, RetryAt: failure.RetryAt})
	}
	return failure
}

func (s *Session) send(request *http.Request, body []byte) (*Reply, error) {
	ctx, fail := context.WithCancelCause(request.Context())
	defer fail(nil)
	ctx, cancel := context.WithTimeout(ctx, s.source.Timeout)
	defer cancel()
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, s.unreachable(err)
	}
	maps.Copy(outgoing.Header, request.Header)
	maps.Copy(outgoing.Header, s.source.Credential)
	response, err := s.client.Do(outgoing)
	if err != nil {
		return nil, s.unreachable(err)
	}
	defer func() { _ = response.Body.Close() }()

	answer := &Reply{Status: response.StatusCode, Header: response.Header}
	if !answer.succeeded() {
		// The status is the answer, even if the explanation is cut short.
		answer.Body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
		return answer, nil
	}
	limit := s.pool.options.MaxReplyBytes
	if response.ContentLength > limit && request.Method != http.MethodHead {
		return nil, tooLarge(limit)
	}
	claim := s.pool.budget.Claim(fail)
	defer claim.Release()
	if answer.Body, err = inflight.ReadAll(io.TeeReader(http.MaxBytesReader(nil, response.Body, limit), claim)); err != nil {
		return nil, s.unreachable(cmp.Or(context.Cause(ctx), err))
	}
	return answer, nil
}

// checkRedirect refuses another host outright: asking it without the credential could list fewer items.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if !sameOrigin(via[len(via)-1].URL, next.URL) {
		return foreignHost("redirects", next.URL)
	}
	if len(via) > maxRedirects {
		return unavailable("more than %d redirects", maxRedirects)
	}
	return nil
}

// sameOrigin also accepts a move from http to https on the default ports.
func sameOrigin(from, to *url.URL) bool {
	if !strings.EqualFold(from.Hostname(), to.Hostname()) {
		return false
	}
	before, after := schemeAndPort(from), schemeAndPort(to)
	return before == after || before == "http:80" && after == "https:443"
}

func schemeAndPort(u *url.URL) string {
	if u.Scheme == "https" {
		return "https:" + cmp.Or(u.Port(), "443")
	}
	return u.Scheme + ":" + cmp.Or(u.Port(), "80")
}

func drain(request *http.Request) ([]byte, error) {
	if request.Body == nil {
		return nil, nil
	}
	defer func() { _ = request.Body.Close() }()
	return io.ReadAll(request.Body)
}

type datedReply struct {
	reply   *Reply
	askedAt time.Time
}
