package git

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// Each set that is edited or refreshed needs a listing that began afterwards. When hundreds of one repository come one
// after the other, they wait a moment and share one.
const (
	listingBurst    = 8
	listingInterval = time.Second
	pacedRemotes    = 1024
)

// pacer spaces the listings of each repository.
type pacer struct {
	mu    sync.Mutex
	paces *lru.Cache
}

type pace struct {
	*rate.Limiter
	// next is when the listing begins that callers are waiting for.
	next time.Time
}

func newPacer() *pacer { return &pacer{paces: lru.New(pacedRemotes)} }

// delay returns how long to wait before a listing. All that wait are told the same moment.
func (p *pacer) delay(key string, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, _ := p.paces.Get(key)
	current, _ := known.(*pace)
	if current == nil {
		current = &pace{Limiter: rate.NewLimiter(rate.Every(listingInterval), listingBurst)}
		p.paces.Add(key, current)
	}
	if !current.next.After(now) {
		current.next = now.Add(current.ReserveN(now, 1).DelayFrom(now))
	}
	return current.next.Sub(now)
}

func (p *pacer) wait(ctx context.Context, key string) error {
	select {
	case <-time.After(p.delay(key, time.Now())):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
