package appsetstatus

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReasoned(t *testing.T) {
	for _, no := range []string{"", " ", "false", "False", "NO", "no\n", "oFF", "0"} {
		assert.Empty(t, Reasoned(no), "%q", no)
	}
	for _, yes := range []string{"true", "no power", "office move", "0042"} {
		assert.Equal(t, yes, Reasoned(yes))
	}
}
