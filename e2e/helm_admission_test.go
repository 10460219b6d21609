package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	admissionPolicyAPI = "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy"
	pausedRefusal      = "the set is paused"
)

func pausedSet(name, why string) string {
	return strings.Replace(chartSet(name, "", "v1", name+"-app"), "labels: {}", fmt.Sprintf("annotations: {%s: %q}", appsetstatus.AnnotationPaused, why), 1)
}

func (w *world) tryDeletingSet(name string, options ...client.DeleteOption) error {
	return w.client.Delete(w.ctx(), w.object(kindSet, name), append(options, client.DryRunAll)...)
}

// waitUntilPausedSetIsKept waits for the API server to load the chart's admission policy.
func (w *world) waitUntilPausedSetIsKept(name string) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) { assert.ErrorContains(t, w.tryDeletingSet(name), pausedRefusal) })
}

func TestHelmKeepsAPausedSetFromBeingDeleted(t *testing.T) {
	requireTool(t, "helm")
	n := newNode(newWorld(t))
	n.helm(releaseWith("crds.enabled=false", "healthScripts.enabled=false")...)
	n.apply(chartSet("shop", "", "v1", "cart"))
	n.waitForApplications("cart")
	require.NoError(t, n.tryDeletingSet("shop"))

	pause := func(why string) {
		n.patch(kindSet, "shop", fmt.Sprintf("metadata: {annotations: {%s: %q}}", appsetstatus.AnnotationPaused, why))
	}
	pause("incident")
	n.waitUntilPausedSetIsKept("shop")
	for _, why := range []string{"", " ", "false", "False", " NO\n", "oFF", "0", "00", "true", "not now", "two\nlines"} {
		pause(why)
		assert.Equal(t, appsetstatus.Reasoned(why) != "", n.tryDeletingSet("shop") != nil, "%q", why)
	}
	for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		assert.ErrorContains(t, n.tryDeletingSet("shop", client.PropagationPolicy(propagation)), "appsetstatus resume "+n.namespace+"/shop")
	}
	assert.ErrorContains(t, n.client.DeleteAllOf(n.ctx(), n.object(kindSet, ""), client.InNamespace(n.namespace)), pausedRefusal)

	n.patch(kindSet, "shop", "metadata: {finalizers: [orphan]}")
	assert.NoError(t, n.tryDeletingSet("shop"))
	assert.Error(t, n.tryDeletingSet("shop", client.PropagationPolicy(metav1.DeletePropagationBackground)), "it would remove the finalizer")
	n.patch(kindSet, "shop", "metadata: {finalizers: null}")

	elsewhere := newWorldIn(t, n.cluster)
	elsewhere.apply(pausedSet("shop", "incident"))
	assert.NoError(t, elsewhere.tryDeletingSet("shop"))

	n.delete(kindSet, "shop", client.PropagationPolicy(metav1.DeletePropagationOrphan))
	n.eventually(func(t assert.TestingT) { assert.Nil(t, n.find(kindSet, "shop")) })
	assert.Empty(t, n.get(kindApplication, "cart").GetOwnerReferences())

	// This is how the namespace controller, which does not run here, empties a namespace.
	n.apply(pausedSet("last", "incident"))
	require.NoError(t, n.client.Delete(n.ctx(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: n.namespace}}))
	n.eventually(func(t assert.TestingT) {
		assert.NoError(t, n.client.DeleteAllOf(n.ctx(), n.object(kindSet, ""), client.InNamespace(n.namespace), client.PropagationPolicy(metav1.DeletePropagationBackground)))
	})
}

func TestHelmKeepsAParentFromPruningAPausedSet(t *testing.T) {
	w := newWorld(t)
	for _, object := range w.renderChart("--api-versions", admissionPolicyAPI, "--show-only", "templates/admissionpolicy.yaml") {
		require.NoError(t, w.client.Create(w.ctx(), object))
	}
	w.startArgoCD()
	settings := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}"
	w.commit("platform", map[string]string{"app/set.yaml": pausedSet("shop", "incident"), "app/settings.yaml": settings})
	w.apply(`
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: platform}
spec:
  project: default
  source: {repoURL: $GIT/platform, targetRevision: main, path: app}
  destination: {server: "https://kubernetes.default.svc", namespace: $NAMESPACE}
  syncPolicy: {automated: {prune: true}}`)
	w.waitUntilPausedSetIsKept("shop")

	w.commit("platform", map[string]string{"app/settings.yaml": settings})
	w.patch(kindApplication, "platform", "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
	w.eventually(func(t assert.TestingT) {
		assert.Contains(t, stringAt(w.get(kindApplication, "platform"), "status.operationState.message"), pausedRefusal)
	})
	assert.Nil(t, w.get(kindSet, "shop").GetDeletionTimestamp())
}

