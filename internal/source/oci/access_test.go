package oci

import (
	"encoding/pem"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

func TestMalformedAddresses(t *testing.T) {
	for _, address := range []string{"", "host", "/apps", "host/apps:v1", "host/apps@sha256:0", "host/a/../b", "host/a?b", "bot:pw@host/apps", "https://host/apps"} {
		_, err := parseRepository(address)
		requireFailure(t, err, appsetstatus.ReasonInvalidGenerator, "oci://HOST/PATH")
	}
	repository, err := parseRepository("registry/apps")
	require.NoError(t, err)
	assert.Equal(t, "registry", repository.RegistryStr())
}

func TestWhichSecretIsChosen(t *testing.T) {
	const address = "oci://example.com/shop/apps"
	own := func(data ...string) client.Object {
		return secret("repository", append(data, "name", "own", "url", address)...)
	}
	template := func(user, url string) client.Object {
		return secret("repo-creds", "name", user, "url", scheme+url, "username", user, "insecure", "true")
	}
	platform := template("platform", "example.com")
	for name, test := range map[string]struct {
		secrets             []client.Object
		user, proxy         string
		insecure, plainHTTP bool
	}{
		"the repository's own": {
			secrets: []client.Object{secret("repository", "name", "old", "url", address+"-old", "username", "old"), own("username", "own"), platform}, user: "own",
		},
		"the longest prefix":                     {secrets: []client.Object{platform, template("shop", "example.com/shop")}, user: "shop"},
		"never another host":                     {secrets: []client.Object{template("other", "example.co"), template("port", "example.com:5000")}},
		"a template is never insecure by itself": {secrets: []client.Object{platform}, user: "platform"},
		"the platform's proxy": {
			secrets: []client.Object{own("proxy", "platform", "insecure", "true"), platform}, user: "platform", proxy: "platform", insecure: true,
		},
		"never a project's route for the platform's credential": {
			secrets: []client.Object{own("project", "shop", "proxy", "shop", "insecure", "true", "insecureOCIForceHttp", "true"), platform}, user: "platform",
		},
	} {
		chosen, err := newClientWith(t, Options{}, test.secrets...).accessFor(t.Context(), git.Request{URL: address, Project: "shop"})
		require.NoError(t, err, name)
		assert.Equal(t, []any{test.user, test.proxy, test.insecure, test.plainHTTP},
			[]any{chosen.secret.Text("username"), chosen.secret.Text("proxy"), chosen.secret.IsInsecure(), chosen.plainHTTP()}, name)
	}
}

func TestAProjectsCredentialServesOnlyWhomItAdmits(t *testing.T) {
	r := newRegistry(t)
	r.push(t, "v1", layerOf(t, file("a", "")))
	r.demandToken()
	c := newClientWith(t, Options{},
		&argo.AppProject{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop"}, Spec: argo.ProjectSpec{SourceNamespaces: []string{"shop-*"}}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "argocd-tls-certs-cm"}, Data: map[string]string{
			"127.0.0.1": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})),
		}},
		secret("repository", "name", "shop", "project", "shop", "url", strings.TrimPrefix(r.repoURL(), scheme), "enableOCI", "true", "username", "bot", "password", password),
		secret("repo-creds", "name", "wrong", "project", "wrong", "url", r.repoURL(), "username", "bot", "password", password+"-wrong"),
		secret("repo-creds", "name", "git", "url", r.Listener.Addr().String(), "username", "bot", "password", password),
	)
	for _, test := range []struct{ project, namespace, refusal string }{
		{"shop", "argocd", ""},
		{"shop", "shop-eu", ""},
		{"shop", "tenant", `project "shop", whose sourceNamespaces does not admit "tenant"`},
		{"wrong", "argocd", "401"},
		{"other", "argocd", "401"},
		{"", "argocd", "401"},
	} {
		_, err := c.Open(t.Context(), git.Request{URL: r.repoURL(), Revision: "v1", Project: test.project, Namespace: test.namespace})
		if test.refusal == "" {
			require.NoError(t, err)
		} else {
			requireFailure(t, err, appsetstatus.ReasonUnauthorized, test.refusal)
		}
	}
}

func TestTLSIsNeededUnlessTheSecretSaysOtherwise(t *testing.T) {
	r := newRegistry(t)
	r.push(t, "v1", layerOf(t, file("a", "")))
	_, err := newClientWith(t, Options{}).Open(t.Context(), r.afresh("v1"))
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "certificate")

	plain := git.Request{URL: scheme + r.backDoor.Listener.Addr().String() + "/shop/apps", Revision: "v1"}
	_, err = newClientWith(t, Options{}).Open(t.Context(), plain)
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "TLS")
	_, err = newClientWith(t, Options{}, secret("repository", "url", plain.URL, "insecureOCIForceHttp", "true")).Open(t.Context(), plain)
	require.NoError(t, err)

	r.setGate(func(w http.ResponseWriter, request *http.Request) bool {
		http.Redirect(w, request, r.backDoor.URL+request.URL.Path, http.StatusTemporaryRedirect)
		return true
	})
	_, err = r.client(t, Options{}).Open(t.Context(), r.afresh("v1"))
	requireFailure(t, err, appsetstatus.ReasonSourceUnavailable, "without TLS")
}
