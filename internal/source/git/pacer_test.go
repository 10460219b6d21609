package git

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACrowdOfListingsWaitsForOneMoment(t *testing.T) {
	p, start := newPacer(), time.Unix(1_000_000, 0)
	for range listingBurst {
		assert.Zero(t, p.delay("busy", start))
	}
	assert.Equal(t, listingInterval, p.delay("busy", start))
	assert.Equal(t, listingInterval/2, p.delay("busy", start.Add(listingInterval/2)))
	assert.Zero(t, p.delay("quiet", start))
	assert.Zero(t, p.delay("busy", start.Add(3*listingInterval)))
}
