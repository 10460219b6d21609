package intpercent

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]int{"0": 0, "25": 25, "0%": 0, "10%": 1, "100%": 19, "250%": 19} {
		value, ok := Parse(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, value.Of(19), text)
		assert.Equal(t, text == "250%", value.OverWhole(), text)
	}
	for _, text := range []string{"", "%", "-1", "-1%", "2.5%", "1%%", " 1", "many", "99999999999"} {
		_, ok := Parse(text)
		assert.False(t, ok, text)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("10%")
	f.Fuzz(func(t *testing.T, text string) {
		if value, ok := Parse(text); ok {
			assert.GreaterOrEqual(t, value.Of(1000), 0)
		}
	})
}
