package appsetstatus

import (
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

func checkProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	require.NoError(t, flag.Set("rapid.seed", strconv.FormatUint(testseed.Get(t), 10)))
	rapid.Check(t, property)
}

func anyOutcomes(t *rapid.T) []Outcome {
	text := rapid.OneOf(rapid.String(), rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }))
	outcomes := make([]Outcome, rapid.IntRange(0, 30).Draw(t, "count"))
	for i := range outcomes {
		outcomes[i] = outcome(text.Draw(t, "name")+"-"+strconv.Itoa(i), rapid.SampledFrom(Stages()).Draw(t, "stage"), State{
			Status:  rapid.SampledFrom([]metav1.ConditionStatus{metav1.ConditionTrue, metav1.ConditionFalse, metav1.ConditionUnknown}).Draw(t, "status"),
			Reason:  rapid.SampledFrom([]Reason{ReasonRejected, ReasonInvalidName, ReasonDegraded, ReasonMissingParameter}).Draw(t, "reason"),
			Message: text.Draw(t, "message"),
		})
		outcomes[i].Warnings = rapid.SliceOfN(text, 0, 12).Draw(t, "warnings")
	}
	return outcomes
}

func TestTheSameStateGivesTheSameBytes(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		outcomes := anyOutcomes(t)
		stored := encode(t, after(Status{}, 0, outcomes...))

		shuffled := rapid.Permutation(outcomes).Draw(t, "shuffled")
		require.Equal(t, string(stored), string(encode(t, after(Status{}, 0, shuffled...))))

		var afterRestart Status
		require.NoError(t, json.Unmarshal(stored, &afterRestart))
		require.Equal(t, string(stored), string(encode(t, after(afterRestart, time.Hour, shuffled...))))
	})
}

func TestPartialOutcomesGiveTheSameStatusAsAll(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		outcomes := anyOutcomes(t)
		previous := after(Status{}, 0, outcomes...)
		stored := string(encode(t, previous))

		changed := anyOutcomes(t)
		for i := range changed {
			if i < previous.Summary.Total && rapid.Bool().Draw(t, "replaces") {
				changed[i].Name = outcomes[i].Name
				outcomes[i] = changed[i]
			} else {
				changed[i].Name = "new-" + strconv.Itoa(i) + "-row"
				outcomes = append(outcomes, changed[i])
			}
		}
		partial := Compute(Input{Generation: 1, Outcomes: changed, Partial: true, Previous: previous, Now: start.Add(time.Hour), StallAfter: 2 * time.Minute})
		require.Equal(t, string(encode(t, after(previous, time.Hour, outcomes...))), string(encode(t, partial)))
		require.Equal(t, stored, string(encode(t, previous)), "the previous status is left as it was")
	})
}

func TestFitKeepsItsBudgetAndLosesNothing(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		full := after(Status{}, 0, anyOutcomes(t)...)
		budget := rapid.IntRange(0, 20_000).Draw(t, "budget")
		inSet, shards := full.Fit(budget)

		if len(inSet.Applications) > 0 {
			require.LessOrEqual(t, len(encode(t, inSet.Applications)), budget+len("["))
		}
		require.Equal(t, string(encode(t, full)), string(encode(t, Assemble(inSet, reportsOf(shards)))))
	})
}

func TestRefitGivesTheShardsThatFitWould(t *testing.T) {
	const budget = 10_000
	checkProperty(t, func(t *rapid.T) {
		// Near the size at which the number of shards doubles.
		outcomes := fleet(rapid.IntRange(2*entriesPerShard-3, 2*entriesPerShard).Draw(t, "size"), func(int) State { return Passed(ReasonReady, "") })
		_, earlier := after(Status{}, 0, outcomes...).Fit(budget)
		stored := string(encode(t, earlier))

		var changed []string
		warnings := rapid.SampledFrom([][]string{nil, slices.Repeat([]string{strings.Repeat("<", maxMessageBytes)}, 2)}).Draw(t, "warnings")
		for _, i := range rapid.SliceOfNDistinct(rapid.IntRange(0, len(outcomes)+3), 0, 200, rapid.ID).Draw(t, "changed") {
			next := outcome(fmt.Sprintf("app-%05d", i), Ready, Failed(ReasonDegraded, strings.Repeat("<", maxMessageBytes)))
			next.Warnings = warnings
			changed = append(changed, next.Name)
			outcomes = append(slices.DeleteFunc(outcomes, func(o Outcome) bool { return o.Name == next.Name }), next)
		}
		status := after(Status{}, 0, outcomes...)
		wantCut, want := status.Fit(budget)
		cut, shards := status.Refit(budget, earlier, changed)
		require.Equal(t, wantCut, cut)
		require.True(t, reflect.DeepEqual(want, shards))
		require.Equal(t, stored, string(encode(t, earlier)), "the earlier shards are left as they were")
	})
}
