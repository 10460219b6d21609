package syncer

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/comparedtest"
)

func TestAnEditIsRecordedAsByArgoCD(t *testing.T) {
	for _, edit := range comparedtest.Edits(t) {
		t.Run(edit.Name, func(t *testing.T) {
			var edited comparedTo
			require.NoError(t, json.Unmarshal(edit.To, &edited))
			recorded, err := edited.recorded()
			require.NoError(t, err)
			after, err := json.Marshal(recorded)
			require.NoError(t, err)

			// The status is written with a merge patch.
			patch, err := jsonpatch.CreateMergePatch(edit.From, after)
			require.NoError(t, err)
			stored, err := jsonpatch.MergePatch(edit.From, patch)
			require.NoError(t, err)
			assert.JSONEq(t, string(edit.Recorded), string(stored))
			assert.JSONEq(t, string(stored), string(after), "or each reconcile would find a difference")
		})
	}
}
