package jsonscan

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMeasure(t *testing.T) {
	for text, want := range map[string][2]int{
		`{}`: {2, 1}, `{"a":[{}],"b":[]} and more`: {17, 3}, `["]\"[\\",[]]`: {13, 2}, `{"a":[`: {0, 2}, `["]`: {0, 1}, ``: {0, 0},
	} {
		length, deepest := Measure([]byte(text))
		assert.Equal(t, want, [2]int{length, deepest}, text)
	}
}

func cut(t *testing.T, text []byte) (items []string, rest string) {
	encoded, err := CutItems(iotest.OneByteReader(bytes.NewReader(text)), func(item []byte) error {
		items = append(items, string(item))
		return nil
	})
	require.NoError(t, err)
	return items, string(encoded)
}

func TestCutItemsLeavesTheRest(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 10_001) + strings.Repeat("]", 10_001) + `}`
	items, rest := cut(t, []byte(`{"kind":"[{","items":[{"b":[{"c":"}"}]}, `+deep+`],"metadata":{"d":[{}]}}`))
	assert.Equal(t, []string{`{"b":[{"c":"}"}]}`, deep}, items)
	assert.JSONEq(t, `{"kind":"[{","items":[null,null],"metadata":{"d":[{}]}}`, rest)
}

func FuzzCutItemsAgreesWithADecoder(f *testing.F) {
	for _, item := range []string{`{}`, `{"a":"\"}"}`, `{"a":[{"b":"\\"}]}`, `{"a":`, `"`} {
		f.Add(item)
	}
	f.Fuzz(func(t *testing.T, item string) {
		items, rest := cut(t, []byte(`{"items":[`+item+`,`+item+`]}`))
		if item = strings.TrimSpace(item); json.Valid([]byte(item)) && item[0] == '{' && json.Valid([]byte(rest)) {
			assert.Equal(t, []string{item, item}, items)
		}
	})
}
