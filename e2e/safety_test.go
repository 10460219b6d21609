package e2e

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestNothingIsDeletedWhileAWantedApplicationIsUnknownOrMissing(t *testing.T) {
	for name, tc := range map[string]struct {
		generators, prune string
		held              bool
	}{
		"a render failure":        {demoList("cart", demoTypo("new")), "", true},
		"a name that is unknown":  {demoList("cart", "{nmae: old, team: web}"), "", true},
		"a generate failure":      {demoList("cart") + "," + demoFiles("$GIT/absent"), "", true},
		"a failed rename":         {demoList("cart", "Renamed"), "", true},
		"eager, a failed rename":  {demoList("cart", "Renamed"), "eager", false},
		"eager, a render failure": {demoList("cart", demoTypo("new")), "eager", true},
		"a duplicate name":        {demoList("cart", "cart"), "", true},
		"eager, a duplicate name": {demoList("cart", "cart"), "eager", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.startController()
			w.applyDemo(demoList("cart", "old"))
			w.waitForApplications("cart", "old")

			w.applyDemo(tc.generators, demoAnnotation(appsetstatus.AnnotationPrune, tc.prune))
			if tc.held {
				held := w.waitForDemoReason("old", appsetstatus.ReasonDeletionHeld).Status.HeldDeletions
				require.NotNil(t, held)
				assert.Equal(t, []string{"old"}, held.Examples)
				assert.Empty(t, held.Digest, "no confirmation lifts it")
				assert.Equal(t, []string{"cart", "old"}, w.applicationNames())
				w.applyDemo(demoList("cart"))
			}
			w.waitForApplications("cart")
			w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) { assert.Nil(t, set.Status.HeldDeletions) })
		})
	}
}

func TestAFailureThatMayHideADuplicateKeepsTheOrigin(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	commit := func(files map[string]string) {
		w.commit("config", files)
		w.refreshSet(demo)
	}
	team := func(name string) string { return w.get(kindApplication, name).GetLabels()["team"] }
	w.commitDemoFiles("cart", "ledger")
	w.applyDemo(demoFiles("$GIT/config"))
	w.waitForApplications("cart", "ledger")
	w.waitForObserved(demo)

	copied, edited := "{name: cart, team: intruder}", "{name: ledger, team: money}"
	commit(map[string]string{"teams/cart.yaml": "name: [", "teams/copy.yaml": copied, "teams/ledger.yaml": edited})
	assert.Contains(t, entryOf(w.waitForDemoReason("cart", appsetstatus.ReasonPending), "cart").Cause().Message, "teams/copy.yaml")
	assert.Equal(t, "money", team("ledger"), "a bad file fails alone")
	c.restart()
	w.refreshSet(demo)
	w.waitForDemoReason("cart", appsetstatus.ReasonPending)
	assert.Equal(t, "web", team("cart"))

	commit(map[string]string{"teams/copy.yaml": copied, "teams/ledger.yaml": edited})
	w.waitForObserved(demo)
	assert.Equal(t, "intruder", team("cart"))
}

func TestRefsAreResolvedAnewOnAnEditAndARefresh(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitDemoFiles("a")
	w.applyDemo(demoFiles("$GIT/config"))
	w.waitForApplications("a")

	w.commitDemoFiles("a", "b")
	w.applyDemo(demoFiles("$GIT/config"), demoVersion2)
	w.waitForObserved(demo)
	assert.Equal(t, []string{"a", "b"}, w.applicationNames())

	commit := w.commitDemoFiles("a", "b", "c")
	w.refreshSet(demo)
	assert.Equal(t, commit, w.waitForObserved(demo).Status.Sources[0].Commit)
	assert.Equal(t, []string{"a", "b", "c"}, w.applicationNames())
}

func TestRefsAreResolvedAnewBeforeADeletion(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.apply(demoCluster)
	w.commitDemoFiles("cart")
	clusters := `{matrix: {generators: [{clusters: {selector: {matchLabels: {team: web}}}}, {list: {elements: [{team: web}]}}]}}`
	w.applyDemo(clusters + "," + demoFiles("$GIT/config"))
	w.waitForApplications("cart", "east")
	uid := w.applicationUIDs()["east"]

	// The Application moves to Git. The cluster's change alone is served from the listing that predates the move.
	w.commitDemoFiles("cart", "east")
	w.deleteDemoCluster()
	w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
		assert.Contains(t, entryOf(set, "east").Origin, "teams/east.yaml")
	})
	assert.Equal(t, uid, w.applicationUIDs()["east"])
}

