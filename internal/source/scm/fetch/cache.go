package fetch

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/lru"
)

// cache keeps the latest reply to each request within a budget of bytes, and the requests that are under way.
type cache struct {
	mutex         sync.Mutex
	entries       *lru.Cache // of *entry by digest
	bytes, budget int
	flights       map[digest]*flight
}

type entry struct {
	reply *Reply
	// askedAt is zero once the reply is good only for a conditional request.
	askedAt time.Time
}

type flight struct {
	askedAt time.Time
	done    chan struct{}
	reply   *Reply
	err     error
}

func newCache(budget int) *cache {
	c := &cache{budget: budget, flights: map[digest]*flight{}}
	c.entries = lru.NewWithEvictionFunc(0, func(_ lru.Key, evicted any) { c.bytes -= evicted.(*entry).reply.size() })
	return c
}

// get returns a reply that was not asked for before notBefore. If there is none, not even under way, it calls ask with
// the older reply, or nil.
func (c *cache) get(ctx context.Context, key digest, notBefore, now time.Time, ask func(*Reply) (*Reply, error)) (entry, error) {
	if err := ctx.Err(); err != nil {
		return entry{}, err
	}
	c.mutex.Lock()
	kept := c.lookUp(key)
	if !kept.askedAt.Before(notBefore) {
		defer c.mutex.Unlock()
		return *kept, nil
	}
	current := c.flights[key]
	if current == nil || current.askedAt.Before(notBefore) {
		current = &flight{askedAt: now, done: make(chan struct{})}
		c.flights[key] = current
		go func() {
			current.reply, current.err = ask(kept.reply)
			c.land(key, current)
		}()
	}
	c.mutex.Unlock()

	select {
	case <-current.done:
		return entry{current.reply, current.askedAt}, current.err
	case <-ctx.Done():
		return entry{}, ctx.Err()
	}
}

// lookUp returns an empty entry for an unknown key.
func (c *cache) lookUp(key digest) *entry {
	if kept, ok := c.entries.Get(key); ok {
		return kept.(*entry)
	}
	return &entry{}
}

func (c *cache) land(key digest, landed *flight) {
	defer close(landed.done)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.flights[key] != landed {
		return // A later request has taken its place.
	}
	delete(c.flights, key)
	if landed.err != nil {
		c.lookUp(key).askedAt = time.Time{}
		return
	}
	c.entries.Remove(key)
	size := landed.reply.size()
	if size > c.budget/2 {
		return
	}
	c.entries.Add(key, &entry{reply: landed.reply, askedAt: landed.askedAt})
	c.bytes += size
	for c.bytes > c.budget {
		c.entries.RemoveOldest()
	}
}

func (c *cache) expire(key digest) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.lookUp(key).askedAt = time.Time{}
}
