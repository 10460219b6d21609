package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// rolloutShop is a set in three groups. Each Application deploys a Pod, which is new for each folder and commit.
type rolloutShop struct {
	*world
	groups [][]string
	// rolling chooses RollingSync, two at a time, in place of sync waves.
	rolling bool
	history *watchHistory

	// The target of the present rollout, and where its history starts.
	folder, sha string
	start       int
}

func newRolloutShop(w *world, rolling bool, groups ...[]string) *rolloutShop {
	s := &rolloutShop{world: w, groups: groups, rolling: rolling, history: w.recordHistory(kindApplication), folder: "v1"}
	s.push("a")
	w.startArgoCD()
	return s
}

func (s *rolloutShop) startController() *runningController {
	return s.world.startController(func(c *controllerSetup) { c.ProgressiveSyncs = true })
}

func (s *rolloutShop) push(tag string) {
	files := map[string]string{}
	for _, name := range slices.Concat(s.groups...) {
		for _, folder := range []string{"v1", "v2"} {
			files[folder+"/"+name+"/pod.yaml"] = podManifest(name + "-" + folder + "-" + tag)
		}
	}
	s.sha = s.commit("shop", files)
}

func (s *rolloutShop) applicationSpec(name string, automated bool) string {
	return fmt.Sprintf(`{project: default, source: {repoURL: "$GIT/shop", targetRevision: main, path: "%s/%s"},
      destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE},
      syncPolicy: {automated: {prune: true, enabled: %t}}}`, s.folder, name, automated)
}

// applySet asks for the given groups, as waves -1, 0 and 1. The steps always cover all three.
func (s *rolloutShop) applySet(groups [][]string) {
	var elements, steps []string
	for _, group := range s.groups {
		steps = append(steps, fmt.Sprintf(`{matchExpressions: [{key: app, operator: In, values: [%s]}], maxUpdate: 2}`, strings.Join(group, ",")))
	}
	for i, group := range groups {
		for _, name := range group {
			elements = append(elements, fmt.Sprintf(`{name: %s, wave: "%d"}`, name, i-1))
		}
	}
	annotations, strategy, wave := `appsetstatus.io/sync-waves: "true"`, "", `argocd.argoproj.io/sync-wave: "{{wave}}"`
	if s.rolling {
		annotations, wave = "", ""
		strategy = fmt.Sprintf(`strategy: {type: RollingSync, deletionOrder: Reverse, rollingSync: {steps: [%s]}}`, strings.Join(steps, ","))
	}
	s.apply(fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: shop, annotations: {appsetstatus.io/max-deletions: "off", %s}}
spec:
  generators: [{list: {elements: [%s]}}]
  %s
  template:
    metadata: {name: "{{name}}", labels: {app: "{{name}}"}, annotations: {%s}}
    spec: %s`, annotations, strings.Join(elements, ","), strategy, wave, s.applicationSpec("{{name}}", true)))
}

// milestone names what a version of an Application means for the present rollout, if anything.
func (s *rolloutShop) milestone(app watchedChange) string {
	at := func(path string) string { return stringAt(app.Unstructured, path) }
	path := s.folder + "/" + app.GetName()
	compared := at("status.sync.comparedTo.source.path") == path
	pinned := at("spec.source.path") == path && at("spec.source.targetRevision") == s.sha
	switch {
	case app.event == watch.Deleted:
		return "gone"
	case app.GetDeletionTimestamp() != nil:
		return "deleting"
	case app.Object["operation"] != nil, pinned && (!compared || at("status.sync.revision") != s.sha):
		return "begins"
	case compared && at("status.sync.revision") == s.sha && at("status.sync.status") == "Synced" &&
		at("status.health.status") == "Healthy" && at("status.operationState.phase") == "Succeeded":
		return "ready"
	}
	return ""
}

// timeline lists the milestones of the present rollout, such as "db ready", as they were first reached.
func (s *rolloutShop) timeline() (timeline []string) {
	for _, app := range s.history.all()[s.start:] {
		milestone := s.milestone(app)
		if line := app.GetName() + " " + milestone; milestone != "" && !slices.Contains(timeline, line) {
			timeline = append(timeline, line)
		}
	}
	return timeline
}

// assertRollsOut makes each Pod ready a moment after it appears, in whatever order that is, until the set is ready.
func (s *rolloutShop) assertRollsOut(what string, groups [][]string) {
	s.t.Helper()
	const startup = 300 * time.Millisecond
	appeared := map[string]time.Time{}
	timeline := s.assertOrder(what, groups, "begins", "ready", func() {
		for _, pod := range s.list(kindPod) {
			if since, known := appeared[pod.GetName()]; !known {
				appeared[pod.GetName()] = time.Now()
			} else if time.Since(since) > startup && stringAt(&pod, "status.phase") != "Running" {
				s.markPodReady(pod.GetName())
			}
		}
	})
	s.waitForPhase("shop", setclient.Ready)
	updating := 0
	for _, line := range timeline {
		updating += strings.Count(line, " begins") - strings.Count(line, " ready")
		assert.False(s.t, s.rolling && updating > 2, "%s exceeds maxUpdate: %v", what, timeline)
	}
}

func (s *rolloutShop) assertDeletesInReverse(what string, groups [][]string) {
	s.t.Helper()
	groups = slices.Clone(groups)
	slices.Reverse(groups)
	s.assertOrder(what, groups, "deleting", "gone", func() {})
}

// assertOrder waits for the last milestone of all, and checks that no group reached its first one before the group in
// front had reached its last.
func (s *rolloutShop) assertOrder(what string, groups [][]string, first, last string, meanwhile func()) (timeline []string) {
	s.t.Helper()
	s.eventually(func(t assert.TestingT) {
		meanwhile()
		timeline = s.timeline()
		for _, name := range slices.Concat(groups...) {
			assert.Contains(t, timeline, name+" "+last, what)
		}
	})
	s.start = len(s.history.all())
	s.t.Logf("%s: %s", what, strings.Join(timeline, ", "))
	for i := 1; i < len(groups); i++ {
		for _, earlier := range groups[i-1] {
			for _, later := range groups[i] {
				require.Less(s.t, slices.Index(timeline, earlier+" "+last), slices.Index(timeline, later+" "+first),
					"%s: %s did not wait for %s", what, later, earlier)
			}
		}
	}
	return timeline
}
