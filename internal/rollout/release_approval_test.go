package rollout

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestApprovalIsForOneReleaseAndOutlivesACommit(t *testing.T) {
	prod := serviceIn("prod", 2, needsApproval)
	f := released(t, waves(t), serviceIn("staging", 1), prod)
	f.commitToAll().shows("staging@2 prod@1:WaitingForApproval")
	assert.Equal(t, []string{"https://git.example.com/shop.git at 2"}, prod.Previous.Approval.Revisions)
	f.commitToAll().shows("staging@3 prod@1:WaitingForApproval")
	assert.Equal(t, 3, prod.Previous.Approval.Number)
	f.approve(prod, 2).shows("staging@3 prod@2:WaitingForApproval")
	f.approve(prod, 3).shows("staging@3 prod@3")
	assert.Equal(t, "oncall", prod.Previous.Approval.By)
	assert.True(t, prod.Previous.Approval.Done)
}

func TestApprovalOutlastsItsRequestIfTheWriteWasLost(t *testing.T) {
	prod := serviceIn("prod", 1, needsApproval)
	f := released(t, waves(t), prod)
	f.commitToAll().run()
	before := prod.Live
	f.approve(prod, 2).reconcile()
	prod.Live, f.Grants = before, nil
	f.shows("prod@2")
}

func TestNewSpecNeedsAnApprovalAndNoTrial(t *testing.T) {
	prod := serviceIn("prod", 1, needsApproval)
	f := released(t, waves(t), prod)
	prod.Rendered = &argo.Application{ObjectMeta: prod.Rendered.ObjectMeta, Spec: specOf("moved")}
	f.reconcile()
	assert.Equal(t, "prod@1:WaitingForApproval", f.state())
	assert.Equal(t, []string{"spec.source.path"}, prod.Previous.Approval.Changes)
	assert.Equal(t, "prod", argo.SourcesOf(prod.Live.Spec).List[0].Path)
}

func TestTrialAsksArgoCDWithoutDeploying(t *testing.T) {
	for name, test := range map[string]struct {
		changes, unanswered bool
		want                string
	}{
		"a change":  {changes: true, want: "prod@1:WaitingForApproval"},
		"no change": {want: "prod@1"},
		"no answer": {unanswered: true, want: "prod@1:WaitingForApproval"},
	} {
		t.Run(name, func(t *testing.T) {
			prod := serviceIn("prod", 1, needsApproval)
			f := released(t, waves(t), prod)
			if f.commit(); test.changes {
				prod.changes = append(prod.changes, f.head)
			}
			f.reconcile()
			require.Equal(t, "2", prod.pin())
			require.False(t, prod.Live.SyncPolicy().IsAutomated())
			if prod.unwatched = test.unanswered; prod.unwatched {
				f.shows("prod@1:Progressing")
				require.Equal(t, maxTrial, f.last.RequeueAfter)
				f.after(maxTrial)
			}
			f.shows(test.want)
			assert.Equal(t, "1", prod.pin(), "the next drift must not sync the new pin")
			assert.True(t, prod.Live.SyncPolicy().IsAutomated())
			assert.Empty(t, f.syncs)
		})
	}
}

func TestNoPathGoesRoundAnApproval(t *testing.T) {
	t.Run("matching no step", func(t *testing.T) {
		stray := serviceIn("stray", 9, needsApproval)
		f := newFleet(t, rollingSync(t, "1"), stray)
		f.shows("stray@0:WaitingForApproval")
		require.Nil(t, stray.Live)
		f.approve(stray, 1).run()
		assert.Equal(t, "1", stray.pin())
		assert.False(t, stray.Live.SyncPolicy().IsAutomated())
	})
	for name, adopted := range map[string]bool{"opting in": false, "adopting": true} {
		for what, newSpec := range map[string]bool{"a commit": false, "a new spec": true} {
			t.Run(name+" with "+what, func(t *testing.T) {
				prod := serviceIn("prod", 1, needsApproval)
				f := newFleet(t, Strategy{}, prod)
				f.deployUnpinned()
				if prod.Adopted = adopted; newSpec {
					prod.Rendered = &argo.Application{ObjectMeta: prod.Rendered.ObjectMeta, Spec: specOf("moved")}
				} else {
					f.commitToAll()
				}
				f.shows("prod@1:WaitingForApproval")
				assert.Equal(t, "1", prod.pin())
				assert.Equal(t, "prod", argo.SourcesOf(prod.Live.Spec).List[0].Path)
				f.approve(prod, 1).run()
				assert.Equal(t, 1, f.last.Finished)
			})
		}
	}
}

func TestOptingInWithNothingNewNeedsNoSyncAndNoApproval(t *testing.T) {
	prod := serviceIn("prod", 2, needsApproval)
	f := newFleet(t, waves(t), serviceIn("staging", 1), prod)
	f.deployUnpinned()
	f.shows("staging@1 prod@1")
	assert.Equal(t, "1", prod.pin())
	assert.Equal(t, 1, f.last.Finished)
	assert.Empty(t, f.syncs)
}
