package git

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/golang-jwt/jwt/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// demanding serves the repositories to whoever shows an Authorization header.
func (w *world) demanding(accepts func(*http.Request) bool) string {
	return w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if !accepts(r) {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.server.ServeHTTP(rw, r)
	}))
}

func TestAGCPServiceAccount(t *testing.T) {
	const email = "reader@example.iam.gserviceaccount.com"
	w := newWorld(t, Options{})
	w.commit("1")
	key, keyPEM := newRSAKey(t)
	var minted atomic.Int32
	tokens := w.listen(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		claims := jwt.MapClaims{}
		if _, err := jwt.ParseWithClaims(r.FormValue("assertion"), claims, func(*jwt.Token) (any, error) { return key.Public(), nil }); err != nil {
			http.Error(rw, `{"error": "invalid_grant"}`, http.StatusBadRequest)
			return
		}
		assert.Equal(t, googleScope, claims["scope"])
		minted.Add(1)
		_, _ = fmt.Fprint(rw, `{"access_token": "ya29.minted", "expires_in": 3600}`)
	}))
	request := Request{URL: w.demanding(func(r *http.Request) bool {
		user, password, _ := r.BasicAuth()
		return user == email && password == "ya29.minted"
	}) + "/app"}
	use := func(kind, privateKey string) {
		account, err := json.Marshal(keys{"type": kind, "client_email": email, "private_key": privateKey, "token_uri": tokens})
		require.NoError(t, err)
		w.only(keys{"url": request.URL, "gcpServiceAccountKey": string(account)})
	}
	use("service_account", keyPEM)
	assert.Equal(t, "1", w.version(request))
	assert.EqualValues(t, 1, minted.Load())

	_, revoked := newRSAKey(t)
	use("service_account", revoked)
	w.fails(request, isUnauthorized, "gcpServiceAccountKey: the identity provider answered 400")
	use("service_account", "garbage")
	w.fails(request, isUnauthorized, "private_key")
	use("external_account", keyPEM)
	w.fails(request, isUnauthorized, "not the JSON key of a service account")
}

func TestAzureIdentities(t *testing.T) {
	w := newWorld(t, Options{})
	w.commit("1")
	entra := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		rw.Header().Set("Content-Type", "application/json")
		proven := r.FormValue("client_secret") == "s3cret" || r.FormValue("client_assertion") == "federated"
		switch {
		case strings.HasSuffix(r.URL.Path, "openid-configuration"):
			_, _ = fmt.Fprintf(rw, `{"token_endpoint": "%[1]s/token", "authorization_endpoint": "%[1]s/authorize", "issuer": "%[1]s/v2.0"}`, "https://"+r.Host+"/tenant")
		case proven && r.FormValue("client_id") == "client" && strings.Contains(r.FormValue("scope"), azureDevOpsScope):
			_, _ = fmt.Fprint(rw, `{"access_token": "entra-minted", "expires_in": 3600, "token_type": "Bearer"}`)
		default:
			http.Error(rw, `{"error": "invalid_client"}`, http.StatusUnauthorized)
		}
	}))
	t.Cleanup(entra.Close)
	w.configMaps["argocd-tls-certs-cm"] = keys{"127.0.0.1": pemOf("CERTIFICATE", entra.Certificate().Raw)}
	dir := t.TempDir()
	writeFiles(t, dir, keys{"token": "federated"})
	for name, value := range (keys{
		"AZURE_AUTHORITY_HOST": entra.URL, "AZURE_CLIENT_ID": "client", "AZURE_TENANT_ID": "tenant", "AZURE_FEDERATED_TOKEN_FILE": filepath.Join(dir, "token"),
		"AZURE_REGIONAL_AUTHORITY_NAME": "", "MSAL_FORCE_REGION": "", // Either could start a look-up of instance metadata.
	}) {
		t.Setenv(name, value)
	}
	request := Request{URL: w.demanding(func(r *http.Request) bool { return r.Header.Get("Authorization") == "Bearer entra-minted" }) + "/app"}
	principal := func(id, secret string) keys {
		return keys{
			"url": request.URL, "azureActiveDirectoryEndpoint": entra.URL,
			"azureServicePrincipalTenant" + id: "tenant", "azureServicePrincipalClient" + id: "client", "azureServicePrincipalClientSecret": secret,
		}
	}
	for _, credential := range []keys{principal("Id", "s3cret"), principal("ID", "s3cret"), {"url": request.URL, "useAzureWorkloadIdentity": "true"}} {
		w.only(credential)
		assert.Equal(t, "1", w.version(request))
	}
	w.projects["red"] = argo.ProjectSpec{SourceNamespaces: []string{"team"}}
	for _, project := range []string{"", "red"} {
		w.only(keys{"url": request.URL, "useAzureWorkloadIdentity": "true", "project": project})
		w.open(Request{URL: request.URL, Project: "red", Namespace: "argocd"})
		w.fails(Request{URL: request.URL, Project: "red", Namespace: "team"}, isUnauthorized, "uses no workload identity")
	}
	w.only(principal("Id", "expired"))
	w.fails(request, isUnauthorized, "azureServicePrincipalClientSecret: the identity provider answered 401")
}
