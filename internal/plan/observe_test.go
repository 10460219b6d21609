package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

func reasons(p *Plan) map[string]appsetstatus.Reason {
	found := map[string]appsetstatus.Reason{}
	for step := range p.Steps {
		found[step.Name] = step.State(appsetstatus.ResourcesApplied).Reason
	}
	return found
}

func TestAnObserverWaitsForArgoCDAndThenJudgesWhatIsThere(t *testing.T) {
	c := newCluster()
	c.pass("same different extra")
	in := c.input("same different@elsewhere missing")
	first := Observe(in, nil, time.Minute)
	assert.Equal(t, &appsetstatus.Comparison{Same: 1, Different: 1, Missing: 1, Extra: 1}, first.Comparison)
	assert.Equal(t, map[string]appsetstatus.Reason{"same": "Applied", "different": "Pending", "missing": "Pending", "extra": "Pending"}, reasons(first.Plan))
	assert.True(t, first.Surprising)

	in.Now = first.ExpiresAt
	later := Observe(in, first.Waits, time.Minute)
	assert.Equal(t, map[string]appsetstatus.Reason{"same": "Applied", "different": "Applied", "missing": "Pending", "extra": "Applied"}, reasons(later.Plan))
	assert.True(t, later.Wanted[1].Overdue)
	assert.Equal(t, first.Comparison, later.Comparison)
}

func TestAnObserverJudgesSyncWavesByWhatArgoCDWrites(t *testing.T) {
	c := newCluster()
	c.Set.Annotations = map[string]string{appsetstatus.AnnotationSyncWaves: "true"}
	var err error
	c.Strategy, err = rollout.NewStrategy(c.Set, &argo.SetSpec{}, false)
	require.NoError(t, err)
	in := c.input("web")
	item := in.Items[0]
	item.Rendered.Spec = []byte(`{"syncPolicy":{"automated":{}}}`)
	item.Prepared, err = c.Strategy.Prepare(item.Rendered)
	require.NoError(t, err)
	c.put(item.Rendered)
	in.Live, in.Items = c.Live, AsArgoCDWrites(in.Items, c.Strategy)

	observed := Observe(compared(in), nil, time.Minute)
	assert.Equal(t, map[string]appsetstatus.Reason{"web": "Applied"}, reasons(observed.Plan))
	assert.Empty(t, observed.Wanted[0].Differences, "a takeover leaves automated sync on")
	assert.True(t, observed.Comparison.Agrees())
}
