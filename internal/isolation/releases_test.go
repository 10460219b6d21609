package isolation

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// releaseSet has an automated template that needs the parameter dir.
func releaseSet(t *testing.T, elements, metadata, more string, annotations map[string]string) *argo.ApplicationSet {
	spec, err := yaml.YAMLToJSON(fmt.Appendf(nil, `
goTemplate: true
goTemplateOptions: [missingkey=error]
generators: [{list: {elements: [%s]}}]
template:
  metadata: {name: "{{.name}}", %s}
  spec: {project: default, source: {repoURL: r, path: "{{.dir}}"}, syncPolicy: {automated: {}}}
%s`, elements, metadata, more))
	require.NoError(t, err)
	set := &argo.ApplicationSet{Spec: spec}
	set.Annotations = annotations
	return set
}

func TestAnElementThatFailsToRenderKeepsItsGroup(t *testing.T) {
	const (
		row   = `{name: db, wave: "-1", env: prod, key: argocd.argoproj.io/sync-wave}`
		wave  = `annotations: {argocd.argoproj.io/sync-wave: "{{.wave}}"}`
		steps = `strategy: {type: RollingSync, rollingSync: {steps: [
  {matchExpressions: [{key: env, operator: In, values: [test]}]}, {matchExpressions: [{key: env, operator: In, values: [prod]}]}]}}`
	)
	p := newPipeline(t, worker.Options{}, nil)
	p.ProgressiveSyncs = true
	for name, c := range map[string]struct {
		elements, metadata, more string
		want                     *int
	}{
		"a templated wave":           {row, wave, "", new(-1)},
		"a fixed wave":               {row, `annotations: {argocd.argoproj.io/sync-wave: "4"}`, "", new(4)},
		"no wave":                    {row, "", "", new(0)},
		"a hook's weight":            {row, `annotations: {helm.sh/hook-weight: "{{.wave}}"}`, "", new(-1)},
		"a templated key":            {row, `annotations: {"{{.key}}": "3"}`, "", new(3)},
		"no name":                    {`{wave: "2"}`, wave, "", new(2)},
		"another annotation fails":   {row, `annotations: {argocd.argoproj.io/sync-wave: "{{.wave}}", a: "{{lowr .a}}"}`, "", new(-1)},
		"the patch sets the wave":    {row, wave, `templatePatch: 'metadata: {annotations: {argocd.argoproj.io/sync-wave: "7"}}'`, new(7)},
		"the patch leaves the wave":  {row, wave, `templatePatch: 'spec: {source: {targetRevision: {{.env}}}}'`, new(-1)},
		"a step":                     {row, `labels: {env: "{{.env}}", team: "{{.team}}"}`, steps, new(2)},
		"the patch fails":            {row, wave, `templatePatch: '{{.absent}}'`, nil},
		"the wave fails":             {`{name: db}`, wave, "", nil},
		"the wave is no number":      {`{name: db, wave: first}`, wave, "", nil},
		"a key fails":                {row, `annotations: {"{{.absent}}": "3"}`, "", nil},
		"a field sets the parameter": {row, `annotations: {a: '{{set . "wave" "5"}}', argocd.argoproj.io/sync-wave: "{{.wave}}"}`, "", nil},
		"two rows have the name":     {row + `, {name: db, wave: "-5", dir: d}`, wave, "", nil},
		"the step's label fails":     {`{name: db}`, `labels: {env: "{{.env}}"}`, steps, nil},
	} {
		annotations := map[string]string{appsetstatus.AnnotationSyncWaves: fmt.Sprint(c.more != steps)}
		set := releaseSet(t, c.elements, c.metadata, c.more, annotations)
		first := renderAfter(t, p, set, nil)
		require.Len(t, first.Items, 1, name)
		require.Nil(t, first.Items[0].Rendered, name)
		assert.Equal(t, c.want, first.Items[0].Wave, name)

		annotations["unrelated"] = "edit"
		assert.Equal(t, c.want, renderAfter(t, p, set, first).Items[0].Wave, "%s, remembered", name)
	}
}

func TestAGateGivesReleasesFromTheNextRendering(t *testing.T) {
	const row = `{name: a, dir: d}`
	const approval = `annotations: {appsetstatus.io/approval: required}`
	p := newPipeline(t, worker.Options{}, nil)
	open := releaseSet(t, row, "", "", nil)
	for name, gated := range map[string]*argo.ApplicationSet{
		"a dependency": releaseSet(t, row, "", "", map[string]string{appsetstatus.AnnotationDependsOn: "crds"}),
		"an approval":  releaseSet(t, row, approval, "", nil),
		"an approval in another element": releaseSet(t, `{name: a, dir: d, approval: ""}, {name: b, dir: d, approval: required}`,
			`annotations: {appsetstatus.io/approval: "{{.approval}}"}`, "", nil),
	} {
		held := renderAfter(t, p, gated, renderAfter(t, p, open, nil))
		assert.True(t, held.Strategy.Releases(), name)
		assert.True(t, held.Items[0].Prepared.SyncPolicy().IsAutomated(), name)

		released := renderAfter(t, p, open, held)
		assert.False(t, released.Strategy.Releases(), name)
	}
}

func TestReleaseAnnotationsComeBackFromAWorker(t *testing.T) {
	const metadata = `annotations: {appsetstatus.io/soak: "{{.soak}}", appsetstatus.io/approval: "{{.approval}}",
    appsetstatus.io/moved-from: old/a, appsetstatus.io/paused: freeze}`
	set := releaseSet(t, `{name: a, dir: d, soak: 1h, approval: required}, {name: b, dir: d, soak: long, approval: ""},
  {name: c, dir: d, soak: "", approval: maybe}`, metadata, "", nil)
	items := renderAfter(t, newPipeline(t, worker.Options{}, nil), set, nil).Items

	require.Len(t, items, 3)
	assert.Equal(t, "freeze", items[0].Rendered.Annotations[appsetstatus.AnnotationPaused])
	assert.Equal(t, map[string]string{
		appsetstatus.AnnotationSoak: "1h", appsetstatus.AnnotationApproval: "required", appsetstatus.AnnotationMovedFrom: "old/a",
	}, items[0].Prepared.Annotations)
	for _, item := range items[1:] {
		assert.Equal(t, appsetstatus.ReasonInvalidSettings, item.State(appsetstatus.ResourcesApplied).Reason, item.Name)
		assert.Equal(t, fieldpath.InTemplate("metadata.annotations"), item.FailurePlace, item.Name)
	}
}
