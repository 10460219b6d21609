package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/argomodel"
)

// The simulator's verdicts are worth as much as its Argo CD is like the real one.
func TestTheModelOfArgoCDActsAsTheRealOne(t *testing.T) {
	m := newModelledApplication(t)
	const pre, post = argomodel.PreSync, argomodel.PostSync

	m.step("a first sync", func() { m.commitManifests("1", "1", post); m.create() })
	m.step("a drift without selfHeal", func() { m.drift("a") })
	m.step("selfHeal", func() { m.automate(`{"selfHeal":true}`) })
	m.step("a commit that changes only the hook", func() { m.commitManifests("1", "1", post) })
	m.step("a drift at a revision that was never attempted", func() { m.drift("b") })
	m.step("a PostSync hook that fails", func() { m.workload.HookFails = true; m.commitManifests("2", "1", post) })
	m.step("a drift after a failed sync", func() { m.drift("b") })
	m.step("automated sync off", func() { m.automate(`{"enabled":false}`) })
	m.step("a commit without automated sync", func() { m.commitManifests("3", "3", pre) })
	m.step("a partial sync", func() { m.syncByHand(argomodel.Resource{Kind: "ConfigMap", Name: "a"}) })
	m.step("automated sync on, after a partial sync", func() { m.automate(`{"enabled":null,"selfHeal":false}`) })
	m.step("a PreSync hook that fails", func() { m.commitManifests("4", "4", pre) })
	m.step("a manual sync", func() { m.workload.HookFails = false; m.syncByHand() })
	m.step("automated sync off again", func() { m.automate(`{"enabled":false}`) })
	m.step("a commit that has to wait", func() { m.commitManifests("5", "5", post) })
	m.step("bad health", m.degrade)
	m.step("automated sync on, with bad health before a PostSync hook", func() { m.automate(`{"enabled":true}`) })

	assert.Len(t, m.syncs, 8)
	assert.Equal(t, 5, m.workload.HookRuns)
}

// modelledApplication is the Application shop, both in the cluster and in the model. Its methods change both.
type modelledApplication struct {
	*world
	applications, pods *watchHistory

	model    argomodel.Controller
	app      *argo.Application
	workload argomodel.Workload
	commits  map[string]argomodel.Manifests
	head     string
	syncs    []string
}

// applicationOutcome is what the two must agree on.
type applicationOutcome struct {
	Syncs                                []string
	HookRuns                             int
	Live                                 map[string]string
	Sync, Revision, Health, Phase, Tried string
	Conditions                           []string
	HasOperation, AwaitsRefresh          bool
}

func newModelledApplication(t *testing.T) *modelledApplication {
	w := newWorld(t)
	w.patch(kindConfigMap, "argocd-cm", `data: {resource.customizations.health.ConfigMap:
  'return {status = obj.metadata.annotations and obj.metadata.annotations.health or "Healthy"}'}`)
	w.startArgoCD()
	m := &modelledApplication{
		world: w, applications: w.recordHistory(kindApplication), pods: w.recordHistory(kindPod), commits: map[string]argomodel.Manifests{},
	}
	m.model = argomodel.Controller{
		Resolve: func(json.RawMessage) string { return m.head },
		Render:  func(_ json.RawMessage, revision string) argomodel.Manifests { return m.commits[revision] },
		Now:     time.Now,
	}
	return m
}

