package appsetstatus

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func outcome(name string, stage Stage, state State) Outcome {
	o := Outcome{Name: name, Origin: "from " + name}
	o.Record(stage, state)
	return o
}

func readyOutcome(name string) Outcome { return outcome(name, Ready, Passed(ReasonReady, "")) }

func after(previous Status, elapsed time.Duration, outcomes ...Outcome) Status {
	return Compute(Input{Generation: 1, Outcomes: outcomes, Previous: previous, Now: start.Add(elapsed), StallAfter: 2 * time.Minute})
}

func brief(conditions []Condition) string {
	var parts []string
	for _, c := range conditions {
		parts = append(parts, fmt.Sprintf("%s/%s", c.Status, c.Reason))
	}
	return strings.Join(parts, " ")
}

func TestAnEntryHasAllFourStages(t *testing.T) {
	for want, o := range map[string]Outcome{
		"False/Unauthorized False/NotGenerated False/NotRendered False/NotApplied": outcome("a", ParametersGenerated, Failed(ReasonUnauthorized, "")),
		"True/Generated False/MissingParameter False/NotRendered False/NotApplied": outcome("a", TemplateRendered, Failed(ReasonMissingParameter, "")),
		"True/Generated True/Rendered Unknown/DeletionHeld Unknown/DeletionHeld":   outcome("a", ResourcesApplied, Waiting(ReasonDeletionHeld, "")),
		"True/Generated True/Rendered True/Applied Unknown/Pending":                outcome("a", ResourcesApplied, Passed(ReasonApplied, "")),
		"True/Generated True/Rendered True/Applied True/Ready":                     readyOutcome("a"),
		"Unknown/Pending Unknown/Pending Unknown/Pending Unknown/Pending":          {Name: "a"},
	} {
		assert.Equal(t, want, brief(after(Status{}, 0, o).Applications[0].Conditions))
	}
}

func TestVerdict(t *testing.T) {
	retained := outcome("old", ResourcesApplied, Passed(ReasonRetainedByPolicy, ""))
	retained.Record(Ready, Failed(ReasonDegraded, ""))
	for name, c := range map[string]struct {
		outcomes []Outcome
		minReady int
		// want has Ready, Reconciling and Stalled.
		want, message string
	}{
		"empty":    {want: "True/Empty False/Empty False/Empty", message: "No Applications are generated"},
		"too few":  {[]Outcome{readyOutcome("a")}, 2, "Unknown/TooFewApplications True/TooFewApplications False/TooFewApplications", "1 of 1 Application ready. Waiting for at least 2"},
		"retained": {[]Outcome{readyOutcome("a"), retained}, 0, "True/Ready False/Ready False/Ready", "1 of 1 Application ready"},
		"waiting": {
			[]Outcome{readyOutcome("a"), outcome("b", Ready, Waiting(ReasonOutOfSync, ""))}, 0,
			"Unknown/OutOfSync True/OutOfSync False/OutOfSync", "1 of 2 Applications ready. Waiting: OutOfSync (1): b",
		},
		"what needs a person comes first": {
			[]Outcome{
				outcome("a", ParametersGenerated, Failed(ReasonRateLimited, "slow down")), outcome("b", ParametersGenerated, Failed(ReasonRateLimited, "slow down")),
				outcome("c", TemplateRendered, Failed(ReasonInvalidPatch, "bad")),
			}, 0,
			"False/InvalidPatch False/InvalidPatch True/InvalidPatch",
			"3 of 3 Applications failed. TemplateRendered InvalidPatch (1): c: bad | ParametersGenerated RateLimited (2): a, b; a: slow down",
		},
	} {
		t.Run(name, func(t *testing.T) {
			conditions := Compute(Input{Outcomes: c.outcomes, MinReady: c.minReady, Now: start, StallAfter: time.Minute}).Conditions
			ready := FindCondition(conditions, Ready)
			assert.Equal(t, c.want, brief([]Condition{ready, FindCondition(conditions, ConditionReconciling), FindCondition(conditions, ConditionStalled)}))
			assert.Equal(t, c.message, ready.Message)
		})
	}
}

