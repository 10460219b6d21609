package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/testseed"
)

func TestAnErrorAppearsAndVanishesWithItsFix(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.makeDemoReady([]string{"cart", "ledger"})
	ledger := w.get(kindApplication, "ledger")

	w.applyDemo(demoList("cart", demoTypo("ledger")))
	set := w.waitForPhase(demo, setclient.Stalled)
	entry := set.Status.Applications[0]
	assert.Equal(t, "ledger", entry.Name)
	assert.Equal(t, "generators[0].list.elements[1]", entry.Origin)
	var states []string
	for _, condition := range entry.Conditions {
		states = append(states, fmt.Sprint(condition.Status, " ", condition.Reason))
	}
	assert.Equal(t, []string{"True Generated", "False MissingParameter", "False NotRendered", "False NotApplied"}, states)
	assert.Regexp(t, `^metadata\.labels.*no parameter "team" \(did you mean "taem"\?\)`, entry.Cause().Message)
	assert.Equal(t, appsetstatus.Summary{Total: 2, Ready: 1, Failed: 1}, set.Status.Summary)
	assert.Equal(t, ledger, w.get(kindApplication, "ledger"), "a failing element's Application is untouched")

	w.applyDemo(demoList("cart", "ledger"))
	w.waitForPhase(demo, setclient.Ready)
	status := asJSON(t, w.get(kindSet, demo).Object["status"])
	for _, trace := range []string{"MissingParameter", "taem", "failures"} {
		assert.NotContains(t, status, trace)
	}
}

func TestOneTypoAmong300ElementsFailsAlone(t *testing.T) {
	w := newWorld(t)
	w.startController()
	elements := make([]string, 300)
	for i := range elements {
		elements[i] = fmt.Sprintf("app-%03d", i)
	}
	good := slices.Delete(slices.Clone(elements), 217, 218)
	elements[217] = demoTypo("app-217")
	w.applyDemo(demoList(elements...), demoAnnotation(appsetstatus.AnnotationReadyWhen, "applied"))

	set := w.waitForPhase(demo, setclient.Stalled)
	assert.Equal(t, good, w.applicationNames())
	assert.Equal(t, appsetstatus.Summary{Total: 300, Ready: 299, Failed: 1}, set.Status.Summary)
	assert.Equal(t, "generators[0].list.elements[217]", set.Status.Applications[0].Origin)
	assert.Contains(t, w.demoHealth().Message, "TemplateRendered MissingParameter (1): app-217")
}

func TestASettledSetMakesNoWrite(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	w.commitDemoFiles("polled")
	polled := `{git: {repoURL: $GIT/config, revision: main, requeueAfterSeconds: 1, files: [{path: "teams/*.yaml"}]}}`
	w.applyDemo(demoList("ready", "sick", "waiting", demoTypo("typo"), "Invalid") + "," + polled)
	w.markHealthy("ready", "polled")
	w.markDegraded("sick", "crashing")
	w.waitForReasons(demo, demoReasons{
		"ready": "Ready", "polled": "Ready", "sick": "Degraded", "waiting": "Progressing", "typo": "MissingParameter", "Invalid": "InvalidName",
	})
	twoPolls := func() {
		before := w.git.Counts("config").Listings
		w.eventually(func(t assert.TestingT) { assert.GreaterOrEqual(t, w.git.Counts("config").Listings, before+2) })
	}
	w.assertNoWrites(demoQuiet, twoPolls, c.restart, twoPolls)
}

func TestAShutdownIsNoFailureOfTheSource(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	var hanging atomic.Bool
	asked := make(chan struct{})
	w.commitDemoFiles("cart")
	w.applyDemo(demoFiles(w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		if hanging.CompareAndSwap(true, false) {
			close(asked)
			<-t.Context().Done()
			return
		}
		w.git.ServeHTTP(reply, request)
	}) + "/config"))
	w.waitForObserved(demo)

	hanging.Store(true)
	w.assertNoWrites(0, func() {
		c.restart()
		select {
		case <-asked:
		case <-time.After(patience):
			t.Fatal("the source was not read")
		}
		c.stop()
	})
}

