package git

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver"
	"github.com/appsetstatus/appsetstatus/internal/testing/gitserver/gittest"
)

type keys = map[string]string

// TestMain keeps the configuration of whoever runs the tests from a local Client.
func TestMain(m *testing.M) {
	for name, value := range (keys{"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ASKPASS": "", "SSH_AUTH_SOCK": ""}) {
		_ = os.Setenv(name, value)
	}
	m.Run()
}

// world is a Git server, an Argo CD installation and a Client.
type world struct {
	*testing.T
	server *gitserver.Server
	client *Client

	secrets    []corev1.Secret
	configMaps map[string]keys
	projects   map[string]argo.ProjectSpec
	readError  error
}

func newWorld(t *testing.T, options Options) *world {
	w := newWorldFor(t, options)
	w.T = t
	return w
}

func newWorldFor(t testing.TB, options Options) *world {
	gittest.Program(t)
	w := &world{server: gitserver.New(), configMaps: map[string]keys{}, projects: map[string]argo.ProjectSpec{"red": {}, "blue": {}}}
	w.client = NewClient(argo.Installation{Reader: w, Namespace: "argocd"}, options)
	t.Cleanup(w.server.Close)
	t.Cleanup(w.client.Close)
	return w
}

func (w *world) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	var found bool
	switch into := into.(type) {
	case *corev1.ConfigMap:
		into.Data, found = w.configMaps[key.Name]
	case *argo.AppProject:
		into.Spec, found = w.projects[key.Name]
	}
	if !found && w.readError == nil {
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return w.readError
}

func (w *world) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	wanted, _ := new(client.ListOptions).ApplyOptions(options).LabelSelector.RequiresExactMatch(argo.LabelSecretType)
	list := into.(*corev1.SecretList)
	for _, secret := range w.secrets {
		if secret.Labels[argo.LabelSecretType] == wanted {
			list.Items = append(list.Items, secret)
		}
	}
	return w.readError
}

func bytesOf(texts keys) map[string][]byte {
	data := map[string][]byte{}
	for key, text := range texts {
		data[key] = []byte(text)
	}
	return data
}

func (w *world) secret(secretType string, data keys) {
	meta := metav1.ObjectMeta{Name: fmt.Sprintf("secret-%02d", len(w.secrets)), Labels: keys{argo.LabelSecretType: secretType}}
	w.secrets = append(w.secrets, corev1.Secret{ObjectMeta: meta, Data: bytesOf(data)})
}

// only replaces the Secrets with one repository.
func (w *world) only(data keys) {
	w.secrets = nil
	w.secret("repository", data)
}

func (w *world) listen(handler http.Handler) string {
	listener := httptest.NewServer(handler)
	w.Cleanup(listener.Close)
	return listener.URL
}

// private serves the repositories to the user "me" with a password.
func (w *world) private(password string) http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "me" || given != password {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.server.ServeHTTP(rw, r)
	})
}

func (w *world) push(repo string, change gitserver.Change) string {
	w.Helper()
	sha, err := w.server.Push(repo, change)
	require.NoError(w, err)
	return sha
}

func changeTo(version string) gitserver.Change {
	return gitserver.Change{Files: bytesOf(keys{"version": version})}
}

// commit makes the file "version" of the repository "app" hold a text.
func (w *world) commit(version string) string { return w.push("app", changeTo(version)) }

func (w *world) open(request Request) Tree {
	w.Helper()
	tree, err := w.client.Open(w.Context(), request)
	require.NoError(w, err)
	return tree
}

func (w *world) version(request Request) string {
	w.Helper()
	return read(w.T, w.open(request), "version")
}

func (w *world) fails(request Request, reason appsetstatus.Reason, mentions string) (message string) {
	w.Helper()
	_, err := w.client.Open(w.Context(), request)
	assertFailure(w.T, err, reason, mentions)
	return err.Error()
}

func assertFailure(t *testing.T, err error, reason appsetstatus.Reason, mentions string) {
	t.Helper()
	var failure *appsetstatus.Error
	require.ErrorAs(t, err, &failure)
	assert.Equal(t, reason, failure.Reason, failure.Message)
	assert.Contains(t, failure.Message, mentions)
	assert.False(t, strings.ContainsAny(failure.Message, "\r\n"), failure.Message)
}

func read(t *testing.T, tree Tree, path string) string {
	t.Helper()
	content, err := tree.ReadFile(path, 1<<20)
	require.NoError(t, err)
	return string(content)
}

const (
	isUnavailable  = appsetstatus.ReasonSourceUnavailable
	isUnauthorized = appsetstatus.ReasonUnauthorized
	isInvalid      = appsetstatus.ReasonInvalidGenerator
	isUnreadable   = appsetstatus.ReasonInvalidParameters
	isTooLarge     = appsetstatus.ReasonLimitExceeded
)
