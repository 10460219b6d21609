package oci

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const password = "not-a-real-password"

// member is an entry of an archive. Its text is the content of a file, or the target of a link.
type member struct {
	kind       byte
	name, text string
}

func file(name, text string) member   { return member{tar.TypeReg, name, text} }
func link(name, target string) member { return member{tar.TypeSymlink, name, target} }

func tarOf(t *testing.T, members ...member) []byte {
	t.Helper()
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, m := range members {
		if m.kind != tar.TypeReg {
			require.NoError(t, writer.WriteHeader(&tar.Header{Typeflag: m.kind, Name: m.name, Linkname: m.text}))
			continue
		}
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: m.name, Size: int64(len(m.text))}))
		_, err := io.WriteString(writer, m.text)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err := writer.Write(data)
	require.NoError(t, errors.Join(err, writer.Close()))
	return packed.Bytes()
}

func layerOf(t *testing.T, members ...member) v1.Layer {
	t.Helper()
	return static.NewLayer(gzipped(t, tarOf(t, members...)), types.OCILayer)
}

// testRegistry serves the library's registry over TLS. Tests push by another door, which asks for nothing.
type testRegistry struct {
	*httptest.Server
	backDoor *httptest.Server

	mutex    sync.Mutex
	requests []string
	// gate may answer a request in the registry's place.
	gate func(http.ResponseWriter, *http.Request) (answered bool)
}

func newRegistry(t *testing.T) *testRegistry {
	t.Helper()
	quiet := log.New(io.Discard, "", 0)
	store := registry.New(registry.Logger(quiet))
	r := &testRegistry{backDoor: httptest.NewServer(store)}
	r.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mutex.Lock()
		r.requests = append(r.requests, request.Method+" "+request.URL.Path)
		gate := r.gate
		r.mutex.Unlock()
		if gate == nil || !gate(w, request) {
			store.ServeHTTP(w, request)
		}
	}))
	r.Config.ErrorLog = quiet
	r.StartTLS()
	t.Cleanup(r.Close)
	t.Cleanup(r.backDoor.Close)
	return r
}

func (r *testRegistry) repoURL() string { return "oci://" + r.Listener.Addr().String() + "/shop/apps" }

func (r *testRegistry) push(t *testing.T, tag string, layers ...v1.Layer) (digest string) {
	t.Helper()
	image, err := mutate.AppendLayers(mutate.MediaType(empty.Image, types.OCIManifestSchema1), layers...)
	require.NoError(t, err)
	reference, err := name.NewTag(r.backDoor.Listener.Addr().String() + "/shop/apps:" + tag)
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference, image))
	hash, err := image.Digest()
	require.NoError(t, err)
	return hash.String()
}

func (r *testRegistry) setGate(gate func(http.ResponseWriter, *http.Request) bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.gate = gate
}

// answer replies to the requests whose path holds text.
func (r *testRegistry) answer(text string, status int, body []byte) {
	r.setGate(func(w http.ResponseWriter, request *http.Request) bool {
		if !strings.Contains(request.URL.Path, text) {
			return false
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
		return true
	})
}

// demandToken makes the registry hand out a bearer token for the password, as hosted ones do.
func (r *testRegistry) demandToken() {
	r.setGate(func(w http.ResponseWriter, request *http.Request) bool {
		_, given, _ := request.BasicAuth()
		switch {
		case request.URL.Path == "/token" && given == password:
			_, _ = io.WriteString(w, `{"token": "granted"}`)
		case request.Header.Get("Authorization") == "Bearer granted":
			return false
		default:
			w.Header().Set("WWW-Authenticate", `Bearer realm="`+r.URL+`/token",service="test"`)
			http.Error(w, "refused "+given, http.StatusUnauthorized)
		}
		return true
	})
}

func (r *testRegistry) count(text string) (count int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, request := range r.requests {
		if strings.Contains(request, text) {
			count++
		}
	}
	return count
}

// client accepts the registry's certificate.
func (r *testRegistry) client(t *testing.T, options Options) *Client {
	t.Helper()
	return newClientWith(t, options, secret("repository", "url", r.repoURL(), "insecure", "true"))
}

func newClientWith(t *testing.T, options Options, objects ...client.Object) *Client {
	t.Helper()
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), argo.AddToScheme(scheme)))
	reader := fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
	return NewClient(argo.Installation{Namespace: "argocd", Reader: reader}, options)
}

// secret has its keys and values in turn.
func secret(secretType string, pairs ...string) *corev1.Secret {
	s := &corev1.Secret{Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Data[pairs[i]] = []byte(pairs[i+1])
	}
	s.ObjectMeta = metav1.ObjectMeta{
		Namespace: "argocd", Name: cmp.Or(string(s.Data["name"]), secretType), Labels: map[string]string{argo.LabelSecretType: secretType},
	}
	return s
}

func requireFailure(t *testing.T, err error, reason appsetstatus.Reason, mentions string) {
	t.Helper()
	require.ErrorContains(t, err, mentions)
	require.Equal(t, reason, appsetstatus.FailedWith(err, "").Reason, err.Error())
	require.NotContains(t, err.Error(), password)
	require.NotContains(t, err.Error(), "\n")
}
