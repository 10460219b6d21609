package schedule

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestZeroIsNever(t *testing.T) {
	never, early, late := time.Time{}, time.Unix(1, 0), time.Unix(2, 0)
	assert.Equal(t, early, Earliest(never, late, never, early, never))
	assert.Zero(t, Earliest(never, never))
	assert.True(t, Reached(early, early))
	assert.False(t, Reached(late, early))
	assert.False(t, Reached(never, late))
}
