package rendering

import (
	"cmp"
	"hash/crc32"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// A source that failed is asked again after a quarter of the time that it has been down, within these bounds. A short
// outage then ends before it stalls the set, and a long one costs few requests.
const (
	firstSourceRetry = 2 * time.Second
	lastSourceRetry  = 3 * time.Minute
)

// poller knows when to ask a set's sources again although nothing has happened.
type poller struct {
	// dueAt is zero for never.
	dueAt    time.Time
	interval time.Duration
	// backoff is zero while no source fails, and downSince while none fails in a way that may pass.
	backoff   time.Duration
	downSince time.Time
}

func (p *poller) failing() bool { return p.backoff > 0 }

// readAfter lets another set's answer do if it is recent: a thousand sets on one repository then poll it as one.
func (p *poller) readAfter(now time.Time) time.Time { return now.Add(-p.interval / 2) }

func (p *poller) schedule(result *Rendering, pollInterval time.Duration, askedSources bool) {
	now := result.endedAt
	downSince := schedule.Earliest(p.downSince, now)
	p.backoff = 0
	p.downSince = time.Time{}
	reason, failed := result.SourceFailure()
	pollAfter := result.PollAfter
	if result.Resolved.Moves() {
		pollInterval = cmp.Or(pollInterval, generate.DefaultPollInterval)
		pollAfter = min(cmp.Or(pollAfter, pollInterval), pollInterval)
		for _, unresolved := range result.Resolved.Unresolved {
			if !reason.Transient() {
				reason, failed = unresolved.Reason, true
			}
		}
	}
	if reason.Transient() {
		p.backoff = min(max(now.Sub(downSince)/4, firstSourceRetry), lastSourceRetry)
		p.downSince = downSince
	} else if failed {
		p.backoff = lastSourceRetry
	}
	p.interval = cmp.Or(min(p.backoff, pollAfter), p.backoff, pollAfter)
	if p.interval == 0 {
		p.dueAt = time.Time{}
		return
	}
	// Each set is early by its own share of a tenth, so that sets which started together drift apart.
	early := p.interval / 1000 * time.Duration(crc32.ChecksumIEEE([]byte(result.Set.UID))%100)
	next := now.Add(p.interval - early)
	if !askedSources {
		next = schedule.Earliest(p.dueAt, next) // Cached answers, as after a cluster changed, must not put off the poll.
	}
	p.dueAt = next
}
