package check_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path"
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
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/check/chart"
)

const chartPassword = "made-up-password"

func echoArchive(version string) []byte {
	packed := chart.Files{}
	for name, text := range echoChart("", "echo", version, "") {
		packed[name] = []byte(text)
	}
	return packed.Pack()
}

// helmRepository has versions of the chart echo.
func helmRepository(versions ...string) *http.ServeMux {
	mux, index := http.NewServeMux(), "apiVersion: v1\nentries:\n  echo:\n"
	for _, version := range versions {
		index += fmt.Sprintf("  - {apiVersion: v2, name: echo, version: %s, urls: [echo-%[1]s.tgz]}\n", version)
		mux.HandleFunc("/echo-"+version+".tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(echoArchive(version)) })
	}
	mux.HandleFunc("/index.yaml", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, index) })
	return mux
}

// withLogin starts a server that demands the password, and fails while it is down.
func withLogin(t *testing.T, handler http.Handler, down *atomic.Bool) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
		case password != chartPassword:
			w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func startRegistry(t *testing.T, down *atomic.Bool, versions ...string) string {
	address := strings.TrimPrefix(withLogin(t, registry.New(registry.Logger(log.New(io.Discard, "", 0))), down), "http://") + "/charts"
	for _, version := range versions {
		image, err := mutate.AppendLayers(empty.Image, static.NewLayer(echoArchive(version), "application/vnd.cncf.helm.chart.content.v1.tar+gzip"))
		require.NoError(t, err)
		tag, err := name.NewTag(address+"/echo:"+version, name.Insecure)
		require.NoError(t, err)
		require.NoError(t, remote.Write(tag, image, remote.WithAuth(&authn.Basic{Username: "ci", Password: chartPassword})))
	}
	return address
}

