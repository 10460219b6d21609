package fingerprint

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHexIsTheStartOfSHA256(t *testing.T) {
	assert.Equal(t, "ba7816bf8f01cfea", Hex("abc", 8))
}

func TestKeysTellPartsApart(t *testing.T) {
	assert.NotEqual(t, Key("ab", "c"), Key("a", "bc"))
	assert.NotEqual(t, Key([]string{"a"}, []string{"b"}), Key([]string{"a", "b"}, []string{}))
}
