// Package inflight bounds all replies that are being read at once. A limit on each reply does not: a dozen sets that ask
// one broken server would each fill it.
package inflight

import (
	"io"
	"slices"
	"sync"
)

// freeBytes is the start of each reply that does not count, so that no crowd of ordinary replies fails.
const freeBytes = 1 << 20

// Budget makes nobody wait: when it runs out the largest reply fails, so one that stalls or never ends cannot delay a
// smaller one.
type Budget struct {
	maxBytes int64
	crowded  error

	mutex sync.Mutex
	// claims has the bytes that count of each.
	claims map[*Claim]int64
	bytes  int64
}

// NewBudget returns a budget whose largest reply fails with crowded while all together have more than maxBytes.
func NewBudget(maxBytes int64, crowded error) *Budget {
	return &Budget{maxBytes: maxBytes, crowded: crowded, claims: map[*Claim]int64{}}
}

// Claim counts the bytes that are written to it as one reply. It is safe for concurrent use.
type Claim struct {
	budget *Budget
	fail   func(error)
	// read is guarded by the budget's mutex.
	read int64
}

// Claim returns an empty claim, which the caller must release. fail must end the reply, and must not block.
func (b *Budget) Claim(fail func(error)) *Claim {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	c := &Claim{budget: b, fail: fail}
	b.claims[c] = 0
	return c
}

// Release gives the claim's room to other replies.
func (c *Claim) Release() {
	c.budget.mutex.Lock()
	defer c.budget.mutex.Unlock()
	c.budget.drop(c)
}

func (b *Budget) drop(c *Claim) {
	b.bytes -= b.claims[c]
	delete(b.claims, c)
}

// Write fails once the claim has lost its room.
func (c *Claim) Write(data []byte) (int, error) {
	b := c.budget
	b.mutex.Lock()
	defer b.mutex.Unlock()
	before, open := b.claims[c]
	if !open {
		return 0, b.crowded
	}
	c.read += int64(len(data))
	b.claims[c] = max(c.read-freeBytes, 0)
	for b.bytes += b.claims[c] - before; b.bytes > b.maxBytes; {
		var largest *Claim
		for other, size := range b.claims {
			if size > b.claims[largest] {
				largest = other
			}
		}
		b.drop(largest)
		largest.fail(b.crowded)
	}
	return len(data), nil
}

// ReadAll is like [io.ReadAll], which takes over twice the size of a reply even when that ends in an error.
func ReadAll(reply io.Reader) ([]byte, error) {
	const chunkBytes = 1 << 20
	var chunks [][]byte
	for {
		chunk, err := io.ReadAll(io.LimitReader(reply, chunkBytes))
		if err != nil {
			return nil, err
		}
		if chunks = append(chunks, chunk); len(chunk) < chunkBytes {
			return slices.Concat(chunks...), nil
		}
	}
}
