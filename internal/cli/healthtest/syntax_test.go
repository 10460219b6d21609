package healthtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATabIsNamed(t *testing.T) {
	file := filepath.Join(t.TempDir(), FileName)
	require.NoError(t, os.WriteFile(file, []byte("tests:\n\t- inputPath: a.yaml\n"), 0o600))
	_, err := Read(file)
	assert.ErrorContains(t, err, "line 2: this line is indented with a tab")
	_, err = ReadObjects(file)
	assert.ErrorContains(t, err, "line 2: this line is indented with a tab")
}
