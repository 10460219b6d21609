package annotations

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

func TestLanesNeedAnOrderAndADeadlineNeedsReleases(t *testing.T) {
	app := &argo.Application{}
	app.Labels, app.Annotations = map[string]string{"zone": "north"}, map[string]string{prefix + "deadline": "1m"}
	for waves, want := range map[string][]string{
		"true":  nil,
		"false": {`metadata.annotations["appsetstatus.io/lanes"]`, `spec.template.metadata.annotations["appsetstatus.io/deadline"]`},
	} {
		set, spec := &argo.ApplicationSet{}, &argo.SetSpec{}
		set.Annotations = map[string]string{prefix + "sync-waves": waves, prefix + "lanes": "label:zone"}
		strategy, err := rollout.NewStrategy(set, spec, true)
		require.NoError(t, err)
		assert.Equal(t, want, slices.Sorted(maps.Keys(Ineffective(set, spec, strategy, slices.Values([]*argo.Application{app})))))
	}
}
