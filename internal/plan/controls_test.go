package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// planWith puts an annotation in the template of the last row.
func (c *cluster) planWith(rows, key, value string) *Plan {
	in := c.input(rows)
	in.Items[len(in.Items)-1].Rendered.Annotations = map[string]string{key: value}
	return Make(compared(in))
}

func actionsOf(p *Plan) map[string]Action {
	actions := map[string]Action{}
	for step := range p.Steps {
		if step.Action != None {
			actions[step.Name] = step.Action
		}
	}
	return actions
}

func TestPauseHoldsEveryWrite(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	require.Equal(t, map[string]Action{"a": Update, "b": Delete, "c": Create}, actionsOf(Make(c.input("a@new c"))))
	c.Controls.Hold = appsetstatus.Waiting(appsetstatus.ReasonPaused, "incident")
	assert.Empty(t, actionsOf(Make(c.input("a@new c"))))
	assert.Empty(t, actionsOf(Make(c.input("a"))))
}

func TestAnUpdateThatWasPausedLeavesNoHold(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	c.Controls.Hold = appsetstatus.Waiting(appsetstatus.ReasonPaused, "incident")
	c.pass("a b@new")
	c.Controls.Hold = appsetstatus.State{}
	_, deleted := c.pass("a")
	assert.Equal(t, "b", deleted)
}

func TestAPausedApplicationSaysSoWithNothingToDo(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	c.Live["a"].Annotations = map[string]string{appsetstatus.AnnotationPaused: "incident"}
	assert.Equal(t, []string{"the Application is paused: incident"}, Make(c.input("a b")).Wanted[0].Warnings)
	liftLimit(c)
	assert.Equal(t, map[string]Action{"b": Delete}, actionsOf(Make(c.input(""))))
}

func TestWhatWaitsOnAnExcusedClusterHoldsNoDeletionElsewhere(t *testing.T) {
	for name, test := range map[string]struct {
		server, excuse string
		want           map[string]Action
	}{
		"excused":                      {"https://oslo", "power cut", map[string]Action{"old": Delete}},
		"not excused":                  {"https://oslo", "", map[string]Action{}},
		"excused, on the same cluster": {"", "power cut", map[string]Action{}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("old")
			c.Set.Annotations = map[string]string{appsetstatus.AnnotationDependsOn: "crds"}
			in := c.input("new")
			in.Strategy, _ = rollout.NewStrategy(c.Set, &argo.SetSpec{}, false)
			in.Upstreams = depend.Upstreams{{Dependency: depend.Dependency{Set: "crds"}}}
			in.Items[0].Placement.Destination.Server = test.server
			in.Items[0].Rendered.Annotations = map[string]string{appsetstatus.AnnotationExcused: test.excuse}
			assert.Equal(t, test.want, actionsOf(c.plan(in)))
		})
	}
}

func TestPauseStopsAutomatedSyncWhateverElseHolds(t *testing.T) {
	for name, test := range map[string]struct {
		rows   string
		policy Policy
	}{
		"in line": {"a", Sync}, "changed": {"a@new", Sync}, "under create-only": {"a@new", CreateOnly},
		"no longer generated": {"", Sync}, "kept by the policy": {"", CreateUpdate}, "with a generator that fails": {"?rows", Sync},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("a")
			c.Policy, c.Live["a"].Spec = test.policy, []byte(`{"syncPolicy":{"automated":{}}}`)
			pause(c)
			writes := Make(c.input(test.rows)).Writes()
			require.Len(t, writes, 1)
			assert.Equal(t, None, writes[0].Action)
			assert.Equal(t, new(false), writes[0].SyncSwitch.Enabled)

			c.Live["a"].Spec = []byte(`{"syncPolicy":{"automated":{"enabled":false}}}`)
			c.Live["a"].Annotations = map[string]string{appsetstatus.AnnotationAutomatedSync: *writes[0].SyncSwitch.Mark}
			assert.Empty(t, Make(c.input(test.rows)).Writes())
			resume(c)
			writes = Make(c.input(test.rows)).Writes()
			require.Len(t, writes, 1)
			assert.Equal(t, &argo.SyncSwitch{}, writes[0].SyncSwitch)
		})
	}
}
