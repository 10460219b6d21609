package e2e

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const registryPassword = "not-a-real-password"

// ociRegistry is one repository of a registry that demands a password.
type ociRegistry struct {
	w          *world
	repository string
	down       atomic.Bool
}

// startRegistry runs the Distribution project's registry if docker-registry is on PATH, and else go-containerregistry's.
func (w *world) startRegistry() *ociRegistry {
	r := &ociRegistry{w: w}
	backend := libraryRegistry()
	if program, err := exec.LookPath("docker-registry"); err == nil {
		w.t.Log("the registry is", program)
		backend = w.startDistribution(program)
	}
	r.repository = strings.TrimPrefix(w.serveHTTP(func(reply http.ResponseWriter, request *http.Request) {
		if r.down.Load() {
			http.Error(reply, "no backend", http.StatusServiceUnavailable)
			return
		}
		backend(reply, request)
	}), "http://") + "/shop/apps"
	return r
}

func libraryRegistry() http.HandlerFunc {
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	return func(reply http.ResponseWriter, request *http.Request) {
		if _, password, _ := request.BasicAuth(); password != registryPassword {
			reply.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			reply.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(reply, request)
	}
}

func (w *world) startDistribution(program string) http.HandlerFunc {
	folder, address := w.t.TempDir(), w.unusedAddress()
	hash, err := bcrypt.GenerateFromPassword([]byte(registryPassword), bcrypt.MinCost)
	require.NoError(w.t, err)
	require.NoError(w.t, os.WriteFile(filepath.Join(folder, "users"), append([]byte("bot:"), hash...), 0o600))
	require.NoError(w.t, os.WriteFile(filepath.Join(folder, "config.yaml"), fmt.Appendf(nil, `version: 0.1
storage: {filesystem: {rootdirectory: %[1]s/data}}
auth: {htpasswd: {realm: test, path: %[1]s/users}}
http: {addr: %[2]q}`, folder, address), 0o600))
	server := exec.CommandContext(w.t.Context(), program, "serve", filepath.Join(folder, "config.yaml"))
	require.NoError(w.t, server.Start())
	w.t.Cleanup(func() { _ = server.Wait() }) // The end of the test's context kills it.
	w.readEndpoint(address, "/")
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}).ServeHTTP
}

// push makes a tag name an archive of files, each of which holds its own base name, and returns the digest.
func (r *ociRegistry) push(tag string, paths ...string) string {
	files := map[string]string{}
	for _, path := range paths {
		files[path+".yaml"] = "team: web\nname: " + filepath.Base(path)
	}
	return r.pushFiles(tag, files)
}

func tarOf(t *testing.T, files map[string]string) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		require.NoError(t, writer.WriteHeader(&tar.Header{Name: path, Mode: 0o644, Size: int64(len(files[path]))}))
		_, err := io.WriteString(writer, files[path])
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return archive.Bytes()
}

func (r *ociRegistry) pushFiles(tag string, files map[string]string) string {
	t := r.w.t
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	image, err := mutate.AppendLayers(base, static.NewLayer(tarOf(t, files), types.OCIUncompressedLayer))
	require.NoError(t, err)
	reference, err := name.NewTag(r.repository + ":" + tag)
	require.NoError(t, err)
	require.NoError(t, remote.Write(reference, image, remote.WithAuth(&authn.Basic{Username: "bot", Password: registryPassword})))
	digest, err := image.Digest()
	require.NoError(t, err)
	return digest.String()
}

func (r *ociRegistry) logInWith(password string) {
	r.w.apply(fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: registry, labels: {argocd.argoproj.io/secret-type: repository}}
stringData: {type: oci, url: "oci://%s", insecureOCIForceHttp: "true", username: bot, password: %s}`, r.repository, password))
}

func TestTheOCIGeneratorFollowsARegistry(t *testing.T) {
	w := newWorld(t)
	w.startController()
	r := w.startRegistry()
	follow := func(revision string) {
		w.applyDemo(fmt.Sprintf(`{oci: {repoURL: "oci://%s", revision: %q, requeueAfterSeconds: 1, files: [{path: "apps/*.yaml"}]}}`, r.repository, revision))
	}
	reads := func(digest string, names ...string) {
		t.Helper()
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
			if assert.Len(t, set.Status.Sources, 1) {
				assert.Equal(t, digest, set.Status.Sources[0].Commit)
			}
		})
		w.waitForApplications(names...)
	}
	fails := func(reason appsetstatus.Reason, mentions string) {
		t.Helper()
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
			failure, _ := set.Status.EarliestFailure()
			assert.Equal(t, reason, failure.Reason)
			assert.Contains(t, failure.Message, mentions)
		})
	}

	first := r.push("stable", "apps/cart", "apps/ledger", "apps/deeper/unseen")
	r.logInWith("wrong")
	follow("stable")
	fails(appsetstatus.ReasonUnauthorized, "401")
	r.logInWith(registryPassword)
	w.refreshSet(demo)
	reads(first, "cart", "ledger")

	moved := r.push("stable", "apps/cart", "apps/search")
	reads(moved, "cart", "search")

	inRange := r.push("v1.1.0", "apps/cart", "apps/search", "apps/web")
	r.push("v1.0.0", "apps/cart")
	r.push("v2.0.0", "apps/cart")
	follow("^1.0.0")
	reads(inRange, "cart", "search", "web")
	uids := w.applicationUIDs()

	r.down.Store(true)
	fails(appsetstatus.ReasonSourceUnavailable, "503")
	r.down.Store(false)
	r.push("v1.2.0", "apps/cart", "apps/../../escaped")
	w.refreshSet(demo)
	fails(appsetstatus.ReasonSourceUnavailable, "leads out of the archive")
	assert.Equal(t, uids, w.applicationUIDs())

	repaired := r.push("v1.2.1", "apps/cart", "apps/web")
	w.refreshSet(demo)
	reads(repaired, "cart", "web")
}
