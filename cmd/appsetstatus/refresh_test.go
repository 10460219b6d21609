package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func TestRefresh(t *testing.T) {
	cluster := newMockCluster(t, troubledSet())
	out, errOut, code := cli(t, "refresh shop")
	assert.Zero(t, code, errOut)
	assert.Contains(t, out, "main at 356a192b")

	cluster.quietly(func() {
		cluster.sets[0] = managedSet("shop", outcome("a", appsetstatus.ParametersGenerated, appsetstatus.Failed(appsetstatus.ReasonUnauthorized, "bad token")))
	})
	_, errOut, code = cli(t, "refresh shop")
	assert.Equal(t, command.ExitFailed, code)
	assert.Contains(t, errOut, "a failed to generate: bad token")
	require.Len(t, cluster.patches, 2)
	assert.NotEqual(t, cluster.patches[0].Annotations, cluster.patches[1].Annotations, "an equal request would change nothing")

	cluster.quietly(func() { cluster.afterPatch = func() { cluster.sets[0].Annotations = cluster.patches[0].Annotations } })
	_, errOut, code = cli(t, "refresh shop --timeout 50ms")
	assert.Equal(t, command.ExitFailed, code)
	assert.Contains(t, errOut, "did not finish within 50ms")
}