func TestTheSetNamesWhatBlocksBeforeWhatWaits(t *testing.T) {
	const followers = " (50): app-00, app-01, app-02 and 47 more"
	progressing := outcome("web", Ready, Waiting(ReasonProgressing, "syncing"))
	held := outcome("old", ResourcesApplied, Waiting(ReasonDeletionHeld, ""))
	for name, c := range map[string]struct {
		blockers []Outcome
		stage    Stage
		follower Reason
		want     State
	}{
		"an earlier wave": {
			[]Outcome{progressing}, ResourcesApplied, ReasonWaitingForWave,
			Waiting(ReasonProgressing, "0 of 51 Applications ready. Waiting: Progressing (1): web | WaitingForWave"+followers),
		},
		"a held deletion": {
			[]Outcome{held}, ResourcesApplied, ReasonBlockedBySibling,
			Waiting(ReasonDeletionHeld, "0 of 51 Applications ready. Waiting: DeletionHeld (1): old | BlockedBySibling"+followers),
		},
		"a person before time": {
			[]Outcome{held, progressing}, Ready, ReasonOutOfSync,
			Waiting(ReasonDeletionHeld, "0 of 52 Applications ready. Waiting: DeletionHeld (1): old | OutOfSync"+followers+" | Progressing (1): web"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcomes := c.blockers
			for i := range 50 {
				outcomes = append(outcomes, outcome(fmt.Sprintf("app-%02d", i), c.stage, Waiting(c.follower, "")))
			}
			assert.Equal(t, c.want, FindCondition(after(Status{}, 0, outcomes...).Conditions, Ready).State())
		})
	}
}

func TestATransientFailureStallsFromItsOwnStart(t *testing.T) {
	stalled := func(s Status) bool { return FindCondition(s.Conditions, ConditionStalled).State().IsTrue() }
	noProject := outcome("a", ResourcesApplied, Failed(ReasonProjectNotFound, ""))

	broken := after(Status{}, 0, outcome("a", TemplateRendered, Failed(ReasonMissingParameter, "")))
	assert.True(t, stalled(broken))
	// ResourcesApplied has been False for an hour, but for another cause.
	waiting := after(broken, time.Hour, noProject)
	assert.False(t, stalled(waiting))
	waiting = after(waiting, time.Hour+119*time.Second, noProject)
	assert.False(t, stalled(waiting))
	assert.True(t, stalled(after(waiting, time.Hour+2*time.Minute, noProject)))
}

func TestTransitionTimesMoveOnlyWhenTheStatusFlips(t *testing.T) {
	first := after(Status{}, 0, outcome("a", Ready, Waiting(ReasonMissing, "")))
	second := after(first, time.Minute, outcome("a", Ready, Waiting(ReasonProgressing, "syncing")))
	third := after(second, time.Hour, readyOutcome("a"))

	times := func(conditions []Condition) (elapsed []time.Duration) {
		for _, c := range conditions {
			elapsed = append(elapsed, c.LastTransitionTime.Sub(start))
		}
		return elapsed
	}
	assert.Equal(t, []time.Duration{0, 0, 0, 0}, times(second.Applications[0].Conditions))
	assert.Equal(t, []time.Duration{0, 0, 0, time.Hour}, times(third.Applications[0].Conditions))
}

func TestAJudgeThatKeepsOverrulingCausesNoChange(t *testing.T) {
	in := Input{
		Outcomes: []Outcome{outcome("a", Ready, Failed(ReasonDegraded, ""))}, Now: start,
		Judge: func(s Status, builtIn Verdict) Verdict {
			assert.True(t, builtIn.Stalled)
			assert.True(t, FindCondition(s.Conditions, Ready).State().IsFalse())
			return Verdict{Ready: Passed(ReasonReady, "good enough")}
		},
	}
	first := Compute(in)
	in.Previous, in.Now = first, start.Add(time.Hour)
	assert.Equal(t, first, Compute(in))
	assert.Equal(t, "good enough", FindCondition(first.Conditions, Ready).Message)
}

