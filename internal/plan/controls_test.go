package plan

import (
	"fmt"
	"strings"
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
	return Make(in)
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
			in.Upstream = func(argo.Target, []rollout.Head) string { return "waits for crds" }
			in.Items[0].Placement.Destination.Server = test.server
			in.Items[0].Rendered.Annotations = map[string]string{appsetstatus.AnnotationExcused: test.excuse}
			assert.Equal(t, test.want, actionsOf(Make(in)))
		})
	}
}

func TestRenameWithinASet(t *testing.T) {
	c := newCluster()
	c.pass("web")
	rename := func(rows string) map[string]Action {
		return actionsOf(c.planWith(rows, appsetstatus.AnnotationMovedFrom, "web"))
	}
	assert.Empty(t, rename("web www"), "two Applications must not share a workload")
	assert.Empty(t, rename("!row www"), "the row that fails may be web")
	assert.Equal(t, map[string]Action{"web": Abandon}, rename("www"))
	delete(c.Live, "web")
	assert.Equal(t, map[string]Action{"www": Create}, rename("www"))
}

func TestHandOver(t *testing.T) {
	for name, test := range map[string]struct {
		claim appsetstatus.Claim
		want  map[string]Action
	}{
		"under its name":   {appsetstatus.Claim{Name: "web", By: "web"}, map[string]Action{"web": Disown}},
		"under a new name": {appsetstatus.Claim{Name: "web", By: "www"}, map[string]Action{"web": Abandon}},
		"not yet":          {appsetstatus.Claim{Name: "web", By: "www", Blocked: true}, map[string]Action{}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("web")
			c.Downstream.Claims = map[string]depend.Claim{"web": {Claim: test.claim, Claimant: "new"}}
			assert.Empty(t, actionsOf(Make(c.input("web"))), "it is still generated")
			assert.Equal(t, test.want, actionsOf(Make(c.input(""))))
		})
	}
}

func TestAClaimStandsOnceItIsServed(t *testing.T) {
	made := newCluster().planWith("www", appsetstatus.AnnotationMovedFrom, "old/web")
	assert.Equal(t, map[string]Action{"www": Create}, actionsOf(made))
	assert.Equal(t, []appsetstatus.Claim{{Set: "old", Name: "web", By: "www"}}, made.Claims)
}

func TestServedClaimsMakeRoom(t *testing.T) {
	c := newCluster()
	c.Live["waiting"] = application("waiting", "")
	c.Live["waiting"].OwnerReferences = append(c.Live["waiting"].OwnerReferences, c.Set.OwnerReference())
	c.Live["waiting"].OwnerReferences[0].Name = "old"
	c.Live["waiting"].OwnerReferences[0].UID = "2"
	rows := "waiting"
	for i := range maxClaims {
		rows += fmt.Sprint(" served", i)
	}
	in := c.input(strings.ReplaceAll(" "+rows, " ", " new-"))
	for i := range in.Items {
		in.Items[i].Rendered.Annotations = map[string]string{appsetstatus.AnnotationMovedFrom: "old/" + strings.TrimPrefix(in.Items[i].Name, "new-")}
	}
	claims := Make(in).Claims
	assert.Len(t, claims, maxClaims)
	assert.Contains(t, claims, appsetstatus.Claim{Set: "old", Name: "waiting", By: "new-waiting"})
}

func FuzzPredecessor(f *testing.F) {
	for _, seed := range []string{"web", "old/web", "a/b/c", "/web", "Web"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		app := application("www", "")
		app.Annotations = map[string]string{appsetstatus.AnnotationMovedFrom: text}
		set, name, err := Predecessor(app)
		if err != nil {
			require.Empty(t, set+name)
			return
		}
		require.Equal(t, text, strings.TrimPrefix(set+"/"+name, "/"))
	})
}
