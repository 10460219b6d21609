package plan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// putForeign adds an Application of the set old.
func (c *cluster) putForeign(name, spec string) {
	old := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Name: "old", UID: "2"}}
	c.Live[name] = &argo.Application{ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{old.OwnerReference()}}, Spec: []byte(spec)}
}

func (c *cluster) claimedBy(set string, claims ...appsetstatus.Claim) {
	c.Claims = map[string]depend.Claim{}
	for _, claim := range claims {
		c.Claims.Add(depend.Claim{Claim: claim, Claimant: set})
	}
}

func TestADeletionWaitsForASuccessor(t *testing.T) {
	for name, test := range map[string]struct {
		search depend.Search
		// It goes after the wait, or is held.
		rows string
		wait time.Duration
		held bool
	}{
		"a few seconds":                {depend.Search{}, "a pr1", SuccessorGrace, false},
		"for a stranger that is busy":  {depend.Search{Busy: "busy"}, "a pr1", BusyPatience, false},
		"for a set that is undecided":  {depend.Search{Undecided: "undecided"}, "a pr1", undecidedPatience, true},
		"a preview only a few seconds": {depend.Search{Undecided: "undecided", ParentSyncing: "syncing"}, "a b", SuccessorGrace, false},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("a b pr1")
			c.Search = &test.search
			for _, c.Now = range []time.Time{now, now.Add(test.wait - 1)} {
				made, deleted := c.pass(test.rows)
				require.Empty(t, deleted)
				assert.True(t, c.verdict().IsTrue(), "the wait must not keep the set from being ready")
				assert.NotZero(t, made.ExpiresAt)
			}
			c.Now = now.Add(test.wait)
			made, deleted := c.pass(test.rows)
			assert.Equal(t, test.held, deleted == "")
			assert.Equal(t, test.held, made.Held != nil)
		})
	}
}

func TestTheWaitBeginsWhenTheParentsSyncHasEnded(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	c.Search = &depend.Search{ParentSyncing: "root is syncing"}
	for range 3 {
		later(c)
		c.pass("")
		require.True(t, c.verdict().IsTrue(), "the successor may be in a later wave")
	}
	c.Search = &depend.Search{}
	made, _ := c.pass("")
	assert.Nil(t, made.Held)
	assert.False(t, c.verdict().IsTrue(), "it is about to ask for a confirmation")
	c.Now = c.Now.Add(SuccessorGrace)
	made, _ = c.pass("")
	assert.Equal(t, 2, made.Held.Count)
}

func TestAConfirmationDoesNotOvertakeTheParentsSync(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	c.pass("")
	c.Search = &depend.Search{ParentSyncing: "root is syncing"}
	confirm(c)
	_, deleted := c.pass("")
	assert.Empty(t, deleted)
	assert.True(t, c.verdict().IsTrue())
	c.Search = &depend.Search{}
	_, deleted = c.pass("")
	assert.Equal(t, "a b", deleted)
}

func TestMovesDoNotCountTowardTheLimit(t *testing.T) {
	c := newCluster()
	c.pass("a b c d e")
	c.Search = &depend.Search{}
	c.pass("a")
	c.claimedBy("new", appsetstatus.Claim{Name: "b", By: "b"}, appsetstatus.Claim{Name: "c", By: "c"}, appsetstatus.Claim{Name: "d", By: "d"})
	c.pass("a")
	c.Now = now.Add(SuccessorGrace)
	_, deleted := c.pass("a")
	assert.Equal(t, "e", deleted)
}

func TestASetClaimsWhatItGeneratesAlike(t *testing.T) {
	for spec, want := range map[string]appsetstatus.Mismatch{
		`{}`: "", `{"destination":{"namespace":"x"}}`: appsetstatus.MismatchDestination, `{"project":"x"}`: appsetstatus.MismatchProject,
	} {
		c := newCluster()
		c.putForeign("web", spec)
		made := Make(c.input("web"))
		assert.Equal(t, []appsetstatus.Claim{{Set: "old", Name: "web", By: "web", Blocked: want != "", Mismatch: want}}, made.OwnClaims, spec)
		assert.Equal(t, appsetstatus.ReasonOwnedByOther, made.Wanted[0].State(appsetstatus.ResourcesApplied).Reason)
	}
}

func TestASetIsReadyWhileItsParentHasYetToApplyTheOwner(t *testing.T) {
	c := newCluster()
	c.putForeign("web", `{}`)
	c.Search = &depend.Search{Lagging: map[string]bool{"old": true}}
	c.pass("web")
	assert.Equal(t, metav1.ConditionUnknown, c.verdict().Status)
	c.Search = &depend.Search{Unreadable: true}
	c.pass("web")
	assert.Equal(t, metav1.ConditionUnknown, c.verdict().Status)
	c.Search = &depend.Search{}
	c.pass("web")
	assert.True(t, c.verdict().IsFalse())
	c.Search = &depend.Search{Unapplied: map[string]bool{"old": true}}
	c.pass("web")
	assert.True(t, c.verdict().IsTrue())
}

