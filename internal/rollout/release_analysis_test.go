package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

var analysed = annotated(appsetstatus.AnnotationAnalysis, "smoke")

// analyse gives the one analysis that is due a verdict.
func (f *fleet) analyse(verdict appsetstatus.GateVerdict) *fleet {
	require.Len(f.t, f.last.Analyses, 1)
	due := f.last.Analyses[0]
	f.Analyses = map[AnalysisScope][]Verdict{due.AnalysisScope: {{appsetstatus.Gate{Name: "smoke", Verdict: verdict}, due.Release}}}
	return f
}

func TestAnAnalysisBeginsWhenItsWholeGroupRunsTheRelease(t *testing.T) {
	a, b := serviceIn("a", 1, analysed), serviceIn("b", 1, analysed)
	f := released(t, waves(t), a, b, serviceIn("web", 2))
	assert.Empty(t, f.last.Analyses)

	b.unwatched = true
	f.commitToAll().run()
	assert.Empty(t, f.last.Analyses)
	b.unwatched = false
	f.shows("a@2 b@2 web@1:WaitingForGate")
	require.Len(t, f.last.Analyses, 1)
	assert.Equal(t, []string{"a", "b"}, f.last.Analyses[0].Applications)

	f.analyse(appsetstatus.GatePending).shows("a@2 b@2 web@1:WaitingForGate")
	f.analyse(appsetstatus.GateFailed).shows("a@2:GateFailed b@2:GateFailed web@1:WaitingForGate")
	assert.Equal(t, 2, f.last.GateFailed)

	f.commit(a).run()
	f.analyse(appsetstatus.GatePassed).shows("a@3 b@2 web@2", "the fix of one passes both")
	assert.Empty(t, f.last.Analyses)
}

func TestAPersonOverrulesAnAnalysisOfTheSameRelease(t *testing.T) {
	f := released(t, waves(t), serviceIn("a", 1, analysed), serviceIn("web", 2))
	f.commitToAll().run()
	f.analyse(appsetstatus.GateFailed).judge(2, appsetstatus.GatePassed).shows("a@2 web@2")
}

func TestAnAnalysisCountsOnlyInItsGroup(t *testing.T) {
	f := released(t, waves(t), serviceIn("a", 1, analysed), serviceIn("b", 2, analysed), serviceIn("web", 3))
	f.commitToAll().run()
	f.analyse(appsetstatus.GatePassed).shows("a@2 b@2 web@1:WaitingForGate")
	f.analyse(appsetstatus.GatePassed).shows("a@2 b@2 web@2")
}
