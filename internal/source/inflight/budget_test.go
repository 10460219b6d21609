package inflight

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const maxReply = 8 * unit

// take reads a reply of some size and, like a server that hangs, keeps the claim.
func take(ctx context.Context, budget *Budget, size int64) (*Claim, error) {
	claim := budget.Claim(nil)
	_, err := io.Copy(io.Discard, claim.Meter(ctx, bytes.NewReader(make([]byte, size))))
	return claim, err
}

func TestManyLargeRepliesAllEndWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const replies = 12
		budget := NewBudget(maxReply)
		var held atomic.Int64
		var readers sync.WaitGroup
		for range replies {
			readers.Go(func() {
				claim := budget.Claim(nil)
				defer claim.Release()
				defer held.Add(-maxReply)
				reply := claim.Meter(t.Context(), bytes.NewReader(make([]byte, maxReply)))
				for range maxReply / (unit / 4) {
					n, err := io.CopyN(io.Discard, reply, unit/4)
					assert.NoError(t, err)
					assert.LessOrEqual(t, held.Add(n), int64(maxReply*3/2+replies*unit*5/4))
					time.Sleep(time.Second)
				}
			})
		}
		readers.Wait()
		assert.Empty(t, budget.holders)
		assert.EqualValues(t, maxReply/2/unit, budget.freeUnits)
	})
}

func TestRepliesThatHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		budget := NewBudget(maxReply)
		largest, err := take(ctx, budget, maxReply)
		require.NoError(t, err, "alone, a reply may be as large as its limit")
		_, err = take(ctx, budget, unit+maxReply/2)
		require.NoError(t, err, "the largest leaves the shared half to others")
		_, err = take(ctx, budget, unit)
		require.NoError(t, err, "a small reply needs no room")

		_, err = take(ctx, budget, 2*unit)
		require.ErrorIs(t, err, ErrNoRoom)

		time.AfterFunc(time.Minute, largest.Release)
		_, err = take(t.Context(), budget, maxReply)
		require.NoError(t, err, "a release wakes who waits")
	})
}

// stalling sends some bytes, and then a byte now and then until it is aborted.
func stalling(ctx context.Context, size int) io.Reader {
	return io.MultiReader(bytes.NewReader(make([]byte, size)), readerFunc(func([]byte) (int, error) {
		select {
		case <-time.After(patience / 3):
			return 1, nil
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}))
}

func TestASmallReplyTakesTheRoomOfAStalledOne(t *testing.T) {
	for _, stalledAt := range []int{3 * unit / 2, 20 * unit, 60 * unit} {
		synctest.Test(t, func(t *testing.T) {
			budget := NewBudget(64 * unit)
			var evicted atomic.Int32
			for range 33 {
				go func() {
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					claim := budget.Claim(cancel)
					defer claim.Release()
					if _, err := io.Copy(io.Discard, claim.Meter(ctx, stalling(ctx, stalledAt))); errors.Is(err, ErrStalled) {
						evicted.Add(1)
					}
				}()
			}
			time.Sleep(time.Minute)
			before := evicted.Load()
			ctx, cancel := context.WithTimeout(t.Context(), patience/2)
			defer cancel()
			claim, err := take(ctx, budget, 5*unit)
			require.NoError(t, err, "beside replies that stall after %d bytes", stalledAt)
			claim.Release()
			synctest.Wait()
			assert.LessOrEqual(t, evicted.Load()-before, int32(4), "no more are ended than the small one needs")
		})
	}
}

func TestReadAll(t *testing.T) {
	for _, size := range []int{1, unit - 1, unit, unit + 1, 3 * unit} {
		reply := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{}).Read(reply)
		got, err := ReadAll(iotest.DataErrReader(bytes.NewReader(reply)))
		require.NoError(t, err)
		assert.True(t, bytes.Equal(reply, got), "%d bytes", size) //nolint:testifylint // A diff of megabytes helps nobody.

		broken := errors.New("broken")
		_, err = ReadAll(io.MultiReader(bytes.NewReader(reply), iotest.ErrReader(broken)))
		require.ErrorIs(t, err, broken, "%d bytes", size)
	}
}
