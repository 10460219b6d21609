package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// grantsIn returns those of the only patch.
func grantsIn(t *testing.T, cluster *mockCluster) (grants []appsetstatus.Grant) {
	t.Helper()
	require.Len(t, cluster.patches, 1)
	require.NoError(t, json.Unmarshal([]byte(cluster.patches[0].Annotations[appsetstatus.AnnotationApprove]), &grants))
	return grants
}

// acceptAll answers as the controller does.
func (c *mockCluster) acceptAll() {
	for _, entry := range c.sets[0].AwaitingApproval() {
		entry.Rollout.Approval.By = "alice"
		entry.Rollout.Approval.At = new(metav1.NewTime(serverTime))
	}
}

func TestApproveGrantsTheReleasesThatItShows(t *testing.T) {
	cluster := newMockCluster(t, stagedSet(newCommit))
	set := cluster.sets[0]
	set.ResourceVersion = "41"
	set.Annotations = map[string]string{appsetstatus.AnnotationApprove: `[{"releases": ["of-bob"], "by": "bob"}]`}
	cluster.user = "alice"
	cluster.moveEntriesToShards(set)
	cluster.afterPatch = func() {
		set.Status = stagedSet(newCommit).Status
		cluster.acceptAll()
	}

	out, errOut, code := cli(t, "approve shop --yes")
	require.Zero(t, code, errOut)
	assertGolden(t, "approve.txt", out)
	grants := grantsIn(t, cluster)
	require.Len(t, grants, 2)
	assert.Equal(t, appsetstatus.Grant{Releases: []string{"of-bob"}, By: "bob"}, grants[0])
	assert.Equal(t, appsetstatus.Grant{Releases: []string{"eu@b2b2b2b", "us@b2b2b2b"}, By: "alice", At: grants[1].At}, grants[1])
	assert.False(t, grants[1].At.IsZero())
	assert.Equal(t, "41", cluster.patches[0].ResourceVersion, "or a grant written meanwhile would be lost")
}

func TestApproveOneApplicationWithoutAKnownUser(t *testing.T) {
	cluster := newMockCluster(t, stagedSet(newCommit))
	cluster.sets[0].Annotations = map[string]string{appsetstatus.AnnotationApprove: "true"}
	out, errOut, code := cli(t, "approve shop us argocd/us --yes --timeout 0")
	require.Zero(t, code, errOut)
	assert.Contains(t, out, "1 release to approve")
	grants := grantsIn(t, cluster)
	assert.Equal(t, []appsetstatus.Grant{{Releases: []string{"us@b2b2b2b"}, At: grants[0].At}}, grants)
}

func TestApproveTellsTheAnswer(t *testing.T) {
	resolved := unapprovedApp("eu", strings.Repeat("c3", 20))
	resolved.Rollout.Spec = "new"
	resolved.Rollout.Approval.Changes = nil
	for want, test := range map[string]struct {
		later appsetstatus.Outcome
		code  int
	}{
		"a newer release took its place\n  eu: https://git.example.com/shop.git at c3c3": {unapprovedApp("eu", strings.Repeat("c3", 20)), exitFailed},
		"no longer waits for this approval\n  eu: Paused: incident":                      {waitingApp("eu", appsetstatus.ReasonPaused, "incident"), exitFailed},
		"eu: no longer generated":                          {readyApp("other"), exitFailed},
		"did not get the approval":                         {unapprovedApp("eu", newCommit), exitFailed},
		"the revision that it names needs an approval too": {resolved, 0},
	} {
		cluster := newMockCluster(t, stagedSet(newCommit))
		cluster.afterPatch = func() { cluster.sets[0] = managedSet("shop", test.later) }
		out, _, code := cli(t, "approve shop eu --yes")
		assert.Contains(t, out, want)
		assert.Equal(t, test.code, code, want)
	}

	cluster := newMockCluster(t, stagedSet(newCommit))
	cluster.afterPatch = func() { cluster.sets[0].Annotations = cluster.patches[0].Annotations }
	_, errOut, code := cli(t, "approve shop --yes --timeout 50ms")
	assert.Equal(t, exitFailed, code)
	assert.Contains(t, errOut, "did not answer within 50ms")
}

func TestApproveGrantsNothingElse(t *testing.T) {
	for name, test := range map[string]struct {
		args string
		edit func(*mockCluster)
		want string
		code int
	}{
		"nothing waits":       {"--yes", (*mockCluster).acceptAll, "No release of shop waits", 0},
		"no terminal":         {"", nil, "pass --yes", exitCouldNotRun},
		"one does not wait":   {"eu staging --yes", nil, "staging does not wait for an approval; it is Ready", exitFailed},
		"one does not exist":  {"eu ghost --yes", nil, `lists no Application "ghost"`, exitCouldNotRun},
		"the status is stale": {"--yes", func(c *mockCluster) { c.sets[0].Generation++ }, "the set is at generation 8", exitFailed},
		"observe mode":        {"--yes", func(c *mockCluster) { c.sets[0].Status.Comparison = &appsetstatus.Comparison{} }, "only observes", exitFailed},
		"reports are hidden": {"--yes", func(c *mockCluster) {
			c.moveEntriesToShards(c.sets[0])
			c.reportsStatus = http.StatusForbidden
		}, "you may not list", exitCouldNotRun},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMockCluster(t, stagedSet(newCommit))
			if test.edit != nil {
				test.edit(cluster)
			}
			out, errOut, code := cli(t, "approve shop "+test.args)
			assert.Equal(t, test.code, code)
			assert.Contains(t, out+errOut, test.want)
			assert.Empty(t, cluster.patches)
		})
	}
}

func TestApproveAsks(t *testing.T) {
	ask := func(answer string) (*mockCluster, error) {
		cluster := newMockCluster(t, stagedSet(newCommit))
		in := slowAnswer{strings.NewReader(answer), func() {
			cluster.change(func() { cluster.sets[0] = stagedSet(strings.Repeat("c3", 20)) })
		}}
		env := newEnvironment(genericiooptions.IOStreams{In: in, Out: io.Discard, ErrOut: io.Discard})
		env.Interactive = true
		cmd := newApproveCommand(env)
		cmd.SetContext(t.Context())
		return cluster, cmd.RunE(cmd, []string{"shop"})
	}
	cluster, err := ask("\n")
	assert.EqualError(t, err, "nothing was approved")
	assert.Empty(t, cluster.patches)

	cluster, err = ask("y\n")
	assert.EqualError(t, err, "the approval of 2 releases is void")
	assert.Equal(t, []string{"eu@b2b2b2b", "us@b2b2b2b"}, grantsIn(t, cluster)[0].Releases, "what arrived during the question was not shown")
}
