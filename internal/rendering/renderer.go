// Package rendering decides when the generators and templates of a set run. They run apart from the passes over the
// set, so that a source that hangs holds up nothing else.
package rendering

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

const (
	// patience is how long passes wait for a rendering before they go on without it.
	patience = 500 * time.Millisecond
	// maxEvidenceAge keeps a reading from justifying a deletion after a long pause or outage.
	maxEvidenceAge = time.Minute
)

// Options are the surroundings of a renderer.
type Options struct {
	Pipeline *pipeline.Pipeline
	Clock    clock.PassiveClock
	// Lifetime ends with the controller. Renderings run under it, since they outlast the pass that starts them.
	Lifetime context.Context
	// Go runs a rendering in the background.
	Go func(run func())
	// HasPins reports whether a release has pinned any of the set's Applications.
	HasPins func(*argo.ApplicationSet) bool
	// Done is called when a rendering has ended.
	Done func()
}

// Rendering is the result of one run. It never changes.
type Rendering struct {
	*pipeline.Desired
	// Strategy is that of Desired, unless a failure may hide what asks for releases.
	Strategy rollout.Strategy
	// Resolved is nil unless the set has releases.
	Resolved *pipeline.Resolved
	// Set is the version that it was made from, without its status.
	Set *argo.ApplicationSet
	// Clusters has the versions of the cluster Secrets at its start.
	Clusters map[string]string
	// SourcesRefreshed says that it used no answer from before it was asked for, unlike a poll.
	SourcesRefreshed bool

	refreshes int
	endedAt   time.Time
}

// Renderer keeps what one set asks for up to date. It is safe for concurrent use.
type Renderer struct {
	options Options

	mutex sync.Mutex
	// set is the newest version that was noticed, and refreshes counts the requests in it and all before.
	set       *argo.ApplicationSet
	refreshes int

	// specLifetime is nil until it is asked for.
	specLifetime context.Context
	endSpec      context.CancelFunc

	queued  *request
	running *job
	// busySince is when the first rendering began that no pass has had the result of.
	busySince time.Time
	latest    *Rendering
	used      bool
	poller    poller
}

// request asks for a rendering that uses no answer of a source from before readAfter.
type request struct{ readAfter time.Time }

// New returns the renderer of one set.
func New(options Options) *Renderer { return &Renderer{options: options} }

// State is what a pass needs to know of a set's renderings.
type State struct {
	// Rendering is nil until there is one for the set's present spec.
	*Rendering
	// IsNew holds until [Renderer.MarkUsed].
	IsNew bool
	// RefreshServed says that the rendering began after the last request for a refresh.
	RefreshServed bool
	// AwaitUntil is how long a pass had better wait: what it would find, such as a removed cluster, the rendering that
	// is under way is about to deal with.
	AwaitUntil time.Time
}

// Latest returns the last rendering, and starts the next if one is due.
func (r *Renderer) Latest(set *argo.ApplicationSet) State {
	r.Notice(set)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.startIfDue()
	var state State
	if r.latest != nil && sameSpec(r.latest.Set, set) {
		state = State{Rendering: r.latest, IsNew: !r.used, RefreshServed: r.latest.refreshes == r.refreshes}
	}
	if r.running != nil && !state.IsNew {
		state.AwaitUntil = r.busySince.Add(patience)
	}
	return state
}

// Wanted returns an Application of the last rendering as it is written, or nil.
func (r *Renderer) Wanted(name string) *argo.Application {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.latest == nil {
		return nil
	}
	if item := r.latest.Item(name); item != nil {
		return item.Prepared
	}
	return nil
}

// Progress is what other sets may know of one's renderings.
type Progress struct {
	// Items are those of the last rendering, of whichever spec.
	Items           []*pipeline.Item
	Queued, Running bool
}

// Progress starts nothing.
func (r *Renderer) Progress() Progress {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	progress := Progress{Queued: r.queued != nil, Running: r.running != nil}
	if r.latest != nil {
		progress.Items = r.latest.Items
	}
	return progress
}

// MarkUsed records that a pass has planned with the rendering and made its writes.
func (r *Renderer) MarkUsed(rendering *Rendering) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.used = r.used || rendering == r.latest
}

