package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const (
	setCRD         = "applicationsets.argoproj.io"
	applicationCRD = "applications.argoproj.io"
	projectCRD     = "appprojects.argoproj.io"
	reportCRD      = "applicationsetreports.appsetstatus.io"
	releaseCRD     = "applicationsetreleases.appsetstatus.io"
	requestCRD     = "applicationsetrequests.appsetstatus.io"

	bareSet = "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: bare}\nspec: {generators: []}"
)

var kindCRD = apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition")

func actionsByCRD(t *testing.T) func([]crds.Change, error) map[string]crds.Action {
	return func(changes []crds.Change, err error) map[string]crds.Action {
		t.Helper()
		require.NoError(t, err)
		actions := map[string]crds.Action{}
		for _, change := range changes {
			actions[change.Name] = change.Action
		}
		return actions
	}
}

// applyAsArgoCD applies a CRD's spec server-side without force, as an installation of Argo CD does.
func applyAsArgoCD(w *world, name string, spec any) error {
	crd := w.object(kindCRD, name)
	crd.Object["spec"] = spec
	return w.client.Apply(w.ctx(), client.ApplyConfigurationFromUnstructured(crd.DeepCopy()), client.FieldOwner("argocd"))
}

func TestCRDsExtendAndRestoreArgoCDs(t *testing.T) {
	w := newWorldWithOwnCluster(t)
	actions, config := actionsByCRD(t), w.cluster.Config()
	require.NoError(t, w.cluster.InstallStockCRD(t.Context()))
	stock := w.get(kindCRD, setCRD).Object["spec"]
	require.NoError(t, applyAsArgoCD(w, setCRD, stock))
	w.apply(bareSet)
	storedTotal := func() int {
		w.patchStatus(kindSet, "bare", `status: {summary: {total: 3}}`)
		return w.set("bare").Status.Summary.Total
	}

	assert.Equal(t, map[string]crds.Action{reportCRD: crds.Unchanged}, actions(crds.Install(t.Context(), config, crds.Observe)))
	assert.Zero(t, storedTotal(), "observe mode leaves the CRD pruning")

	assert.Equal(t, crds.Extended, actions(crds.Install(t.Context(), config, crds.Manage))[setCRD])
	assert.EqualValues(t, -1, w.set("bare").Status.ObservedGeneration)
	assert.Equal(t, 3, storedTotal(), "served as soon as Install returns")
	table, err := discovery.NewDiscoveryClientForConfigOrDie(config).RESTClient().Get().
		AbsPath("/apis/argoproj.io/v1alpha1/applicationsets").SetHeader("Accept", "application/json;as=Table;v=v1;g="+metav1.GroupName).DoRaw(t.Context())
	require.NoError(t, err)
	assert.Contains(t, string(table), `"cells":["bare",null,3,`)

	watchful := w.cluster.Config()
	watchful.Wrap(intercept(func(request *http.Request, next http.RoundTripper) (*http.Response, error) {
		assert.Equal(t, http.MethodGet, request.Method, "a second Install writes to %s", request.URL.Path)
		return next.RoundTrip(request)
	}))
	assert.Equal(t, crds.Unchanged, actions(crds.Install(t.Context(), watchful, crds.Manage))[setCRD])

	require.NoError(t, applyAsArgoCD(w, setCRD, stock), "an upgrade of Argo CD meets no conflict")
	assert.Equal(t, crds.Extended, actions(crds.Install(t.Context(), config, crds.Manage))[setCRD])

	assert.Equal(t, map[string]crds.Action{
		setCRD: crds.Restored, applicationCRD: crds.InUse, projectCRD: crds.InUse,
		reportCRD: crds.Deleted, releaseCRD: crds.Deleted, requestCRD: crds.Deleted,
	}, actions(crds.Uninstall(t.Context(), config)))
	assert.Equal(t, stock, w.get(kindCRD, setCRD).Object["spec"])
	assert.Nil(t, w.find(kindCRD, reportCRD))
	assert.Zero(t, storedTotal())
}

func TestCRDsWithoutArgoCD(t *testing.T) {
	t.Parallel()
	cluster := newEmptyCluster(t, sandbox.Options{NoGarbageCollector: true})
	actions, config := actionsByCRD(t), cluster.Config()
	assert.Empty(t, actions(crds.Uninstall(t.Context(), config)))
	assert.Equal(t, map[string]crds.Action{
		setCRD: crds.Created, applicationCRD: crds.Created, projectCRD: crds.Created,
		reportCRD: crds.Created, releaseCRD: crds.Created, requestCRD: crds.Created,
	}, actions(crds.Install(t.Context(), config, crds.Manage)))
	assert.Equal(t, map[string]crds.Action{
		setCRD: crds.Unchanged, applicationCRD: crds.Unchanged, projectCRD: crds.Unchanged,
		reportCRD: crds.Unchanged, releaseCRD: crds.Unchanged, requestCRD: crds.Unchanged,
	}, actions(crds.Install(t.Context(), config, crds.Manage)))

	w := newWorldIn(t, cluster)
	w.delete(kindSet.GroupVersion().WithKind("AppProject"), "default")
	w.apply(bareSet)
	assert.EqualValues(t, -1, w.set("bare").Status.ObservedGeneration)
	assert.Equal(t, map[string]crds.Action{
		setCRD: crds.InUse, applicationCRD: crds.InUse, projectCRD: crds.InUse,
		reportCRD: crds.Deleted, releaseCRD: crds.Deleted, requestCRD: crds.Deleted,
	}, actions(crds.Uninstall(t.Context(), config)))
	w.delete(kindSet, "bare")

	takeover := w.get(kindCRD, applicationCRD).Object["spec"].(map[string]any)
	unstructured.RemoveNestedField(takeover["versions"].([]any)[0].(map[string]any), "schema", "openAPIV3Schema", "description")
	require.NoError(t, applyAsArgoCD(w, applicationCRD, takeover), "an installation of Argo CD meets no conflict")
	assert.Equal(t, map[string]crds.Action{
		setCRD: crds.Deleted, applicationCRD: crds.Unchanged, projectCRD: crds.Deleted,
	}, actions(crds.Uninstall(t.Context(), config)))
	assert.NotNil(t, w.find(kindCRD, applicationCRD))
	assert.Equal(t, crds.Created, actions(crds.Install(t.Context(), config, crds.Manage))[setCRD])
}

func TestCRDsCommandSaysWhatItDid(t *testing.T) {
	w := newWorld(t)
	assert.Equal(t, commandResult{stdout: reportCRD + " unchanged\n"}, w.cli("crds", "install", "--mode=observe"))
	refused := w.cli("crds", "install", "--mode=watch")
	assert.Equal(t, 2, refused.exitCode)
	assert.Contains(t, refused.stderr, `unknown mode "watch"`)
}
