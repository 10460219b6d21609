package isolation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// BenchmarkGrowth renders an input and ten times as much, in a worker that has seen neither.
func BenchmarkGrowth(b *testing.B) {
	for name, filesOf := range map[string]func(size int, salt string) map[string]string{
		"rows": func(size int, salt string) map[string]string {
			var rows strings.Builder
			for i := range size {
				fmt.Fprintf(&rows, "- {name: app-%d, team: %s}\n", i, salt)
			}
			return map[string]string{"apps/all.yaml": rows.String()}
		},
		"files": func(size int, salt string) map[string]string {
			files := map[string]string{}
			for i := range size {
				files[fmt.Sprintf("apps/%d.yaml", i)] = fmt.Sprintf("name: app-%d\nteam: %s\n", i, salt)
			}
			return files
		},
		"file-size": func(size int, salt string) map[string]string {
			return map[string]string{"apps/one.yaml": "name: a\nlist:\n" + strings.Repeat("- {key: "+salt+", text: "+strings.Repeat("x", 80)+"}\n", size)}
		},
	} {
		for _, size := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				repo := &repository{}
				p := newPipeline(b, worker.Options{}, repo)
				set := newSet(b, allFiles, "{{.name | lower}}", "")
				renderAfter(b, p, set, nil)
				for i := 0; b.Loop(); i++ {
					b.StopTimer()
					repo.files = filesOf(size, fmt.Sprint("team", i))
					b.StartTimer()
					require.False(b, renderAfter(b, p, set, nil).Incomplete())
				}
			})
		}
	}
}

// BenchmarkFleet renders 100 directories on 100 clusters, with a new process each time that it needs one.
func BenchmarkFleet(b *testing.B) {
	repo := &repository{commit: "1", files: map[string]string{}}
	for i := range 100 {
		repo.files[fmt.Sprintf("apps/app-%03d/values.yaml", i)] = ""
	}
	set := newSet(b, `{matrix: {generators: [{git: {repoURL: r, directories: [{path: apps/*}]}}, {clusters: {selector: {matchLabels: {tier: a}}}}]}}`,
		"{{.path.path}}/{{.name | lower}}", "")
	set.Spec = []byte(strings.Replace(string(set.Spec), `"{{.name}}"`, `"{{.path.basename}}-{{.name}}"`, 1))
	for _, change := range []string{"all", "one-cluster", "nothing"} {
		for _, where := range []string{"worker", "in-process"} {
			b.Run(change+"/"+where, func(b *testing.B) {
				p := newPipeline(b, worker.Options{}, repo)
				fleet := clusters(100)
				p.Generator.Installation.Reader = fleet
				desired := renderAfter(b, p, set, nil)
				for i := 0; b.Loop(); i++ {
					if p.Workers = nil; where == "worker" {
						p.Workers = NewPool(b.Context(), worker.Options{})
					}
					switch change {
					case "all":
						desired = nil
					case "one-cluster":
						fleet.list.Items[7].Labels["ring"] = fmt.Sprint(i)
					}
					desired = renderAfter(b, p, set, desired)
				}
				require.Len(b, desired.Items, 10_000)
			})
		}
	}
}
