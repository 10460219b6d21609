package git

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"math/big"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestAProjectsCredentialAndWhatItFetchedStayItsOwn(t *testing.T) {
	w := newWorld(t, Options{})
	sha := w.commit("private")
	host := w.listen(w.private("hunter2"))
	for _, secretType := range []string{"repository", "repo-creds"} {
		w.secrets = nil
		w.secret(secretType, keys{"url": host + "/app", "project": "red", "username": "me", "password": "hunter2"})
		for _, revision := range []string{"main", sha, sha[:8]} {
			require.Equal(t, "private", w.version(Request{URL: host + "/app", Revision: revision, Project: "red"}))
			w.fails(Request{URL: host + "/app", Revision: revision, Project: "blue"}, isUnauthorized, "no repository or repo-creds Secret")
			w.fails(Request{URL: host + "/app", Revision: revision}, isUnauthorized, "401")
		}
	}
	w.only(keys{"url": host + "/app", "project": "red", "username": "me", "password": "rotated"})
	w.fails(Request{URL: host + "/app", Revision: sha, Project: "red"}, isUnauthorized, "the credential was refused")
}

func TestTheRightSecretIsChosen(t *testing.T) {
	w := newWorld(t, Options{})
	w.secret("repository", keys{"url": "https://example.com/team/app", "password": "unscoped"})
	w.secret("repository", keys{"url": "https://example.com/Team/App.git", "project": "red", "password": "red's"})
	w.secret("repository", keys{"url": "https://example.com/team/bare"})
	w.secret("repository", keys{"url": "https://bob@example.com/team/app", "password": "bob's"})
	w.secret("repo-creds", keys{"url": "https://example.com", "password": "host"})
	w.secret("repo-creds", keys{"url": "https://example.com/team/", "password": "team"})
	w.secret("repo-creds", keys{"url": "https://north@example.com", "password": "north's"})
	w.secret("repo-creds", keys{"url": "git@example.com", "password": "ssh"})
	for _, test := range []struct{ project, url, want string }{
		{"red", "https://example.com/team/app", "red's"},
		{"", "https://north@example.com/team/other", "north's"},
		{"", "https://south@example.com/team/other", ""},
		{"red", "https://bob@example.com/team/app", "red's"},
		{"blue", "https://EXAMPLE.com/team/app.git", "unscoped"},
		{"", "https://bob@example.com/team/app", "bob's"},
		{"", "https://example.com/team/bare", "team"},
		{"", "https://example.com/team-two/app", "host"},
		{"", "ssh://git@example.com:2222/team/app", "ssh"},
		{"", "https://example.com.other.test/team/app", ""},
		{"", "https://example.com:x@other.test/team/app", ""},
		{"", "http://example.com/team/app", ""},
	} {
		access, err := w.client.accessFor(t.Context(), Request{Project: test.project})
		require.NoError(t, err)
		location, err := parseLocation(test.url)
		require.NoError(t, err)
		assert.Equal(t, test.want, access.remote(location, nil).secret.Text("password"), test)
	}
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func newRSAKey(t *testing.T) (*rsa.PrivateKey, string) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	return key, pemOf("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key))
}

func TestTokens(t *testing.T) {
	w := newWorld(t, Options{})
	w.push("octo/app", changeTo("1"))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/orgs/octo/installation", func(rw http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(rw, `{"id": 42}`) })
	mux.HandleFunc("POST /api/app/installations/42/access_tokens", func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprint(rw, `{"token": "ghs_minted", "expires_at": "2999-01-01T00:00:00Z"}`)
	})
	mux.HandleFunc("/", func(rw http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user+":"+password != "x-access-token:ghs_minted" && r.Header.Get("Authorization") != "Bearer b34r" {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.server.ServeHTTP(rw, r)
	})
	host := w.listen(mux)
	request := Request{URL: host + "/octo/app"}
	_, appKey := newRSAKey(t)
	for _, credential := range []keys{
		{"bearerToken": "b34r\n", "username": "me", "password": "ignored"},
		{"password": "ghs_minted"},
		{"githubAppID": "7", "githubAppPrivateKey": appKey, "githubAppEnterpriseBaseUrl": host + "/api"},
	} {
		credential["url"] = request.URL
		w.only(credential)
		assert.Equal(t, "1", w.version(request))
	}
	w.projects["red"] = argo.ProjectSpec{SourceNamespaces: []string{"team"}}
	ofTenant := Request{URL: request.URL, Project: "red", Namespace: "team"}
	w.fails(ofTenant, isUnauthorized, "a GitHub App only if its Secret names the set's project")
	w.secrets[0].Data["project"] = []byte("red")
	assert.Equal(t, "1", w.version(ofTenant))

	w.only(keys{"url": request.URL, "githubAppID": "7", "githubAppPrivateKey": "garbage", "githubAppEnterpriseBaseUrl": host + "/api"})
	w.fails(request, isUnauthorized, "githubAppPrivateKey")
	for _, key := range []string{"gcpServiceAccountKey", "azureServicePrincipalClientSecret"} {
		w.only(keys{"url": request.URL, key: "true"})
		w.fails(request, isUnauthorized, key)
	}
}

func TestTLS(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	key, keyPEM := newRSAKey(t)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	certificate, clients := pemOf("CERTIFICATE", der), x509.NewCertPool()
	require.True(t, clients.AppendCertsFromPEM([]byte(certificate)))

	listener := httptest.NewUnstartedServer(w.server)
	listener.TLS = &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients, MinVersion: tls.VersionTLS12}
	listener.EnableHTTP2, listener.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	listener.StartTLS()
	t.Cleanup(listener.Close)
	request := Request{URL: listener.URL + "/app"}

	w.only(keys{"url": request.URL, "tlsClientCertData": certificate, "tlsClientCertKey": keyPEM, "insecure": "true"})
	assert.Equal(t, "1", w.version(request))
	w.only(keys{"url": request.URL, "tlsClientCertData": certificate, "tlsClientCertKey": keyPEM})
	w.fails(request, isUnavailable, "certificate")
	w.configMaps["argocd-tls-certs-cm"] = keys{"127.0.0.1": pemOf("CERTIFICATE", listener.Certificate().Raw)}
	assert.Equal(t, "1", w.version(request))
	w.only(keys{"url": request.URL, "tlsClientCertData": certificate})
	w.fails(request, isUnauthorized, "tlsClientCertKey")
	w.secrets = nil
	w.fails(request, isUnavailable, request.URL)
}

