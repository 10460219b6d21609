package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestScaleHangingSourcesDelayNoOtherSet(t *testing.T) {
	const hanging = 20
	w := newWorld(t)
	var waiting atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		waiting.Add(1)
		defer waiting.Add(-1)
		select {
		case <-request.Context().Done():
		case <-t.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	// Nothing times out, so a set that waited for a worker or a connection would wait for ever.
	w.startController(func(c *controllerSetup) { c.ConcurrentSets, c.Limits.SourceTimeout = 2, time.Hour })
	for i := range hanging {
		w.apply(fleetSet(fmt.Sprint("hanging", i), fleetFile(fmt.Sprint(server.URL, "/repo", i))))
	}
	w.eventually(func(t assert.TestingT) { assert.EqualValues(t, hanging, waiting.Load()) })

	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 1)})
	started := time.Now()
	w.apply(fleetSet("fleet", fleetFile("$GIT/rows")))
	w.markHealthy("fleet-00000")
	w.waitForPhase("fleet", setclient.Ready)
	t.Logf("ready after %s", time.Since(started).Round(time.Millisecond))
	assert.EqualValues(t, hanging, waiting.Load())
}

func TestScaleSetsOnOneRepositoryShareAFetch(t *testing.T) {
	count := atScale(40, 1000)
	w := newWorld(t)
	w.commit("rows", map[string]string{"rows.json": fleetRows(0, 1)})
	for i := range count {
		w.apply(fleetSet(fmt.Sprint("set", i), fleetFile("$GIT/rows")))
	}
	controller := w.startController()
	w.waitWhileGrowing(count, func() int { return countWritesTo(controller, "/applications?") })
	w.eventually(func(t assert.TestingT) { assert.Equal(t, count, len(w.applicationNames())) })
	t.Logf("%d sets cost %+v", count, w.git.Counts("rows"))
	assert.Equal(t, 1, w.git.Counts("rows").Fetches)
}
