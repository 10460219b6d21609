package argo

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestResourceSummary(t *testing.T) {
	const (
		pruned  = `{"kind":"Secret","name":"old","requiresPruning":true}`
		healthy = `{"kind":"Service","namespace":"shop","name":"web","health":{"status":"Healthy","message":"was Degraded"}}`
		web     = `{"kind":"Deployment","namespace":"shop","name":"web","health":{"status":"Degraded","message":"no progress"}}`
		volume  = `{"kind":"PersistentVolume","name":"data","health":{"status":"Degraded"}}`
	)
	for list, want := range map[string]ResourceSummary{
		`[]`:                               {},
		`null`:                             {},
		`[` + healthy + `]`:                {},
		`[` + pruned + `]`:                 {AllPruned: true},
		`[` + pruned + `,` + healthy + `]`: {},
		`[{"kind":"Pod","name":"smoke","hook":true},{"kind":"Secret","name":"once","hook":true},{"kind":"Pod","name":"web"}]`: {
			Hooks: []SyncHook{{resourceName: resourceName{Kind: "Pod", Name: "smoke"}}},
		},
		`[` + volume + `]`: {Degraded: "PersistentVolume data"},
		`[` + healthy + `,` + web + `,` + volume + `]`: {Degraded: "Deployment shop/web", DegradedMessage: "no progress"},
	} {
		got := ResourceSummary{AllPruned: true, Degraded: "from an earlier list"}
		require.NoError(t, json.Unmarshal([]byte(list), &got))
		assert.Equal(t, want, got, list)
	}
}
