// Package inflight bounds the memory of all replies that are being read at once. A limit on each reply does not: a dozen
// sets that ask one broken server would each fill it.
package inflight

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// unit is the grain of the budget. The first of each reply is free.
	unit = 1 << 20
	// smallShare is the part of the largest reply up to which one counts as small.
	smallShare = 4
	// patience is how long a server may take over one unit while a small reply needs its room.
	patience = time.Second
)

var (
	// ErrNoRoom is the error of a read that was still waiting for other replies to end when its time ran out.
	ErrNoRoom = errors.New("the time ran out while other large replies were being read")
	// ErrStalled is the error of a read that had to give its room to a small reply.
	ErrStalled = errors.New("a large reply stalled while a smaller one needed its memory")
)

// Budget lets replies share half of what one may take. One reply at a time may grow beyond that, so they cannot all
// wait for each other. Small replies get room first, and take it from those whose servers have stalled.
type Budget struct {
	smallBytes int64

	mutex        sync.Mutex
	freeUnits    int64
	overdrawn    *Claim
	holders      map[*Claim]bool
	smallWaiting int
	// changed is closed and replaced when a waiting claim should look again.
	changed chan struct{}
}

// NewBudget returns a budget for replies that their readers cut off at maxReplyBytes.
func NewBudget(maxReplyBytes int64) *Budget {
	return &Budget{
		smallBytes: maxReplyBytes / smallShare, freeUnits: maxReplyBytes / 2 / unit,
		holders: map[*Claim]bool{}, changed: make(chan struct{}),
	}
}

// Claim is one reply's part of a budget. It is not safe for concurrent use.
type Claim struct {
	budget *Budget
	abort  func()
	read   int64

	// The budget's mutex guards the rest.
	units int64
	// progressedAt is when the reply last got room or ended a unit, and zero while it waits for room.
	progressedAt time.Time
	evicted      bool
}

// Claim returns an empty claim, which the caller must release. If the reply stalls, the budget may call abort, which must
// make a blocked read of it fail. With nil, the reply keeps its room.
func (b *Budget) Claim(abort func()) *Claim { return &Claim{budget: b, abort: abort} }

// Meter returns a reader that pauses while the budget has no room for what it has read, or until ctx ends.
func (c *Claim) Meter(ctx context.Context, reply io.Reader) io.Reader {
	covered := int64(unit)
	return readerFunc(func(p []byte) (int, error) {
		for ; c.read > covered; covered += unit {
			if err := c.grow(ctx); err != nil {
				return 0, c.explain(err)
			}
		}
		n, err := reply.Read(p[:min(len(p), unit)])
		c.read += int64(n)
		if err != nil && !errors.Is(err, io.EOF) {
			err = c.explain(err)
		}
		return n, err
	})
}

func (c *Claim) explain(err error) error {
	c.budget.mutex.Lock()
	defer c.budget.mutex.Unlock()
	if c.evicted {
		return ErrStalled
	}
	return err
}

// grow waits for room for one more unit.
func (c *Claim) grow(ctx context.Context) error {
	b := c.budget
	isSmall := c.read <= b.smallBytes
	b.mutex.Lock()
	defer b.mutex.Unlock()
	c.progressedAt = time.Time{}
	if isSmall {
		b.smallWaiting++
		defer func() {
			b.smallWaiting--
			b.announce()
		}()
	}
	for !c.take(isSmall) {
		var lookAgain <-chan time.Time
		if isSmall {
			b.evictOneStalled()
			lookAgain = time.After(patience / 10)
		}
		changed := b.changed
		b.mutex.Unlock()
		select {
		case <-changed:
		case <-lookAgain:
		case <-ctx.Done():
		}
		b.mutex.Lock()
		if ctx.Err() != nil {
			return ErrNoRoom
		}
	}
	b.holders[c] = true
	c.progressedAt = time.Now()
	return nil
}

func (c *Claim) take(isSmall bool) bool {
	switch b := c.budget; {
	case b.overdrawn == c:
	case !isSmall && b.smallWaiting > 0:
		return false
	case b.freeUnits > 0:
		b.freeUnits--
		c.units++
	case b.overdrawn == nil:
		// The units go back, so that others go on even if this reply hangs.
		c.giveBack()
		b.overdrawn = c
	default:
		return false
	}
	return true
}

// evictOneStalled ends the reply that has stalled the longest, unless one that was ended has yet to leave.
func (b *Budget) evictOneStalled() {
	var stalled *Claim
	since := time.Now().Add(-patience)
	for holder := range b.holders {
		if holder.evicted {
			return
		}
		if holder.abort != nil && !holder.progressedAt.IsZero() && holder.progressedAt.Before(since) {
			stalled = holder
			since = holder.progressedAt
		}
	}
	if stalled != nil {
		stalled.evicted = true
		stalled.abort()
	}
}

func (b *Budget) announce() {
	close(b.changed)
	b.changed = make(chan struct{})
}

// Release gives the claim's room to other replies.
func (c *Claim) Release() {
	c.budget.mutex.Lock()
	defer c.budget.mutex.Unlock()
	if c.budget.holders[c] {
		c.giveBack()
	}
}

func (c *Claim) giveBack() {
	b := c.budget
	b.freeUnits += c.units
	c.units = 0
	if b.overdrawn == c {
		b.overdrawn = nil
	}
	delete(b.holders, c)
	b.announce()
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// ReadAll is like [io.ReadAll], which takes over twice the size of a reply even when that ends in an error.
func ReadAll(reply io.Reader) ([]byte, error) {
	var chunks [][]byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(reply, unit))
		if err != nil {
			return nil, err
		}
		if chunks = append(chunks, chunk); len(chunk) < unit {
			return slices.Concat(chunks...), nil
		}
	}
}