// IsEvidence reports whether the rendering may justify a deletion: it has just read the sources, and nothing has
// outdated it since it began.
func (r *Renderer) IsEvidence(rendering *Rendering) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	outdated := rendering != r.latest || r.queued != nil || r.running != nil
	return rendering.SourcesRefreshed && !r.used && !outdated && r.options.Clock.Since(rendering.endedAt) < maxEvidenceAge
}

// DueAt returns when a pass should next call Latest, or zero. A rendering that is under way says itself when it ends.
func (r *Renderer) DueAt() time.Time {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case r.running != nil:
		return time.Time{}
	case r.queued != nil:
		return r.options.Clock.Now()
	default:
		return r.poller.dueAt
	}
}

// Notice tells of a version of the set, in any order. Only an edit ends the rendering that is under way. A refresh lets
// it finish and queues one more, so that refreshes which outpace the source still get somewhere.
func (r *Renderer) Notice(set *argo.ApplicationSet) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := r.set
	if older := before != nil && argo.Version(set) < argo.Version(before); older || set.Unreadable != "" {
		return
	}
	r.set = set
	refresh := asksForRefresh(before, set)
	if refresh {
		r.refreshes++
	}
	edited := before == nil || !sameSpec(before, set)
	if edited {
		r.abandon()
	}
	if edited || refresh || !maps.Equal(argo.LastingAnnotations(before), argo.LastingAnnotations(set)) {
		r.queue(r.options.Clock.Now())
	}
}

// RefreshSources asks for a rendering from new answers of the sources.
func (r *Renderer) RefreshSources() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.queue(r.options.Clock.Now())
}

// RefreshSourcesIfIdle asks for new answers of the sources, unless a rendering is under way. A pass follows that one anyway, and
// can ask again; queueing another would outdate each in turn.
func (r *Renderer) RefreshSourcesIfIdle() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running == nil {
		r.queue(r.options.Clock.Now())
	}
}

// RenderFromCache asks for a rendering, for which cached answers will do.
func (r *Renderer) RenderFromCache() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.queueFromCache()
}

// ClustersChanged asks for a rendering if the set uses clusters.
func (r *Renderer) ClustersChanged() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running != nil {
		r.running.clustersChanged = true
	} else if r.latest != nil && r.latest.UsesClusters {
		r.queueFromCache()
	}
}

// CredentialsChanged tries a failed source again, and reports whether there was one.
func (r *Renderer) CredentialsChanged() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.running != nil {
		r.running.credentialsChanged = true
	} else if r.poller.failing() {
		r.queue(r.options.Clock.Now())
	}
	return r.poller.failing()
}

// SpecLifetime returns a context for other work on the present spec. It ends when the set is edited or stopped.
func (r *Renderer) SpecLifetime() context.Context {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.specLifetime == nil {
		r.specLifetime, r.endSpec = context.WithCancel(r.options.Lifetime)
	}
	return r.specLifetime
}

// Stop ends the rendering that is under way.
func (r *Renderer) Stop() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.abandon()
}

func (r *Renderer) queue(readAfter time.Time) {
	if r.queued == nil || readAfter.After(r.queued.readAfter) {
		r.queued = &request{readAfter}
	}
}

// queueFromCache lets cached answers do, unless the sources are to be read anyway. That reading may justify a deletion,
// so it must be later than this change too.
func (r *Renderer) queueFromCache() {
	if r.queued != nil && !r.queued.readAfter.IsZero() {
		r.queue(r.options.Clock.Now())
	}
	r.queue(time.Time{})
}

// sameSpec reports whether two versions of a set render alike.
func sameSpec(a, b *argo.ApplicationSet) bool {
	return a.Generation == b.Generation && rollout.SameStrategy(a, b)
}

func asksForRefresh(before, after *argo.ApplicationSet) bool {
	value, asks := after.Annotations[argo.AnnotationSetRefresh]
	if !asks || before == nil {
		return asks
	}
	earlier, asked := before.Annotations[argo.AnnotationSetRefresh]
	return !asked || earlier != value
}
