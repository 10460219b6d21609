package publish

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// verdictPasses plays passes over one set, a minute apart.
type verdictPasses struct {
	*Publisher
	clock *clocktesting.FakePassiveClock
}

func newVerdictPasses(options Options) verdictPasses {
	clock := clocktesting.NewFakePassiveClock(time.Unix(1_800_000_000, 0))
	options.Clock = clock
	return verdictPasses{&Publisher{Options: &options, set: &argo.ApplicationSet{}}, clock}
}

// pass stores the status of one Application. Only a pass that plans has conditions.
func (v verdictPasses) pass(stage appsetstatus.Stage, state appsetstatus.State, conditions *ArgoConditions) appsetstatus.Status {
	v.clock.SetTime(v.clock.Now().Add(time.Minute))
	outcome := appsetstatus.Outcome{Name: "web"}
	outcome.Record(stage, state)
	status := appsetstatus.Compute(appsetstatus.Input{Generation: 1, Outcomes: []appsetstatus.Outcome{outcome}, Previous: v.set.Status.Status, Now: v.clock.Now(), StallAfter: time.Hour})
	if conditions != nil {
		conditions.SetIn(&status, v.clock.Now())
	}
	v.showVerdict(&status)
	v.set.Status.Status = status
	return status
}

func heart(status appsetstatus.Status) string {
	for _, conditionType := range []string{argo.ConditionErrorOccurred, argo.ConditionRolloutProgressing, argo.ConditionResourcesUpToDate} {
		if appsetstatus.FindCondition(status.Conditions, conditionType).State().IsTrue() {
			return conditionType
		}
	}
	return ""
}

var (
	stateReady       = appsetstatus.Passed(appsetstatus.ReasonReady, "")
	stateDegraded    = appsetstatus.Failed(appsetstatus.ReasonDegraded, "a Pod crashes")
	stateOutage      = appsetstatus.Failed(appsetstatus.ReasonSourceUnavailable, "no route")
	stateProgressing = appsetstatus.Waiting(appsetstatus.ReasonProgressing, "")
)

func TestArgoCDsPagesShowTheVerdict(t *testing.T) {
	complete := appsetstatus.Failed("ApplicationSetRolloutComplete", "done")
	running := appsetstatus.Passed("ApplicationSetModified", "step 1")
	for name, test := range map[string]struct {
		options       Options
		stage         appsetstatus.Stage
		state         appsetstatus.State
		conditions    ArgoConditions
		heart, health string
	}{
		"ready":                      {Options{MirrorVerdict: true}, appsetstatus.Ready, stateReady, ArgoConditions{}, "ResourcesUpToDate", "Healthy"},
		"progressing":                {Options{MirrorVerdict: true}, appsetstatus.Ready, stateProgressing, ArgoConditions{}, "RolloutProgressing", "Progressing"},
		"degraded":                   {Options{MirrorVerdict: true}, appsetstatus.Ready, stateDegraded, ArgoConditions{}, "ErrorOccurred", "Degraded"},
		"not applied":                {Options{MirrorVerdict: true}, appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonInvalidName, "no"), ArgoConditions{}, "ErrorOccurred", "Degraded"},
		"after its RollingSync":      {Options{MirrorVerdict: true}, appsetstatus.Ready, stateProgressing, ArgoConditions{RolloutProgressing: &complete}, "RolloutProgressing", "Progressing"},
		"stalled in a RollingSync":   {Options{MirrorVerdict: true}, appsetstatus.Ready, stateDegraded, ArgoConditions{RolloutProgressing: &running}, "ErrorOccurred", "Degraded"},
		"a passing outage":           {Options{MirrorVerdict: true}, appsetstatus.ParametersGenerated, stateOutage, ArgoConditions{}, "RolloutProgressing", "Progressing"},
		"an outage without the flag": {Options{}, appsetstatus.ParametersGenerated, stateOutage, ArgoConditions{}, "ErrorOccurred", "Degraded"},
		"without the flag":           {Options{}, appsetstatus.Ready, stateDegraded, ArgoConditions{}, "ResourcesUpToDate", "Healthy"},
		"observed":                   {Options{MirrorVerdict: true, Observing: true}, appsetstatus.Ready, stateDegraded, ArgoConditions{}, "ResourcesUpToDate", "Healthy"},
	} {
		t.Run(name, func(t *testing.T) {
			passes := newVerdictPasses(test.options)
			status := passes.pass(test.stage, test.state, &test.conditions)
			assert.Equal(t, test.heart, heart(status))
			assert.Equal(t, test.health, argo.HealthOf(status.Conditions).Status)
			assert.Equal(t, appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).State(), status.Conditions[len(status.Conditions)-1].State())
			assert.True(t, hasOurArgoConditions(status))
			settled := slices.Clone(status.Conditions)
			assert.Equal(t, settled, passes.pass(test.stage, test.state, &test.conditions).Conditions, "a settled set makes no write")
		})
	}
}

func TestTheHeartFollowsHealthWithoutAPlan(t *testing.T) {
	passes := newVerdictPasses(Options{MirrorVerdict: true})
	passes.pass(appsetstatus.Ready, stateProgressing, &ArgoConditions{})
	assert.Equal(t, "ResourcesUpToDate", heart(passes.pass(appsetstatus.Ready, stateReady, nil)))
	assert.Equal(t, "ErrorOccurred", heart(passes.pass(appsetstatus.Ready, stateDegraded, nil)))
	assert.Equal(t, "RolloutProgressing", heart(passes.pass(appsetstatus.Ready, stateProgressing, nil)))
	passes.MirrorVerdict = false
	assert.Equal(t, "ResourcesUpToDate", heart(passes.pass(appsetstatus.Ready, stateProgressing, nil)))
}

func TestAnOutageTurnsTheHeartRedOnceItStallsTheSet(t *testing.T) {
	passes := newVerdictPasses(Options{MirrorVerdict: true})
	passes.pass(appsetstatus.ParametersGenerated, stateOutage, &ArgoConditions{})
	passes.clock.SetTime(passes.clock.Now().Add(time.Hour))
	status := passes.pass(appsetstatus.ParametersGenerated, stateOutage, nil)
	assert.Equal(t, "ErrorOccurred", heart(status))
	assert.EqualValues(t, "ApplicationGenerationFromParamsError", appsetstatus.FindCondition(status.Conditions, argo.ConditionErrorOccurred).Reason)
}

func TestMirroringLeavesTheReasonThatTheMetricShows(t *testing.T) {
	for stage, state := range map[appsetstatus.Stage]appsetstatus.State{appsetstatus.Ready: stateDegraded, appsetstatus.ParametersGenerated: stateOutage} {
		reason := func(options Options) appsetstatus.Reason {
			status := newVerdictPasses(options).pass(stage, state, &ArgoConditions{})
			return appsetstatus.FindCondition(status.Conditions, argo.ConditionResourcesUpToDate).Reason
		}
		assert.Equal(t, reason(Options{}), reason(Options{MirrorVerdict: true}), stage)
	}
}

func TestMirroringDoesNotPassArgoCDsConditionOffAsOurs(t *testing.T) {
	passes := newVerdictPasses(Options{MirrorVerdict: true})
	passes.set.Status.SetCondition(argo.ConditionResourcesUpToDate, appsetstatus.Passed(argoReasonUpToDate, "in its own words"), passes.clock.Now())
	status := passes.pass(appsetstatus.Ready, stateDegraded, nil)
	assert.Equal(t, "ErrorOccurred", heart(status))
	assert.False(t, hasOurArgoConditions(status))
}
