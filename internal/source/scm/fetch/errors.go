package fetch

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	// maxHold is the longest window of any provider. It keeps one absurd header from silencing a source for good.
	maxHold = time.Hour
	// secondaryLimitHold is what GitHub asks for when it names no time.
	secondaryLimitHold = time.Minute
)

var errCrowded = unavailable("the reply was the largest of those being read, which together took over twice --max-http-reply-bytes")

// Error is a request that failed. Its message is built from fixed phrases, never from the body of a reply, which may
// hold a request id or echo the credential.
type Error struct {
	Reason  appsetstatus.Reason
	Message string
	// RetryAt, unless zero, is the time until which the pool holds back the requests of this credential.
	RetryAt time.Time
	// Reply is the refusal, if one came.
	Reply *Reply
}

func (e *Error) Error() string { return e.Message }

// Unwrap gives the failure as status knows it.
func (e *Error) Unwrap() error { return &appsetstatus.Error{Reason: e.Reason, Message: e.Message} }

// IsAbsent reports whether err is the service's own answer that what was asked for does not exist.
func IsAbsent(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Reply != nil && failure.Reply.absent()
}

func unavailable(format string, args ...any) *Error {
	return &Error{Reason: appsetstatus.ReasonSourceUnavailable, Message: fmt.Sprintf(format, args...)}
}

func tooLarge(limit int64) *Error {
	return &Error{
		Reason:  appsetstatus.ReasonLimitExceeded,
		Message: fmt.Sprintf("the reply is larger than %d bytes (--max-http-reply-bytes)", limit),
	}
}

func foreignHost(verb string, target *url.URL) *Error {
	return unavailable("the reply %s to another host, port or scheme (%q), which is not followed", verb, target.Scheme+"://"+target.Hostname())
}

func refusal(answer *Reply, now time.Time) *Error {
	failure := unavailable("%s", strings.TrimSpace(fmt.Sprintf("HTTP %d %s", answer.Status, http.StatusText(answer.Status))))
	failure.Reply = answer
	switch status := answer.Status; {
	case rateLimited(answer):
		failure.Reason, failure.Message = appsetstatus.ReasonRateLimited, "the rate limit is used up"
		failure.RetryAt = retryAt(answer.Header, now)
		if failure.RetryAt.IsZero() && answer.mentions("secondary rate limit") {
			failure.RetryAt = now.Add(secondaryLimitHold)
		}
	case status == http.StatusServiceUnavailable && answer.Header.Get("Retry-After") != "":
		failure.RetryAt = retryAt(answer.Header, now)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		failure.Reason = appsetstatus.ReasonUnauthorized
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		failure.Reason = appsetstatus.ReasonInvalidGenerator
	}
	return failure
}

// rateLimited also knows GitHub's 403, which for a secondary limit may differ from a denial only by its text.
func rateLimited(answer *Reply) bool {
	if answer.Status != http.StatusForbidden {
		return answer.Status == http.StatusTooManyRequests
	}
	return answer.Header.Get("Retry-After") != "" || rateLimitHeader(answer.Header, "Remaining") == "0" || answer.mentions("rate limit")
}

func rateLimitHeader(header http.Header, name string) string {
	return cmp.Or(header.Get("X-RateLimit-"+name), header.Get("RateLimit-"+name))
}

// retryAt returns the time that the headers name, moved from the server's clock to ours, or zero.
func retryAt(header http.Header, now time.Time) time.Time {
	serverNow := serverTime(header, now)
	wait := waitFor(header.Get("Retry-After"), serverNow)
	// A reset time is sent with every reply, and matters only when that budget is the one that ran out.
	if remaining := rateLimitHeader(header, "Remaining"); wait <= 0 && (remaining == "0" || remaining == "") {
		wait = waitFor(rateLimitHeader(header, "Reset"), serverNow)
	}
	if wait <= 0 {
		return time.Time{}
	}
	return now.Add(min(wait, maxHold))
}

func serverTime(header http.Header, fallback time.Time) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return fallback
}

// waitFor reads an HTTP date, a Unix time or a number of seconds.
func waitFor(value string, now time.Time) time.Duration {
	const earliestUnixTime = 1e9
	if date, err := http.ParseTime(value); err == nil {
		return date.Sub(now)
	}
	seconds, err := strconv.ParseUint(value, 10, 40)
	switch {
	case err != nil:
		return 0
	case seconds >= earliestUnixTime:
		return time.Unix(int64(seconds), 0).Sub(now)
	default:
		return time.Duration(seconds) * time.Second
	}
}

// unreachable describes an error of the HTTP client without its addresses, ports and times.
func (s *Session) unreachable(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	if exceeded, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(exceeded.Limit)
	}
	if netErr, ok := errors.AsType[net.Error](err); errors.Is(err, context.DeadlineExceeded) || ok && netErr.Timeout() {
		return unavailable("no complete reply within %s", s.source.Timeout)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok && opErr.Op == "proxyconnect" {
		return unavailable("cannot reach the proxy: %s", networkCause(err))
	}
	return unavailable("%s", networkCause(err))
}

func networkCause(err error) string {
	switch {
	case has[*net.DNSError](err):
		return "the host name does not resolve"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		return "no route to the host"
	case has[x509.UnknownAuthorityError](err):
		return "the TLS certificate is signed by an unknown authority (see caRef and --scm-root-ca-path)"
	case has[x509.HostnameError](err):
		return "the TLS certificate is for another host"
	case has[*tls.CertificateVerificationError](err):
		return "the TLS certificate is expired or otherwise invalid"
	case errors.Is(err, http.ErrSchemeMismatch), has[tls.RecordHeaderError](err):
		return "the server does not speak TLS"
	default:
		return "the connection failed before the reply was complete"
	}
}

func has[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
