package git

import (
	"container/list"
	"context"
	"sync"
	"time"
)

const (
	// failureLifetime spares a failing server one request per set, yet lets the next retry through.
	failureLifetime = 5 * time.Second
	entryOverhead   = 512
)

// cache shares loads between callers, and keeps their results up to a size, dropping the least recently used.
type cache struct {
	mu              sync.Mutex
	loads           map[string]*load
	finished        list.List // Of *load, the most recently used first.
	bytes, maxBytes int64
}

type load struct {
	key     string
	started time.Time
	done    chan struct{}

	// The rest is guarded by the cache's lock. The result is set before done is closed.
	waiters int
	cancel  context.CancelFunc
	ended   time.Time
	value   any
	err     error
	bytes   int64
	element *list.Element
}

// freshness says how early a load may have started for its value, or its failure, to count.
type freshness struct {
	valueAfter, failureAfter time.Time
	// unfinished admits the value only of a load that is still running.
	unfinished bool
}

func newCache(maxBytes int64) *cache {
	return &cache{loads: map[string]*load{}, maxBytes: maxBytes}
}

// cached returns the value of a key. The loader also returns the value's size. It is cancelled when the last caller
// that waits for it is.
func cached[V any](ctx context.Context, c *cache, key string, fresh freshness, loader func(context.Context) (V, int64, error)) (V, error) {
	var none V
	for {
		load, own := c.join(key, fresh)
		if own {
			loading, cancel := context.WithCancel(context.WithoutCancel(ctx))
			load.cancel = cancel // It is read only after this caller has left.
			go func() {
				defer cancel()
				c.run(load, func() (any, int64, error) { return loader(loading) })
			}()
		}
		select {
		case <-load.done:
		case <-ctx.Done():
			c.leave(load)
			return none, ctx.Err()
		}
		if load.err == nil {
			return load.value.(V), nil
		}
		if own || !load.started.Before(fresh.failureAfter) {
			return none, load.err
		}
	}
}

// join returns a load that suits the caller, or else a new one that the caller must run.
func (c *cache) join(key string, fresh freshness) (_ *load, own bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if current, ok := c.loads[key]; ok {
		if current.suits(fresh) {
			if current.element != nil {
				c.finished.MoveToFront(current.element)
			}
			current.waiters++
			return current, false
		}
		c.drop(current)
	}
	c.loads[key] = &load{key: key, started: time.Now(), done: make(chan struct{}), waiters: 1}
	return c.loads[key], true
}

// leave ends a load that nobody waits for any more. Its failure is not kept.
func (c *cache) leave(l *load) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if l.waiters--; l.waiters > 0 || !l.ended.IsZero() {
		return
	}
	l.cancel()
	if c.loads[l.key] == l {
		c.drop(l)
	}
}

// has reports whether a caller would share a load.
func (c *cache) has(key string, fresh freshness) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	current, ok := c.loads[key]
	return ok && current.suits(fresh)
}

func (l *load) suits(fresh freshness) bool {
	if l.err != nil {
		return !l.started.Before(fresh.failureAfter) && time.Since(l.ended) < failureLifetime
	}
	if fresh.unfinished {
		return l.ended.IsZero()
	}
	return !l.started.Before(fresh.valueAfter)
}

// peek returns a value that has been loaded, whenever that was.
func peek[V any](c *cache, key string) (value V, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	current := c.loads[key]
	if current == nil || current.element == nil || current.err != nil {
		return value, false
	}
	c.finished.MoveToFront(current.element)
	return current.value.(V), true
}

// put keeps a value that never changes.
func (c *cache) put(key string, value any, bytes int64) {
	if load, own := c.join(key, freshness{}); own {
		c.run(load, func() (any, int64, error) { return value, bytes, nil })
	}
}

func (c *cache) run(l *load, loader func() (any, int64, error)) {
	value, bytes, err := survive(loader)
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(l.done)
	if err != nil {
		value, bytes = nil, 0
	}
	l.ended, l.value, l.err, l.bytes = time.Now(), value, err, bytes+entryOverhead
	if c.loads[l.key] != l {
		return
	}
	if l.bytes > c.maxBytes {
		c.drop(l)
		return
	}
	l.element = c.finished.PushFront(l)
	c.bytes += l.bytes
	for c.bytes > c.maxBytes {
		c.drop(c.finished.Back().Value.(*load))
	}
}

// survive keeps a parser's panic over one repository's data from ending the process: no caller's recovery reaches here.
func survive(loader func() (any, int64, error)) (value any, bytes int64, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = unavailable("the repository's data could not be parsed: %v", cause)
		}
	}()
	return loader()
}

func (c *cache) drop(l *load) {
	delete(c.loads, l.key)
	if l.element != nil {
		c.finished.Remove(l.element)
		c.bytes -= l.bytes
	}
}
