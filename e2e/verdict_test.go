package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// gate makes requests wait while it is closed, whatever becomes of their context.
type gate struct {
	closed  atomic.Bool
	waiting atomic.Int32
	opened  chan struct{}
	open    func()
}

func newGate() *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	return g
}

func (g *gate) pass() {
	if g.closed.Load() {
		g.waiting.Add(1)
		<-g.opened
	}
}

func TestHealthIsReportedWhileGitHangs(t *testing.T) {
	for name, cause := range map[string]func(w *world, c *runningController, generators string){
		"after a refresh": func(w *world, _ *runningController, _ string) { w.refreshSet(demo) },
		"after a restart": func(_ *world, c *runningController, _ string) { c.restart() },
		"after an edit":   func(w *world, _ *runningController, generators string) { w.applyDemo(generators, demoVersion2) },
	} {
		t.Run(name, func(t *testing.T) {
			w, git := newWorld(t), newGate()
			generators := demoFiles(w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
				git.pass()
				w.git.ServeHTTP(reply, request)
			}) + "/config")
			defer git.open()
			c := w.startController(func(s *controllerSetup) { s.Limits.SourceTimeout = 2 * patience })
			w.commitDemoFiles("cart", "ledger")
			w.applyDemo(generators)
			w.markHealthy("cart", "ledger")
			w.waitForPhase(demo, setclient.Ready)

			git.closed.Store(true)
			cause(w, c, generators)
			w.eventually(func(t assert.TestingT) { assert.NotZero(t, git.waiting.Load()) })
			w.markDegraded("cart", "crashing")
			w.eventually(func(t assert.TestingT) {
				set := w.set(demo)
				assert.Equal(t, appsetstatus.ReasonDegraded, appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready).Reason)
				assert.Equal(t, "crashing", entryOf(set, "cart").Cause().Message)
			})
			git.open()
			w.waitForObserved(demo)
		})
	}
}

func TestALeaderThatMissedItsSuccessorWritesNothing(t *testing.T) {
	w, renewals := newWorld(t), newGate()
	defer renewals.open()
	first := w.startController(func(s *controllerSetup) {
		s.config.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if strings.Contains(request.URL.Path, "/leases") {
				renewals.pass()
			}
			return next.RoundTrip(request)
		}))
	})
	w.makeDemoReady([]string{"cart"})

	// Its election is stuck, as that of a paused process is, and its watches go on.
	renewals.closed.Store(true)
	second := w.startController()
	w.eventually(func(t assert.TestingT) {
		assert.Contains(t, second.requests.String(), http.MethodPut+" /apis/coordination")
	})
	before := first.writes()
	w.makeDemoReady([]string{"cart", "ledger"})
	assert.Contains(t, first.logs.String(), "not sure of its lease")
	assert.Equal(t, before, first.writes())
}

func TestWaitDoesNotPassWithoutAController(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	w.makeDemoReady([]string{"cart"})
	assert.Zero(t, w.cli("wait", demo, "--timeout=0").exitCode)

	c.stop()
	result := w.cli("wait", demo, "--timeout=0")
	assert.Equal(t, 1, result.exitCode)
	assert.Contains(t, result.stderr, string(setclient.NoController))
}

func TestAnObserverShowsWhyArgoCDIsFrozen(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("cart", demoTypo("new")))
	w.refreshSet(demo) // Argo CD never takes this off a set that fails to render.
	w.startController(onlyObserving)
	w.waitForPhase(demo, setclient.Stalled)
	assert.Contains(t, w.cli("get", demo).stdout, "MissingParameter")
}
