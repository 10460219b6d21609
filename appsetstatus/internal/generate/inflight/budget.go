// Package inflight bounds the memory of all replies that are being read at once. A limit on each reply does not: a dozen
// sets that ask one broken server would each fill it.
package inflight

import (
	"context"
	"errors"
	"io"
	"slices"
)

// unit is the grain of the budget. The first of each reply is free, so a small reply never waits.
const unit = 1 << 20

// ErrNoRoom is the error of a read that was still waiting for other replies to end when its time ran out.
var ErrNoRoom = errors.New("the time ran out while other large replies were being read")

// Budget lets replies share half of what one may take. One reply at a time may grow beyond that, so they cannot all
// wait for each other.
type Budget struct {
	shared    chan struct{} // one for each unit in use
	overdraft chan struct{}
}

// NewBudget returns a budget for replies that their readers cut off at maxReplyBytes.
func NewBudget(maxReplyBytes int64) *Budget {
	return &Budget{shared: make(chan struct{}, max(0, maxReplyBytes/2/unit)), overdraft: make(chan struct{}, 1)}
}

// Claim is one reply's part of a budget. It is not safe for concurrent use.
type Claim struct {
	budget    *Budget
	read      int64
	units     int64
	overdrawn bool
}

// Claim returns an empty claim, which the caller must release.
func (b *Budget) Claim() *Claim { return &Claim{budget: b} }

// Meter returns a reader that pauses while the budget has no room for what it has read, or until ctx ends.
func (c *Claim) Meter(ctx context.Context, reply io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		for !c.overdrawn && c.read > (1+c.units)*unit {
			if err := c.grow(ctx); err != nil {
				return 0, err
			}
		}
		n, err := reply.Read(p[:min(len(p), unit)])
		c.read += int64(n)
		return n, err
	})
}

func (c *Claim) grow(ctx context.Context) error {
	// A select picks at random, and the overdraft is the last resort.
	select {
	case c.budget.shared <- struct{}{}:
		c.units++
		return nil
	default:
	}
	select {
	case c.budget.shared <- struct{}{}:
		c.units++
	case c.budget.overdraft <- struct{}{}:
		// The units go back, so that others go on even if this reply hangs.
		c.Release()
		c.overdrawn = true
	case <-ctx.Done():
		return ErrNoRoom
	}
	return nil
}

// Release gives the claim's room to other replies.
func (c *Claim) Release() {
	for ; c.units > 0; c.units-- {
		<-c.budget.shared
	}
	if c.overdrawn {
		c.overdrawn = false
		<-c.budget.overdraft
	}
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