func TestAnLFSPointerIsAFailureNotARow(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles("$GIT/config"))
	w.waitForObserved(demo)

	w.commit("config", map[string]string{
		"teams/cart.yaml": "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 22\n",
	})
	w.refreshSet(demo)
	assert.Contains(t, entryOf(w.waitForPhase(demo, setclient.Stalled), "cart").Cause().Message, "LFS")
	assert.Equal(t, []string{"cart"}, w.applicationNames())
}

func TestHaltAppliesNothingWhileAnElementFails(t *testing.T) {
	w := newWorld(t)
	w.startController(func(s *controllerSetup) { s.HaltOnError = true })
	w.makeDemoReady([]string{"cart", "old"})

	w.applyDemo(demoList("cart", "new", demoTypo("typo")), demoVersion2)
	w.waitForReasons(demo, demoReasons{"cart": "BlockedBySibling", "new": "BlockedBySibling", "old": "DeletionHeld", "typo": "MissingParameter"})
	assert.Equal(t, []string{"cart", "old"}, w.applicationNames())
	assert.Equal(t, "v1/cart", w.demoPath("cart"))

	w.applyDemo(demoList("cart", "new", "typo"), demoVersion2)
	w.waitForApplications("cart", "new", "typo")
	assert.Equal(t, "v2/cart", w.demoPath("cart"))
}

// watchDelay holds back the events of the controller's watch on one resource.
type watchDelay struct {
	resource string
	gate     sync.RWMutex
}

func (d *watchDelay) install(setup *controllerSetup) {
	setup.config.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		reply, err := next.RoundTrip(request)
		if err == nil && request.URL.Query().Has("watch") && strings.HasSuffix(request.URL.Path, "/"+d.resource) {
			reply.Body = delayedEvents{reply.Body, d}
		}
		return reply, err
	}))
}

// hold lasts until release is called or the test ends.
func (d *watchDelay) hold(t *testing.T) (release func()) {
	d.gate.Lock()
	release = sync.OnceFunc(d.gate.Unlock)
	t.Cleanup(release)
	return release
}

type delayedEvents struct {
	io.ReadCloser
	delay *watchDelay
}

func (e delayedEvents) Read(buffer []byte) (int, error) {
	count, err := e.ReadCloser.Read(buffer)
	e.delay.gate.RLock()
	defer e.delay.gate.RUnlock()
	return count, err
}

func TestAStaleSetCausesNoWrite(t *testing.T) {
	for name, change := range map[string]func(*world){
		"an older generation": func(w *world) {
			w.applyDemo(demoList("cart"), demoNoFinalizers)
			w.delete(kindApplication, "old")
		},
		"a deleted set": func(w *world) { w.delete(kindSet, demo) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			delay := &watchDelay{resource: "applicationsets"}
			c := w.startController(delay.install)
			w.makeDemoReady([]string{"cart", "old"}, demoNoFinalizers)

			delay.hold(t)
			before := len(c.writes())
			change(w)
			w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindApplication, "old")) })
			w.consistently(demoQuiet, func(t assert.TestingT) {
				assert.NotContains(t, strings.Join(c.writes()[before:], "\n"), "POST /apis/argoproj.io")
			})
		})
	}
}

func TestAStaleApplicationIsNotDeleted(t *testing.T) {
	for name, change := range map[string]func(*world){
		"disowned": func(w *world) { w.patch(kindApplication, "old", `metadata: {ownerReferences: null}`) },
		"made again by somebody else": func(w *world) {
			w.delete(kindApplication, "old")
			w.apply("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: old}\nspec: {project: default, destination: {name: mine}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			delay := &watchDelay{resource: "applications"}
			w.startController(delay.install)
			w.makeDemoReady([]string{"cart", "old"}, demoNoFinalizers)

			delay.hold(t)
			change(w)
			theirs := w.get(kindApplication, "old")
			w.applyDemo(demoList("cart"), demoNoFinalizers)
			w.waitForReasons(demo, demoReasons{"cart": "Ready"})
			assert.Equal(t, theirs, w.find(kindApplication, "old"))
		})
	}
}

func TestAStaleCacheRepeatsNoWriteAndPassesNoOldHealth(t *testing.T) {
	w := newWorld(t)
	delay := &watchDelay{resource: "applications"}
	c := w.startController(delay.install)
	w.makeDemoReady([]string{"cart"})

	release := delay.hold(t)
	before := len(c.writes())
	w.applyDemo(demoList("cart", "new"), demoVersion2)
	w.waitForObserved(demo)
	w.refreshSet(demo)
	w.waitForReasons(demo, demoReasons{"cart": "Progressing", "new": "Progressing"})
	release()
	w.markHealthy("cart", "new")
	w.waitForPhase(demo, setclient.Ready)
	assert.Len(t, slices.DeleteFunc(c.writes()[before:], func(write string) bool { return strings.Contains(write, "/applicationsets/") }), 2)
}
