package argo

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestResumingPutsBackWhatAPauseFound(t *testing.T) {
	withAutomated := func(automated string) *Application {
		return &Application{Spec: fmt.Appendf(nil, `{"project":"p","syncPolicy":{"automated":%s}}`, automated)}
	}
	assert.Nil(t, withAutomated(`null`).StopSwitch(StopForPause))
	assert.Nil(t, withAutomated(`{"enabled":false}`).StopSwitch(StopForPause))
	for _, automated := range []string{`{"prune":true}`, `{"enabled":true,"prune":true}`} {
		to := withAutomated(automated).StopSwitch(StopForPause)
		require.NotNil(t, to)
		paused := withAutomated(`{"enabled":false,"prune":true}`)
		paused.Annotations = map[string]string{appsetstatus.AnnotationAutomatedSync: *to.Mark}
		assert.JSONEq(t, string(withAutomated(automated).Spec), string(paused.Resumed().Spec))
		assert.Empty(t, paused.Resumed().Annotations)

		paused.Spec = []byte(`{"project":"p"}`)
		assert.JSONEq(t, `{"project":"p"}`, string(paused.Resumed().Spec), "a block that was removed by hand stays away")
	}
}
