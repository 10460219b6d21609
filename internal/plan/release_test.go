package plan

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// newReleasedCluster has the Application a at release 1.
func newReleasedCluster(t *testing.T) *cluster {
	c := newCluster()
	c.Strategy = c.Strategy.WithReleases()
	made, _ := c.pass("a")
	require.Equal(t, Create, made.Wanted[0].Action)
	c.Live["a"].Spec, c.Live["a"].Annotations = made.Wanted[0].Target.Pinning.Over(c.Live["a"].Spec)
	require.Empty(t, c.plan(c.input("a")).Writes())
	return c
}

func TestASpecWaitsForItsReleaseAndMetadataDoesNot(t *testing.T) {
	c := newReleasedCluster(t)
	in := c.input("a@new")
	in.Items[0].Rendered.Annotations = map[string]string{appsetstatus.AnnotationApproval: "required"}
	step := c.plan(in).Wanted[0]
	assert.Equal(t, Update, step.Action)
	assert.Equal(t, []string{argo.FieldPath("metadata.annotations", appsetstatus.AnnotationApproval)}, step.Change.Fields)
	assert.Equal(t, c.Live["a"].Pinning().Release, step.Target.Pinning.Release)
	assert.Equal(t, appsetstatus.ReasonWaitingForApproval, step.Waiting.Reason)
}

func TestPinsGoWithTheReleasesUnderEveryPolicy(t *testing.T) {
	for _, policy := range []Policy{Sync, CreateOnly} {
		c := newReleasedCluster(t)
		c.Policy, c.Strategy = policy, newCluster().Strategy
		writes := c.plan(c.input("a")).Writes()
		require.Len(t, writes, 1, policy)
		assert.Same(t, unpinned, writes[0].Target, policy)
	}
}

func TestAnApplicationThatIsOnlyKeptStaysPinned(t *testing.T) {
	c := newReleasedCluster(t)
	c.Policy = CreateUpdate
	made := c.plan(c.input(""))
	require.Len(t, made.Unwanted, 1)
	assert.Empty(t, made.Writes())
}

func TestAnApplicationThatIsOnlyKeptEndsItsTrial(t *testing.T) {
	c := newReleasedCluster(t)
	c.Policy = CreateUpdate
	c.Live["a"].Annotations[appsetstatus.AnnotationComparing] = `{"release":"2-abc"}`
	writes := c.plan(c.input("")).Writes()
	require.Len(t, writes, 1)
	assert.Equal(t, argo.Pinning{Release: c.Live["a"].Pinning().Release}, writes[0].Target.Pinning)
}
