package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	chartDir     = "../charts/appsetstatus"
	setScriptKey = "resource.customizations.health.argoproj.io_ApplicationSet"
	argoSetName  = "argocd-applicationset-controller"
)

var chartDeployment = appsv1.SchemeGroupVersion.WithKind("Deployment")

// helmCommand takes paths from the package's directory, and none of the user's Helm settings.
func (w *world) helmCommand(args ...string) *exec.Cmd {
	w.t.Helper()
	cmd := w.command(requireTool(w.t, "helm"), args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool {
		return strings.HasPrefix(variable, "HELM_") || strings.HasPrefix(variable, "XDG_")
	})
	var err error
	cmd.Dir, err = filepath.Abs(".")
	require.NoError(w.t, err)
	return cmd
}

// tryHelm runs Helm, and the Pods that it asks for, until both have settled.
func (n *node) tryHelm(args ...string) commandResult {
	n.t.Helper()
	if *releaseDir == "" {
		cliBinary(n.t) // Not while Helm's clock runs.
	}
	helm := n.startBackground(n.helmCommand(args...))
	for ; !helm.exited(); time.Sleep(4 * pollInterval) {
		n.step()
	}
	n.eventually(func(t assert.TestingT) { assert.True(t, n.step(), "a Deployment is not rolled out") })
	return helm.result()
}

func (n *node) helm(args ...string) string {
	n.t.Helper()
	result := n.tryHelm(args...)
	require.Zero(n.t, result.exitCode, result.stdout)
	n.assertNoHookRights()
	return result.stdout
}

func releaseWith(values ...string) []string {
	args := []string{"upgrade", "--install", "--reset-values", "ours", chartDir}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	return args
}

// assertRefused expects a hook to stop a release, and to say each of the causes.
func (n *node) assertRefused(args []string, causes ...string) {
	n.t.Helper()
	require.NotZero(n.t, n.tryHelm(args...).exitCode)
	for _, cause := range causes {
		assert.Contains(n.t, n.hookOutput, cause)
	}
	n.assertNoHookRights()
}

func (n *node) assertNoHookRights() {
	n.t.Helper()
	for _, kind := range []string{"RoleBinding", "ClusterRoleBinding"} {
		for _, binding := range n.list(schema.GroupVersionKind{Group: "rbac.authorization.k8s.io", Version: "v1", Kind: kind}) {
			ours := binding.GetNamespace() == n.namespace || strings.HasSuffix(binding.GetName(), "."+n.namespace)
			assert.False(n.t, ours && binding.GetAnnotations()["helm.sh/hook"] != "", "%s %s was left behind", kind, binding.GetName())
		}
	}
}

// controllerMay asks the API server about a right of the controller's account, such as "create", "argoproj.io/applications".
func (n *node) controllerMay(verb, resource, namespace string) bool {
	n.t.Helper()
	group, resource, _ := strings.Cut(resource, "/")
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + n.namespace + ":appsetstatus",
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource, Namespace: namespace},
	}}
	require.NoError(n.t, n.client.Create(n.ctx(), review))
	return review.Status.Allowed
}

