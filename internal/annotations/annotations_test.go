package annotations

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

func TestWhatHoldsEveryWrite(t *testing.T) {
	for name, test := range map[string]struct {
		annotations map[string]string
		want        appsetstatus.Reason
	}{
		"sound controls":       {map[string]string{prefix + "lanes": "cluster", prefix + "max-unavailable": "10%", prefix + "depends-on": "crds"}, ""},
		"bad lanes":            {map[string]string{prefix + "lanes": "clusters"}, appsetstatus.ReasonInvalidSettings},
		"a bad tolerance":      {map[string]string{prefix + "max-unavailable": "some"}, appsetstatus.ReasonInvalidSettings},
		"a bad dependency":     {map[string]string{prefix + "depends-on": "hub/web"}, appsetstatus.ReasonInvalidSettings},
		"a pause":              {map[string]string{prefix + "paused": "incident", prefix + "lanes": "clusters"}, appsetstatus.ReasonPaused},
		"a pause that is none": {map[string]string{prefix + "paused": "false"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, Read(test.annotations, plan.Limit{}).Controls.Hold.Reason)
		})
	}
}

func TestUnknownOnSet(t *testing.T) {
	for key, advice := range map[string]string{
		"pause":   ` (did you mean "appsetstatus.io/paused"?)`,
		"Lanes":   ` (did you mean "appsetstatus.io/lanes"?)`,
		"soak":    " here (it belongs in the template)",
		"holiday": "",
	} {
		problems := UnknownOnSet(map[string]string{prefix + key: "x", prefix + "prune": "eager", "example.com/pause": "x"})
		require.Len(t, problems, 1)
		assert.EqualError(t, problems[0], "annotation "+prefix+key+": this annotation has no effect"+advice)
	}
}
