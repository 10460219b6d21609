package setclient

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func setWithSpec(t *testing.T, spec string) *Set {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(spec))
	require.NoError(t, err)
	return &Set{Spec: encoded}
}

func TestWhereASpecAsksForApprovals(t *testing.T) {
	const gated = `template: {metadata: {annotations: {appsetstatus.io/approval: required}}}`
	for spec, want := range map[string]bool{
		`{}`:  false,
		gated: true,
		`generators: [{list: {` + gated + `}, selector: {matchLabels: {a: b}}}]`:                                true,
		`generators: [7, {git: []}, {matrix: {` + gated + `}}]`:                                                 true,
		`generators: [{matrix: {generators: [{list: {` + gated + `}}]}}]`:                                       false,
		`templatePatch: "{{ if .prod }}metadata: {annotations: {appsetstatus.io/approval: required}}{{ end }}"`: true,
		`template: {metadata: {annotations: {"{{ if .prod }}appsetstatus.io/approval{{ end }}": required}}}`:    true,
		`template: {metadata: {labels: {appsetstatus.io/approval: required}}}`:                                  false,
		`template: {metadata: {annotations: {note: "needs no appsetstatus.io/approval"}}}`:                      false,
	} {
		set := setWithSpec(t, spec)
		assert.Equal(t, want, set.AsksForApprovals(), spec)
		assert.Equal(t, want, set.UsesControls(), spec)
	}
}

func TestWhenASpecLeavesSyncOn(t *testing.T) {
	const automated = "template: {spec: {syncPolicy: {automated: {}}}}\n"
	const turnedOff = "template: {spec: {syncPolicy: {automated: {enabled: false}}}}"
	for spec, want := range map[string]bool{
		`{}`:      false,
		automated: true,
		turnedOff: false,
		automated + `generators: [{list: {` + turnedOff + `}}]`:                                             false,
		automated + `templatePatch: "{}"`:                                                                   false,
		automated + `strategy: {type: RollingSync}`:                                                         false,
		`template: {spec: {source: {helm: {valuesObject: {enabled: false}}}, syncPolicy: {automated: {}}}}`: true,
	} {
		assert.Equal(t, want, setWithSpec(t, spec).LeavesSyncOn(), spec)
	}
}