// argoDeployment stands for Argo CD's controller, and runs nothing.
func argoDeployment(name string, replicas int, args string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, labels: &labels {app.kubernetes.io/name: %s}}
spec:
  replicas: %d
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec: {containers: [{name: main, image: argocd, args: [%s]}]}`, name, argoSetName, replicas, args)
}

func chartSet(name, labels, path string, elements ...string) string {
	return fmt.Sprintf(`
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: %s, labels: {%s}}
spec:
  generators: [{list: {elements: [{name: %s}]}}]
  template:
    metadata: {name: "{{name}}"}
    spec:
      project: default
      source: {repoURL: $GIT/repo, path: %s}
      destination: {server: "https://kubernetes.default.svc", namespace: shop}`, name, labels, strings.Join(elements, "}, {name: "), path)
}

func cmdParams(data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: argocd-cmd-params-cm}\ndata: {" + data + "}"
}

func (w *world) settingsData() map[string]string {
	data, _, err := unstructured.NestedStringMap(w.get(kindConfigMap, "argocd-cm").Object, "data")
	require.NoError(w.t, err)
	return data
}

func (w *world) conditionTypes(set string) (types []string) {
	for _, condition := range w.set(set).Status.Conditions {
		types = append(types, condition.Type)
	}
	return types
}

// newNodeOnStockCRDs returns a cluster as Argo CD leaves it.
func newNodeOnStockCRDs(t *testing.T) *node {
	requireTool(t, "helm")
	w := newWorldWithOwnCluster(t)
	require.NoError(t, w.cluster.InstallStockCRD(t.Context()))
	w.deleteCRDs(reportCRD, releaseCRD, requestCRD)
	return newNode(w)
}

func (w *world) deleteCRDs(names ...string) {
	for _, name := range names {
		w.delete(kindCRD, name)
	}
	for _, name := range names {
		w.eventually(func(t assert.TestingT) {
			// The API server can forget a deletion whose first attempt failed, until the CRD changes.
			touch := w.mergePatch(fmt.Sprintf(`metadata: {annotations: {touched: "%d"}}`, time.Now().Unix()))
			assert.True(t, apierrors.IsNotFound(w.client.Patch(w.ctx(), w.object(kindCRD, name), touch)), name)
		})
	}
}

func TestHelmObserveTakeOverAndRollBack(t *testing.T) {
	n := newNodeOnStockCRDs(t)
	stock := n.get(kindCRD, setCRD).Object["spec"]
	n.patch(kindConfigMap, "argocd-cm", `data: {url: "https://argocd.example.com"}`)
	settings := n.settingsData()
	n.apply(argoDeployment(argoSetName, 1, ""))
	n.apply(chartSet("shop", "", "v1", "cart", "till"))
	n.patchStatus(kindSet, "shop", `status: {conditions: [{type: Audited, status: "True", reason: Other, message: ""}]}`)

	stopped := n.tryHelm(releaseWith()...)
	assert.NotZero(t, stopped.exitCode)
	assert.Contains(t, stopped.stdout, "kubectl scale deployment "+argoSetName+" --replicas=0")
	assert.Contains(t, stopped.stdout, "--set mode=observe")

	assert.Contains(t, n.helm(releaseWith("mode=observe")...), "writes no Application")
	observed := n.waitForReasons("shop", map[string]appsetstatus.Reason{"cart": appsetstatus.ReasonPending, "till": appsetstatus.ReasonPending})
	assert.Equal(t, 2, observed.Status.Comparison.Missing)
	assert.Empty(t, n.applicationNames())
	assert.Equal(t, stock, n.get(kindCRD, setCRD).Object["spec"])
	assert.Contains(t, n.settingsData(), setScriptKey)
	for _, verb := range []string{"create", "update", "patch", "delete"} {
		assert.False(t, n.controllerMay(verb, "argoproj.io/applications", n.namespace), verb)
		assert.False(t, n.controllerMay(verb, "argoproj.io/applicationsets", n.namespace), verb)
	}
	for _, hooks := range []string{"/pods", "batch/jobs", "argoproj.io/workflows"} {
		assert.True(t, n.controllerMay("get", hooks, "shop"), hooks)
		assert.False(t, n.controllerMay("list", hooks, "shop"), hooks)
	}

	n.apply(argoDeployment(argoSetName, 0, ""))
	n.helm(append(releaseWith(), "--wait")...)
	n.markHealthy("cart", "till")
	n.waitForPhase("shop", setclient.Ready)
	entries, _, _ := unstructured.NestedSlice(n.get(kindSet, "shop").Object, "status", "applications")
	assert.Len(t, entries, 2)
	assert.False(t, n.controllerMay("patch", "apiextensions.k8s.io/customresourcedefinitions", ""))
	assert.False(t, n.controllerMay("patch", "/configmaps", n.namespace))
	assert.False(t, n.controllerMay("approve", "appsetstatus.io/applicationsetrequests", n.namespace))
	assert.False(t, n.controllerMay("get", "/secrets", "default"))
	applications := n.list(kindApplication)

	n.helm("rollback", "ours", "1")
	n.apply(argoDeployment(argoSetName, 1, ""))
	assert.Equal(t, stock, n.get(kindCRD, setCRD).Object["spec"])
	n.waitForSet("shop", func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, &appsetstatus.Comparison{Same: 2}, set.Status.Comparison)
	})
	n.assertRefused([]string{"rollback", "ours", "2"}, "has replicas")

	n.helm("uninstall", "ours")
	assert.Equal(t, applications, n.list(kindApplication))
	assert.Equal(t, settings, n.settingsData())
	assert.Empty(t, n.get(kindConfigMap, "argocd-cm").GetAnnotations())
	for _, name := range []string{reportCRD, releaseCRD, requestCRD} {
		assert.Nil(t, n.find(kindCRD, name), name)
	}
	assert.Equal(t, []string{"Audited", "ErrorOccurred", "ParametersGenerated", "ResourcesUpToDate"}, n.conditionTypes("shop"))
}

func TestHelmRightsSufficeToManage(t *testing.T) {
	n := newNodeOnStockCRDs(t)
	stock := n.get(kindCRD, setCRD).Object["spec"]
	tenant := newWorldIn(t, n.cluster)
	n.apply(cmdParams(`applicationsetcontroller.namespaces: ` + tenant.namespace + `, applicationsetcontroller.enable.scm.providers: "false",
  applicationsetcontroller.enable.progressive.syncs: "true"`))
	n.assertRefused(releaseWith(), "rbac.clusterWide=true")
	assert.Equal(t, stock, n.get(kindCRD, setCRD).Object["spec"])

	n.helm(releaseWith("rbac.clusterWide=true", "rbac.decisionResources[0].apiGroup=example.com", "rbac.decisionResources[0].resource=placements")...)
	assert.True(t, n.controllerMay("list", "example.com/placements", n.namespace))
	assert.True(t, n.controllerMay("get", "/secrets", tenant.namespace))
	assert.False(t, n.controllerMay("list", "/secrets", tenant.namespace))
	for _, w := range []*world{n.world, tenant} {
		exerciseRights(w)
	}
	lease := n.get(schema.GroupVersionKind{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease"}, "58ac56fa.applicationsets.argoproj.io")
	assert.Contains(t, stringAt(lease, "spec.holderIdentity"), "appsetstatus")

	// An upgrade of Argo CD resets the CRD, and one of the release mends it.
	require.NoError(t, n.cluster.InstallStockCRD(t.Context()))
	for _, w := range []*world{n.world, tenant} {
		w.apply(chartSet("shop", "", "v3", "cart"))
		w.get(kindReport, "shop-status")
		// The report can be older than the edit.
		w.eventually(func(t assert.TestingT) {
			assert.Equal(t, "v3", stringAt(w.get(kindApplication, "cart"), "spec.source.path"))
		})
		w.markHealthy("cart")
		w.waitForPhase("shop", setclient.Ready)
	}
	n.helm("upgrade", "--reuse-values", "ours", chartDir)
	n.eventually(func(t assert.TestingT) { assert.Empty(t, slices.Concat(n.list(kindReport), tenant.list(kindReport))) })

	n.stopPod("appsetstatus")
	assert.NotContains(t, n.controllerOutput, "forbidden")
	n.step() // The Pod must come back before Helm takes its ServiceAccount away.

	applications := slices.Concat(n.list(kindApplication), tenant.list(kindApplication))
	n.helm("uninstall", "ours")
	assert.Equal(t, applications, slices.Concat(n.list(kindApplication), tenant.list(kindApplication)))
	assert.Equal(t, stock, n.get(kindCRD, setCRD).Object["spec"])
	assert.NotContains(t, slices.Concat(n.conditionTypes("shop"), tenant.conditionTypes("shop")), "Ready")
}

// exerciseRights has a controller adopt, create, update, prune, answer a refresh, tell of it, and finalize a set.
func exerciseRights(w *world) {
	w.apply("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: cart}\nspec: {project: default}")
	adopted := w.get(kindApplication, "cart").GetUID()
	w.apply(chartSet("shop", "", "v1", "cart", "till"))
	w.waitForApplications("cart", "till")
	w.waitForObserved("shop")
	w.apply(chartSet("shop", "", "v2", "cart"))
	w.waitForApplications("cart")
	w.refreshSet("shop")
	w.waitForObserved("shop")
	cart := w.get(kindApplication, "cart")
	assert.Equal(w.t, adopted, cart.GetUID())
	assert.Equal(w.t, "v2", stringAt(cart, "spec.source.path"))
	assert.Len(w.t, cart.GetOwnerReferences(), 1)
	w.eventually(func(t assert.TestingT) { assert.NotEmpty(t, w.events("shop")) })

	w.apply(chartSet("ordered", "", "v1", "first") + `
  syncPolicy: {preserveResourcesOnDeletion: true}
  strategy: {type: RollingSync, deletionOrder: Reverse, rollingSync: {steps: [{matchExpressions: []}]}}`)
	w.get(kindApplication, "first")
	w.eventually(func(t assert.TestingT) { assert.NotEmpty(t, w.get(kindSet, "ordered").GetFinalizers()) })
	w.delete(kindSet, "ordered")
	w.eventually(func(t assert.TestingT) { assert.Nil(t, w.find(kindSet, "ordered")) })
	w.waitForApplications("cart")
}

func TestHelmHookStopsAHarmfulRelease(t *testing.T) {
	requireTool(t, "helm")
	n := newNode(newWorld(t))
	// By this name only the hook knows it, as when Argo CD renders the chart and lookup finds nothing.
	n.apply(argoDeployment("sets", 1, "--policy=create-update"))
	n.patch(kindConfigMap, "argocd-cm", "data: {"+setScriptKey+": mine}")
	n.assertRefused(releaseWith("crds.enabled=false"), "kubectl scale deployment sets", "--set mode=observe", "--policy=create-update")

	n.apply(cmdParams("applicationsetcontroller.policy: create-update"))
	n.assertRefused(releaseWith("crds.enabled=false", "allowStandby=true"), "healthScripts.overwrite=true")
	assert.Equal(t, "mine", n.settingsData()[setScriptKey])
	assert.Nil(t, n.find(chartDeployment, "appsetstatus"))

	n.helm(releaseWith("crds.enabled=false", "allowStandby=true", "healthScripts.overwrite=true", "healthScripts.custom.Service=return nil -- $(HOME)")...)
	assert.Equal(t, "return nil -- $(HOME)", n.settingsData()["resource.customizations.health.Service"])
	assert.NotEqual(t, "mine", n.settingsData()[setScriptKey])
	metrics, _ := n.pods["appsetstatus"].fetch("metrics", "/metrics")
	assert.Contains(t, metrics, "appsetstatus_standby 1")

	n.apply(argoDeployment("sets", 0, "--policy=create-update"))
	n.apply(chartSet("shop", "", "v1", "cart", "till"))
	n.waitForApplications("cart", "till")
	n.apply(chartSet("shop", "", "v1", "cart"))
	n.waitForSet("shop", func(t assert.TestingT, set *setclient.Set) {
		assert.Equal(t, appsetstatus.ReasonRetainedByPolicy, appsetstatus.FindCondition(entryOf(set, "till").Conditions, appsetstatus.ResourcesApplied).Reason)
	})

	n.helm("uninstall", "ours")
	assert.Equal(t, map[string]string{setScriptKey: "mine"}, n.settingsData())
	assert.NotNil(t, n.find(kindCRD, reportCRD))
}

func TestHelmShardsCoverEverySetOnce(t *testing.T) {
	requireTool(t, "helm")
	n := newNode(newWorld(t))
	n.helm(releaseWith("crds.enabled=false", "healthScripts.enabled=false", "shards.names={eu}")...)
	assert.Empty(t, n.settingsData())
	n.apply(chartSet("paris", "appsetstatus.io/shard: eu", "v1", "a"))
	n.apply(chartSet("misspelt", "appsetstatus.io/shard: ue", "v1", "b"))
	n.apply(chartSet("plain", "", "v1", "c"))
	n.waitForApplications("a", "b", "c")
	waitForShards := func(want map[string][]string) {
		n.eventually(func(t assert.TestingT) {
			served := map[string][]string{}
			for deployment, pod := range n.pods {
				metrics, _ := pod.fetch("metrics", "/metrics")
				for _, set := range []string{"misspelt", "paris", "plain"} {
					if strings.Contains(metrics, fmt.Sprintf("argocd_appset_info{name=%q", set)) {
						served[deployment] = append(served[deployment], set)
					}
				}
			}
			assert.Equal(t, want, served)
		})
	}
	waitForShards(map[string][]string{"appsetstatus": {"misspelt", "plain"}, "appsetstatus-eu": {"paris"}})
	applications := n.list(kindApplication)

	n.patch(kindSet, "plain", "metadata: {labels: {appsetstatus.io/shard: eu}}")
	waitForShards(map[string][]string{"appsetstatus": {"misspelt"}, "appsetstatus-eu": {"paris", "plain"}})
	n.helm(releaseWith("crds.enabled=false", "healthScripts.enabled=false")...)
	waitForShards(map[string][]string{"appsetstatus": {"misspelt", "paris", "plain"}})
	assert.Equal(t, applications, n.list(kindApplication))
}

func TestHelmReleasesShareTheCRDs(t *testing.T) {
	manager := newNodeOnStockCRDs(t)
	stock := manager.get(kindCRD, setCRD).Object["spec"]
	observer := newNode(newWorldIn(t, manager.cluster))
	manager.helm(releaseWith()...)
	observer.helm(releaseWith("mode=observe", "rbac.observeDryRuns=true")...)
	assert.NotEqual(t, stock, manager.get(kindCRD, setCRD).Object["spec"])

	observer.apply(chartSet("shop", "", "v1", "cart"))
	observer.waitForReasons("shop", map[string]appsetstatus.Reason{"cart": appsetstatus.ReasonPending})
	assert.True(t, observer.controllerMay("create", "argoproj.io/applications", observer.namespace))
	assert.Empty(t, observer.applicationNames())

	manager.helm("uninstall", "ours")
	assert.Equal(t, stock, manager.get(kindCRD, setCRD).Object["spec"])
	assert.NotNil(t, manager.find(kindCRD, reportCRD))
	assert.Contains(t, observer.conditionTypes("shop"), "Ready")
}

func TestHelmHookLeavesNoScriptWhenTheCRDsFail(t *testing.T) {
	w := newWorld(t)
	w.apply(`
apiVersion: v1
kind: ServiceAccount
metadata: {name: hook}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: hook}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: hook, namespace: $NAMESPACE}]`)
	var result commandResult
	w.eventually(func(t assert.TestingT) { // Until the binding has reached the authorizer.
		result = w.cli("release", "prepare", "--crds", "--health-scripts", "--kind=ApplicationSet", "--token="+w.serviceAccount("hook").BearerToken)
		assert.Contains(t, result.stderr, "install CRD")
	})
	assert.Contains(t, result.stdout, setScriptKey+" written")
	assert.Empty(t, w.settingsData())
}
