package apply

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

const (
	firstRetry     = 500 * time.Millisecond
	lastRetry      = 30 * time.Second
	rejectionRetry = 3 * time.Minute
	// cacheLagLimit is how long a write may stand in for the cache. It ends the wait for an event that a relist skipped.
	cacheLagLimit = time.Minute
)

// Ledger is what one set remembers between passes so as not to repeat work or writes. Losing it costs only time. The
// zero Ledger is ready to use, by one pass at a time.
type Ledger struct {
	records map[string]*record
	pass    int
}

// record is the ledger's page for one name. During writes, only the goroutine that has its step touches it.
type record struct {
	pass int

	// The last comparison.
	live, desired *argo.Application
	change        Change
	diffErr       error

	// What the API server last said, while the cache may still say something older.
	newest   *argo.Application
	newestAt time.Time
	deleted  types.UID

	failure failure
	// dryRun is the desired Application that the API server has already accepted in a dry run.
	dryRun *argo.Application
	// awaited is nil before the first pass.
	awaited *wait
}

// failure is a write that is not tried again before its time, unless something else is wanted.
type failure struct {
	desired *argo.Application
	// action is None for a write that only asked for a sync or a refresh.
	action  Action
	state   appsetstatus.State
	delay   time.Duration
	retryAt time.Time
}

// lasts reports whether the step is the write that failed, and it is too early to try again.
func (f failure) lasts(step *Step, now time.Time) bool {
	return f.desired == step.Prepared && f.action == step.Action && now.Before(f.retryAt)
}

func (l *Ledger) record(name string) *record {
	if l.records == nil {
		l.records = map[string]*record{}
	}
	r := l.records[name]
	if r == nil {
		r = &record{}
		l.records[name] = r
	}
	r.pass = l.pass
	return r
}

// forgetUnused forgets the names that this pass did not ask for.
func (l *Ledger) forgetUnused() {
	maps.DeleteFunc(l.records, func(_ string, r *record) bool { return r.pass != l.pass && r.newest == nil })
	l.pass++
}

// Correct brings a view of the cache up to date with this set's own writes. The cache has had every change up to the
// resource version for which caughtUp is true.
func (l *Ledger) Correct(live map[string]*argo.Application, caughtUp func(resourceVersion string) bool, now time.Time) {
	for name, r := range l.records {
		if r.newest != nil && (caughtUp(r.newest.ResourceVersion) || now.Sub(r.newestAt) > cacheLagLimit) {
			r.newest = nil
		}
		if r.newest != nil {
			live[name] = r.newest
		}
		if app := live[name]; app != nil && app.UID == r.deleted && app.DeletionTimestamp == nil {
			terminating := *app
			terminating.DeletionTimestamp = &metav1.Time{Time: now}
			live[name] = &terminating
		}
	}
}

// RetryNow lets every failed write and comparison be tried again in the next pass.
func (l *Ledger) RetryNow() {
	for _, r := range l.records {
		r.failure.retryAt = time.Time{}
		if r.diffErr != nil {
			r.desired = nil
		}
	}
}

// RetryAt returns when the next failed write is due, or zero.
func (l *Ledger) RetryAt(now time.Time) (due time.Time) {
	for _, r := range l.records {
		if at := r.failure.retryAt; at.After(now) && (due.IsZero() || at.Before(due)) {
			due = at
		}
	}
	return due
}

// diff repeats the last answer while only the live Application's status has changed.
func (r *record) diff(ctx context.Context, rules *Rules, live, desired *argo.Application) (Change, error) {
	if r.desired != desired || !sameIntent(r.live, live) {
		change, err := rules.Diff(ctx, live, desired)
		if ctx.Err() != nil {
			return Change{}, ctx.Err()
		}
		r.desired, r.change, r.diffErr = desired, change, err
	}
	r.live = live
	return r.change, r.diffErr
}

func sameIntent(a, b *argo.Application) bool {
	return a == b || a.UID == b.UID && bytes.Equal(a.Spec, b.Spec) && maps.Equal(a.Labels, b.Labels) &&
		maps.Equal(a.Annotations, b.Annotations) && slices.Equal(a.Finalizers, b.Finalizers)
}

// applied takes the API server's answer as equal to what is wanted. If a webhook or the schema changed it, writing
// again would not help.
func (r *record) applied(live, desired *argo.Application) {
	r.live, r.desired, r.change, r.diffErr = live, desired, Change{}, nil
}

// replace lets go of a version of the Application for a cached one with the same intent.
func (r *record) replace(old, cached *argo.Application) {
	if r.live == old {
		r.live = cached
	}
	if r.newest == old {
		r.newest = nil
	}
}

func (r *record) saw(app *argo.Application) {
	app.ManagedFields = nil
	r.newest, r.newestAt = app, time.Now()
}

// fail records that the step's write failed.
func (s *Step) fail(state appsetstatus.State) {
	delay := rejectionRetry
	if state.Reason.Transient() {
		delay = min(max(2*s.record.failure.delay, firstRetry), lastRetry)
	}
	s.record.failure = failure{desired: s.Prepared, action: s.Action, state: state, delay: delay, retryAt: time.Now().Add(delay)}
	s.Hold(state)
}
