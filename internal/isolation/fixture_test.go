package isolation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// tight is a budget that a runaway spends soon.
var tight = worker.Options{MemoryBytes: 48 << 20, CPU: time.Second}

const allFiles = `{git: {repoURL: r, files: [{path: "apps/*.yaml"}]}}`

// repository has one tree at every revision but "gone". Only a worker lists it.
type repository struct {
	commit   string
	files    map[string]string
	listings int
}

func (r *repository) Open(_ context.Context, request git.Request) (git.Tree, error) {
	if request.Revision == "gone" {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "no revision gone")
	}
	return r, nil
}

func (r *repository) Commit() string { return r.commit }

func (r *repository) Files() []string {
	r.listings++
	return slices.Sorted(maps.Keys(r.files))
}

func (r *repository) Directories() (directories []string) {
	for _, file := range r.Files() {
		directories = append(directories, path.Dir(file))
	}
	return slices.Compact(directories)
}

func (r *repository) Prefetch(context.Context, []string) error { return nil }

func (r *repository) ReadFile(file string, _ int64) ([]byte, error) {
	if r.files[file] == "unreadable" {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "%s cannot be read", file)
	}
	return []byte(r.files[file]), nil
}

// provider answers with a parameter of each type.
type provider struct{}

func (provider) Repositories(context.Context, scm.Request, json.RawMessage) ([]scm.Item, error) {
	return nil, fmt.Errorf("offline: %w", argo.ErrNotChecked)
}

func (provider) PullRequests(context.Context, scm.Request, json.RawMessage) ([]scm.Item, error) {
	return []scm.Item{{Key: "1", Params: map[string]any{
		"name": "a", "id": int64(1<<60 + 1), "labels": []string{"x"}, "empty": []string{}, "none": []string(nil),
	}}}, nil
}

func (provider) Plugin(context.Context, scm.Request, json.RawMessage) ([]scm.Item, error) {
	return []scm.Item{{Key: "b", Params: map[string]any{
		"name": "b", "number": 1e6, "null": nil, "nested": map[string]any{"list": []any{}, "number": 2.0, "on": true},
	}}}, nil
}

// secrets lists as an informer's cache does.
type secrets struct {
	client.Reader
	list corev1.SecretList
}

func (s *secrets) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*corev1.SecretList).Items = slices.Clone(s.list.Items)
	return nil
}

func clusters(count int) *secrets {
	s := &secrets{}
	for i := range count {
		name := fmt.Sprint("cluster-", i)
		s.list.Items = append(s.list.Items, corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": "a"}},
			Data:       map[string][]byte{"name": []byte(name), "server": []byte("https://" + name)},
		})
	}
	return s
}

func newPipeline(t testing.TB, budget worker.Options, repo *repository) *pipeline.Pipeline {
	return &pipeline.Pipeline{
		Workers:   NewPool(t.Context(), budget),
		Generator: &generate.Generator{Git: repo, OCI: repo, SCM: provider{}, Installation: argo.Installation{Reader: clusters(2)}},
	}
}

// newSet names an Application after the parameter name, and takes further lines of the spec.
func newSet(t testing.TB, generators, pathTemplate, more string) *argo.ApplicationSet {
	spec, err := yaml.YAMLToJSON(fmt.Appendf(nil, `
goTemplate: true
generators: [%s]
template:
  metadata: {name: "{{.name}}"}
  spec: {project: default, source: {repoURL: r, path: %q}, syncPolicy: {automated: {}}}
%s`, generators, pathTemplate, more))
	require.NoError(t, err)
	return &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: t.Name()}, Spec: spec}
}

func renderAfter(t testing.TB, p *pipeline.Pipeline, set *argo.ApplicationSet, previous *pipeline.Desired) *pipeline.Desired {
	return p.Render(t.Context(), set, time.Now(), previous)
}
