package lua_test

import (
	"io/fs"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/lua"
)

func TestEveryScriptPassesItsCasesWithoutOpenLibraries(t *testing.T) {
	scripts := 0
	require.NoError(t, fs.WalkDir(lua.Scripts(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		scripts++
		// The sandbox is here for its own sake: it must not change what a real script does.
		for _, environment := range []lua.Environment{lua.Default, lua.Sandbox} {
			for outcome := range healthtest.Run(t.Context(), filepath.Join("scripts", filepath.Dir(path), healthtest.FileName), environment) {
				assert.NoError(t, outcome.Err, outcome.Path)
			}
		}
		return nil
	}))
	tables, err := healthtest.Find("scripts")
	require.NoError(t, err)
	assert.Len(t, tables, scripts, "every tested script is embedded")
}
