package e2e

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

const pollInterval = 50 * time.Millisecond

// patience bounds every wait. Only a failing test takes that long, unless the machine is overloaded.
var patience = slowdown * 90 * time.Second

var (
	kindSet         = schema.GroupVersionKind{Group: "argoproj.io", Version: "v1alpha1", Kind: "ApplicationSet"}
	kindApplication = kindSet.GroupVersion().WithKind("Application")
	kindReport      = appsetstatus.GroupVersion.WithKind("ApplicationSetReport")
	kindConfigMap   = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	kindPod         = corev1.SchemeGroupVersion.WithKind("Pod")
	kindJob         = schema.GroupVersionKind{Group: "batch", Version: "v1", Kind: "Job"}

	worldCount atomic.Int32
)

// world is one test's Argo CD home: a namespace with argocd-cm, argocd-secret and the default project, and a Git server.
// Its methods end the test on an error. When the test is over, the status of every set is checked for invariants.
type world struct {
	t         *testing.T
	cluster   *sandbox.Cluster
	client    client.Client
	sets      *setclient.Client
	namespace string
	git       *gitserver.Server
	// gitURL is where git is served: a repository is at gitURL/NAME.
	gitURL      string
	controllers []*runningController
}

// newWorld makes the test parallel, and gives it a namespace in the shared cluster. Nothing runs in it yet.
func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newWorldIn(t, sharedCluster)
}

// newWorldWithOwnCluster is newWorld for a test that changes the CRDs or restarts the API server. It costs seconds.
func newWorldWithOwnCluster(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	cluster := newEmptyCluster(t, sandbox.Options{})
	require.NoError(t, installAllCRDs(t.Context(), cluster))
	return newWorldIn(t, cluster)
}

// newEmptyCluster starts a cluster without any CRD, for the length of the test.
func newEmptyCluster(t *testing.T, options sandbox.Options) *sandbox.Cluster {
	t.Helper()
	cluster, err := sandbox.Start(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	return cluster
}

// newWorldIn makes a world in a cluster that has Argo CD's kinds.
func newWorldIn(t *testing.T, cluster *sandbox.Cluster) *world {
	t.Helper()
	return newWorldAt(t, cluster, fmt.Sprintf("argocd-%d", worldCount.Add(1)))
}

func newWorldAt(t *testing.T, cluster *sandbox.Cluster, namespace string) *world {
	t.Helper()
	w := &world{t: t, cluster: cluster, namespace: namespace, git: gitserver.New()}
	var err error
	w.client, err = client.New(cluster.Config(), client.Options{})
	require.NoError(t, err)
	w.sets, err = setclient.NewClient(cluster.Config())
	require.NoError(t, err)
	require.NoError(t, sandbox.CreateHome(t.Context(), w.client, w.namespace))
	t.Cleanup(w.git.Close)
	server := httptest.NewServer(w.git)
	w.gitURL = server.URL
	t.Cleanup(server.Close)
	t.Cleanup(w.checkInvariants)
	return w
}

// ctx also works in a cleanup, unlike the test's own.
func (w *world) ctx() context.Context { return context.WithoutCancel(w.t.Context()) }

// expand replaces $NAMESPACE with the world's namespace, and $GIT with its Git server's URL.
func (w *world) expand(text string) string {
	return strings.NewReplacer("$NAMESPACE", w.namespace, "$GIT", w.gitURL).Replace(text)
}

// apply expands YAML documents and applies them server-side, by default in the world's namespace.
func (w *world) apply(manifests string) {
	w.t.Helper()
	require.NoError(w.t, sandbox.ApplyYAML(w.ctx(), w.client, w.namespace, w.expand(manifests)))
}

// commit makes the expanded files the whole content of the branch main of $GIT/repo, and returns the commit.
func (w *world) commit(repo string, files map[string]string) string {
	w.t.Helper()
	content := map[string][]byte{}
	for name, text := range files {
		content[name] = []byte(w.expand(text))
	}
	sha, err := w.git.Commit(repo, gitserver.DefaultBranch, content)
	require.NoError(w.t, err)
	return sha
}

// object names an object in the world's namespace, without reading it.
func (w *world) object(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(w.namespace)
	object.SetName(name)
	return object
}

// find returns an object, or nil if there is none.
func (w *world) find(kind schema.GroupVersionKind, name string) *unstructured.Unstructured {
	w.t.Helper()
	object := w.object(kind, name)
	if err := w.client.Get(w.ctx(), client.ObjectKeyFromObject(object), object); err != nil {
		require.NoError(w.t, client.IgnoreNotFound(err))
		return nil
	}
	return object
}

// get waits until an object exists, and returns it.
func (w *world) get(kind schema.GroupVersionKind, name string) (object *unstructured.Unstructured) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		object = w.find(kind, name)
		assert.NotNil(t, object, "%s %s does not exist", kind.Kind, name)
	})
	return object
}

// list returns the objects of a kind, sorted by name.
func (w *world) list(kind schema.GroupVersionKind) []unstructured.Unstructured {
	w.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	require.NoError(w.t, w.client.List(w.ctx(), list, client.InNamespace(w.namespace)))
	return list.Items
}

// patch applies a merge patch, written as YAML.
func (w *world) patch(kind schema.GroupVersionKind, name, patch string) {
	w.t.Helper()
	require.NoError(w.t, w.client.Patch(w.ctx(), w.object(kind, name), w.mergePatch(patch)))
}

// patchStatus is patch for the status subresource, which sets and Pods have and Applications do not.
func (w *world) patchStatus(kind schema.GroupVersionKind, name, patch string) {
	w.t.Helper()
	require.NoError(w.t, w.client.Status().Patch(w.ctx(), w.object(kind, name), w.mergePatch(patch)))
}

func (w *world) mergePatch(patch string) client.Patch {
	w.t.Helper()
	data, err := yaml.YAMLToJSON([]byte(w.expand(patch)))
	require.NoError(w.t, err)
	return client.RawPatch(types.MergePatchType, data)
}

// delete asks for a deletion, and does not wait for it.
func (w *world) delete(kind schema.GroupVersionKind, name string, options ...client.DeleteOption) {
	w.t.Helper()
	require.NoError(w.t, w.client.Delete(w.ctx(), w.object(kind, name), options...))
}

// events returns the Events about an object.
func (w *world) events(name string) []corev1.Event {
	w.t.Helper()
	var list corev1.EventList
	require.NoError(w.t, w.client.List(w.ctx(), &list, client.InNamespace(w.namespace), client.MatchingFields{"involvedObject.name": name}))
	return list.Items
}

// serviceAccount returns a connection with exactly the rights of an existing ServiceAccount.
func (w *world) serviceAccount(name string) *rest.Config {
	w.t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: name}}
	var request authenticationv1.TokenRequest
	require.NoError(w.t, w.client.SubResource("token").Create(w.ctx(), account, &request))
	config := w.cluster.Config()
	config.BearerToken = request.Status.Token
	return config
}
