package synchook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	wholeSync = `{}`
	selfHeal  = `{"resources":[{"kind":"ConfigMap","name":"cart"}]}`
)

// synced returns an Application whose sync has just succeeded, with a Job of each name as a hook.
func synced(t *testing.T, request string, hooks ...string) *argo.Application {
	t.Helper()
	for i, name := range hooks {
		hooks[i] = fmt.Sprintf(`{"group":"batch","kind":"Job","namespace":"shop","name":%q,"hookType":"PostSync","hookPhase":"Succeeded"}`, name)
	}
	app := &argo.Application{}
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{
		"metadata": {"namespace": "argocd", "name": "cart"}, "spec": {"destination": {"name": "east", "namespace": "shop"}},
		"status": {"operationState": {"phase": "Succeeded", "finishedAt": %q, "operation": {"sync": %s}, "syncResult": {"resources": [%s]}}}}`,
		time.Now().Format(time.RFC3339), request, strings.Join(hooks, ",")), app))
	app.OwnerReferences = append(app.OwnerReferences, new(argo.ApplicationSet{}).OwnerReference())
	app.OwnerReferences[0].Name = "shop"
	return app
}

type answer struct {
	Run
	err error
}

// fixture plays the cluster and the cache.
type fixture struct {
	*Checker
	mutex   sync.Mutex
	answers map[string]answer
	reads   int
	cached  *argo.Application
}

func inFixture(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f := &fixture{answers: map[string]answer{}}
		f.Checker = NewChecker(func(_ context.Context, _ *argo.Application, hook argo.SyncHook) (Run, error) {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			f.reads++
			return f.answers[hook.Name].Run, f.answers[hook.Name].err
		}, clock.RealClock{})
		go f.Run(t.Context(), func(client.ObjectKey) {
			f.mutex.Lock()
			defer f.mutex.Unlock()
			f.cached = f.Correct(f.cached)
		})
		test(t, f)
	})
}

func (f *fixture) answer(hook string, run Run, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.answers[hook] = answer{run, err}
}

// store returns the phase that the cache has at first.
func (f *fixture) store(app *argo.Application) string {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.Track(client.ObjectKeyFromObject(app), app)
	f.cached = f.Correct(app)
	return f.cached.Status.OperationState.Phase
}

func (f *fixture) after(delay time.Duration) *argo.OperationState {
	time.Sleep(delay)
	synctest.Wait()
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.cached.Status.OperationState
}

func TestASyncRunsUntilEveryHookIsSeenToHaveSucceeded(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		f.answer("migrate", Run{Phase: Succeeded}, nil)
		f.answer("smoke", Run{Phase: Running}, nil)
		app := synced(t, wholeSync, "migrate", "smoke")

		assert.Equal(t, "Running", f.Correct(app).Status.OperationState.Phase, "a reply that is ahead of the cache")
		assert.Equal(t, "Running", f.store(app))
		assert.Contains(t, f.after(time.Hour).Message, "PostSync hook Job shop/smoke is still running")
		assert.Equal(t, "Succeeded", app.Status.OperationState.Phase, "it was changed in place")

		f.answer("smoke", Run{Phase: Succeeded}, nil)
		assert.Equal(t, app.Status.OperationState, f.after(lastPoll))
		reads := f.reads
		healed := synced(t, selfHeal)
		healed.Status.Resources.Hooks = hooksOf(app)
		assert.Equal(t, "Succeeded", f.store(app.DeepCopy()))
		assert.Equal(t, "Succeeded", f.store(healed))
		f.after(time.Hour)
		assert.Equal(t, reads, f.reads)
	})
}

func TestAFailedHookCountsUntilAnotherWholeSync(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		f.answer("smoke", Run{Failed, "exit code 1"}, nil)
		f.store(synced(t, wholeSync, "migrate", "smoke"))
		state := f.after(time.Second)
		assert.Equal(t, "Failed", state.Phase)
		assert.Equal(t, "PostSync hook Job shop/smoke", state.SyncResult.Resources.Failed)
		assert.Contains(t, state.Message, "exit code 1")

		f.answer("smoke", Run{Phase: Absent}, nil)
		queued := synced(t, selfHeal)
		queued.Status.OperationState = nil
		f.Track(client.ObjectKeyFromObject(queued), queued)
		assert.Equal(t, "Failed", f.store(synced(t, selfHeal)))
		assert.Equal(t, "Failed", f.store(synced(t, `{"dryRun":true}`, "smoke")))
		assert.Equal(t, "Failed", f.after(time.Hour).Phase)
		assert.Equal(t, "Succeeded", f.store(synced(t, wholeSync)))
		assert.Empty(t, f.checks)
	})
}

func TestAHealingAtOtherRevisionsEndsAFailure(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		f.answer("smoke", Run{Phase: Failed}, nil)
		f.store(synced(t, `{"revision":"a"}`, "smoke"))
		assert.Equal(t, "Failed", f.after(time.Second).Phase)
		assert.Equal(t, "Succeeded", f.store(synced(t, `{"revision":"b","resources":[{}]}`)))
	})
}

func TestAHealingShowsOnceTheHookBeforeItHasSucceeded(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		f.answer("smoke", Run{Phase: Running}, nil)
		f.store(synced(t, wholeSync, "smoke"))
		f.after(time.Second)
		healed := synced(t, selfHeal)
		assert.Equal(t, "Running", f.store(healed))

		f.answer("smoke", Run{Phase: Succeeded}, nil)
		assert.Equal(t, healed.Status.OperationState, f.after(lastPoll))
	})
}

func TestAHookWithoutEvidence(t *testing.T) {
	refused, unreachable := answer{err: errNoAccess}, answer{err: errors.New("no route to host")}
	for name, test := range map[string]struct {
		first, then answer
		soon, later string
	}{
		"gone":                         {soon: "Succeeded", later: "Succeeded"},
		"refused":                      {refused, refused, "Succeeded", "Succeeded"},
		"unreachable":                  {unreachable, unreachable, "Running", "Succeeded"},
		"unreachable for a moment":     {unreachable, answer{Run: Run{Phase: Failed}}, "Failed", "Failed"},
		"gone after it was running":    {answer{Run: Run{Phase: Running}}, answer{}, "Failed", "Failed"},
		"refused after it was running": {answer{Run: Run{Phase: Running}}, refused, "Running", "Running"},
	} {
		t.Run(name, func(t *testing.T) {
			inFixture(t, func(t *testing.T, f *fixture) {
				f.answer("smoke", test.first.Run, test.first.err)
				f.store(synced(t, wholeSync, "smoke"))
				f.WaitForReadings(t.Context())
				f.answer("smoke", test.then.Run, test.then.err)
				assert.Equal(t, test.soon, f.after(patience/2).Phase)
				assert.Equal(t, test.later, f.after(patience).Phase)
			})
		})
	}
}

func TestOnlyTheHooksOfASetsApplicationsAreRead(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		plain := synced(t, wholeSync, "smoke")
		plain.OwnerReferences = nil
		for _, app := range []*argo.Application{plain, synced(t, wholeSync), synced(t, `{"dryRun":true}`, "smoke")} {
			f.store(app)
			f.after(time.Minute)
			assert.Same(t, app, f.cached)
		}
		assert.Zero(t, f.reads)
	})
}

func TestTheHooksOfADeletedApplicationAreLeftAlone(t *testing.T) {
	inFixture(t, func(t *testing.T, f *fixture) {
		f.answer("smoke", Run{Phase: Running}, nil)
		f.store(synced(t, wholeSync, "smoke"))
		f.after(0)
		f.Track(client.ObjectKeyFromObject(f.cached), nil)
		f.after(time.Hour)
		assert.Equal(t, 1, f.reads)
		assert.Empty(t, f.checks)
	})
}
