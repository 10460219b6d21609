package publish

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestMigrate(t *testing.T) {
	type deletion = appsetstatus.Deletion
	const generated, rendered, applied = appsetstatus.ParametersGenerated, appsetstatus.TemplateRendered, appsetstatus.ResourcesApplied
	waiting, failed := appsetstatus.Waiting, appsetstatus.Failed
	unverified, released := &deletion{Hold: appsetstatus.HoldUnverified}, &deletion{Released: true, Among: 4}
	for name, test := range map[string]struct {
		stage  appsetstatus.Stage
		state  appsetstatus.State
		digest string
		// typed is nil for a status of the first release.
		typed, want *deletion
	}{
		"generated":                 {applied, appsetstatus.Passed(appsetstatus.ReasonApplied, ""), "", nil, nil},
		"not rendered":              {rendered, failed(appsetstatus.ReasonInvalidTemplate, ""), "", nil, nil},
		"of a generator that fails": {generated, failed(appsetstatus.ReasonSourceUnavailable, ""), "", nil, unverified},
		"kept by a policy":          {applied, appsetstatus.Passed(appsetstatus.ReasonRetainedByPolicy, ""), "", nil, unverified},
		"waiting for a successor":   {applied, waiting(appsetstatus.ReasonWaitingForMove, ""), "", nil, unverified},
		"blocked by a failure":      {applied, waiting(appsetstatus.ReasonDeletionHeld, firstBlocked), "", nil, nil},
		"in a list to confirm":      {applied, waiting(appsetstatus.ReasonDeletionHeld, firstBlocked), "abc", nil, &deletion{Hold: appsetstatus.HoldListed}},
		"held during a failure":     {applied, waiting(appsetstatus.ReasonDeletionHeld, firstHeld), "", nil, &deletion{Hold: appsetstatus.HoldListed}},
		"waiting for its wave":      {applied, waiting(appsetstatus.ReasonWaitingForWave, firstReleased), "", nil, &deletion{Confirmed: true}},
		"released":                  {applied, waiting(appsetstatus.ReasonWaitingForWave, ""), "", released, &deletion{Confirmed: true, Among: 4}},
		"released during a pause":   {applied, waiting(appsetstatus.ReasonPaused, ""), "", released, &deletion{Among: 4}},
	} {
		outcome := appsetstatus.Outcome{Name: "web", Origin: "generators[0].list.elements[0]", Deletion: test.typed}
		outcome.Record(test.stage, test.state)
		stored := appsetstatus.Compute(appsetstatus.Input{Outcomes: []appsetstatus.Outcome{outcome}, HeldDeletions: &appsetstatus.HeldDeletions{Digest: test.digest}})
		if test.typed != nil {
			stored.Controller = &appsetstatus.Controller{}
		}
		assert.Equal(t, test.want, migrate(stored).Applications[0].Deletion, name)
		assert.Equal(t, test.typed, stored.Applications[0].Deletion, "the cache's copy must not change")
	}
}

func TestASoakFromBeforeReleasesKeepsItsStart(t *testing.T) {
	since := metav1.Unix(1_800_000_000, 0)
	for spec, wantOf := range map[string]string{"digest": "", "": "state"} {
		stored := appsetstatus.Status{Controller: &appsetstatus.Controller{}, Applications: []appsetstatus.Entry{
			{Name: "web", Rollout: &appsetstatus.Rollout{Spec: spec, Soak: &appsetstatus.Soak{Of: "state", Since: since}}},
		}}
		assert.Equal(t, &appsetstatus.Soak{Of: wantOf, Since: since}, migrate(stored).Applications[0].Rollout.Soak)
		assert.Equal(t, "state", stored.Applications[0].Rollout.Soak.Of, "the cache's copy must not change")
	}
}
