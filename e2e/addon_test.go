package e2e

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
)

var (
	addonOperator = flag.String("addon-operator", "", "the program built from e2e/addonoperator; the tests of add-ons need it")
	recordAddons  = flag.Bool("record-addons", false, "rewrite the fixtures of the script for add-ons with what the operator reports")

	kindDashboard     = schema.GroupVersionKind{Group: "addons.example.com", Version: "v1", Kind: "Dashboard"}
	kindAddonWorkload = appsv1.SchemeGroupVersion.WithKind("Deployment")
)

const dashboardCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dashboards.addons.example.com}
spec:
  group: addons.example.com
  scope: Namespaced
  names: {kind: Dashboard, plural: dashboards}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`

const addonWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: $NAMESPACE}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web}]}
---
apiVersion: v1
kind: ConfigMap
`

// addonManifests are the versions that the operator knows.
var addonManifests = map[string]string{
	"good":     addonWorkload + `metadata: {name: web, namespace: $NAMESPACE}`,
	"rejected": addonWorkload + `metadata: {name: Not_A_Name, namespace: $NAMESPACE}`,
	"too-new":  addonWorkload + `metadata: {name: web, namespace: $NAMESPACE, annotations: {addons.k8s.io/min-operator-version: 2.0.0}}`,
}

// addonWorld has the kind Dashboard, and the folder from which its operator reads manifests.
type addonWorld struct {
	*world
	manifests string
}

func newAddonWorld(t *testing.T) addonWorld {
	if *addonOperator == "" {
		t.Skip("run .ci/deep addons")
	}
	w := addonWorld{newWorld(t), t.TempDir()}
	w.apply(dashboardCRD)
	w.eventually(func(t assert.TestingT) {
		_, err := w.client.RESTMapper().RESTMapping(kindDashboard.GroupKind(), kindDashboard.Version)
		assert.NoError(t, err)
	})
	for version, manifest := range addonManifests {
		w.publishManifest(version, manifest)
	}
	return w
}

// publishManifest never lets the operator read half a file.
func (w addonWorld) publishManifest(version, manifest string) {
	draft := filepath.Join(w.manifests, "draft")
	require.NoError(w.t, os.WriteFile(draft, []byte(w.expand(manifest)), 0o600))
	require.NoError(w.t, os.Rename(draft, filepath.Join(w.manifests, version+".yaml")))
}

func (w addonWorld) startOperator(statusBuilder string) (stop func()) {
	cmd := w.command(*addonOperator, "-kubeconfig=kubeconfig", "-namespace="+w.namespace, "-manifests="+w.manifests, "-status="+statusBuilder)
	var output strings.Builder
	cmd.Stderr = &output
	logs := newLogBuffer(w.t, "operator")
	require.NoError(w.t, cmd.Start())
	return inBackground(w.t, func(ctx context.Context) error {
		<-ctx.Done()
		_ = cmd.Process.Kill() // The end of the test may have killed it already.
		_ = cmd.Wait()
		logs.add(output.String())
		return nil
	})
}

func dashboardManifest(version string) string {
	return fmt.Sprintf("apiVersion: addons.example.com/v1\nkind: Dashboard\nmetadata: {name: main}\nspec: {version: %s}", version)
}

func (w addonWorld) markWorkloadAvailable() {
	w.get(kindAddonWorkload, "web")
	w.patchStatus(kindAddonWorkload, "web", `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`)
}

func (w addonWorld) markWorkloadFailed() {
	w.patchStatus(kindAddonWorkload, "web", `status: {readyReplicas: 0, availableReplicas: 0,
  conditions: [{type: Available, status: "False"}, {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}`)
}

// dashboardFixture returns the add-on without what differs from run to run.
func (w addonWorld) dashboardFixture() string {
	dashboard := w.get(kindDashboard, "main")
	dashboard.Object["metadata"] = map[string]any{"name": dashboard.GetName(), "generation": dashboard.GetGeneration()}
	found, _, _ := unstructured.NestedFieldNoCopy(dashboard.Object, "status", "conditions")
	conditions, _ := found.([]any)
	for _, condition := range conditions {
		delete(condition.(map[string]any), "lastTransitionTime")
	}
	text, err := yaml.Marshal(dashboard.Object)
	require.NoError(w.t, err)
	return "# Recorded by .ci/deep addons.\n" + strings.ReplaceAll(string(text), w.namespace, "addons")
}

