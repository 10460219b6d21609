// Package cache shares loads between callers, and keeps their results up to a number of bytes.
package cache

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/lru"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	// EntryOverhead is added to the size of each result.
	EntryOverhead = 512
	// failureLifetime spares a failing server one request per set, yet lets the next retry through.
	failureLifetime = 5 * time.Second
)

// Options adjust a Cache.
type Options struct {
	// MaxBytes bounds the results together. The least recently used are dropped first.
	MaxBytes int64
	// ForgetFailures gives a failure only to the callers that were waiting for it.
	ForgetFailures bool
	// FinishAbandoned lets a load go on when its last caller has left, so it must end by itself.
	FinishAbandoned bool
	// Now defaults to time.Now.
	Now func() time.Time
}

// Cache is safe for concurrent use. Its values are shared, and must not be changed.
type Cache struct {
	options Options

	mutex    sync.Mutex
	running  map[string]*load
	finished *lru.Cache // of *load by key
	bytes    int64
}

type load struct {
	started time.Time
	done    chan struct{}

	// The rest is guarded by the cache's mutex. The result is set before done is closed.
	waiters int
	cancel  context.CancelFunc
	ended   time.Time
	// value is that of an earlier load if this one has failed.
	value any
	bytes int64
	err   error
}

// Freshness says how early a load may have started for its value, or its failure, to count.
type Freshness struct {
	ValueAfter, FailureAfter time.Time
	// Unfinished admits the value only of a load that is still running.
	Unfinished bool
}

// Recent admits what was asked for no earlier than after, and a value only if that was within maxAge.
func Recent(after time.Time, maxAge time.Duration) Freshness {
	fresh := Freshness{ValueAfter: time.Now().Add(-maxAge), FailureAfter: after}
	if after.After(fresh.ValueAfter) {
		fresh.ValueAfter = after
	}
	return fresh
}

// New returns an empty cache.
func New(options Options) *Cache {
	if options.Now == nil {
		options.Now = time.Now
	}
	c := &Cache{options: options, running: map[string]*load{}}
	c.finished = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { c.bytes -= dropped.(*load).bytes + EntryOverhead })
	return c
}

// MaxBytes is that of [Options].
func (c *Cache) MaxBytes() int64 { return c.options.MaxBytes }

// Get returns the value of a key from a load that is fresh enough, finished or not, or else from the loader. That also
// returns the value's size. It is cancelled when the last caller that waits for it is.
func Get[V any](ctx context.Context, c *Cache, key string, fresh Freshness, loader func(context.Context) (V, int64, error)) (V, error) {
	var none V
	for {
		l, own := c.join(ctx, key, fresh, func(ctx context.Context) (any, int64, error) { return loader(ctx) })
		select {
		case <-l.done:
		case <-ctx.Done():
			c.leave(key, l)
			return none, ctx.Err()
		}
		if l.err == nil {
			return l.value.(V), nil
		}
		if own || !l.started.Before(fresh.FailureAfter) {
			return none, l.err
		}
	}
}

// Peek returns the last value that was loaded or put, whenever that was.
func Peek[V any](c *Cache, key string) (value V, ok bool) {
	if l := c.lastFinished(key); l != nil {
		value, ok = l.value.(V)
	}
	return value, ok
}

// Has reports whether Get would share a load.
func (c *Cache) Has(key string, fresh Freshness) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.find(key, fresh) != nil
}

// Put keeps a value that never changes. Only Peek returns it.
func (c *Cache) Put(key string, value any, bytes int64) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.keep(key, &load{value: value, bytes: bytes})
}

// Expire leaves the value of a key to Peek alone.
func (c *Cache) Expire(key string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if l := c.lastFinished(key); l != nil {
		c.keep(key, &load{value: l.value, bytes: l.bytes})
	}
}

func (c *Cache) lastFinished(key string) *load {
	found, _ := c.finished.Get(key)
	l, _ := found.(*load)
	return l
}

// find returns a load that is fresh enough, or nil.
func (c *Cache) find(key string, fresh Freshness) *load {
	switch l := c.lastFinished(key); {
	case l == nil || l.done == nil:
	case l.err == nil && !fresh.Unfinished && !l.started.Before(fresh.ValueAfter):
		return l
	case l.err != nil && !c.options.ForgetFailures && !l.started.Before(fresh.FailureAfter) && c.options.Now().Sub(l.ended) < failureLifetime:
		return l
	}
	if l := c.running[key]; l != nil && !l.started.Before(fresh.ValueAfter) {
		return l
	}
	return nil
}

type anyLoader func(context.Context) (value any, bytes int64, err error)

// join returns a load that is fresh enough, or else starts one of the caller's own.
func (c *Cache) join(ctx context.Context, key string, fresh Freshness, loader anyLoader) (l *load, own bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if l = c.find(key, fresh); l != nil {
		l.waiters++
		return l, false
	}
	l = &load{started: c.options.Now(), done: make(chan struct{}), waiters: 1}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	c.running[key] = l
	go c.run(ctx, key, l, loader)
	return l, true
}

// leave ends a load that nobody waits for any more. Its failure is not kept.
func (c *Cache) leave(key string, l *load) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if l.waiters--; l.waiters > 0 || c.options.FinishAbandoned || l.cancel == nil {
		return
	}
	l.cancel()
	if c.running[key] == l {
		delete(c.running, key)
	}
}

func (c *Cache) run(ctx context.Context, key string, l *load, loader anyLoader) {
	value, bytes, err := callSafely(ctx, loader)
	c.mutex.Lock()
	defer c.mutex.Unlock()
	defer close(l.done)
	l.cancel()
	l.cancel = nil // It would keep the values of the caller's context in memory.
	l.ended, l.err = c.options.Now(), err
	if err == nil {
		l.value, l.bytes = value, bytes
	} else if earlier := c.lastFinished(key); earlier != nil {
		l.value, l.bytes = earlier.value, earlier.bytes
	}
	if c.running[key] == l { // Otherwise a later load has taken its place.
		delete(c.running, key)
		c.keep(key, l)
	}
}

// callSafely keeps a parser's panic over one source's data from ending the process: no caller's recovery reaches here.
func callSafely(ctx context.Context, loader anyLoader) (value any, bytes int64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "the source's data could not be parsed: %v", cause)
		}
	}()
	return loader(ctx)
}

func (c *Cache) keep(key string, l *load) {
	c.finished.Remove(key)
	if l.bytes+EntryOverhead > c.options.MaxBytes {
		return
	}
	c.finished.Add(key, l)
	for c.bytes += l.bytes + EntryOverhead; c.bytes > c.options.MaxBytes; {
		c.finished.RemoveOldest()
	}
}
