package generate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

const (
	goTemplate = "goTemplate: true\n"
	strictGo   = "goTemplate: true\ngoTemplateOptions: [missingkey=error]\n"
	legacy     = ""
)

// files is a Git tree, by path.
type files map[string]string

func (f files) Commit() string  { return "c0ffee" }
func (f files) Files() []string { return slices.Sorted(maps.Keys(f)) }

func (f files) Directories() []string {
	directories := map[string]bool{}
	for file := range f {
		for directory := path.Dir(file); directory != "."; directory = path.Dir(directory) {
			directories[directory] = true
		}
	}
	return slices.SortedFunc(maps.Keys(directories), depthFirst)
}

func (f files) Prefetch(context.Context, []string) error { return nil }

func (f files) ReadFile(file string, _ int64) ([]byte, error) {
	if strings.HasPrefix(f[file], "version https://git-lfs") {
		return nil, invalidParameters("%s is an LFS pointer", file)
	}
	return []byte(f[file]), nil
}

// repository serves one tree at every revision but "gone".
type repository struct {
	tree     files
	requests []git.Request
}

func (r *repository) Open(_ context.Context, request git.Request) (git.Tree, error) {
	r.requests = append(r.requests, request)
	if request.Revision == "gone" {
		return nil, appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "no revision gone")
	}
	return r.tree, nil
}

func cluster(name string, labels ...string) *corev1.Secret {
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "cluster-" + name, Labels: map[string]string{argo.LabelSecretType: "cluster"}},
		Data:       map[string][]byte{"name": []byte(name), "server": []byte("https://" + name)},
	}
	for pair := range slices.Chunk(labels, 2) {
		secret.Labels[pair[0]] = pair[1]
	}
	return secret
}

func newGenerator(tree files, objects ...client.Object) *Generator {
	return &Generator{
		Installation: argo.Installation{Namespace: "argocd", Reader: fake.NewClientBuilder().WithObjects(objects...).Build()},
		Git:          &repository{tree: tree},
	}
}

// requestFor returns a request for a set with the given YAML list of generators, and other fields of its spec.
func requestFor(t testing.TB, fields, generators string) Request {
	t.Helper()
	raw, err := yaml.YAMLToJSON([]byte(fields + "generators: " + generators))
	require.NoError(t, err)
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Name: "shop"}, Spec: raw}
	spec, err := set.ParseSpec()
	require.NoError(t, err)
	return Request{Set: set, Spec: spec}
}

// generate also checks what holds for every result.
func generate(t *testing.T, g *Generator, fields, generators string) Result {
	t.Helper()
	result := g.Generate(t.Context(), requestFor(t, fields, generators))
	seen := map[string]bool{}
	for _, row := range result.Rows {
		require.False(t, seen[row.Origin], "the origin %s is not unique", row.Origin)
		seen[row.Origin] = true
		if row.Err != nil {
			_, typed := errors.AsType[*appsetstatus.Error](row.Err)
			assert.True(t, typed || errors.Is(row.Err, argo.ErrNotChecked), "%v has no reason", row.Err)
			assert.NotContains(t, row.Err.Error(), "\n")
		}
	}
	return result
}

// outline gives each row's origin within the first generator, and the reason of its failure.
func outline(result Result) []string {
	var lines []string
	for _, row := range result.Rows {
		line := strings.TrimPrefix(row.Origin, "generators[0].")
		if row.Err != nil {
			line += " " + string(appsetstatus.FailedWith(row.Err, appsetstatus.ReasonNotChecked).Reason)
		}
		lines = append(lines, line)
	}
	return lines
}

// printed gives one parameter of each row, as a Go template prints it.
func printed(t *testing.T, result Result, key string) []string {
	t.Helper()
	var values []string
	for _, row := range result.Rows {
		require.NoError(t, row.Err)
		values = append(values, fmt.Sprint(row.Params[key]))
	}
	return values
}

func onlyRow(t *testing.T, result Result) Row {
	t.Helper()
	require.Len(t, result.Rows, 1, "%v", outline(result))
	return result.Rows[0]
}

func onlyParams(t *testing.T, result Result) map[string]any {
	t.Helper()
	row := onlyRow(t, result)
	require.NoError(t, row.Err)
	return row.Params
}

func assertFailure(t *testing.T, row Row, reason appsetstatus.Reason, mentions string) {
	t.Helper()
	assert.True(t, hasReason(row.Err, reason), "want %s, got %#v", reason, row.Err)
	assert.ErrorContains(t, row.Err, mentions)
}

// numbered returns a list generator whose elements count key up from zero.
func numbered(key string, count int) string {
	elements := make([]string, count)
	for i := range elements {
		elements[i] = fmt.Sprintf(`{%s: "%d"}`, key, i)
	}
	return "{list: {elements: [" + strings.Join(elements, ",") + "]}}"
}

func matrixOf(first, second string) string {
	return "{matrix: {generators: [" + first + ", " + second + "]}}"
}
