package controller

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/rollout"
)

// setState is what the controller remembers of one set. All of it can be worked out again from the cluster and the
// sources, so a restart costs time and nothing else.
type setState struct {
	uid types.UID

	// These are shared with event handlers and metrics.
	inbox    inbox
	snapshot atomic.Pointer[snapshot]
	// rendering holds from the start of a rendering until the snapshot describes its result.
	rendering atomic.Bool

	// The rest belongs to the pass, of which a set has one at a time.
	desire    desire
	ledger    apply.Ledger
	rollouts  rollout.Cache
	verdicts  verdictCache
	refreshed refreshed
	// last is nil unless the next pass may follow it.
	last *lastPass
	// newest is the set as the API server last returned it, while the cache may be older.
	newest *argo.ApplicationSet
	// relisted says that the cache has listed the set anew since then.
	relisted bool

	// status has every entry. It is nil until it was read from the cluster.
	status  *appsetstatus.Status
	reports map[string]*appsetstatus.ApplicationSetReport
	// announced is the status that Events have told of.
	announced appsetstatus.Status
	// unpublished marks a status that must be stored without delay.
	unpublished bool
	// restUntil spaces the passes of a large set, quietUntil its status writes, and shardsQuietUntil those of its shards.
	restUntil, quietUntil, shardsQuietUntil time.Time
	// shardsBehind says that the stored shards are known to lack changes.
	shardsBehind  bool
	outdatedDelay time.Duration
}

// inbox holds what event handlers have to tell the next pass.
type inbox struct {
	mutex sync.Mutex
	mail  mail
	// changedApplications and replan wait for a pass that goes ahead, unlike the mail.
	changedApplications map[string]bool
	replan              bool
	// change is the last edit of the set that was noticed, so that sets edited together can share one ref listing.
	changeVersion string
	changeAt      time.Time
	cancelPass    context.CancelFunc
}

type mail struct {
	// regenerate asks for the generators to run, with no answer of a source from before readAfter.
	regenerate bool
	readAfter  time.Time
	// lostReports were deleted.
	lostReports []string
	relisted    bool
}

func (i *inbox) regenerate(readAfter time.Time) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.mail.regenerate, i.mail.readAfter = true, latest(i.mail.readAfter, readAfter)
}

func (i *inbox) reportLost(name string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.mail.lostReports, i.replan = append(i.mail.lostReports, name), true
}

func (i *inbox) noticeRelist() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.mail.relisted, i.replan = true, true
}

func (i *inbox) noticeApplication(name string) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.changedApplications == nil {
		i.changedApplications = map[string]bool{}
	}
	i.changedApplications[name] = true
}

// askToReplan keeps the next pass from following the last.
func (i *inbox) askToReplan() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.replan = true
}

func (i *inbox) takeChanges() (applications map[string]bool, replan bool) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	applications, replan = i.changedApplications, i.replan
	i.changedApplications, i.replan = nil, false
	return applications, replan
}

func (i *inbox) take() mail {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	taken := i.mail
	i.mail = mail{}
	return taken
}

func (i *inbox) noticeChange(set *argo.ApplicationSet) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.changeVersion, i.changeAt = set.ResourceVersion, time.Now()
}

// changedAt returns a time at which this version of the set already existed.
func (i *inbox) changedAt(set *argo.ApplicationSet) time.Time {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.changeVersion == set.ResourceVersion {
		return i.changeAt
	}
	return time.Now()
}

// interruptible returns a context for a pass that ends when interrupt is called.
func (i *inbox) interruptible(ctx context.Context) (context.Context, context.CancelFunc) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	ctx, i.cancelPass = context.WithCancel(ctx)
	return ctx, i.cancelPass
}

// interrupt stops a pass that is writing what the set no longer asks for.
func (i *inbox) interrupt() {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.cancelPass != nil {
		i.cancelPass()
	}
}

// states has the state of each set.
type states struct {
	mutex sync.Mutex
	sets  map[types.NamespacedName]*setState
}

// of returns the state of a set, which is new if an earlier set had the same name.
func (s *states) of(set *argo.ApplicationSet) *setState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	key := types.NamespacedName{Namespace: set.Namespace, Name: set.Name}
	if state := s.sets[key]; state != nil && state.uid == set.UID {
		return state
	}
	if s.sets == nil {
		s.sets = map[types.NamespacedName]*setState{}
	}
	s.sets[key] = &setState{uid: set.UID}
	return s.sets[key]
}

func (s *states) find(key types.NamespacedName) *setState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.sets[key]
}

func (s *states) forget(key types.NamespacedName) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.sets, key)
}

func (s *states) all() map[types.NamespacedName]*setState {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return maps.Clone(s.sets)
}

// eachWaitingForName visits the sets that want the name of an Application that they do not own.
func (s *states) eachWaitingForName(visit func(types.NamespacedName, *setState)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for key, state := range s.sets {
		if last := state.snapshot.Load(); last == nil || last.wantsAnothersName {
			visit(key, state)
		}
	}
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// earliest returns the first of the times that are not zero.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
