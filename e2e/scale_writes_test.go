package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// onCreate calls hold before each create of an Application, and done with the reply.
func onCreate(hold func(), done func(*http.Response)) func(*controllerSetup) {
	return func(s *controllerSetup) {
		s.config.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
			if request.Method != http.MethodPost || !strings.HasSuffix(request.URL.Path, "/applications") {
				return next.RoundTrip(request)
			}
			hold()
			reply, err := next.RoundTrip(request)
			if err == nil {
				done(reply)
			}
			return reply, err
		}))
	}
}

func TestScaleALargeBatchDelaysNoOtherSet(t *testing.T) {
	const large, concurrency = 500, 8
	w := newWorld(t)
	var held, overHTTP1 atomic.Int32
	release := make(chan struct{})
	w.startController(func(s *controllerSetup) { s.ConcurrentWrites = concurrency }, onCreate(
		func() {
			if held.Add(1) <= concurrency {
				<-release
			}
		},
		func(reply *http.Response) {
			if reply.ProtoMajor == 1 {
				overHTTP1.Add(1)
			}
		},
	))
	open := sync.OnceFunc(func() { close(release) })
	t.Cleanup(open)

	w.apply(fleetSet("large", fleetList(large)))
	w.eventually(func(t assert.TestingT) { assert.EqualValues(t, concurrency, held.Load()) })
	w.apply(fleetSet("small", fleetList(1)))
	w.waitForApplications("small-00000")
	assert.Zero(t, overHTTP1.Load(), "a small batch opens no connection")

	open()
	w.eventually(func(t assert.TestingT) { assert.EqualValues(t, large, overHTTP1.Load()) })
}

func TestScaleAllSetsShareALimitOnWrites(t *testing.T) {
	const sets, each, limit = 4, 60, 200
	w := newWorld(t)
	var begun, ended atomic.Int32
	release := make(chan struct{})
	w.startController(onCreate(func() { begun.Add(1); <-release }, func(*http.Response) { ended.Add(1) }))
	open := sync.OnceFunc(func() { close(release) })
	t.Cleanup(open)

	for i := range sets {
		w.apply(fleetSet(fmt.Sprint("set-", i), fleetList(each)))
	}
	w.eventually(func(t assert.TestingT) { assert.GreaterOrEqual(t, int(begun.Load()), limit) })
	w.consistently(demoQuiet, func(t assert.TestingT) { assert.EqualValues(t, limit, begun.Load()) })
	open()
	w.eventually(func(t assert.TestingT) { assert.EqualValues(t, sets*each, ended.Load()) })
}

func TestScaleASetIsNotReadyDuringALongBatch(t *testing.T) {
	const added = 500
	w := newWorld(t)
	var holding atomic.Bool
	var held atomic.Int32
	release := make(chan struct{})
	w.startController(onCreate(func() {
		if holding.Load() {
			held.Add(1)
			<-release
		}
	}, func(*http.Response) {}))
	open := sync.OnceFunc(func() { close(release) })
	t.Cleanup(open)
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 1)})
	w.apply(fleetSet("fleet", fleetFile("$GIT/rows")))
	w.markHealthy("fleet-00000")
	w.waitForPhase("fleet", setclient.Ready)

	// The generation stays, so only the conditions can tell that the status is about to change.
	holding.Store(true)
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 1+added)})
	w.refreshSet("fleet")
	w.eventually(func(t assert.TestingT) { assert.NotZero(t, held.Load()) })
	set := w.set("fleet")
	assertStatusInvariants(t, set)
	ready := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready)
	assert.Equal(t, appsetstatus.Waiting(appsetstatus.ReasonPending, "Creating or updating 500 Applications"), ready.State())

	open()
	waitForFleetSummary(w, 1+added, 1, 0)
}
