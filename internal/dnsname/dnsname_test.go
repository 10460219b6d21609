package dnsname

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	assert.Equal(t, "a--b.c", Normalize("-A_Üb.c."))
	assert.Empty(t, Normalize("価格"))
	assert.Len(t, Normalize(strings.Repeat("a", 300)), 253)
	assert.Equal(t, "feature-uber-long", Slugify("Feature/ÜBER__long_branch", 20, true))
	assert.Equal(t, "feature-uber", Slugify("feature/uber_long", 12, true))
	assert.Equal(t, "feat", Slugify("feature/uber", 4, true))
	assert.Equal(t, "feature-ub", Slugify("feature/uber", 10, false))
}
