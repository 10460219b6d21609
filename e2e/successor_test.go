package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestAFileMovesBetweenSetsThatShareOnlyTheirRepository(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T) *world{
		"in two shards": func(t *testing.T) *world {
			w := newWorld(t)
			for _, shard := range []string{"old", "new"} {
				w.startController(func(c *controllerSetup) { c.Shard, c.ShardSelector = shard, "shard="+shard })
			}
			return w
		},
		"after a reset of the CRD": func(t *testing.T) *world {
			w := newWorldWithOwnCluster(t)
			require.NoError(t, w.cluster.InstallStockCRD(t.Context()))
			w.startController()
			return w
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.commit("config", map[string]string{"old/wiki.yaml": demoRow("wiki"), "old/blog.yaml": demoRow("blog")})
			for _, set := range []string{"old", "new"} {
				w.applyDemo(strings.Replace(demoFiles("$GIT/config"), "teams/", set+"/", 1), fmt.Sprintf("metadata: {name: %s, labels: {shard: %[1]s}}", set))
				w.waitForObserved(set)
			}
			w.waitForApplications("blog", "wiki")
			uids := w.applicationUIDs()

			w.commit("config", map[string]string{"new/wiki.yaml": demoRow("wiki"), "old/blog.yaml": demoRow("blog")})
			w.refreshSet("old")
			w.waitForReasons("new", demoReasons{"wiki": appsetstatus.ReasonProgressing})
			assert.Equal(t, uids, w.applicationUIDs())
			assert.Empty(t, entryOf(w.set("new"), "wiki").Warnings, "a move is no adoption of somebody's work")
		})
	}
}

func TestPreviewsGoByThemselvesToTheLast(t *testing.T) {
	w := newWorld(t)
	var closed atomic.Bool
	api := w.serveHTTP(func(reply http.ResponseWriter, _ *http.Request) {
		var open []string
		for number := 1; number <= 3 && !closed.Load(); number++ {
			open = append(open, fmt.Sprintf(`{"number":%d,"head":{"ref":"b%[1]d","sha":%q},"base":{"ref":"main"}}`, number, markedRevision))
		}
		_, _ = fmt.Fprintf(reply, "[%s]", strings.Join(open, ","))
	})
	w.startController()
	w.applyDemo(fmt.Sprintf(`{pullRequest: {github: {api: %q, owner: shop, repo: cart}}}`, api),
		`spec: {template: {metadata: {name: "pr-{{.number}}", labels: null}, spec: {source: {path: web}}}}`)
	w.waitForApplications("pr-1", "pr-2", "pr-3")
	closed.Store(true)
	w.refreshSet(demo)
	w.waitForApplications()
	assert.Zero(t, w.demoEvents(appsetstatus.ReasonDeletionHeld))
}

func TestDeletionsCountTogetherAcrossARestart(t *testing.T) {
	w := newWorld(t)
	controller := w.startController()
	w.makeDemoReady([]string{"a", "b", "c", "d", "e", "f"})
	w.applyDemo(demoList("a", "b", "c", "d"))
	w.waitForApplications("a", "b", "c", "d")
	controller.restart()
	w.applyDemo(demoList("a", "b"))
	_, why := w.waitForPhase(demo, setclient.Stalled).Verdict()
	assert.Contains(t, why, "Not deleting c, d: with the 2 just deleted, that would be 4 of 6 Applications")
}

func TestOneEditPreservesResourcesAndRemovesAnElement(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart", "old"})
	require.NotEmpty(t, w.get(kindApplication, "old").GetFinalizers())
	w.applyDemo(demoList("cart"), demoNoFinalizers)
	// With its finalizer it would wait for Argo CD to delete its resources.
	w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindApplication, "old")) })
}

func TestASetThatIsBeingDeletedSaysWhatItWaitsFor(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitRelease("a", "cart")
	w.makeDemoReady([]string{"cart"}, demoAnnotation(appsetstatus.AnnotationSyncWaves, "true"))
	w.delete(kindSet, demo)
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, appsetstatus.Waiting(appsetstatus.ReasonDeleting, "The set is being deleted, and waits for the finalizers of cart"),
			appsetstatus.FindCondition(w.set(demo).Status.Conditions, appsetstatus.Ready).State())
	})
	w.patch(kindApplication, "cart", `metadata: {finalizers: null}`)
	w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindSet, demo)) })
}