// afterReport makes a change, and waits until the operator has reported on it.
func (w addonWorld) afterReport(change func()) {
	w.t.Helper()
	before := w.get(kindDashboard, "main").Object["status"]
	change()
	w.eventually(func(t assert.TestingT) {
		dashboard := w.get(kindDashboard, "main")
		observed, _, _ := unstructured.NestedInt64(dashboard.Object, "status", "observedGeneration")
		assert.Equal(t, dashboard.GetGeneration(), observed)
		assert.NotEqual(t, before, dashboard.Object["status"])
	})
}

func TestAddonFixturesAreWhatTheOperatorReports(t *testing.T) {
	for _, builder := range []string{"basic", "basic-version-check", "kstatus", "kstatus-version-check"} {
		t.Run(builder, func(t *testing.T) {
			w := newAddonWorld(t)
			expect := func(state string) {
				t.Helper()
				path := filepath.Join("../lua/scripts/addon/testdata", builder, state+".yaml")
				if *recordAddons {
					require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
					require.NoError(t, os.WriteFile(path, []byte(w.dashboardFixture()), 0o644))
				}
				recorded, err := os.ReadFile(path)
				require.NoError(t, err)
				assert.Equal(t, string(recorded), w.dashboardFixture(), path)
			}
			ask := func(version string) { w.afterReport(func() { w.apply(dashboardManifest(version)) }) }
			checksVersion := strings.HasSuffix(builder, "version-check")

			w.apply(dashboardManifest("good"))
			var stop func()
			if !checksVersion {
				expect("new")
			}
			w.afterReport(func() { stop = w.startOperator(builder) })
			if !checksVersion {
				expect("starting")
			}
			w.afterReport(w.markWorkloadAvailable)
			ask("rejected")
			expect("apply-failed")
			ask("good")
			expect("recovered")
			if checksVersion {
				ask("too-new")
				expect("version-check-failed")
				ask("good")
				expect("recovered-from-version-check")
				return
			}
			ask("absent")
			expect("manifest-missing")
			ask("good")
			w.afterReport(w.markWorkloadFailed)
			expect("workload-failed")
			w.afterReport(w.markWorkloadAvailable)
			stop()
			w.apply(dashboardManifest("rejected"))
			expect("edited")
		})
	}
}

func TestAddonHoldsAWaveWhileItsApplyFails(t *testing.T) {
	w := newAddonWorld(t)
	w.patch(kindConfigMap, "argocd-cm", "data: "+asJSON(t, health.ConfigMapData(kindDashboard.GroupKind())))
	w.startArgoCD()
	w.startOperator("kstatus")
	release := func(version string) {
		w.releaseParent(map[string]string{
			"addon.yaml": dashboardManifest(version),
			"later.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: later, annotations: {argocd.argoproj.io/sync-wave: '1'}}\ndata: {value: " + version + "}",
		})
	}
	syncIs := func(phase, laterVersion string) func(assert.TestingT) {
		return func(t assert.TestingT) {
			assert.Equal(t, laterVersion, laterWaveVersion(w.world))
			assert.Equal(t, phase, stringAt(w.get(kindApplication, "platform"), "status.operationState.phase"))
		}
	}
	release("good")
	w.markWorkloadAvailable()
	w.eventually(syncIs("Succeeded", "good"))

	release("rejected")
	w.eventually(func(t assert.TestingT) {
		assert.Equal(t, "Applying", stringAt(w.get(kindDashboard, "main"), "status.phase"))
		assert.Contains(t, stringAt(w.get(kindApplication, "platform"), "status.operationState.message"), "waiting for healthy state of addons.example.com/Dashboard/main")
	})
	require.Contains(t, w.dashboardFixture(), `status: "True"`, "the Ready of the first release is still there")
	w.waitForParentHealth("Progressing")
	w.consistently(demoQuiet, syncIs("Running", "good"))

	w.publishManifest("rejected", addonManifests["good"])
	w.eventually(syncIs("Succeeded", "rejected"))
}
