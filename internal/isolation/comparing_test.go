package isolation

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

func application(name, revision string) *argo.Application {
	return &argo.Application{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{revision: "yes"}},
		Spec:       fmt.Appendf(nil, `{"source":{"path":%[1]q,"targetRevision":%[1]q},"revisionHistoryLimit":%d}`, revision, len(revision)),
	}
}

// comparison has two Applications that are to be updated, under one jq rule.
func comparison(t *testing.T, budget worker.Options, rule string) (diff.Input, []*argo.Application) {
	desired := []*argo.Application{application("a", "newer"), application("b", "newer")}
	return diff.Input{
		Set:     &argo.ApplicationSet{},
		Spec:    &argo.SetSpec{IgnoreApplicationDifferences: []argo.IgnoreDifference{{JQPathExpressions: []string{rule}}}},
		Live:    map[string]*argo.Application{"a": application("a", "old"), "b": application("b", "old")},
		Workers: NewPool(t.Context(), budget), Desired: slices.Values(desired), Lifetime: t.Context(),
	}, desired
}

func TestAWorkerComparesAsThisProcessWould(t *testing.T) {
	for _, rule := range []string{".spec.source.path", ".spec, .metadata", ".spec["} {
		in, desired := comparison(t, worker.Options{}, rule)
		compare := new(diff.Cache).FuncFor(t.Context(), in)
		for _, app := range append(desired, application("a", "unexpected")) {
			want, wantErr := diff.NewRules(in.Spec, in.Preserved).Diff(in.Live[app.Name], app)
			got, gotErr := compare(in.Live[app.Name], app)
			assert.Equal(t, want, got, rule)
			assert.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(gotErr), rule)
		}
	}
}

func TestARuleThatSpendsTheBudgetFailsTheUpdatesAndRests(t *testing.T) {
	for rule, flag := range map[string]string{`select("x" * 2000000000 | length < 0)`: memoryFlag, `select(0 | until(false; 0))`: cpuFlag} {
		in, desired := comparison(t, tight, rule)
		var cache diff.Cache
		_, first := cache.FuncFor(t.Context(), in)(in.Live["a"], desired[0])
		require.ErrorContains(t, first, flag)
		assert.Equal(t, appsetstatus.ReasonLimitExceeded, pipeline.StateOf(first, "").Reason)

		cache.ForgetErrors()
		_, second := cache.FuncFor(t.Context(), in)(in.Live["b"], desired[1])
		assert.ErrorIs(t, second, first, "it is not tried again")
	}
}

func TestAPlanGoesOnWithoutASlowRule(t *testing.T) {
	in, desired := comparison(t, worker.Options{CPU: 3 * time.Second}, `select(0 | until(false; 0))`)
	replan := make(chan struct{}, 1)
	in.Replan = func() { replan <- struct{}{} }
	var cache diff.Cache
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := cache.FuncFor(interrupted, in)(in.Live["a"], desired[0])
	assert.Equal(t, appsetstatus.ReasonPending, pipeline.StateOf(err, "").Reason)

	<-replan
	_, err = cache.FuncFor(t.Context(), in)(in.Live["a"], desired[0])
	require.ErrorContains(t, err, cpuFlag)

	edited, _ := comparison(t, worker.Options{}, ".spec.source.path")
	edited.Lifetime, cancel = context.WithCancel(t.Context())
	defer cancel()
	change, err := cache.FuncFor(t.Context(), edited)(in.Live["a"], desired[0])
	require.NoError(t, err)
	assert.Contains(t, change.Fields, "spec.source.targetRevision")
}
