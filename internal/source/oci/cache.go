package oci

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"k8s.io/utils/lru"
)

const (
	// failureLifetime spares a failing registry one request for each set, yet lets the next retry through.
	failureLifetime = 5 * time.Second
	entryOverhead   = 1024
)

// cache shares loads between callers, and keeps their results up to a size, dropping the least recently used.
type cache[V any] struct {
	loads    singleflight.Group
	sizeOf   func(V) int64
	maxBytes int64

	// mu is held for every change of results, so that bytes is their sum.
	mu      sync.Mutex
	results *lru.Cache
	bytes   int64
}

type result[V any] struct {
	value          V
	err            error
	started, ended time.Time
	bytes          int64
}

// freshness says how early a load may have started for its value, or its failure, to count.
type freshness struct {
	valueAfter, failureAfter time.Time
}

func (r *result[V]) suits(fresh freshness) bool {
	if r.err != nil {
		return !r.started.Before(fresh.failureAfter) && time.Since(r.ended) < failureLifetime
	}
	return !r.started.Before(fresh.valueAfter)
}

func newCache[V any](maxBytes int64, sizeOf func(V) int64) *cache[V] {
	c := &cache[V]{sizeOf: sizeOf, maxBytes: maxBytes}
	c.results = lru.NewWithEvictionFunc(0, func(_ lru.Key, dropped any) { c.bytes -= dropped.(*result[V]).bytes })
	return c
}

// get returns the value of a key. The loader outlives a cancelled caller, since others may be waiting, so it must end
// by itself.
func (c *cache[V]) get(ctx context.Context, key string, fresh freshness, loader func(context.Context) (V, error)) (V, error) {
	asked := time.Now()
	for {
		done := c.loads.DoChan(key, func() (any, error) {
			if known, ok := c.results.Get(key); ok && known.(*result[V]).suits(fresh) {
				return known, nil
			}
			return c.load(context.WithoutCancel(ctx), key, loader), nil
		})
		select {
		case shared := <-done:
			if r := shared.Val.(*result[V]); r.suits(fresh) || !r.started.Before(asked) {
				return r.value, r.err
			}
		case <-ctx.Done():
			var none V
			return none, ctx.Err()
		}
	}
}

func (c *cache[V]) load(ctx context.Context, key string, loader func(context.Context) (V, error)) (r *result[V]) {
	r = &result[V]{started: time.Now(), bytes: entryOverhead}
	defer func() {
		if cause := recover(); cause != nil { // No caller's recovery reaches this goroutine.
			r.err = unavailable("the registry's reply could not be parsed: %v", cause)
		}
		r.ended = time.Now()
		c.store(key, r)
	}()
	if r.value, r.err = loader(ctx); r.err == nil {
		r.bytes += c.sizeOf(r.value)
	}
	return r
}

func (c *cache[V]) store(key string, r *result[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.results.Remove(key)
	c.results.Add(key, r)
	c.bytes += r.bytes
	for c.bytes > c.maxBytes && c.results.Len() > 1 {
		c.results.RemoveOldest()
	}
}