func TestProxy(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	request := Request{URL: w.listen(w.server) + "/app"}
	var proxied atomic.Int32
	proxy := w.listen(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.In.Header.Get("Proxy-Authorization") != "" {
			proxied.Add(1)
		}
	}})
	proxy = strings.Replace(proxy, "//", "//me:hunter2@", 1)
	for _, test := range []struct {
		noProxy string
		want    int32
	}{{"", 3}, {"example.com", 3}, {"example.com, 127.0.0.1", 0}, {"*", 0}} {
		w.only(keys{"url": request.URL, "proxy": proxy, "noProxy": test.noProxy})
		assert.Equal(t, "1", w.version(request))
		assert.Equal(t, test.want, proxied.Swap(0), test.noProxy)
	}
	w.only(keys{"url": request.URL, "proxy": proxy + "port"})
	assert.NotContains(t, w.fails(request, isInvalid, "proxy"), "hunter2")
}

func TestARedirectCarriesTheCredentialOnlyWithinTheServer(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	other := w.listen(w.refusingCredentials())
	mux := http.NewServeMux()
	mux.Handle("/app/", w.private("hunter2"))
	mux.Handle("GET /renamed/", http.RedirectHandler("/app/info/refs?service=git-upload-pack", http.StatusMovedPermanently))
	mux.Handle("GET /moved/", http.RedirectHandler(other+"/app/info/refs?service=git-upload-pack", http.StatusFound))
	host := w.listen(mux)
	w.secret("repo-creds", keys{"url": host + "/", "username": "me", "password": "hunter2"})
	assert.Equal(t, "1", w.version(Request{URL: host + "/renamed"}))
	assert.Equal(t, "1", w.version(Request{URL: host + "/moved"}))
}

// refusingCredentials serves the repositories, and fails the test if it is shown a credential.
func (w *world) refusingCredentials() http.Handler {
	return http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		assert.Empty(w, r.Header.Get("Authorization"))
		w.server.ServeHTTP(rw, r)
	})
}
