package webhook

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func signed(d delivery, key string) delivery {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(d.body))
	return d.with("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
}

func basic(d delivery, credentials string) delivery {
	return d.with("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(credentials)))
}

func TestOnlyAuthenticEventsRefresh(t *testing.T) {
	f := newFixture(t, anyEvent, secret("argocd-secret", map[string]string{
		gitHubSecret: "hub", gitLabSecret: "lab", azureUsername: "ci", azurePassword: "azure",
	}))
	github, gitlab, azure := sample(t, "github-push"), sample(t, "gitlab-push"), sample(t, "azure-push")
	for _, d := range []delivery{signed(github, "hub"), gitlab.with("X-Gitlab-Token", "lab"), basic(azure, "ci:azure")} {
		status, refreshed := f.deliver(t.Context(), d)
		assert.Equal(t, http.StatusOK, status, d.headers)
		assert.True(t, refreshed, d.headers)
	}
	for _, d := range []delivery{
		github, signed(github, "lab"), signed(github, ""), signed(github, "hub").replacing("main", "next"),
		gitlab, gitlab.with("X-Gitlab-Token", "hub"), gitlab.with("X-Gitlab-Token", "la"),
		{github.body, nil}, azure, basic(azure, "ci:"), basic(azure, "other:azure"),
	} {
		status, refreshed := f.deliver(t.Context(), d)
		assert.Equal(t, http.StatusBadRequest, status, d.headers)
		assert.False(t, refreshed, d.headers)
	}
}

// The values are those of GitHub's page "Validating webhook deliveries".
func TestGitHubsPublishedSignature(t *testing.T) {
	d := delivery{}.with("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	assert.True(t, authenticGitHub(d.request(t.Context()), []byte("Hello, World!"), map[string]string{gitHubSecret: "It's a Secret to Everybody"}))
}

func TestSecretReferences(t *testing.T) {
	unlabelled := secret("unlabelled", map[string]string{"token": "far"})
	unlabelled.Labels = nil
	for _, tc := range []struct {
		value, token string
		status       int
	}{
		{"$hooks:token", "far", http.StatusOK},
		{"$hooks:token", "$hooks:token", http.StatusBadRequest},
		{"$own", "near", http.StatusOK},
		{"$literal", "$literal", http.StatusOK},
		{"$hooks:absent", "", http.StatusServiceUnavailable},
		{"$argocd-secret:absent", "$argocd-secret:absent", http.StatusServiceUnavailable},
		{"$absent:token", "$absent:token", http.StatusServiceUnavailable},
		{"$unlabelled:token", "far", http.StatusServiceUnavailable},
	} {
		f := newFixture(t, anyEvent, unlabelled, secret("hooks", map[string]string{"token": "far\n"}),
			secret("argocd-secret", map[string]string{gitLabSecret: tc.value, "own": "near"}))
		status, refreshed := f.deliver(t.Context(), sample(t, "gitlab-push").with("X-Gitlab-Token", tc.token))
		assert.Equal(t, tc.status, status, tc)
		assert.Equal(t, tc.status == http.StatusOK, refreshed, tc)
	}
}

func TestNewSecretAppliesAtOnce(t *testing.T) {
	f, push := newFixture(t, anyEvent), sample(t, "github-push")
	assert.Equal(t, http.StatusOK, f.serve(push.request(t.Context())))
	require.NoError(t, f.options.Installation.Reader.(client.Client).Create(t.Context(), secret("argocd-secret", map[string]string{gitHubSecret: "hub"})))
	assert.Equal(t, http.StatusBadRequest, f.serve(push.request(t.Context())))
}

func TestBadRequests(t *testing.T) {
	f, push := newFixture(t, anyEvent), sample(t, "github-push")
	for name, d := range map[string]delivery{
		"unknown sender": {push.body, nil},
		"unknown event":  push.with("X-GitHub-Event", "star"),
		"not JSON":       {"{", push.headers},
		"no repository":  {`{"ref": "refs/heads/main"}`, push.headers},
		"no owner":       sample(t, "github-pull-request").replacing("login", "other"),
		"a build":        sample(t, "azure-push").replacing("git.push", "build.complete"),
	} {
		assert.Equal(t, http.StatusBadRequest, f.serve(d.request(t.Context())), name)
	}
	assert.Equal(t, http.StatusMethodNotAllowed, f.serve(httptest.NewRequestWithContext(t.Context(), http.MethodGet, Path, nil)))
	assert.Equal(t, http.StatusNotFound, f.serve(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)))
	assert.Empty(t, f.queue)
}

func TestPayloadLimit(t *testing.T) {
	f := newFixture(t, anyEvent, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "argocd-cm"}, Data: map[string]string{"webhook.maxPayloadSizeMB": "1"},
	})
	d := sample(t, "github-push")
	d.body += strings.Repeat(" ", 1<<20-len(d.body))
	assert.Equal(t, http.StatusOK, f.serve(d.request(t.Context())))

	d.body += " "
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.serve(d.request(t.Context())))
	chunked := d.request(t.Context())
	chunked.ContentLength = -1
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.serve(chunked))
}

func TestQueueIsBoundedAndWorkedOff(t *testing.T) {
	f, push := newFixture(t, anyEvent), sample(t, "github-push")
	for _, want := range []int{http.StatusOK, http.StatusOK, http.StatusServiceUnavailable} {
		assert.Equal(t, want, f.serve(push.request(t.Context())))
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	f.options.Refresh = func(context.Context, *argo.ApplicationSet) error {
		if f.refreshes.Add(1) == 2 {
			stop()
		}
		return nil
	}
	require.NoError(t, f.Start(ctx))
	assert.EqualValues(t, 2, f.refreshes.Load())
}