func TestANameThatAnotherSetWantsForSomethingElse(t *testing.T) {
	for name, test := range map[string]struct {
		mismatch appsetstatus.Mismatch
		rows     string
		held     bool
	}{
		"elsewhere":                         {appsetstatus.MismatchDestination, "a", false},
		"in another project":                {appsetstatus.MismatchProject, "a", true},
		"while this set waits for that one": {appsetstatus.MismatchDestination, "a new", true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("a web")
			c.Set.Annotations = map[string]string{appsetstatus.AnnotationDependsOn: "base"}
			c.Strategy, _ = rollout.NewStrategy(c.Set, c.Spec, false)
			c.Upstreams = depend.Upstreams{{Dependency: depend.Dependency{Set: "base"}}}
			c.Health = map[string]appsetstatus.State{"a": appsetstatus.Passed(appsetstatus.ReasonReady, "")}
			c.claimedBy("base", appsetstatus.Claim{Name: "web", By: "web", Blocked: true, Mismatch: test.mismatch})
			_, deleted := c.pass(test.rows)
			if test.held {
				require.Empty(t, deleted)
				confirm(c)
				_, deleted = c.pass(test.rows)
			}
			assert.Equal(t, "web", deleted)
		})
	}
}

func TestARevertedRenameIsAMove(t *testing.T) {
	c := newCluster()
	c.pass("www")
	c.Live["www"].Annotations = map[string]string{appsetstatus.AnnotationMovedFrom: "web"}
	assert.Equal(t, map[string]Action{"www": Abandon}, actionsOf(Make(c.input("web"))))

	c.Live["www"].Annotations[appsetstatus.AnnotationMovedFrom] = "old/web"
	assert.Equal(t, map[string]Action{"www": Delete, "a": Create}, actionsOf(Make(c.input("a"))))
	c.putForeign("web", `{}`)
	assert.Equal(t, map[string]Action{"www": Abandon}, actionsOf(Make(c.input(""))))
}

func TestARenameKeepsTheOldApplicationUntilItIsApproved(t *testing.T) {
	c := newCluster()
	c.pass("web")
	c.Set.Annotations = map[string]string{appsetstatus.AnnotationSyncWaves: "true"}
	c.Strategy, _ = rollout.NewStrategy(c.Set, c.Spec, false)
	rename := func() *Plan {
		in := c.input("www")
		in.Items[0].Rendered.Annotations = map[string]string{appsetstatus.AnnotationMovedFrom: "web", appsetstatus.AnnotationApproval: "required"}
		return c.plan(in)
	}
	made := rename()
	assert.Empty(t, actionsOf(made))
	c.Controls.Grants = []rollout.Grant{{Releases: []string{made.Wanted[0].Rollout.Approval.Release}}}
	made = rename()
	assert.Equal(t, map[string]Action{"web": Abandon}, actionsOf(made))

	c.Controls.Grants = nil
	c.status = appsetstatus.Compute(appsetstatus.Input{Outcomes: []appsetstatus.Outcome{made.Wanted[0].Outcome}})
	delete(c.Live, "web")
	assert.Equal(t, map[string]Action{"www": Create}, actionsOf(rename()), "one approval is enough")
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
			c.Claims = map[string]depend.Claim{"web": {Claim: test.claim, Claimant: "new"}}
			assert.Empty(t, actionsOf(Make(c.input("web"))), "it is still generated")
			assert.Equal(t, test.want, actionsOf(Make(c.input(""))))
		})
	}
}

func TestAClaimStandsOnceItIsServed(t *testing.T) {
	made := newCluster().planWith("www", appsetstatus.AnnotationMovedFrom, "old/web")
	assert.Equal(t, map[string]Action{"www": Create}, actionsOf(made))
	assert.Equal(t, []appsetstatus.Claim{{Set: "old", Name: "web", By: "www"}}, made.OwnClaims)
}

func TestAServedClaimIsBlockedAsIfThePredecessorWereBack(t *testing.T) {
	for name, test := range map[string]struct{ rows, hold string }{"paused": {"www", "incident"}, "at fault": {"www+", ""}} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.pass("www")
			c.Live["www"].Annotations = map[string]string{appsetstatus.AnnotationPaused: test.hold}
			want := []appsetstatus.Claim{{Set: "old", Name: "web", By: "www", Blocked: true}}
			assert.Equal(t, want, c.planWith(test.rows, appsetstatus.AnnotationMovedFrom, "old/web").OwnClaims)
			c.putForeign("web", `{}`)
			assert.Equal(t, want, c.planWith(test.rows, appsetstatus.AnnotationMovedFrom, "old/web").OwnClaims)
		})
	}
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
	claims := Make(in).OwnClaims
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
