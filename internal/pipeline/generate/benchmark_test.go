package generate

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/cache"
)

// cachedSecrets lists as an informer's cache does; the fake client's detour through JSON would outweigh the generator.
type cachedSecrets struct {
	client.Reader
	list corev1.SecretList
}

func (c *cachedSecrets) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	c.list.DeepCopyInto(list.(*corev1.SecretList))
	return nil
}

func BenchmarkGenerate(b *testing.B) {
	for _, size := range []int{1000, 10_000} {
		secrets, apps, settings := &cachedSecrets{}, files{}, files{}
		for i := range 100 {
			secrets.list.Items = append(secrets.list.Items, *cluster(fmt.Sprint(i), "tier", "a"))
		}
		for i := range size {
			apps[fmt.Sprintf("apps/app-%d/values.yaml", i/100)] = ""
			settings[fmt.Sprintf("apps/%d/app.yaml", i)] = fmt.Sprintf("name: app-%d\nowner: {team: web}\nreplicas: 3\n", i)
		}
		byCluster := matrixOf(`{git: {repoURL: r, directories: [{path: apps/*}]}}`, `{clusters: {selector: {matchLabels: {tier: a}}}}`)
		for _, bc := range []struct {
			name, generator string
			tree            files
			cold            bool
		}{
			{"matrix", byCluster, apps, false},
			{"list", numbered("a", size), nil, false},
			{"files", allFiles, settings, false},
			{"files-unparsed", allFiles, settings, true},
			{"file-per-row", matrixOf(numbered("a", size), `{git: {repoURL: r, files: [{path: "apps/{{.a}}/app.yaml"}]}}`), settings, false},
		} {
			b.Run(fmt.Sprintf("%s/%d", bc.name, size), func(b *testing.B) {
				g := &Generator{Installation: argo.Installation{Reader: secrets}, Git: &repository{tree: bc.tree}}
				request := requestFor(b, strictGo, "["+bc.generator+"]")
				require.Len(b, g.Generate(b.Context(), request).Rows, size)
				b.ReportAllocs()
				for b.Loop() {
					if bc.cold {
						documents = cache.New(cache.Options{MaxBytes: documents.MaxBytes()})
					}
					g.Generate(b.Context(), request)
				}
			})
		}
	}
}
