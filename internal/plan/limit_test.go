package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimit(t *testing.T) {
	for text, mostOf50 := range map[string]int{"": 25, "auto": 25, "off": 50, "0": 0, "7": 7, "0%": 0, "9%": 4, "10%": 5, "100%": 50} {
		limit, err := ParseLimit(text)
		require.NoError(t, err, text)
		for deletions := range 51 {
			assert.Equal(t, deletions > mostOf50, limit.exceeded(deletions, 50), "%q with %d deletions", text, deletions)
		}
	}
}

func FuzzAnUnreadableLimitAllowsNothing(f *testing.F) {
	for _, text := range []string{"ten", "-1", "101%", "5 %", "1.5", "%", "99999999999999999999", "3"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		limit, err := ParseLimit(text)
		assert.False(t, limit.exceeded(0, 1000))
		if err != nil {
			assert.True(t, limit.exceeded(1, 1000))
		}
	})
}
