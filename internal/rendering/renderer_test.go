package rendering

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// fixture runs a renderer whose renderings wait until the test lets them end.
type fixture struct {
	*Renderer
	clock   *clocktesting.FakePassiveClock
	set     *argo.ApplicationSet
	started []func()
	// listedAfter has what each rendering asked of Git, which is always down.
	listedAfter []time.Time
}

func newFixture(t *testing.T, generator string) *fixture {
	f := &fixture{clock: clocktesting.NewFakePassiveClock(time.Unix(1_800_000_000, 0)), set: &argo.ApplicationSet{}}
	f.Renderer = New(Options{
		Pipeline: &pipeline.Pipeline{Generator: &generate.Generator{Git: f, Installation: argo.Installation{Reader: noClusters{}}}},
		Clock:    f.clock, Lifetime: t.Context(),
		Go: func(run func()) { f.started = append(f.started, run) }, Done: func() {},
		HasPins: func(*argo.ApplicationSet) bool { return false },
	})
	f.change(func(set *argo.ApplicationSet) {
		set.Spec = fmt.Appendf(nil, `{"generators":[%s],"template":{"metadata":{"name":"{{name}}"}}}`, generator)
	})
	return f
}

type noClusters struct{ client.Reader }

func (noClusters) List(context.Context, client.ObjectList, ...client.ListOption) error { return nil }

const (
	listGenerator = `{"list":{"elements":[{"name":"web"}]}}`
	gitGenerator  = `{"git":{"repoURL":"https://git.example.com/rows","files":[{"path":"*"}]}}`
)

func (f *fixture) Open(_ context.Context, request git.Request) (git.Tree, error) {
	f.listedAfter = append(f.listedAfter, request.ListedAfter)
	return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "down")
}

func (f *fixture) change(edit func(*argo.ApplicationSet)) State {
	f.set = f.set.DeepCopy()
	f.set.ResourceVersion = strconv.FormatUint(argo.Version(f.set)+1, 10)
	edit(f.set)
	return f.Latest(f.set)
}

func (f *fixture) refresh(value string) State {
	return f.change(func(set *argo.ApplicationSet) { set.Annotations = map[string]string{argo.AnnotationSetRefresh: value} })
}

// finish lets the oldest rendering end.
func (f *fixture) finish() State {
	run := f.started[0]
	f.started = f.started[1:]
	run()
	return f.Latest(f.set)
}

func (f *fixture) wait(d time.Duration) { f.clock.SetTime(f.clock.Now().Add(d)) }

func TestAnEditAbandonsTheRenderingUnderWay(t *testing.T) {
	f := newFixture(t, listGenerator)
	f.change(func(set *argo.ApplicationSet) { set.Generation++ })
	assert.Nil(t, f.finish().Rendering, "it is of the earlier spec")
	state := f.finish()
	require.NotNil(t, state.Rendering)
	assert.True(t, state.IsNew)
	assert.NotNil(t, f.Wanted("web"))
}

func TestRefreshesLetARenderingFinishAndQueueOneMore(t *testing.T) {
	f := newFixture(t, listGenerator)
	f.refresh("1")
	f.refresh("2")
	require.Len(t, f.started, 1)
	first := f.finish()
	assert.False(t, first.RefreshServed, "it began before the request")
	assert.False(t, f.IsEvidence(first.Rendering))
	assert.True(t, f.finish().RefreshServed)
	assert.Empty(t, f.started)
}

func TestWhatEndsARenderingsWorthAsEvidence(t *testing.T) {
	for name, outdate := range map[string]func(*fixture, *Rendering){
		"a pass has used it":    func(f *fixture, r *Rendering) { f.MarkUsed(r) },
		"a minute has passed":   func(f *fixture, _ *Rendering) { f.wait(maxEvidenceAge) },
		"a refresh":             func(f *fixture, _ *Rendering) { f.refresh("1") },
		"a project has changed": func(f *fixture, _ *Rendering) { f.RenderFromCache() },
	} {
		f := newFixture(t, listGenerator)
		rendering := f.finish().Rendering
		require.True(t, f.IsEvidence(rendering), name)
		outdate(f, rendering)
		assert.False(t, f.IsEvidence(rendering), name)
	}
}

func TestARenderingFromTheCacheIsNoEvidence(t *testing.T) {
	f := newFixture(t, listGenerator)
	f.finish()
	f.RenderFromCache()
	f.Latest(f.set)
	assert.False(t, f.IsEvidence(f.finish().Rendering))
}

func TestAFailedSourceIsAskedLessAndLessOften(t *testing.T) {
	f := newFixture(t, gitGenerator)
	var delays []time.Duration
	for range 40 {
		f.finish()
		delays = append(delays, f.DueAt().Sub(f.clock.Now()))
		f.wait(delays[len(delays)-1])
		f.Latest(f.set)
	}
	assert.IsNonDecreasing(t, delays)
	assert.InEpsilon(t, firstSourceRetry, delays[0], 0.11)
	assert.InEpsilon(t, lastSourceRetry, delays[len(delays)-1], 0.11)

	f.finish()
	require.True(t, f.CredentialsChanged())
	f.Latest(f.set)
	f.finish()
	assert.Equal(t, f.clock.Now(), f.listedAfter[len(f.listedAfter)-1], "a new credential gets a new answer at once")
}
