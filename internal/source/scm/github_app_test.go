package scm

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var withApp = githubPulls.withOwn(`"appSecretName":"app"`)

func projectAdmitting(name string, namespaces ...string) *argo.AppProject {
	return &argo.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: name}, Spec: argo.ProjectSpec{SourceNamespaces: namespaces}}
}

// appFixture has a GitHub App whose Secret has the given further keys, and a set whose project admits it.
func appFixture(t *testing.T, keys map[string]string) *fixture {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	routes := http.NewServeMux()
	routes.Handle("/", mockGitHub(shop()))
	routes.Handle("GET /api/v3/orgs/shop/installation", refusing(http.StatusNotFound))
	routes.Handle("GET /api/v3/users/shop/installation", replying(http.StatusOK, "application/json", `{"id":7}`))
	routes.HandleFunc("POST /api/v3/app/installations/7/access_tokens", func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, `^Bearer [\w-]+\.[\w-]+\.[\w-]+$`, r.Header.Get("Authorization"))
		writeJSON(w, http.StatusCreated, object{"token": goodToken, "expires_at": time.Now().Add(time.Hour)})
	})
	// Whatever is not for loopback ends at this proxy.
	elsewhere := newServer(t, refusing(http.StatusBadGateway))
	t.Cleanup(func() { assert.Empty(t, elsewhere.seen()) })
	f := newFixture(t, routes, "a-wrong-token", Options{ProxyURL: elsewhere.URL})
	data := map[string]string{
		"githubAppID":         "1",
		"githubAppPrivateKey": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
	maps.Copy(data, keys)
	f.client.installation = installationOf(secret(home, "app", data), projectAdmitting("open", "te*"), projectAdmitting("closed", "other"))
	f.request.Project = "open"
	return f
}

func TestAGitHubAppOfTheInstallationBeatsAToken(t *testing.T) {
	f := appFixture(t, map[string]string{"project": "open"})
	f.fail("access_tokens", refusing(http.StatusNotFound))
	failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, withApp.with(`"continueOnRepoNotFoundError":true`)))
	f.failIf(nil, nil)
	assert.Len(t, f.keys(t, withApp), 5)

	f.fail("/installation", refusing(http.StatusInternalServerError))
	f.request.ReadAfter = time.Now()
	assert.Len(t, f.keys(t, withApp), 5, "the token is kept")
}

func TestWhereAGitHubAppLogsIn(t *testing.T) {
	const enterprise = "https://ghe.example.com/api/v3"
	for _, test := range []struct{ ofGenerator, ofSecret, want string }{
		{"", "", ""},
		{"", enterprise, enterprise},
		{enterprise, "", enterprise},
		{enterprise, "https://api.github.com", enterprise},
		{"https://GHE.example.com/", enterprise, enterprise},
	} {
		assert.Equal(t, test.want, tokenAPI(test.ofGenerator, test.ofSecret), test)
	}
}

func TestATenantUsesOnlyItsProjectsGitHubApp(t *testing.T) {
	for name, test := range map[string]struct{ namespace, ofSet, ofSecret, refusal string }{
		"its own project's":                {tenant, "open", "open", ""},
		"a templated project":              {tenant, "", "open", ""},
		"Argo CD's own namespace":          {home, "", "closed", ""},
		"an App of no project":             {tenant, "open", "", `it has no key "project"`},
		"another project's App":            {tenant, "closed", "open", `it belongs to project "open"`},
		"a project that does not admit it": {tenant, "closed", "closed", `project "closed" does not admit namespace "team"`},
		"a templated one that does not":    {tenant, "", "closed", `project "closed" does not admit namespace "team"`},
		"a missing project":                {tenant, "gone", "gone", `project "gone" does not admit`},
	} {
		t.Run(name, func(t *testing.T) {
			f := appFixture(t, map[string]string{"project": test.ofSecret})
			f.request.Namespace = test.namespace
			f.request.Project = test.ofSet
			if test.refusal == "" {
				assert.Len(t, f.keys(t, withApp), 5)
				return
			}
			assert.Contains(t, failure(t, appsetstatus.ReasonUnauthorized)(f.run(t, withApp)), test.refusal)
			assert.Empty(t, f.seen())
		})
	}
}
