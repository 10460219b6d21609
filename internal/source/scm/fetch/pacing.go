package fetch

import (
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/fingerprint"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// reservedShare is the part of a credential's budget, as one in so many, that paced sessions leave to the others.
const reservedShare = 5

// Pacing marks a session that must never cost another one its requests. Its writes keep within limits, it stops before
// the credential's budget is used up, and a rate limit that it runs into holds back only paced sessions. A request that
// is too early fails at once, with the time for it in [Error.RetryAt].
type Pacing struct {
	// Account, if set, stands for a credential whose token changes.
	Account string
	Limits  []Limit
}

// Limit allows so many writes in any span of time of a length.
type Limit struct {
	Writes int
	Per    time.Duration
}

// writeLog has the times of each account's writes in the last hour, oldest first.
type writeLog struct {
	mutex sync.Mutex
	times *lru.Cache // of []time.Time by account
}

// take records a write, or returns when the limits allow one.
func (l *writeLog) take(account string, limits []Limit, now time.Time) (retryAt time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	stored, _ := l.times.Get(account)
	times, _ := stored.([]time.Time)
	for _, limit := range limits {
		if len(times) < limit.Writes {
			continue
		}
		if at := times[len(times)-limit.Writes].Add(limit.Per); !schedule.Reached(at, now) && at.After(retryAt) {
			retryAt = at
		}
	}
	if retryAt.IsZero() {
		l.times.Add(account, append(slices.DeleteFunc(times, func(at time.Time) bool { return now.Sub(at) > maxHold }), now))
	}
	return retryAt
}

// pacedHold is the key of the hold that applies only to a caller's paced sessions.
func pacedHold(caller string) string { return fingerprint.Key(caller, "paced") }

// admit returns an error for a request that must wait.
func (s *Session) admit(request *http.Request, caller string, now time.Time) error {
	pacing, holds := s.source.Pacing, []string{caller}
	if pacing != nil {
		holds = append(holds, pacedHold(caller))
	}
	for _, key := range holds {
		if hold, ok := s.pool.holds.Get(key); ok && now.Before(hold.(*Error).RetryAt) {
			return hold.(*Error)
		}
	}
	if pacing == nil || request.Method == http.MethodGet {
		return nil
	}
	if pacing.Account != "" {
		caller = fingerprint.Key(request.URL.Host, pacing.Account)
	}
	if at := s.pool.writes.take(caller, pacing.Limits, now); !at.IsZero() {
		return postponed(at)
	}
	return nil
}

// reserveBudget holds the paced sessions of a caller whose budget is low, until it is renewed.
func (p *Pool) reserveBudget(caller string, header http.Header) {
	limit, _ := strconv.Atoi(rateLimitHeader(header, "Limit")) // Without one there is nothing to reserve.
	if remaining, err := strconv.Atoi(rateLimitHeader(header, "Remaining")); err != nil || remaining >= limit/reservedShare {
		return
	}
	now := p.now()
	wait := waitFor(rateLimitHeader(header, "Reset"), serverTime(header, now))
	p.holds.Add(pacedHold(caller), postponed(now.Add(min(wait, maxHold))))
}

func postponed(until time.Time) *Error {
	return &Error{Reason: appsetstatus.ReasonRateLimited, Message: "it waits, to stay within the rate limit", RetryAt: until}
}
