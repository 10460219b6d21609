package e2e

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const (
	// afterglow is how long a step's result must last: a wrong deletion could follow a right first pass.
	afterglow = 300 * time.Millisecond
	// cacheLag lets a running controller see a step's given objects before its set. Nothing shows when it has.
	cacheLag = 500 * time.Millisecond
)

// TestConformance holds the controller to the Applications that Argo CD made of the same input.
func TestConformance(t *testing.T) {
	t.Parallel()
	recordings, err := filepath.Glob("testdata/conformance/*.stock.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	// The cases were recorded without a garbage collector, and one has an owner that does not exist.
	cluster := newEmptyCluster(t, sandbox.Options{NoGarbageCollector: true})
	require.NoError(t, installAllCRDs(t.Context(), cluster))
	for _, recording := range recordings {
		path := strings.TrimSuffix(recording, ".stock.yaml")
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			playCase(newWorldIn(t, cluster), path)
		})
	}
}

func playCase(w *world, path string) {
	service := &cannedService{}
	server := httptest.NewServer(service)
	w.t.Cleanup(server.Close)
	addresses := strings.NewReplacer("https://git.example.com/repo.git", w.gitURL+"/repo", "https://api.example.com", server.URL)
	var (
		input    conformanceCase
		recorded []recordedStep
	)
	readCaseFile(w.t, path+".yaml", addresses, &input)
	readCaseFile(w.t, path+".stock.yaml", addresses, &recorded)
	require.Len(w.t, recorded, len(input.Steps))
	w.t.Log(input.About)

	setName := input.Steps[0].Set["metadata"].(map[string]any)["name"].(string)
	var before []applicationEssence
	for i, step := range input.Steps {
		w.t.Logf("step %d", i+1)
		if step.HTTP != nil {
			service.replies.Store(&step.HTTP)
		}
		prepareStep(w, step)
		if i == 0 {
			w.startController()
		} else if len(step.Given) > 0 {
			time.Sleep(cacheLag)
		}
		if step.Set != nil {
			w.apply(asJSON(w.t, step.Set))
		} else {
			w.refreshSet(setName)
		}

		var now []applicationEssence
		check := func(t assert.TestingT, set *setclient.Set) {
			now = applicationEssences(w)
			assertStepApplications(t, step, recorded[i].Applications, before, now)
			assertStepFailures(t, step.Want.Failures, set)
			assertUnsyncedStatus(t, set, now)
			for _, entry := range set.Status.Applications {
				waiting := []appsetstatus.Reason{appsetstatus.ReasonWaitingForMove, appsetstatus.ReasonWaitingForDependency}
				assert.NotContains(t, waiting, entry.Cause().Reason, "%s may yet be deleted", entry.Name)
			}
		}
		w.waitForSet(setName, check)
		w.consistently(afterglow, func(t assert.TestingT) { check(t, w.set(setName)) })
		before = now
	}
}

func prepareStep(w *world, step conformanceStep) {
	if step.Files != nil {
		w.commit("repo", step.Files)
	}
	for _, object := range step.Given {
		// Eventually, since its kind may come from a CRD of the step before.
		w.eventually(func(t assert.TestingT) {
			assert.NoError(t, sandbox.ApplyYAML(w.ctx(), w.client, w.namespace, asJSON(w.t, object)))
		})
	}
	for _, change := range step.Patch {
		w.patch(kindApplication, change.Application, asJSON(w.t, change.Merge))
	}
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	return string(data)
}

func applicationEssences(w *world) []applicationEssence {
	essences := []applicationEssence{}
	for _, app := range w.list(kindApplication) {
		essence := applicationEssence{
			Name: app.GetName(), Labels: app.GetLabels(), Annotations: app.GetAnnotations(), Finalizers: app.GetFinalizers(),
			Deleting: app.GetDeletionTimestamp() != nil, Spec: app.Object["spec"], Operation: app.Object["operation"],
		}
		for _, owner := range app.GetOwnerReferences() {
			essence.Owners = append(essence.Owners, owner.Kind+"/"+owner.Name)
		}
		essences = append(essences, essence)
	}
	return essences
}

func assertStepApplications(t assert.TestingT, step conformanceStep, recorded, before, now []applicationEssence) {
	text := func(value any) string {
		data, err := yaml.Marshal(value)
		assert.NoError(t, err)
		return string(data)
	}
	live := map[string]string{}
	for _, app := range now {
		if !app.Deleting {
			live[app.Name] = text(app)
		}
	}
	if want := step.Want.Applications; want != nil {
		assert.ElementsMatch(t, *want, slices.Collect(maps.Keys(live)))
	} else {
		assert.Equal(t, text(recorded), text(now), "expected is Argo CD's")
	}
	for name, part := range step.Want.Contains {
		// JSON's quotes let a case say where a string of several lines ends.
		quoted, err := yaml.YAMLToJSON([]byte(live[name]))
		assert.NoError(t, err)
		assert.Contains(t, live[name]+string(quoted), part)
	}
	for _, app := range before {
		if slices.ContainsFunc(step.Want.Failures, func(f wantedFailure) bool { return f.Name == app.Name }) {
			assert.Equal(t, text(app), live[app.Name], "%s failed and was changed all the same", app.Name)
		}
	}
}

func assertStepFailures(t assert.TestingT, want []wantedFailure, set *setclient.Set) {
	var found []wantedFailure
	for _, entry := range set.Status.Applications {
		for _, condition := range entry.Conditions {
			if stage := appsetstatus.Stage(condition.Type); condition.Status == metav1.ConditionFalse && stage != appsetstatus.Ready {
				found = append(found, wantedFailure{entry.Name, stage, condition.Reason, condition.Message})
			}
		}
	}
	if len(want) == 0 {
		assert.Empty(t, found, "unexpected failures")
	}
	for _, wanted := range want {
		assert.True(t, slices.ContainsFunc(found, func(f wantedFailure) bool {
			return f.Stage == wanted.Stage && f.Name == cmp.Or(wanted.Name, f.Name) && f.Reason == cmp.Or(wanted.Reason, f.Reason) &&
				strings.Contains(f.Mentions, wanted.Mentions)
		}), "the failure %+v is not among %+v", wanted, found)
	}
}

// assertUnsyncedStatus checks what holds for a managed set whose Applications were never synced.
func assertUnsyncedStatus(t assert.TestingT, set *setclient.Set, applications []applicationEssence) {
	assertStatusInvariants(t, set)
	for _, app := range applications {
		if !app.Deleting && slices.Contains(app.Owners, "ApplicationSet/"+set.Name) {
			assert.NotEmpty(t, entryOf(set, app.Name).Name, "%s has no entry", app.Name)
		}
	}
	for _, argoType := range []string{"ErrorOccurred", "ResourcesUpToDate"} {
		assert.NotEmpty(t, appsetstatus.FindCondition(set.Status.Conditions, argoType).Status, "the set has no %s", argoType)
	}
	if len(set.Status.Applications) > 0 {
		assert.NotEqual(t, metav1.ConditionTrue, appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready).Status,
			"the set is Ready though nothing was synced")
	}
}
