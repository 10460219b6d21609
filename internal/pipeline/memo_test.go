package pipeline

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
)

func listSet(elements, path string) *argo.ApplicationSet {
	return &argo.ApplicationSet{Spec: fmt.Appendf(nil, `{"goTemplate": true, "generators": [{"list": {"elements": %s}}],
		"template": {"metadata": {"name": "{{.name}}"}, "spec": {"project": "default", "source": {"repoURL": "r", "path": %q}}}}`, elements, path)}
}

func TestOnlyChangedRowsAreRenderedAgain(t *testing.T) {
	const elements, path = `[{"name": "a", "v": 1}, {"name": "b", "v": 1}]`, `{{printf "%T" .v}}`
	for name, c := range map[string]struct {
		before, after *argo.ApplicationSet
		reused        [2]bool
	}{
		"nothing changed":       {listSet(elements, path), listSet(elements, path), [2]bool{true, true}},
		"a value's type":        {listSet(elements, path), listSet(`[{"name": "a", "v": 1}, {"name": "b", "v": "1"}]`, path), [2]bool{true, false}},
		"the template":          {listSet(elements, path), listSet(elements, "other"), [2]bool{false, false}},
		"the template has dice": {listSet(elements, "{{randAlpha 5}}"), listSet(elements, "{{randAlpha 5}}"), [2]bool{false, false}},
	} {
		p := &Pipeline{Generator: &generate.Generator{}}
		before := p.Render(t.Context(), c.before, time.Time{}, nil)
		after := p.Render(t.Context(), c.after, time.Time{}, before)
		for i, reused := range c.reused {
			require.NotNil(t, after.Items[i].Rendered, name)
			assert.Equal(t, reused, before.Items[i].Rendered == after.Items[i].Rendered, "%s: row %d", name, i)
		}
	}
}

func TestASetsRowsTogetherAreBounded(t *testing.T) {
	p := &Pipeline{Generator: &generate.Generator{}, MaxSetBytes: 1500}
	desired := p.Render(t.Context(), listSet(`[{"name": "a"}, {"name": "b"}, {"name": "c"}]`, `{{repeat 1000 "x"}}`), time.Time{}, nil)

	last := desired.Items[2].State(appsetstatus.TemplateRendered)
	assert.Equal(t, appsetstatus.ReasonLimitExceeded, last.Reason)
	assert.Contains(t, last.Message, "--max-set-bytes")
	assert.True(t, desired.Incomplete())
}

func TestKnownRowsReachAWorkerWhole(t *testing.T) {
	sent := order{Known: knownRows{{Key: rowKey{digestOf([]byte("a")), 1 << 63}, Bytes: 300}, {}, {Key: rowKey{digestOf(nil), 7}, Bytes: 1 << 30}}}
	var pipe bytes.Buffer
	require.NoError(t, gob.NewEncoder(&pipe).Encode(sent))

	var received order
	require.NoError(t, gob.NewDecoder(&pipe).Decode(&received))
	assert.Equal(t, sent, received)
}
