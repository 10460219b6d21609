package argo

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAResultKeepsTheHooksThatRunSomething(t *testing.T) {
	var got ResultSummary
	require.NoError(t, json.Unmarshal([]byte(`[
		{"group":"batch","kind":"Job","namespace":"shop","name":"no-hook","hookPhase":"Succeeded"},
		{"kind":"ConfigMap","namespace":"shop","name":"settings","hookType":"PreSync","hookPhase":"Succeeded"},
		{"group":"example.com","kind":"Job","namespace":"shop","name":"other-kind","hookType":"PreSync","hookPhase":"Succeeded"},
		{"group":"batch","kind":"Job","namespace":"shop","name":"migrate","hookType":"PreSync","hookPhase":"Succeeded"},
		{"kind":"Pod","namespace":"shop","name":"smoke","hookType":"PostSync","hookPhase":"Running"}]`), &got))

	assert.Equal(t, ResultSummary{Hooks: []SyncHook{{resourceName{"Job", "shop", "migrate"}, "batch", "PreSync"}}}, got)
}