func (m *modelledApplication) commitManifests(a, b string, hook argomodel.Hook) {
	manifests := argomodel.Manifests{Resources: map[string]string{"a": a, "b": b}, Hook: hook}
	files := map[string]string{"hook.yaml": fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {generateName: hook-, annotations: {argocd.argoproj.io/hook: %s}}
spec: {restartPolicy: Never, containers: [{name: main, image: "hook:%d"}]}`, hook, len(m.commits))}
	for name, content := range manifests.Resources {
		files[name+".yaml"] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {content: %q}", name, content)
	}
	m.head = m.commit("shop", files)
	m.commits[m.head] = manifests
}

func (m *modelledApplication) create() {
	m.app = &argo.Application{Spec: []byte(m.expand(`{"project":"default","source":{"repoURL":"$GIT/shop","targetRevision":"main","path":"."},
"destination":{"server":"https://kubernetes.default.svc","namespace":"$NAMESPACE"},"syncPolicy":{"automated":{},"retry":{"limit":0}}}`))}
	m.apply(`{"apiVersion":"argoproj.io/v1alpha1","kind":"Application","metadata":{"name":"shop"},"spec":` + string(m.app.Spec) + "}")
}

func (m *modelledApplication) automate(automated string) {
	patch := `{"syncPolicy":{"automated":` + automated + `}}`
	m.patch(kindApplication, "shop", "spec: "+patch)
	var err error
	m.app.Spec, err = jsonpatch.MergePatch(m.app.Spec, []byte(patch))
	require.NoError(m.t, err)
}

func (m *modelledApplication) drift(name string) {
	m.patch(kindConfigMap, name, "data: {content: edited}")
	m.workload.Live[name] = "edited"
}

func (m *modelledApplication) degrade() {
	m.patch(kindConfigMap, "a", "metadata: {annotations: {health: Degraded}}")
	m.workload.Degraded = true
}

func (m *modelledApplication) syncByHand(only ...argomodel.Resource) {
	m.advance(argomodel.Request(m.app, argomodel.Operation{Sync: argomodel.Sync{Revision: m.head, Resources: only}}))
	m.patch(kindApplication, "shop", `{"status":{"operationState":null},"operation":`+string(m.app.Operation)+"}")
}

// advance stores the model's next version, and reports whether it is a new one.
func (m *modelledApplication) advance(next *argo.Application) (changed bool) {
	m.syncs = m.appendSync(m.syncs, m.app, next)
	changed, m.app = next != m.app, next
	return changed
}

// appendSync describes the sync that a new version asks for. Argo CD heals twice if its cache has yet to see the first time.
func (m *modelledApplication) appendSync(syncs []string, before, after *argo.Application) []string {
	if before.Operation != nil || after.Operation == nil {
		return syncs
	}
	var operation argomodel.Operation
	require.NoError(m.t, json.Unmarshal(after.Operation, &operation))
	// Healing names the Pods of earlier hooks too, and does nothing with them.
	operation.Sync.Resources = slices.DeleteFunc(operation.Sync.Resources, func(resource argomodel.Resource) bool { return resource.Kind == "Pod" })
	sync := fmt.Sprintf("%.7s, automated: %v, only: %v", operation.Sync.Revision, operation.InitiatedBy.Automated, operation.Sync.Resources)
	if heals := operation.InitiatedBy.Automated && operation.Sync.Resources != nil; heals && slices.Contains(syncs, sync) {
		return syncs
	}
	return append(syncs, sync)
}

// step makes a change, and requires the same outcome of both while a hook runs and when all is done.
func (m *modelledApplication) step(name string, change func()) {
	m.t.Helper()
	m.t.Log(name)
	change()
	for hookRuns := m.workload.HookRuns; m.advance(m.model.Compare(m.app, &m.workload)) || m.app.Operation != nil; {
		if m.workload.HookRuns > hookRuns {
			hookRuns++
			m.waitForSameOutcome()
			m.patchStatus(kindPod, m.hooks()[hookRuns-1], "status: {phase: "+map[bool]string{true: "Failed", false: "Succeeded"}[m.workload.HookFails]+"}")
		}
		m.advance(m.model.Operate(m.app, &m.workload))
	}
	m.waitForSameOutcome()
}

func (m *modelledApplication) hooks() (names []string) {
	for _, pod := range m.pods.all() {
		if pod.event == watch.Added {
			names = append(names, pod.GetName())
		}
	}
	return names
}

// waitForSameOutcome has Argo CD compare at least once, so that it has had its chance to start a sync that the model does not.
func (m *modelledApplication) waitForSameOutcome() {
	m.t.Helper()
	want := outcomeOfApplication(m.app, m.syncs, m.workload)
	m.refreshApplication("shop")
	refreshed := time.Now()
	m.eventually(func(t assert.TestingT) {
		// Argo CD may overlook a change until its next comparison.
		if got := m.realOutcome(); !assert.Equal(t, want, got) && !got.AwaitsRefresh && time.Since(refreshed) > 3*time.Second {
			m.refreshApplication("shop")
			refreshed = time.Now()
		}
	})
}

func (m *modelledApplication) realOutcome() applicationOutcome {
	var app *argo.Application
	require.NoError(m.t, json.Unmarshal([]byte(asJSON(m.t, m.get(kindApplication, "shop").Object)), &app))
	var syncs []string
	before := &argo.Application{}
	for _, version := range m.applications.all() {
		after := &argo.Application{}
		if operation := version.Object["operation"]; operation != nil {
			after.Operation = []byte(asJSON(m.t, operation))
		}
		syncs, before = m.appendSync(syncs, before, after), after
	}
	workload := argomodel.Workload{Live: map[string]string{}, HookRuns: len(m.hooks())}
	for name := range m.commits[m.head].Resources {
		if live := m.find(kindConfigMap, name); live != nil {
			workload.Live[name] = stringAt(live, "data.content")
		}
	}
	return outcomeOfApplication(app, syncs, workload)
}

func outcomeOfApplication(app *argo.Application, syncs []string, workload argomodel.Workload) applicationOutcome {
	outcome := applicationOutcome{
		Syncs: syncs, HookRuns: workload.HookRuns, Live: maps.Collect(maps.All(workload.Live)),
		Sync: app.Status.Sync.Status, Revision: app.Status.Sync.Revision, Health: app.Status.Health.Status,
		HasOperation: app.Operation != nil, AwaitsRefresh: app.Annotations[argo.AnnotationRefresh] != "",
	}
	if last := app.Status.OperationState; last != nil && last.SyncResult != nil {
		outcome.Phase, outcome.Tried = last.Phase, last.SyncResult.Revision
	}
	for _, condition := range app.Status.Conditions {
		outcome.Conditions = append(outcome.Conditions, condition.Type)
	}
	return outcome
}
