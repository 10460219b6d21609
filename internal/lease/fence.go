// Package lease keeps a replica from writing unless it is sure of its lease.
//
// Leader election alone does not: a process that was paused takes ten seconds to notice that it has a successor.
package lease

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"
)

const (
	// Duration is how long the other replicas leave a lease alone after they have seen it renewed.
	Duration = 15 * time.Second
	// RenewDeadline is how long its holder goes on writing. The rest of the duration is for the requests under way.
	RenewDeadline = 10 * time.Second
)

// ErrLapsed refuses a write, or a renewal that comes too late.
var ErrLapsed = errors.New("this replica is not sure of its lease")

// Fence is a lock for leader election that knows when it was last renewed. It serves one term of leadership.
type Fence struct {
	resourcelock.Interface
	Clock clock.PassiveClock

	mutex sync.Mutex
	// renewedAt is when the last renewal was sent, which is before anybody saw it. It is zero until the first.
	renewedAt time.Time
	released  bool
}

// Create implements [resourcelock.Interface].
func (f *Fence) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(ctx, record, f.Interface.Create)
}

// Update implements [resourcelock.Interface].
func (f *Fence) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return f.renew(ctx, record, f.Interface.Update)
}

func (f *Fence) renew(ctx context.Context, record resourcelock.LeaderElectionRecord, write func(context.Context, resourcelock.LeaderElectionRecord) error) error {
	sentAt := f.Clock.Now()
	f.mutex.Lock()
	// Another replica may have led in between, so all that this term remembers is suspect. It must end.
	ranOut := !f.renewedAt.IsZero() && f.age() >= Duration
	f.released = f.released || record.HolderIdentity != f.Identity()
	f.mutex.Unlock()
	if ranOut {
		return ErrLapsed
	}
	if err := write(ctx, record); err != nil {
		return err
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.renewedAt = sentAt
	return nil
}

// Check returns [ErrLapsed] unless the replica may write now.
func (f *Fence) Check() error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.renewedAt.IsZero() || f.released || f.age() >= RenewDeadline {
		return ErrLapsed
	}
	return nil
}

// age also asks the wall clock, since the monotonic one stands still while the machine is suspended.
func (f *Fence) age() time.Duration {
	now := f.Clock.Now()
	return max(now.Sub(f.renewedAt), now.Round(0).Sub(f.renewedAt))
}

// Guard returns a client that checks the fence at the last moment before each write, after any rate limit or retry
// delay. A nil Fence lets everything through.
func (f *Fence) Guard(client *http.Client) *http.Client {
	if f == nil {
		return client
	}
	guarded := *client
	guarded.Transport = guardedTransport{f, client.Transport}
	return &guarded
}

type guardedTransport struct {
	fence *Fence
	next  http.RoundTripper
}

func (t guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.fence.Check(); err != nil && request.Method != http.MethodGet {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	return t.next.RoundTrip(request)
}