func TestOtherWritersConditionsStay(t *testing.T) {
	foreign := Condition{Type: "Audited", Status: metav1.ConditionTrue, Reason: "Yes"}
	assert.Equal(t, foreign, after(Status{Conditions: []Condition{foreign}}, 0).Conditions[0])
}

func TestFailuresAreCutButCountsAreExact(t *testing.T) {
	var outcomes []Outcome
	for cause := range 12 {
		for i := range cause + 1 {
			outcomes = append(outcomes, outcome(fmt.Sprintf("app-%d-%d", cause, i), Ready, Failed(Reason(fmt.Sprintf("Cause%d", cause)), "")))
		}
	}
	outcomes = append(outcomes, outcome("rare", TemplateRendered, Failed(ReasonInvalidTemplate, "")))
	status := after(Status{}, 0, outcomes...)

	assert.Equal(t, Summary{Total: 79, Failed: 79}, status.Summary)
	require.Len(t, status.Failures, 10)
	assert.Equal(t, 12, status.Failures[0].Count)
	assert.Len(t, status.Failures[0].Examples, 3)
	earliest, found := status.EarliestFailure()
	assert.True(t, found)
	assert.Equal(t, []string{"rare"}, earliest.Examples)
}

func TestALongMessageKeepsItsPlaceAndItsCause(t *testing.T) {
	message := "spec.source: " + strings.Repeat("é\n", 4000) + "not found"
	got := after(Status{}, 0, outcome("a", Ready, Failed(ReasonDegraded, message))).Applications[0].Cause().Message
	assert.LessOrEqual(t, len(got), maxMessageBytes)
	assert.Regexp(t, `^spec.source: .* … .*not found$`, got)
}

func encode(t require.TestingT, value any) []byte {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return encoded
}

func TestNewHealthGivesTheStatusThatAllOutcomesWould(t *testing.T) {
	outcomes := func(ofWeb State) []Outcome {
		all := []Outcome{{Name: "api"}, {Name: "web"}, {Name: "broken"}, {Name: "later"}}
		all[0].Pass(Ready)
		all[1].Record(Ready, ofWeb)
		all[2].Record(ResourcesApplied, Failed(ReasonRejected, "no"))
		all[3].Record(Ready, Waiting(ReasonWaitingForWave, "waits for wave 0"))
		return all
	}
	healthy, degraded := Passed(ReasonReady, ""), Failed(ReasonDegraded, "two\nlines")
	previous := Compute(Input{Outcomes: outcomes(healthy), Now: time.Unix(1, 0)})
	in := Input{Previous: previous, Outcomes: outcomes(degraded), Now: time.Unix(2, 0)}
	want := Compute(in)

	in.Outcomes = nil
	in.Partial = true
	in.Health = map[string]State{"web": degraded, "broken": healthy, "later": healthy, "absent": degraded}
	assert.Equal(t, want, Compute(in))
	assert.Equal(t, Compute(Input{Outcomes: outcomes(healthy), Now: time.Unix(1, 0)}), previous, "the previous status is left alone")
}

func TestAnExcuseMakesNoSetReadyByItself(t *testing.T) {
	excused := func(name string, stage Stage, state State) Outcome {
		outcome := Outcome{Name: name, Excused: "power cut"}
		outcome.Record(stage, state)
		return outcome
	}
	down, up := excused("down", Ready, Failed(ReasonDegraded, "")), excused("up", Ready, Passed(ReasonReady, ""))
	twice := excused("twice", ResourcesApplied, Failed(ReasonDuplicateName, ""))
	verdict := func(outcomes ...Outcome) State {
		return FindCondition(Compute(Input{Outcomes: outcomes}).Conditions, Ready).State()
	}

	assert.Equal(t, Waiting(ReasonExcused, "0 of 1 Application ready, and all are excused"), verdict(down))
	assert.Equal(t, Passed(ReasonReady, "1 of 2 Applications ready, and all are excused"), verdict(down, up))
	assert.Equal(t, ReasonDuplicateName, verdict(up, twice).Reason)
}
