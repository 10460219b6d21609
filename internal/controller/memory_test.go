package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALargeHeapGrowsByLessOfItself(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 100, 10: 100, 48: 50, 80: 40, 200: 20, 4000: 10} {
		assert.Equal(t, want, growthPercent(liveMiB<<20), "%d MiB", liveMiB)
	}
}