func TestHelmHasTheAdmissionPolicyOnlyWhereItApplies(t *testing.T) {
	w := newWorld(t)
	has := func(args ...string) bool {
		return strings.Contains(asJSON(t, w.renderChart(args...)), "ValidatingAdmissionPolicyBinding")
	}
	assert.False(t, has(), "the cluster lacks the API")
	for value, want := range map[string]bool{"mode=manage": true, "admissionPolicy=null": true, "admissionPolicy.enabled=false": false, "mode=observe": false} {
		assert.Equal(t, want, has("--api-versions", admissionPolicyAPI, "--set", value), value)
	}
}

func TestHelmRefusesARequestInTheNameOfAnother(t *testing.T) {
	w := newWorld(t)
	for _, object := range w.renderChart("--api-versions", admissionPolicyAPI, "--show-only", "templates/admissionpolicy.yaml") {
		require.NoError(t, w.client.Create(w.ctx(), object))
	}
	requestBy := func(user string) error {
		request := w.object(appsetstatus.GroupVersion.WithKind("ApplicationSetRequest"), "resume")
		spec := map[string]any{"action": string(appsetstatus.ActionResume)}
		if request.Object["spec"] = spec; user != "" {
			spec["by"] = user
		}
		return w.client.Create(w.ctx(), request, client.DryRunAll)
	}
	const refusal = "spec.by must be the name of the user who makes the request: admin"
	w.eventually(func(t assert.TestingT) { assert.ErrorContains(t, requestBy("bob"), refusal) })
	assert.ErrorContains(t, requestBy(""), refusal)
	assert.NoError(t, requestBy("admin"))
}

func TestHelmsRolesAllowOnlyTheirOwnRequests(t *testing.T) {
	w := newWorld(t)
	for _, template := range []string{"admissionpolicy", "roles"} {
		for _, object := range w.renderChart("--api-versions", admissionPolicyAPI, "--show-only", "templates/"+template+".yaml") {
			require.NoError(t, w.client.Create(w.ctx(), object))
		}
	}
	w.startController()
	w.makeDemoReady([]string{"web"})
	as := func(account, role string) client.Client {
		if role != "" {
			w.apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: $NAMESPACE}]}`, account, role))
		}
		w.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: " + account + "}}")
		user, err := client.New(w.serviceAccount(account), client.Options{})
		require.NoError(t, err)
		return user
	}
	ask := func(user client.Client, by string, action appsetstatus.Action) error {
		request := w.object(appsetstatus.GroupVersion.WithKind("ApplicationSetRequest"), "try")
		request.Object["spec"] = map[string]any{"action": string(action), "by": by}
		return user.Create(w.ctx(), request, client.DryRunAll)
	}
	name := func(account string) string { return "system:serviceaccount:" + w.namespace + ":" + account }
	viewer, approver, operator, server := as("vera", "appsetstatus-viewer"), as("abe", "appsetstatus-approver"), as("olga", "appsetstatus-operator"), as("argocd-server", "")

	w.eventually(func(t assert.TestingT) {
		assert.ErrorContains(t, ask(approver, name("abe"), appsetstatus.ActionConfirm), "needs the verb confirm")
		assert.NoError(t, ask(approver, name("abe"), appsetstatus.ActionApprove))
		assert.NoError(t, ask(operator, name("olga"), appsetstatus.ActionEndRollback))
		assert.NoError(t, ask(server, "Argo CD", appsetstatus.ActionRollBack))
	})
	assert.ErrorContains(t, ask(viewer, name("vera"), appsetstatus.ActionApprove), "forbidden")
	assert.ErrorContains(t, ask(operator, "Argo CD", appsetstatus.ActionPause), "spec.by must be")
	assert.ErrorContains(t, operator.Update(w.ctx(), w.get(kindSet, demo)), "forbidden")

	w.succeed("pause", demo)
	w.waitUntilPausedSetIsKept(demo)
}
