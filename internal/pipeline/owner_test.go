package pipeline

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

func TestWhatIsSalvagedOfAFailedRow(t *testing.T) {
	const slack, email = apptemplate.SubscriptionPrefix + "be.on-appset-failed.slack", apptemplate.SubscriptionPrefix + "be.on-appset-failed.email"
	const strict = `"goTemplate": true, "goTemplateOptions": ["missingkey=error"],`
	const teamOnSlack = `"labels": {"team": "{{.team}}", "tier": "{{.absent}}"}, "annotations": {"note": "{{.absent}}", "` + slack + `": "{{.team}}"}`
	whole := apptemplate.Salvaged{Labels: map[string]string{"team": "books"}, Subscriptions: map[string]string{slack: "books"}, Project: "books"}
	for name, test := range map[string]struct {
		fields, metadata, path string
		want                   apptemplate.Salvaged
	}{
		"a parameter is missing":   {strict, teamOnSlack, "{{.absent}}", whole},
		"another field is garbled": {strict, teamOnSlack, "{{.", whole},
		"a lenient template leaves gaps": {
			`"goTemplate": true,`, `"annotations": {"` + slack + `": "{{.team}}", "` + email + `": "{{.absent}}@example.com"}`, "{{fail 1}}",
			apptemplate.Salvaged{Subscriptions: whole.Subscriptions, Incomplete: true, Project: "books"},
		},
		"a key does not render": {strict, `"annotations": {"{{.absent}}": ""}`, "p", apptemplate.Salvaged{Incomplete: true, Project: "books"}},
		"the patch subscribes": {
			strict + `"templatePatch": "metadata: {labels: {team: {{.team}} }, annotations: {note: x, ` + slack + `: {{.team}} } }",`, `"labels": {}`, "{{.absent}}", whole,
		},
		"the patch fails": {
			strict + `"templatePatch": "{{.absent}}",`, teamOnSlack, "p",
			apptemplate.Salvaged{Labels: whole.Labels, Subscriptions: whole.Subscriptions, Incomplete: true, Project: "books"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			set := &argo.ApplicationSet{Spec: json.RawMessage(`{` + test.fields + `"generators": [{"list": {"elements": [{"team": "books"}]}}],
				"template": {"metadata": {"name": "ledger", ` + test.metadata + `}, "spec": {"project": "{{.team}}", "source": {"path": "` + test.path + `"}}}}`)}
			p := &Pipeline{Generator: &generate.Generator{}}
			assert.Nil(t, p.Render(t.Context(), set, time.Time{}, nil).Items[0].Salvaged, "it costs nothing unless it is asked for")
			p.Salvage = true
			item := p.Render(t.Context(), set, time.Time{}, nil).Items[0]
			require.Nil(t, item.Rendered)
			assert.Equal(t, &test.want, item.Salvaged)
		})
	}
}

func TestWhereALabelComesFrom(t *testing.T) {
	team := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Labels: map[string]string{"team": name}} }
	set, live := &argo.ApplicationSet{ObjectMeta: team("set")}, &argo.Application{ObjectMeta: team("live")}
	unrendered := (&renderedRow{Err: wire.FromError(assert.AnError), Salvaged: &apptemplate.Salvaged{Labels: team("salvaged").Labels}}).item(nil)
	ungenerated := notGenerated("generators[0].git", assert.AnError)
	ungenerated.Salvaged = unrendered.Salvaged

	assert.Equal(t, "rendered", (&Item{Rendered: &argo.Application{ObjectMeta: team("rendered")}}).Label("team", live, set))
	assert.Equal(t, "set", (&Item{Rendered: &argo.Application{}}).Label("team", live, set))
	assert.Equal(t, "salvaged", unrendered.Label("team", live, set))
	assert.Equal(t, "live", ungenerated.Label("team", live, set))
	assert.Equal(t, "salvaged", ungenerated.Label("team", nil, set))
	assert.Equal(t, "live", (&Item{}).Label("team", live, set))
	assert.Equal(t, "set", (&Item{}).Label("team", nil, set))
}
