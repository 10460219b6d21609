package rendering

import (
	"cmp"
	"context"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// job is a rendering that is under way.
type job struct {
	request
	cancel context.CancelFunc
	// Whether these matter is known only from the result.
	clustersChanged, credentialsChanged bool
}

func (r *Renderer) startIfDue() {
	if r.running != nil {
		return
	}
	now := r.options.Clock.Now()
	result := &Rendering{Set: r.set.WithoutStatus(), refreshes: r.refreshes, SourcesRefreshed: r.queued != nil && !r.queued.readAfter.IsZero()}
	if schedule.Reached(r.poller.dueAt, now) {
		r.queue(r.poller.readAfter(now))
	}
	if r.queued == nil {
		return
	}
	previous := cmp.Or(r.latest, &Rendering{})
	ctx, cancel := context.WithCancel(r.options.Lifetime)
	started := &job{request: *r.queued, cancel: cancel}
	r.running = started
	r.queued = nil
	r.busySince = schedule.Earliest(r.busySince, now)
	r.options.Go(func() {
		defer cancel()
		// An error leaves no versions, and so no evidence for a deletion.
		result.Clusters, _ = r.options.Pipeline.Generator.Installation.ClusterVersions(ctx)
		result.Desired = r.options.Pipeline.Render(ctx, result.Set, started.readAfter, previous.Desired)
		if result.Strategy = result.Desired.Strategy; (result.Incomplete() || result.Strategy.Invalid()) && r.options.HasPins(result.Set) {
			result.Strategy = result.Strategy.WithReleases()
		}
		if result.Strategy.Releases() {
			result.Resolved = r.options.Pipeline.Resolve(ctx, result.Set, result.Desired, started.readAfter, previous.Resolved)
		}
		// One that was cut short would read as a failure.
		if ctx.Err() == nil && r.finish(started, result) {
			r.options.Done()
		}
	})
}

// finish makes the result the latest, unless the job was abandoned.
func (r *Renderer) finish(ended *job, result *Rendering) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running != ended {
		return false
	}
	result.endedAt = r.options.Clock.Now()
	r.running = nil
	r.busySince = time.Time{}
	r.latest = result
	r.used = false
	r.poller.schedule(result, r.options.Pipeline.Generator.Options.PollInterval, !ended.readAfter.IsZero())
	if ended.clustersChanged && result.UsesClusters {
		r.queueFromCache()
	}
	if ended.credentialsChanged && r.poller.failing() {
		r.queue(result.endedAt)
	}
	return true
}

func (r *Renderer) abandon() {
	if r.specLifetime != nil {
		r.endSpec()
		r.specLifetime = nil
	}
	if r.running != nil {
		r.running.cancel()
		r.running = nil
	}
}
