package diff

import (
	"encoding/json"
	"fmt"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func decodeYAML[T any](t require.TestingT, source string) *T {
	converted, err := yaml.YAMLToJSON([]byte(source))
	require.NoError(t, err)
	var value T
	require.NoError(t, json.Unmarshal(converted, &value))
	return &value
}

func encodeJSON(t require.TestingT, value any) []byte {
	encoded, err := json.Marshal(value)
	require.NoError(t, err)
	return encoded
}

func afterChange(t require.TestingT, live *argo.Application, change Change) *argo.Application {
	if change.Patch == nil {
		return live
	}
	patched, err := jsonpatch.MergePatch(encodeJSON(t, live), encodeJSON(t, change.Patch))
	require.NoError(t, err)
	return decodeYAML[argo.Application](t, string(patched))
}

func TestDiff(t *testing.T) {
	const pinned = `{metadata: {annotations: {appsetstatus.io/release: 1-a, appsetstatus.io/pins: '[{"repoURL":"r","follows":"main","pin":"c1"}]'}}, `
	rules := NewRules(&argo.SetSpec{PreservedFields: argo.PreservedFields{Labels: []string{"ring"}}}, argo.PreservedFields{Annotations: []string{"ticket"}})
	tests := []struct {
		name, live, desired, patch string
		fields                     []string
	}{
		{name: "equal", live: `{spec: {project: a}}`, desired: `{spec: {project: a}}`},
		{
			name:    "automated sync that the controller has turned off",
			live:    `{metadata: {annotations: {appsetstatus.io/automated-sync: off for the rollout}}, spec: {syncPolicy: {automated: {enabled: false}}}}`,
			desired: `{spec: {syncPolicy: {automated: {}}}}`,
		},
		{name: "a pin", live: pinned + `spec: {source: {repoURL: r, targetRevision: c1}}}`, desired: `{spec: {source: {repoURL: r, targetRevision: main}}}`},
		{
			name: "a revision written over a pin", live: pinned + `spec: {source: {repoURL: r, targetRevision: mine}}}`, desired: `{spec: {source: {repoURL: r, targetRevision: main}}}`,
			patch: `{spec: {source: {targetRevision: main}}}`, fields: []string{"spec.source.targetRevision"},
		},
		{
			name:    "zero values and empty blocks",
			live:    `{metadata: {labels: {}}, spec: {syncPolicy: {}, source: {path: "", helm: {}, directory: {recurse: false, jsonnet: {}}}}}`,
			desired: `{spec: {source: {kustomize: {images: []}}}}`,
		},
		{
			name: "zero values with a meaning", live: `{spec: {}}`, desired: `{spec: {revisionHistoryLimit: 0, syncPolicy: {automated: {}}}}`,
			patch: `{spec: {revisionHistoryLimit: 0, syncPolicy: {automated: {}}}}`, fields: []string{"spec.revisionHistoryLimit", "spec.syncPolicy"},
		},
		{
			name: "a list is written whole", live: `{spec: {newer: 1, sources: [{repoURL: a}, {repoURL: b, path: c}]}}`, desired: `{spec: {sources: [{repoURL: a}, {repoURL: b, path: d}]}}`,
			patch: `{spec: {newer: null, sources: [{repoURL: a}, {repoURL: b, path: d}]}}`, fields: []string{"spec.newer", "spec.sources[1].path"},
		},
		{
			name:    "preserved keys",
			live:    `{metadata: {labels: {ring: hand, a.b/stray: x}, annotations: {ticket: T, argocd.argoproj.io/refresh: hard}}, spec: {}}`,
			desired: `{metadata: {labels: {ring: two}}, spec: {}}`,
			patch:   `{metadata: {labels: {a.b/stray: null}}}`, fields: []string{`metadata.labels["a.b/stray"]`},
		},
		{
			name: "a preserved key arrives once", live: `{spec: {}}`, desired: `{metadata: {labels: {ring: two}}, spec: {}}`,
			patch: `{metadata: {labels: {ring: two}}}`, fields: []string{"metadata.labels.ring"},
		},
		{
			name: "finalizers", live: `{metadata: {finalizers: [foreign, post-delete-finalizer.argocd.argoproj.io/cleanup]}, spec: {}}`,
			desired: `{metadata: {finalizers: [ours]}, spec: {}}`,
			patch:   `{metadata: {finalizers: [ours, post-delete-finalizer.argocd.argoproj.io/cleanup]}}`, fields: []string{"metadata.finalizers"},
		},
		{name: "finalizers in another order", live: `{metadata: {finalizers: [a, b]}, spec: {}}`, desired: `{metadata: {finalizers: [b, a]}, spec: {}}`},
		{
			name: "a live operation survives", live: `{spec: {project: a}, operation: {sync: {}}}`, desired: `{spec: {project: b}}`,
			patch: `{spec: {project: b}}`, fields: []string{"spec.project"},
		},
		{
			name: "a generated operation wins", live: `{spec: {}, operation: {sync: {prune: true}}}`, desired: `{spec: {}, operation: {sync: {}}}`,
			patch: `{operation: {sync: {prune: null}}}`, fields: []string{"operation.sync.prune"},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			change, err := rules.Diff(decodeYAML[argo.Application](t, test.live), decodeYAML[argo.Application](t, test.desired))
			require.NoError(t, err)
			patch := *decodeYAML[map[string]any](t, test.patch)
			assert.JSONEq(t, string(encodeJSON(t, patch)), string(encodeJSON(t, change.Patch)))
			assert.Equal(t, test.fields, change.Fields)
			assert.Equal(t, patch["spec"] != nil, change.SpecChanged)
		})
	}
}

func BenchmarkDiff10000Equal(b *testing.B) {
	rules := NewRules(&argo.SetSpec{}, argo.PreservedFields{})
	pairs := make([][2]*argo.Application, 10_000)
	for i := range pairs {
		app := decodeYAML[argo.Application](b, fmt.Sprintf(`{metadata: {name: app-%d, labels: {tier: gold}, finalizers: [a]},
			spec: {project: default, source: {repoURL: "https://git.example.com/repo.git", path: apps/%[1]d}, destination: {name: prod}}}`, i))
		pairs[i] = [2]*argo.Application{app, app.DeepCopy()}
	}
	b.ReportAllocs()
	for b.Loop() {
		for _, pair := range pairs {
			if change, err := rules.Diff(pair[0], pair[1]); err != nil || change.Patch != nil {
				b.Fatal(change, err)
			}
		}
	}
}