func repositorySecret(url string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: charts, labels: {argocd.argoproj.io/secret-type: repository}},
  stringData: {url: %q, username: ci, password: %s, insecureOCIForceHttp: "true"}}`, url, chartPassword)
}

func TestRemoteCharts(t *testing.T) {
	needHelm(t)
	versions := []string{"1.0.0", "1.1.0", "2.0.0"}
	for _, use := range []string{"helm source", "helm dependency", "helm helmCharts", "oci source", "oci dependency", "oci helmCharts", "oci artifact"} {
		t.Run(use, func(t *testing.T) {
			var down atomic.Bool
			kind, use, _ := strings.Cut(use, " ")
			address := withLogin(t, helmRepository(versions...), &down)
			url := address
			if kind == "oci" {
				address = startRegistry(t, &down, versions...)
				url = "oci://" + address
			}
			at := func(version string) files {
				local := setOfSources("web", `[{repoURL: "`+repoURL+`", path: web}]`)
				return map[string]files{
					"source":     {"set.yaml": setOfSources("web", fmt.Sprintf("[{repoURL: %q, chart: echo, targetRevision: %q}]", address, version))},
					"artifact":   {"set.yaml": setOfSources("web", fmt.Sprintf("[{repoURL: %q, path: ., targetRevision: %q}]", url+"/echo", version))},
					"dependency": {"set.yaml": local, "web/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: echo, repository: %q, version: %q}]}", url, version)},
					"helmCharts": {"set.yaml": local, "web/kustomization.yaml": fmt.Sprintf("helmCharts: [{name: echo, repo: %q, version: %q}]", url, version)},
				}[use]
			}
			inCheckout(t, at("1.0.0"))
			cache := t.TempDir()
			compare := func(offline bool) string {
				result, err := check.Run(t.Context(), []string{"."}, check.Options{Base: "main", Offline: offline, CacheDirectory: cache})
				require.NoError(t, err)
				assert.Zero(t, result.Summary.Errors, findings(result))
				said := fmt.Sprint(result.Manifests.NotCompared, result.Manifests.Changes)
				assert.NotContains(t, said, chartPassword)
				return said
			}
			write(t, at("^1.0.0"))
			assert.Contains(t, compare(true), "not fetched offline")
			assert.Regexp(t, "401|does not speak TLS", compare(false), "without the Secret")
			write(t, files{"secret.yaml": repositorySecret(address)})
			assert.Contains(t, compare(false), "+  chart: 1.1.0")
			down.Store(true)
			assert.Contains(t, compare(false), "503", "a range may have moved")
			assert.Contains(t, compare(true), "+  chart: 1.1.0")
			git(t, "add .", "commit -m range")
			write(t, at("1.0.0"))
			result, err := check.Run(t.Context(), []string{"."}, check.Options{Manifests: check.ManifestsAll, CacheDirectory: cache})
			require.NoError(t, err)
			assert.Equal(t, 1, result.Manifests.Rendered, "a fixed version needs no server")
		})
	}
}

func TestCredentialsStayWithTheHelmRepository(t *testing.T) {
	needHelm(t)
	var down atomic.Bool
	elsewhere := withLogin(t, helmRepository("1.0.0"), &down)
	url := withLogin(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "entries: {echo: [{version: 1.0.0, urls: [%q]}]}", elsewhere+"/echo-1.0.0.tgz")
	}), &down)
	for rendered, pass := range []bool{false, true} {
		source := fmt.Sprintf("[{repoURL: %q, chart: echo, targetRevision: 1.0.0, helm: {passCredentials: %t}}]", url, pass)
		inDirectory(t, files{"set.yaml": setOfSources("web", source), "secret.yaml": repositorySecret(url)})
		result, err := check.Run(t.Context(), []string{"."}, check.Options{Manifests: check.ManifestsAll, CacheDirectory: t.TempDir()})
		require.NoError(t, err)
		assert.Equal(t, rendered, result.Manifests.Rendered, result.Manifests.NotCompared)
	}
}

func TestWhichSecretServesAChart(t *testing.T) {
	needHelm(t)
	var down atomic.Bool
	helm := withLogin(t, http.StripPrefix("/stable", helmRepository("1.0.0")), &down)
	registry := startRegistry(t, &down, "1.0.0")
	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "entries: {echo: [{version: 1.0.0, urls: ['oci://%s/echo:1.0.0']}]}", registry)
	}))
	t.Cleanup(index.Close)
	with := func(field string) string {
		return strings.Replace(repositorySecret(helm+"/stable"), "username:", field+", username:", 1)
	}
	for name, test := range map[string]struct{ repository, secret, refusal string }{
		"another spelling":         {helm + "/stable/", repositorySecret(helm + "/stable"), ""},
		"a template":               {helm + "/stable", strings.Replace(repositorySecret(helm), ": repository", ": repo-creds", 1), ""},
		"another repository":       {helm + "/stable", repositorySecret(helm), "401"},
		"the project's":            {helm + "/stable", with("project: default"), ""},
		"another project's":        {helm + "/stable", with("project: other"), "401"},
		"an alias":                 {"@own", with("name: own"), ""},
		"an unknown alias":         {"alias:other", with("name: own"), `the name "other"`},
		"a whole registry":         {"oci://" + registry, repositorySecret(path.Dir(registry)), ""},
		"an index of the registry": {index.URL, repositorySecret(registry), ""},
	} {
		t.Run(name, func(t *testing.T) {
			inCheckout(t, files{"set.yaml": ownSource("path: web"), "secret.yaml": test.secret,
				"web/Chart.yaml": fmt.Sprintf("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: echo, repository: %q, version: 1.0.0}]}", test.repository)})
			result, err := check.Run(t.Context(), []string{"."}, check.Options{Manifests: check.ManifestsAll, CacheDirectory: t.TempDir()})
			require.NoError(t, err)
			assert.Equal(t, test.refusal == "", result.Manifests.Rendered == 1, result.Manifests.NotCompared)
			assert.Contains(t, fmt.Sprint(result.Manifests.NotCompared), test.refusal)
		})
	}
}
