package readiness

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/comparedtest"
	"github.com/appsetstatus/appsetstatus/lua"
)

// readyIn returns the verdicts of the rule and of the script on a Synced and Healthy Application.
func readyIn(t *testing.T, spec, comparedTo json.RawMessage) (inGo, inLua bool) {
	t.Helper()
	encoded := fmt.Appendf(nil, `{"spec":%s,"status":{"health":{"status":"Healthy"},"sync":{"status":"Synced","comparedTo":%s}}}`, spec, comparedTo)
	var app argo.Application
	require.NoError(t, json.Unmarshal(encoded, &app))

	source, err := os.ReadFile(filepath.Join(scriptDir, "health.lua"))
	require.NoError(t, err)
	script, err := lua.Compile("health.lua", string(source), lua.Default)
	require.NoError(t, err)
	result, err := script.Run(t.Context(), map[string]any{"obj": json.RawMessage(encoded)})
	require.NoError(t, err)
	return Rule{}.Judge(&app).IsTrue(), result.Status == "Healthy"
}

func TestAnEditWaitsExactlyUntilArgoCDRecordsIt(t *testing.T) {
	for _, edit := range comparedtest.Edits(t) {
		t.Run(edit.Name, func(t *testing.T) {
			// Argo CD may also undo an edit that does not count, and leave it in comparedTo.
			for _, pair := range [][2]json.RawMessage{{edit.To, edit.From}, {edit.From, edit.Recorded}} {
				inGo, inLua := readyIn(t, pair[0], pair[1])
				assert.Equal(t, !edit.Counts, inGo, "Go: %s compared as %s", pair[0], pair[1])
				assert.Equal(t, !edit.Counts || edit.SameInLua, inLua, "Lua: %s compared as %s", pair[0], pair[1])
			}
			inGo, inLua := readyIn(t, edit.To, edit.Recorded)
			assert.True(t, inGo, "Go waits for ever")
			assert.True(t, inLua, "Lua waits for ever")
		})
	}
}

func TestAFieldOfANewerArgoCDCountsUnlessItIsEmpty(t *testing.T) {
	for value, want := range map[string]bool{`""`: true, `{"on":false,"items":[]}`: true, `{"on":true}`: false} {
		inGo, inLua := readyIn(t, []byte(`{"source":{"path":"app","future":`+value+`}}`), []byte(`{"source":{"path":"app"}}`))
		assert.Equal(t, want, inGo, value)
		assert.Equal(t, want, inLua, value)
	}
}
