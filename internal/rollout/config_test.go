package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestArgoCDsRolloutConditions(t *testing.T) {
	const (
		staging    = `{matchExpressions: [{key: env, operator: In, values: [staging]}]}`
		production = `{matchExpressions: [{key: env, operator: In, values: [production]}]}`
		unused     = `{matchExpressions: [{key: env, operator: In, values: [qa]}]}`
	)
	rolling := func(steps string) string { return `{type: RollingSync, rollingSync: {steps: [` + steps + `]}}` }
	inEnvironment := func(name string) Member {
		return Member{Name: name, Rendered: &argo.Application{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"env": name}}, Spec: []byte("{}"),
		}}
	}
	statusOf := func(state *appsetstatus.State) metav1.ConditionStatus {
		if state == nil {
			return ""
		}
		return state.Status
	}
	for name, test := range map[string]struct {
		strategy             string
		oneFailed            bool
		progressing, invalid metav1.ConditionStatus
		mentions             string
	}{
		"no strategy":          {strategy: `{}`},
		"no rollingSync":       {strategy: `{type: RollingSync}`},
		"no steps":             {strategy: rolling(""), progressing: "False", invalid: "False"},
		"sound steps":          {strategy: rolling(staging + "," + production), progressing: "True", invalid: "False"},
		"overlapping steps":    {strategy: rolling(staging + "," + production + ",{},{}"), progressing: "True", invalid: "True", mentions: "steps 2 and 3 both select production"},
		"an unused step":       {strategy: rolling(staging + "," + unused), progressing: "True", invalid: "True", mentions: "step 2 selects no"},
		"a step may be in use": {strategy: rolling(staging + "," + unused), oneFailed: true, progressing: "True", invalid: "False"},
		"a wrong maxUpdate":    {strategy: rolling("{maxUpdate: many}"), invalid: "True", mentions: "steps[0].maxUpdate"},
	} {
		t.Run(name, func(t *testing.T) {
			var spec argo.SetSpec
			require.NoError(t, yaml.Unmarshal([]byte(test.strategy), &spec.Strategy))
			strategy, _ := NewStrategy(&argo.ApplicationSet{}, &spec, true)
			members := []Member{inEnvironment("staging"), inEnvironment("production")}
			if test.oneFailed {
				members = append(members, Member{Name: "qa", Failed: true})
			}
			decision := strategy.Decide(Input{Members: members})
			assert.Equal(t, test.progressing, statusOf(decision.RolloutProgressing))
			require.Equal(t, test.invalid, statusOf(decision.InvalidRolloutConfig))
			if test.mentions != "" {
				assert.Contains(t, decision.InvalidRolloutConfig.Message, test.mentions)
			}
		})
	}
}
