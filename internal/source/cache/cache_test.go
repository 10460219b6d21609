package cache

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func newCache(maxBytes int64) *Cache { return New(Options{MaxBytes: maxBytes}) }

func TestALoadEndsWithItsLastCallerAndLeavesNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, ended := newCache(1<<20), make(chan struct{})
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Get(impatient, c, "key", Freshness{}, func(ctx context.Context) (string, int64, error) {
			<-ctx.Done()
			close(ended)
			return "", 0, ctx.Err()
		})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		<-ended
		synctest.Wait()
		value, err := Get(t.Context(), c, "key", Freshness{}, func(context.Context) (string, int64, error) { return "value", 0, nil })
		require.NoError(t, err)
		assert.Equal(t, "value", value)
	})
}

func TestALoadOutlivesACancelledCallerWhileAnotherWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := newCache(1<<20), 0
		slow := func(ctx context.Context) (string, int64, error) {
			loads++
			time.Sleep(time.Minute)
			return "value", 0, ctx.Err()
		}
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		go func() {
			_, err := Get(impatient, c, "key", Freshness{}, slow)
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		}()
		synctest.Wait()
		value, err := Get(t.Context(), c, "key", Freshness{}, slow)
		require.NoError(t, err)
		assert.Equal(t, "value", value)
		assert.Equal(t, 1, loads)
	})
}

func TestCacheSharesAFailureBrieflyAndOnlyIfItIsRecentEnough(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, loads := newCache(1<<20), 0
		get := func(after time.Time) error {
			_, err := Get(t.Context(), c, "key", Freshness{FailureAfter: after}, func(context.Context) (int, int64, error) {
				loads++
				time.Sleep(time.Second)
				return 0, 0, fmt.Errorf("load %d", loads)
			})
			return err
		}
		require.EqualError(t, get(time.Time{}), "load 1")
		require.EqualError(t, get(time.Time{}), "load 1")
		require.EqualError(t, get(time.Now()), "load 2")
		time.Sleep(failureLifetime)
		go func() { assert.EqualError(t, get(time.Time{}), "load 3") }()
		time.Sleep(time.Second / 2)
		require.EqualError(t, get(time.Now()), "load 4")
	})
}

func TestCacheDropsTheLeastRecentlyUsedAndSurvivesAPanic(t *testing.T) {
	c, loaded := newCache(2*(100+EntryOverhead)), ""
	for _, key := range []string{"a", "b", "a", "c", "a", "b"} {
		_, err := Get(t.Context(), c, key, Freshness{}, func(context.Context) (int, int64, error) {
			loaded += key
			return 0, 100, nil
		})
		require.NoError(t, err)
		require.LessOrEqual(t, c.bytes, c.MaxBytes())
	}
	assert.Equal(t, "abcb", loaded)
	_, err := Get(t.Context(), c, "d", Freshness{}, func(context.Context) (int, int64, error) { panic("bad pack") })
	assert.Equal(t, appsetstatus.ReasonSourceUnavailable, appsetstatus.FailedWith(err, "").Reason)
	assert.ErrorContains(t, err, "bad pack")
}

func TestAValueThatIsOutOfDateIsLeftToPeek(t *testing.T) {
	c := New(Options{MaxBytes: 1 << 20, ForgetFailures: true})
	get := func(fresh Freshness, value string, err error) string {
		value, _ = Get(t.Context(), c, "key", fresh, func(context.Context) (string, int64, error) { return value, 1, err })
		return value
	}
	peek := func() string {
		value, _ := Peek[string](c, "key")
		return value
	}
	require.Equal(t, "first", get(Freshness{}, "first", nil))
	c.Expire("key")
	assert.Equal(t, "first", peek())
	require.Equal(t, "second", get(Freshness{}, "second", nil))

	require.Empty(t, get(Freshness{Unfinished: true}, "", assert.AnError))
	assert.Equal(t, "second", peek())
	assert.Equal(t, "third", get(Freshness{}, "third", nil))
	assert.EqualValues(t, 1+EntryOverhead, c.bytes)
}
