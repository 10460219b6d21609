package manifest

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const anchored = `# first
---
kind: Thing
base: &base
  color: red
labels:
  app: a
  app.kubernetes.io/name: b
items:
  - x
  - <<: [*base]
    size: 1
`

func TestLine(t *testing.T) {
	objects, problems := Parse("f", []byte(anchored))
	require.Empty(t, problems)
	require.Len(t, objects, 1)
	for path, want := range map[string]struct {
		line int
		rest string
	}{
		"":                                 {3, ""},
		"labels.app: is bad":               {7, ": is bad"},
		"labels.app.kubernetes.io/name":    {8, ""},
		`labels["app.kubernetes.io/name"]`: {8, ""},
		"labels.apple":                     {6, ".apple"},
		"items[1].size":                    {12, ""},
		"items[1].color":                   {5, ""},
		"items[2]":                         {9, "[2]"},
	} {
		line, rest := objects[0].Line(path)
		assert.Equal(t, want.line, line, path)
		assert.Equal(t, want.rest, rest, path)
	}
}

func TestAnAliasBombIsAProblem(t *testing.T) {
	bomb := []byte("kind: Bomb\na: &a [x, x, x, x, x, x, x, x, x]\n")
	for name := byte('b'); name < 'm'; name++ {
		bomb = append(bomb, name, ':', ' ', '&', name, ' ', '[')
		bomb = append(append(bomb, bytes.Repeat([]byte{'*', name - 1, ',', ' '}, 9)...), "]\n"...)
	}
	objects, problems := Parse("f", bomb)
	assert.Empty(t, objects)
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "excessive aliasing")
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(anchored), "items[1].color")
	f.Add([]byte("{\"kind\": \"List\", \"items\": [{\"kind\": \"A\"}]}\n{}"), "kind")
	f.Add([]byte("\xff\xfek\x00:\x00"), "")
	f.Add([]byte("kind: A\nb: &b\n  <<: *b\n--- {{x}}\n\ty"), "b.c")
	f.Fuzz(func(t *testing.T, data []byte, path string) {
		objects, problems := Parse("f", data)
		for _, object := range objects {
			assert.True(t, json.Valid(object.JSON))
			line, _ := object.Line(path)
			assert.Positive(t, line)
		}
		for _, problem := range problems {
			assert.Positive(t, problem.Line)
			assert.NotEmpty(t, problem.Message)
		}
	})
}
