package argo

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The API server decodes a spec and encodes it again with encoding/json, which must give the same bytes.
func FuzzNormalFormIsStable(f *testing.F) {
	f.Add(`{"project": "<a&b>\u2028\u007f é", "source": {"helm": {"valuesObject": {"b": 1e21, "a": [0.5, null, {}]}}, "kustomize": {}}}`)
	f.Add(`{"newer": {"z": "", "a": false}, "sources": [null, {"directory": {"recurse": false}}], "info": [{}], "syncPolicy": 3}`)
	f.Fuzz(func(t *testing.T, source string) {
		var spec map[string]any
		if json.Unmarshal([]byte(source), &spec) != nil {
			t.Skip("not a JSON object")
		}
		normal := SpecShape.AppendJSON(nil, spec)
		var stored map[string]any
		require.NoError(t, json.Unmarshal(normal, &stored))
		served, err := json.Marshal(stored)
		require.NoError(t, err)
		assert.Equal(t, string(served), string(normal))
		assert.Equal(t, string(normal), string(SpecShape.AppendJSON(nil, stored)))
	})
}
