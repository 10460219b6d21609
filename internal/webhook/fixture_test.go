package webhook

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

// anyEvent is a generator that every event concerns.
const anyEvent = `{plugin: {}}`

// delivery is a request, with its headers as pairs.
type delivery struct {
	body    string
	headers []string
}

func sample(t testing.TB, name string) delivery {
	t.Helper()
	body, err := os.ReadFile("testdata/" + name + ".json")
	require.NoError(t, err)
	return delivery{string(body), map[string][]string{
		"github-push":          {"X-GitHub-Event", "push"},
		"github-pull-request":  {"X-GitHub-Event", "pull_request"},
		"gitlab-push":          {"X-Gitlab-Event", "Push Hook"},
		"gitlab-merge-request": {"X-Gitlab-Event", "Merge Request Hook"},
		"azure-push":           {"Content-Type", "application/json; charset=utf-8"},
		"azure-pull-request":   {"X-VSS-ActivityId", "1"},
	}[name]}
}

func (d delivery) with(header, value string) delivery {
	return delivery{d.body, append(append([]string{}, d.headers...), header, value)}
}

func (d delivery) replacing(old, replacement string) delivery {
	return delivery{strings.ReplaceAll(d.body, old, replacement), d.headers}
}

func (d delivery) request(ctx context.Context) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, Path, strings.NewReader(d.body))
	for i := 0; i < len(d.headers); i += 2 {
		r.Header.Set(d.headers[i], d.headers[i+1])
	}
	return r
}

// fixture is a handler that knows one set, beside one whose spec is malformed.
type fixture struct {
	*Handler
	refreshes atomic.Int32
}

func newFixture(t testing.TB, generator string, objects ...client.Object) *fixture {
	t.Helper()
	spec, err := yaml.YAMLToJSON([]byte("goTemplate: true\ngenerators: [" + generator + "]"))
	require.NoError(t, err)
	f := &fixture{}
	f.Handler = NewHandler(Options{
		Installation: argo.Installation{Namespace: "argocd", Reader: fake.NewClientBuilder().WithObjects(objects...).Build()},
		Generator:    &generate.Generator{},
		QueueSize:    2,
		Sets: func(context.Context) ([]argo.ApplicationSet, error) {
			return []argo.ApplicationSet{{Spec: []byte(`{"generators": 1}`)}, {Spec: spec}}, nil
		},
		Refresh: func(context.Context, *argo.ApplicationSet) error {
			f.refreshes.Add(1)
			return nil
		},
	})
	return f
}

func (f *fixture) serve(r *http.Request) int {
	recorder := httptest.NewRecorder()
	f.ServeHTTP(recorder, r)
	return recorder.Code
}

// deliver works off the queue itself, so that a test need not wait to see that nothing happens.
func (f *fixture) deliver(ctx context.Context, d delivery) (status int, refreshed bool) {
	status = f.serve(d.request(ctx))
	for len(f.queue) > 0 {
		f.refreshConcerned(ctx, <-f.queue)
	}
	return status, f.refreshes.Swap(0) > 0
}

func secret(name string, data map[string]string) *corev1.Secret {
	s := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, Labels: map[string]string{"app.kubernetes.io/part-of": "argocd"}},
		Data:       map[string][]byte{},
	}
	for key, value := range data {
		s.Data[key] = []byte(value)
	}
	return s
}
