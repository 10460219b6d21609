package inflight

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const unit = 1 << 20

func TestTheLargestReplyLosesItsRoom(t *testing.T) {
	budget := NewBudget(20*unit, assert.AnError)
	failed, claims := map[int]error{}, map[int]*Claim{}
	for _, size := range []int{7, 9, 6, 3, 1} {
		claims[size] = budget.Claim(func(err error) { failed[size] = err })
		_, err := claims[size].Write(make([]byte, size*unit))
		require.NoError(t, err)
	}
	assert.Equal(t, map[int]error{9: assert.AnError}, failed)
	_, err := claims[9].Write([]byte("more"))
	require.ErrorIs(t, err, assert.AnError)

	for _, claim := range claims {
		claim.Release()
	}
	assert.Empty(t, budget.claims)
	assert.Zero(t, budget.bytes)
}

func TestNoCrowdOfSmallRepliesFails(t *testing.T) {
	budget, reply := NewBudget(1, assert.AnError), make([]byte, freeBytes)
	for range 1000 {
		_, err := budget.Claim(func(err error) { t.Error(err) }).Write(reply)
		require.NoError(t, err)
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
