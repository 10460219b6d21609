package apply

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

const (
	firstRetry     = 500 * time.Millisecond
	lastRetry      = 30 * time.Second
	rejectionRetry = 3 * time.Minute
	// cacheLagLimit is how long a reply may stand in for the cache. It ends the wait for an event that a relist skipped.
	cacheLagLimit = time.Minute
)

// Ledger is what one set remembers of its own writes, so as not to repeat them. Losing it costs only time.
type Ledger struct {
	replies  map[string]reply
	deleted  map[string]types.UID
	failures map[string]plan.Failure
}

// reply is what the API server last said, while the cache may still say something older.
type reply struct {
	app *argo.Application
	at  time.Time
}

// NewLedger returns an empty ledger, for one goroutine at a time.
func NewLedger() *Ledger {
	return &Ledger{replies: map[string]reply{}, deleted: map[string]types.UID{}, failures: map[string]plan.Failure{}}
}

// Record takes note of a batch of writes. The cache has had every change up to cacheVersion.
func (l *Ledger) Record(results []Result, cacheVersion uint64, now time.Time) {
	for _, result := range results {
		step := result.Step
		if result.Latest != nil && argo.Version(result.Latest) > cacheVersion {
			l.replies[step.Name] = reply{result.Latest, now}
		}
		if result.Gone {
			l.deleted[step.Name] = step.Live.UID
		}
		if result.Succeeded {
			delete(l.failures, step.Name)
		}
		if result.Failure.IsFalse() {
			delay := rejectionRetry
			if result.Failure.Reason.Transient() {
				delay = min(max(2*l.failures[step.Name].Delay, firstRetry), lastRetry)
			}
			l.failures[step.Name] = plan.Failure{Desired: step.Prepared, Action: step.Action, State: result.Failure, RetryAt: now.Add(delay), Delay: delay}
		}
	}
}

// Correct brings a view of the cache, which has had every change up to cacheVersion, up to date with the writes.
func (l *Ledger) Correct(live map[string]*argo.Application, cacheVersion uint64, now time.Time) {
	for name, reply := range l.replies {
		if argo.Version(reply.app) <= cacheVersion || now.Sub(reply.at) > cacheLagLimit {
			delete(l.replies, name)
		} else {
			live[name] = reply.app
		}
	}
	for name, uid := range l.deleted {
		app := live[name]
		if app == nil || app.UID != uid || app.DeletionTimestamp != nil {
			delete(l.deleted, name)
			continue
		}
		terminating := *app
		terminating.DeletionTimestamp = &metav1.Time{Time: now}
		live[name] = &terminating
	}
	for name, failure := range l.failures {
		if now.Sub(failure.RetryAt) > rejectionRetry {
			delete(l.failures, name) // It was not tried again, so it is no longer wanted.
		}
	}
}

// CaughtUp lets go of the reply that a cached Application has replaced.
func (l *Ledger) CaughtUp(cached *argo.Application) {
	if reply, ok := l.replies[cached.Name]; ok && argo.Version(reply.app) <= argo.Version(cached) {
		delete(l.replies, cached.Name)
	}
}

// Failures returns the writes that failed lately, by name. It is valid until the next call of another method.
func (l *Ledger) Failures() map[string]plan.Failure { return l.failures }

// RetryNow lets every failed write be tried again.
func (l *Ledger) RetryNow(now time.Time) {
	for name, failure := range l.failures {
		failure.RetryAt = schedule.Earliest(failure.RetryAt, now)
		l.failures[name] = failure
	}
}

// RetryAt returns when the next write is due that was not yet due at the given time, or zero.
func (l *Ledger) RetryAt(after time.Time) (due time.Time) {
	for failure := range maps.Values(l.failures) {
		if failure.RetryAt.After(after) {
			due = schedule.Earliest(due, failure.RetryAt)
		}
	}
	return due
}
