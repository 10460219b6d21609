package healthscripts

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoKindsMeansNoScripts(t *testing.T) {
	data, err := Select(nil, []string{"addons.example.com/Dashboard"}, nil)
	require.NoError(t, err)
	assert.Len(t, data, 1)
}
