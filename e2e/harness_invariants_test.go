package e2e

import (
	"cmp"
	"slices"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// checkInvariants runs after every test, once its controllers have stopped.
func (w *world) checkInvariants() {
	// The shards are left out: a controller may be stopped between its writes to them and to the set.
	found, err := w.sets.List(w.ctx(), setclient.Query{Namespace: w.namespace})
	if !assert.NoError(w.t, err) {
		return
	}
	for i := range found {
		var failed complaints
		assertStatusInvariants(&failed, &found[i])
		for _, complaint := range failed {
			w.t.Errorf("the status of set %s breaks an invariant:%s", found[i].Name, complaint)
		}
		if w.t.Failed() {
			phase, why := found[i].Verdict()
			w.t.Logf("set %s ended as %s: %s", found[i].Name, phase, why)
		}
	}
}

// assertStatusInvariants checks what holds for every status that the controller has written, at any time.
func assertStatusInvariants(t assert.TestingT, set *setclient.Set) {
	status := set.Status
	if appsetstatus.FindCondition(status.Conditions, appsetstatus.ConditionObserved).Status == "" {
		return
	}
	assertSetConditions(t, status.Conditions)
	if !set.HasEntries() {
		return
	}
	assert.LessOrEqual(t, status.ObservedGeneration, set.Generation, "observedGeneration is ahead")
	assertEntries(t, status)
	assert.LessOrEqual(t, len(status.Failures), 10, "too many failures are listed")
	assert.True(t, slices.IsSortedFunc(status.Failures, func(a, b appsetstatus.Failure) int { return b.Count - a.Count }),
		"the failures are not largest first: %v", status.Failures)
}

func assertSetConditions(t assert.TestingT, conditions []appsetstatus.Condition) {
	var conditionTypes, holding []string
	verdicts := []string{string(appsetstatus.Ready), appsetstatus.ConditionReconciling, appsetstatus.ConditionStalled}
	for _, condition := range conditions {
		conditionTypes = append(conditionTypes, condition.Type)
		if slices.Contains(verdicts, condition.Type) && condition.Status == metav1.ConditionTrue {
			holding = append(holding, condition.Type)
		}
	}
	assert.IsIncreasing(t, conditionTypes, "the set's conditions are not sorted and unique")
	assert.Contains(t, conditionTypes, string(appsetstatus.Ready))
	assert.Len(t, holding, 1, "exactly one of %v must be True", verdicts)
}

func assertEntries(t assert.TestingT, status appsetstatus.Status) {
	listed := map[metav1.ConditionStatus]int{}
	for _, entry := range status.Applications {
		listed[entry.Cause().Status]++
		var stages []appsetstatus.Stage
		for _, condition := range entry.Conditions {
			stages = append(stages, appsetstatus.Stage(condition.Type))
			assert.NotEmpty(t, condition.Reason, "%s of %s has no reason", condition.Type, entry.Name)
			assert.False(t, condition.LastTransitionTime.IsZero(), "%s of %s has no time", condition.Type, entry.Name)
			assert.NotContains(t, condition.Message, "\n", "%s of %s is not one line", condition.Type, entry.Name)
		}
		assert.Equal(t, appsetstatus.Stages(), stages, "the conditions of %s", entry.Name)
	}
	worstFirst := []metav1.ConditionStatus{metav1.ConditionFalse, metav1.ConditionUnknown, metav1.ConditionTrue}
	assert.True(t, slices.IsSortedFunc(status.Applications, func(a, b appsetstatus.Entry) int {
		return cmp.Or(slices.Index(worstFirst, a.Cause().Status)-slices.Index(worstFirst, b.Cause().Status), cmp.Compare(a.Name, b.Name))
	}), "the entries are not failed, progressing, ready, and by name within each")

	summary := status.Summary
	assert.Equal(t, summary.Total, summary.Ready+summary.Progressing+summary.Failed, "the summary does not add up: %+v", summary)
	assert.Equal(t, summary.Total, len(status.Applications)+summary.Omitted, "entries are neither listed nor omitted: %+v", summary)
	// Since the worst are kept, the counts say exactly what a cut list holds.
	room := len(status.Applications)
	for i, count := range []int{summary.Failed, summary.Progressing, summary.Ready} {
		assert.Equal(t, min(count, room), listed[worstFirst[i]], "entries that are %s, with the summary %+v", worstFirst[i], summary)
		room -= min(count, room)
	}
}