func TestShuffledInputGivesTheSameBytes(t *testing.T) {
	w := newWorld(t)
	w.startController()
	elements := []string{"a", "b", "c", demoTypo("d"), demoTypo("e"), demoTypo("f"), demoTypo("g"), "H", "I"}
	// An element's place in the list is its origin, and each edit is a generation.
	varying := regexp.MustCompile(`elements\[\d+\]|generation \d+|"observedGeneration":\d+`)
	random := rand.New(rand.NewPCG(testseed.Get(t), 0))
	var statuses []string
	for range 4 {
		w.applyDemo(demoList(elements...))
		require.Len(t, w.waitForObserved(demo).Status.Applications, len(elements))
		statuses = append(statuses, varying.ReplaceAllString(asJSON(t, w.get(kindSet, demo).Object["status"]), ""))
		random.Shuffle(len(elements), func(i, j int) { elements[i], elements[j] = elements[j], elements[i] })
	}
	for _, status := range statuses[1:] {
		assert.Equal(t, statuses[0], status)
	}
}

func TestAnotherWritersConditionSurvives(t *testing.T) {
	w := newWorld(t)
	w.applyDemo(demoList("cart"), `metadata: {labels: {owner: platform}, annotations: {note: mine}}`)
	w.patchStatus(kindSet, demo, `status: {conditions: [
      {type: Audited, status: "True", reason: Passed, message: "", lastTransitionTime: "2020-01-02T03:04:05Z"}]}`)
	before := w.set(demo)

	w.startController()
	w.waitForPhase(demo, setclient.Progressing)
	w.markHealthy("cart")
	after := w.waitForPhase(demo, setclient.Ready)
	assert.Contains(t, after.Status.Conditions, before.Status.Conditions[0])
	before.ResourceVersion = after.ResourceVersion
	assert.Equal(t, before.ObjectMeta, after.ObjectMeta)
}

func TestTransitionTimesMoveOnlyWhenAStatusFlips(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	w.applyDemo(demoList("cart"))
	first := entryOf(w.waitForDemoReason("cart", appsetstatus.ReasonProgressing), "cart").Conditions
	time.Sleep(time.Until(first[3].LastTransitionTime.Add(time.Second)))

	c.restart()
	w.markApplication("cart", `sync: {status: OutOfSync}`)
	assert.Equal(t, first[3].LastTransitionTime, entryOf(w.waitForDemoReason("cart", appsetstatus.ReasonOutOfSync), "cart").Cause().LastTransitionTime)
	w.markHealthy("cart")
	last := entryOf(w.waitForPhase(demo, setclient.Ready), "cart").Conditions
	assert.Equal(t, first[:3], last[:3])
	assert.True(t, last[3].LastTransitionTime.After(first[3].LastTransitionTime.Time))
}

func TestEventsComeOncePerCauseAndOnRecovery(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	waitForEvents := func(want map[appsetstatus.Reason]int) {
		t.Helper()
		w.eventually(func(t assert.TestingT) {
			for reason, count := range want {
				assert.Equal(t, count, w.demoEvents(reason), "%s among %v", reason, w.events(demo))
			}
		})
	}
	w.applyDemo(demoList(demoTypo("a"), demoTypo("b"), demoTypo("c"), "Invalid"))
	waitForEvents(map[appsetstatus.Reason]int{"MissingParameter": 1, "InvalidName": 1, "Recovered": 0})

	c.restart()
	w.applyDemo(demoList(demoTypo("a"), demoTypo("b"), demoTypo("c"), demoTypo("d"), "Invalid"))
	w.waitForObserved(demo)
	w.applyDemo(demoList("a", "b", "c", "d", "Invalid"))
	waitForEvents(map[appsetstatus.Reason]int{"MissingParameter": 1, "InvalidName": 1, "Recovered": 1, "Created": 1})
}

