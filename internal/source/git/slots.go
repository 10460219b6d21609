package git

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/sourceerr"
)

const (
	// maxSessions bounds the runs of git against servers, each of which is up to three processes.
	maxSessions = 64
	// maxShare is for one server, and for one namespace other than Argo CD's. So neither can take all while it hangs.
	maxShare = 24
)

// slots admits sessions in the order of their arrival, passing over those whose share is used up.
type slots struct {
	mu                 sync.Mutex
	taken              int
	byServer, byTenant map[string]int
	waiting            []*slot
}

type slot struct {
	// tenant is empty for Argo CD's namespace.
	server, tenant string
	granted        chan struct{}
}

func newSlots() *slots { return &slots{byServer: map[string]int{}, byTenant: map[string]int{}} }

// take waits for a slot, which the caller must release.
func (s *slots) take(ctx context.Context, server, tenant string, patience time.Duration) (release func(), err error) {
	own := &slot{server: server, tenant: tenant, granted: make(chan struct{})}
	s.change(func() { s.waiting = append(s.waiting, own) })
	release = func() {
		s.change(func() {
			if i := slices.Index(s.waiting, own); i >= 0 {
				s.waiting = slices.Delete(s.waiting, i, i+1)
			} else {
				s.count(own, -1)
			}
		})
	}
	select {
	case <-own.granted:
		return release, nil
	case <-ctx.Done():
		err = context.Cause(ctx)
	case <-time.After(patience):
		err = sourceerr.Unavailable("the request waited for %s behind others to Git servers", patience)
	}
	release()
	return nil, err
}

// change makes a change under the lock, and then grants the slots that are free.
func (s *slots) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
	s.waiting = slices.DeleteFunc(s.waiting, func(next *slot) bool {
		free := s.taken < maxSessions && s.byServer[next.server] < maxShare && (next.tenant == "" || s.byTenant[next.tenant] < maxShare)
		if free {
			s.count(next, 1)
			close(next.granted)
		}
		return free
	})
}

func (s *slots) count(held *slot, by int) {
	s.taken += by
	if s.byServer[held.server] += by; s.byServer[held.server] == 0 {
		delete(s.byServer, held.server)
	}
	if s.byTenant[held.tenant] += by; s.byTenant[held.tenant] == 0 {
		delete(s.byTenant, held.tenant)
	}
}
