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
	const address = "example.com/shop/apps"
	platform := settings{address: "example.com", username: "platform", insecure: true}
	for name, test := range map[string]struct {
		repositories, templates []settings
		user, proxy             string
		insecure, plainHTTP     bool
	}{
		"the repository's own":                   {repositories: []settings{{address: address + "-old", username: "old"}, {address: address, username: "own"}}, templates: []settings{platform}, user: "own"},
		"the longest prefix":                     {templates: []settings{platform, {address: "example.com/shop", username: "shop"}}, user: "shop"},
		"never another host":                     {templates: []settings{{address: "example.co", username: "other"}}},
		"a template is never insecure by itself": {templates: []settings{platform}, user: "platform"},
		"the platform's proxy": {
			repositories: []settings{{address: address, proxy: "platform", insecure: true}}, templates: []settings{platform},
			user: "platform", proxy: "platform", insecure: true,
		},
		"never a project's route for the platform's credential": {
			repositories: []settings{{address: address, project: "shop", proxy: "shop", insecure: true, plainHTTP: true}}, templates: []settings{platform},
			user: "platform",
		},
	} {
		chosen := choose(address, test.repositories, test.templates)
		assert.Equal(t, []any{test.user, test.proxy, test.insecure, test.plainHTTP}, []any{chosen.username, chosen.proxy, chosen.insecure, chosen.plainHTTP}, name)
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