func TestWhatAppearsClearsItsFailureWithoutARefresh(t *testing.T) {
	for reason, tc := range map[appsetstatus.Reason]struct{ change, missing string }{
		appsetstatus.ReasonProjectNotFound: {
			`spec: {template: {spec: {project: shop}}}`,
			"apiVersion: argoproj.io/v1alpha1\nkind: AppProject\nmetadata: {name: shop}\nspec: {}",
		},
		appsetstatus.ReasonInvalidDestination: {demoInEast, demoCluster},
	} {
		t.Run(string(reason), func(t *testing.T) {
			w := newWorld(t)
			w.startController(func(s *controllerSetup) { s.StallAfter = time.Hour })
			w.applyDemo(demoList("cart"), tc.change)
			phase, _ := w.waitForDemoReason("cart", reason).Verdict()
			assert.Equal(t, setclient.Progressing, phase, "it may pass by itself")
			assert.Empty(t, w.applicationNames())

			w.apply(tc.missing)
			w.markHealthy("cart")
			assert.Empty(t, w.waitForPhase(demo, setclient.Ready).Status.Failures)
		})
	}
}

func TestAFailureThatMayPassStallsTheSetInTheEnd(t *testing.T) {
	const stallAfter = 3 * time.Second
	w := newWorld(t)
	w.startController(func(s *controllerSetup) { s.StallAfter = stallAfter })
	w.applyDemo(demoList("cart"), `spec: {template: {spec: {project: absent}}}`)
	status := w.waitForPhase(demo, setclient.Stalled).Status
	stalled := appsetstatus.FindCondition(status.Conditions, appsetstatus.ConditionStalled)
	assert.Equal(t, appsetstatus.ReasonProjectNotFound, stalled.Reason)
	assert.GreaterOrEqual(t, stalled.LastTransitionTime.Sub(status.Failures[0].Since.Time), stallAfter)
}

func TestAFailedGeneratorsApplicationsShowItsFailure(t *testing.T) {
	w := newWorld(t)
	c := w.startController()
	url, down := w.switchableGit()
	w.commitDemoFiles("cart", "ledger")
	generators := demoList("listed") + "," + demoFiles(url+"/config")
	w.applyDemo(generators)
	w.markHealthy("listed", "cart", "ledger")
	w.waitForPhase(demo, setclient.Ready)
	uids := w.applicationUIDs()

	down.Store(true)
	w.refreshSet(demo)
	failing := demoReasons{"listed": "Ready", "cart": "SourceUnavailable", "ledger": "SourceUnavailable"}
	before := w.waitForReasons(demo, failing).Status
	assert.Contains(t, before.Applications[0].Origin, "teams/cart.yaml")

	c.restart()
	w.refreshSet(demo)
	assert.Equal(t, before, w.waitForReasons(demo, failing).Status)

	down.Store(false)
	w.waitForPhase(demo, setclient.Ready)
	assert.Equal(t, uids, w.applicationUIDs())
}

func TestAFailedGeneratorWithoutApplicationsHasAnEntry(t *testing.T) {
	w := newWorld(t)
	w.startController()
	w.applyDemo(demoFiles("$GIT/absent"))
	entries := w.waitForObserved(demo).Status.Applications
	require.Len(t, entries, 1)
	assert.Equal(t, "generators[0].git", entries[0].Name)
	assert.Equal(t, metav1.ConditionFalse, entries[0].Conditions[0].Status)
}

