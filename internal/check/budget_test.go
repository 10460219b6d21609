package check

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASetThatSpendsItsBudgetFailsAlone(t *testing.T) {
	set := func(name, path string) string {
		return `
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: ` + name + `}
spec:
  goTemplate: true
  generators: [{list: {elements: [{name: ` + name + `}]}}]
  template:
    metadata: {name: "{{.name}}"}
    spec: {project: default, source: {repoURL: "https://git.example.com/shop.git", path: '` + path + `'}, destination: {name: in-cluster}}
---`
	}
	const hoard = `{{$l := list}}{{range 2000}}{{$l = append $l (repeat 500000 "x")}}{{end}}`
	input := strings.NewReader(set("bad", hoard) + set("good", "shop"))
	result, err := Run(t.Context(), []string{"-"}, Options{Stdin: input, Offline: true, Limits: Limits{MaxSetMemoryBytes: 48 << 20}})
	require.NoError(t, err)

	assert.Equal(t, 1, result.Summary.Passed)
	assert.Equal(t, 1, result.Summary.Failed)
	report, err := json.Marshal(result)
	require.NoError(t, err)
	assert.Contains(t, string(report), "--max-set-memory-bytes")
}
