package simulator

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/appsetstatus/appsetstatus/internal/lease"
)

// election behaves as client-go's does, whose clock cannot be replaced.
type election struct {
	leaseName   string
	fence       *lease.Fence
	leading     bool
	transitions int
	tickAt      time.Time
	// observed is the record as it was first seen at observedAt.
	observed   resourcelock.LeaderElectionRecord
	observedAt time.Time
	// failingSince is zero while a leader's renewals succeed.
	failingSince time.Time
}

func (t *term) tick() {
	w := t.world
	t.tickAt = w.now.Add(2 * time.Second)
	switch {
	case t.acquireOrRenew():
		t.failingSince = time.Time{}
		if !t.leading {
			t.transitions = w.api.leases[t.leaseName].LeaderTransitions
			t.lead()
		}
	case !t.leading:
	case t.failingSince.IsZero():
		t.failingSince = w.now
	case w.Since(t.failingSince) >= lease.RenewDeadline:
		w.note("%s has lost the lease", t.name)
		cutOff := t.cutOff
		t.start()
		t.cutOff = cutOff
	}
}

func (t *term) acquireOrRenew() bool {
	if t.cutOff {
		return false
	}
	w := t.world
	record := w.api.leases[t.leaseName]
	if record != t.observed {
		t.observed = record
		t.observedAt = w.now
	}
	if record.HolderIdentity != t.identity() {
		if record.HolderIdentity != "" && w.Since(t.observedAt) < leaseDuration {
			return false
		}
		record.LeaderTransitions++
	}
	record.HolderIdentity = t.identity()
	record.RenewTime = metav1.NewTime(w.now)
	return t.fence.Update(t.ctx, record) == nil
}

// stop shuts a replica down in good order, which releases its lease.
func (r *replica) stop() {
	if t := r.term; t != nil && t.leading && !r.paused && !r.cutOff && r.world.api.holdsLease(r) {
		_ = t.fence.Update(t.ctx, resourcelock.LeaderElectionRecord{LeaderTransitions: t.transitions})
	}
	r.kill()
}

type lock struct {
	resourcelock.Interface
	term *term
}

func (l lock) Identity() string { return l.term.identity() }

func (l lock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	l.term.world.api.leases[l.term.leaseName] = record
	return nil
}
