// Package publish is the only writer of a set: of its status, its reports, its finalizer and the annotations that it has
// served. It also tells of changes in Events and metrics.
package publish

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	// quietPeriod is the least time between two writes of a status that only follows the Applications' health.
	quietPeriod = time.Second
	// argoRefreshPatience is how long an observer leaves a set to Argo CD after a refresh was asked for.
	argoRefreshPatience = 5 * time.Second
)

// ErrOutdated ends a pass that was working from something stale. It is no fault, so it is neither logged nor reported.
var ErrOutdated = errors.New("changed meanwhile")

// Options are shared by the publishers of all sets.
type Options struct {
	// API must not read from a cache. Cache has the metadata of reports.
	API     client.Client
	Cache   client.Reader
	Clock   clock.PassiveClock
	Events  record.EventRecorder
	Metrics *Metrics
	// Observing leaves all of a set to Argo CD but our conditions.
	Observing bool
	// MirrorVerdict makes the heart that Argo CD takes from its conditions follow the verdict.
	MirrorVerdict bool
	// VerifiedRequests says that an admission policy checks who makes each request.
	VerifiedRequests bool
	// DryRun says that API stores nothing.
	DryRun     bool
	Controller appsetstatus.Controller
	// EntryBudget is the most bytes that entries take in one status, and MaxResources cuts Argo CD's list of resources.
	EntryBudget, MaxResources int
	ConcurrentReports         int
}

// Publisher serves one set, for one pass at a time. Only its Notice methods may be called from elsewhere.
type Publisher struct {
	*Options
	// set is the newest version that is known, and replied says that the cache has not confirmed it yet.
	set     *argo.ApplicationSet
	replied bool
	// previous is nil until it was read from the cluster, and unverified is the status that it was read from, until
	// the API server has confirmed that.
	previous   *Previous
	unverified *appsetstatus.Status
	reports    reports
	sharder    sharder
	// releases is nil until they were read.
	releases *storedReleases
	// requests is nil until they were read.
	requests        *storedRequests
	requestsChanged atomic.Bool
	// announced is the status that Events have told of.
	announced appsetstatus.Status
	// lastPatch identifies the last patch of the status and the version that it led to.
	lastPatch string

	urgent                    bool
	quietUntil, argoRefreshBy time.Time

	mutex    sync.Mutex
	relisted bool
	// noticedReports says of each report that came or went whether it exists.
	noticedReports map[string]bool
}

// New returns the publisher of one set.
func New(options *Options) *Publisher { return &Publisher{Options: options} }

// Update is a new status, with what Argo CD's own fields are made from.
type Update struct {
	// Status has every entry.
	Status            appsetstatus.Status
	Owned             Owned
	ApplicationStatus []argo.RolloutEntry
	// Partial says that the entries are those of the last status, but for the Changed ones.
	Partial bool
	Changed []string
	// Urgent stores it without delay.
	Urgent bool
	// Planned says that it follows from a plan, and so answers the requests. Refreshed says that it answers a refresh too.
	Planned, Refreshed bool
}

// Store keeps a status for the next pass, and writes it where it differs. If some of it is left for later, it says when
// to call again.
func (p *Publisher) Store(ctx context.Context, update Update) (retryAt time.Time, err error) {
	update.Status.Controller = &p.Controller
	p.showVerdict(&update.Status)
	withdraws := isReady(p.set.Status.Conditions) && !isReady(update.Status.Conditions)
	p.urgent = p.urgent || update.Urgent || update.Planned && p.hasOpenRequests() || !reflect.DeepEqual(p.previous.Status.HeldDeletions, update.Status.HeldDeletions)
	p.previous = &Previous{Status: update.Status}
	p.sharder.notice(update)
	p.Metrics.record(p.set.WithoutStatus(), update)
	if !p.urgent && !withdraws && p.Clock.Now().Before(p.quietUntil) {
		return p.quietUntil, nil
	}
	layout := p.layOut(update)
	if until := p.leftToArgoCD(); !withdraws && !until.IsZero() {
		layout.inSet = p.set.Status
		layout.retryAt = until
	}
	if err := p.write(ctx, layout); err != nil {
		p.urgent = true
		return time.Time{}, err
	}
	p.urgent = false
	if update.Refreshed {
		err = p.removeRefresh(ctx)
	}
	if update.Planned && err == nil {
		err = p.AnswerRequests(ctx)
	}
	return layout.retryAt, err
}

// write sends the reports first and deletes spare ones last, so that a reader of the set finds the entries that it counts.
func (p *Publisher) write(ctx context.Context, layout layout) error {
	patch, err := p.statusPatch(layout.inSet)
	if err != nil {
		return err
	}
	var reportsErr error
	if patch != nil || len(layout.changed) > 0 {
		if err := p.Verify(ctx); err != nil {
			return err
		}
		reportsErr = p.writeReports(ctx, layout.changed)
		started := p.Clock.Now()
		err = p.patchStatus(ctx, patch)
		// Where writing takes long, the API server gets a longer break.
		p.quietUntil = p.Clock.Now().Add(max(quietPeriod, 2*p.Clock.Since(started)))
	}
	if err != nil {
		return err
	}
	p.announce(ctx)
	if reportsErr != nil || !layout.retryAt.IsZero() {
		return reportsErr
	}
	return p.deleteSpareReports(ctx, layout.reports)
}

// leftToArgoCD returns until when an observer leaves the set alone, or zero. Argo CD is about to write after a refresh,
// and would fail on a conflict; but it never removes the annotation from a set that fails to render.
func (p *Publisher) leftToArgoCD() time.Time {
	now := p.Clock.Now()
	if _, refreshing := p.set.Annotations[argo.AnnotationSetRefresh]; !refreshing || !p.Observing {
		p.argoRefreshBy = time.Time{}
	} else if p.argoRefreshBy.IsZero() {
		p.argoRefreshBy = now.Add(argoRefreshPatience)
	}
	if now.Before(p.argoRefreshBy) {
		return p.argoRefreshBy
	}
	return time.Time{}
}

// WithdrawReady replaces the verdict of a set that reads Ready.
func (p *Publisher) WithdrawReady(ctx context.Context, verdict appsetstatus.Verdict) error {
	if verdict.Ready.IsTrue() || !isReady(p.set.Status.Conditions) {
		return nil
	}
	return p.SetVerdict(ctx, verdict)
}

// SetVerdict replaces the verdict, and leaves the rest of the status as it is.
func (p *Publisher) SetVerdict(ctx context.Context, verdict appsetstatus.Verdict) error {
	status := p.set.Status
	status.Status = status.WithVerdict(verdict, p.Clock.Now())
	p.showVerdict(&status.Status)
	if p.MirrorVerdict && !p.Observing {
		status.Health = argo.HealthOf(status.Conditions)
	}
	p.urgent = true
	patch, err := p.statusPatch(status)
	if err != nil {
		return err
	}
	return p.patchStatus(ctx, patch)
}

// Urgent reports whether a status waits to be stored without delay.
func (p *Publisher) Urgent() bool { return p.urgent }

func isReady(conditions []appsetstatus.Condition) bool {
	return appsetstatus.FindCondition(conditions, appsetstatus.Ready).State().IsTrue()
}