func TestWarningsNameProbableMistakesAndHoldNothingUp(t *testing.T) {
	for name, tc := range map[string]struct{ generators, change, file, given, want string }{
		"a literal tag": {
			generators: demoList("cart"), want: "contains the literal {{typo}}",
			change: `spec: {goTemplate: false, template: {metadata: {name: "{{name}}", labels: null, annotations: {a: "{{typo}}"}}, spec: {source: {path: p}}}}`,
		},
		"no value": {
			generators: demoList("cart"), want: `contains "<no value>"`,
			change: `spec: {goTemplateOptions: [missingkey=default], template: {spec: {source: {path: "{{.typo}}"}}}}`,
		},
		"a lost zero":       {file: "name: cart\nteam: 1.20", want: "the number 1.20, which renders as 1.2"},
		"further documents": {file: "name: cart\nteam: web\n---\nname: lost", want: "further YAML documents are ignored"},
		"an exponent": {
			file: "name: cart\nteam: web\nid: 1000000", want: "renders as 1e+06",
			change: `spec: {template: {spec: {source: {path: "{{.id}}"}}}}`,
		},
		"a merge key that no row has": {
			generators: "{merge: {mergeKeys: [nmae], generators: [" + demoList("cart") + "," + demoList("other") + "]}}",
			want:       `no row has the merge key "nmae"`,
		},
		"an adopted Application": {
			generators: demoList("cart"), want: "adopted",
			given: "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: cart}\nspec: {project: default, destination: {name: old}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if tc.file != "" {
				w.commit("config", map[string]string{"teams/cart.yaml": tc.file})
				tc.generators = demoFiles("$GIT/config")
			}
			w.apply(tc.given)
			w.applyDemo(tc.generators, tc.change+"\nmetadata: {annotations: {appsetstatus.io/ready-when: applied}}")
			w.startController()
			status := w.waitForPhase(demo, setclient.Ready).Status
			require.Len(t, status.Applications, 1)
			assert.Contains(t, strings.Join(slices.Concat(status.Warnings, status.Applications[0].Warnings), "\n"), tc.want)
		})
	}
}

func TestArgoCDsOwnStatusFieldsAreKept(t *testing.T) {
	w := newWorld(t)
	w.startController()
	conditions := func(set *setclient.Set) (states []string) {
		for _, conditionType := range []string{"ErrorOccurred", "ParametersGenerated", "ResourcesUpToDate"} {
			condition := appsetstatus.FindCondition(set.Status.Conditions, conditionType)
			states = append(states, fmt.Sprint(condition.Status, " ", condition.Reason))
		}
		return append(states, stringAt(w.get(kindSet, demo), "status.health.status"))
	}
	w.applyDemo(demoList("cart"))
	w.markDegraded("cart", "crashing")
	fine := []string{"False ApplicationSetUpToDate", "True ParametersGenerated", "True ApplicationSetUpToDate", "Healthy"}
	assert.Equal(t, fine, conditions(w.waitForPhase(demo, setclient.Stalled)), "an Application's health is no input")
	status, _, err := unstructured.NestedMap(w.get(kindSet, demo).Object, "status")
	require.NoError(t, err)
	assert.EqualValues(t, 1, status["resourcesCount"])
	assert.JSONEq(t, w.expand(`[{"group": "argoproj.io", "version": "v1alpha1", "kind": "Application", "namespace": "$NAMESPACE",
		"name": "cart", "status": "Synced", "health": {"status": "Degraded"}}]`), asJSON(t, status["resources"]))

	for generators, want := range map[string][]string{
		demoFiles("$GIT/absent"):   {"True ApplicationGenerationFromParamsError", "False ErrorOccurred", "False ErrorOccurred", "Degraded"},
		demoList(demoTypo("cart")): {"True RenderTemplateParamsError", "False ErrorOccurred", "False ErrorOccurred", "Degraded"},
		demoList("cart", "cart"):   {"True ApplicationValidationError", "True ParametersGenerated", "False ErrorOccurred", "Degraded"},
	} {
		w.applyDemo(generators)
		assert.Equal(t, want, conditions(w.waitForObserved(demo)), generators)
		w.applyDemo(demoList("cart"))
		assert.Equal(t, fine, conditions(w.waitForObserved(demo)), "after %s", generators)
	}
}
