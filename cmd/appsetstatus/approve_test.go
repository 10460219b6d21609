package main

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

// acceptAll answers as the controller does.
func (c *mockCluster) acceptAll() {
	for _, entry := range c.sets[0].AwaitingApproval() {
		entry.Rollout.Approval.By = "alice"
		entry.Rollout.Approval.At = new(metav1.NewTime(serverTime))
	}
}

// approvalsOf returns what a request names to let a release out.
func approvalsOf(number int, names ...string) (approvals []string) {
	for _, name := range names {
		approvals = append(approvals, shopHistory()[number-1].Versions[name].ApprovalID(name))
	}
	return approvals
}

func TestApproveGrantsTheReleasesThatItShows(t *testing.T) {
	cluster := newReleasingCluster(t)
	cluster.moveEntriesToShards(cluster.sets[0])
	out, errOut, code := cli(t, "approve shop --yes")
	require.Zero(t, code, errOut)
	assertGolden(t, "approve.txt", out)
	require.Len(t, cluster.requests, 1)
	made := cluster.requests[0]
	assert.Equal(t, appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, By: "alice", Release: 3, Approvals: approvalsOf(3, "eu", "us")}, made.Spec)
	assert.True(t, metav1.IsControlledBy(made, cluster.sets[0]))
	assert.Empty(t, cluster.patches, "the right to approve is not the right to edit")
}

func TestApproveOneApplicationWithoutAKnownUser(t *testing.T) {
	cluster := newReleasingCluster(t)
	cluster.user = ""
	out, errOut, code := cli(t, "approve shop us argocd/us --yes --timeout 0")
	require.Zero(t, code, errOut)
	assert.Contains(t, out, "1 release to approve")
	assert.Equal(t, appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, Release: 3, Approvals: approvalsOf(3, "us")}, cluster.requests[0].Spec)
}

func TestApproveAnEarlierRelease(t *testing.T) {
	for _, name := range []string{"--release 2", "--revision " + newCommit[:7]} {
		cluster := newReleasingCluster(t)
		out, errOut, code := cli(t, "approve shop --yes "+name)
		require.Zero(t, code, errOut)
		assert.Contains(t, out, "Add the cart")
		assert.NotContains(t, out, "Fix the cart")
		assert.Equal(t, approvalsOf(2, "eu", "us"), cluster.requests[0].Spec.Approvals, name)
	}
}

func TestApproveTellsTheAnswer(t *testing.T) {
	for want, edit := range map[string]func(*mockCluster){
		"the controller refused: release 3 does not exist": func(c *mockCluster) { c.releases = c.releases[:2] },
		"no controller answered within 50ms":               func(c *mockCluster) { c.ignoresRequests = true },
	} {
		cluster := newReleasingCluster(t)
		edit(cluster)
		_, errOut, code := cli(t, "approve shop --yes --timeout "+map[bool]string{true: "50ms", false: "1m"}[cluster.ignoresRequests])
		assert.Equal(t, command.ExitFailed, code)
		assert.Contains(t, errOut, want)
	}
}

func TestApproveGrantsNothingElse(t *testing.T) {
	for name, test := range map[string]struct {
		args string
		edit func(*mockCluster)
		want string
		code int
	}{
		"nothing waits":         {"--yes", (*mockCluster).acceptAll, "No release of shop waits", 0},
		"an unknown commit":     {"--yes --revision 1234567", nil, "no release that is kept has the revision 1234567", command.ExitFailed},
		"a release that is out": {"--yes --release 1", nil, "release 1 has nothing new", command.ExitFailed},
		"no terminal":           {"", nil, "pass --yes", command.ExitCouldNotRun},
		"one does not wait":     {"eu staging --yes", nil, "staging does not wait for an approval; it is Ready", command.ExitFailed},
		"one does not exist":    {"eu ghost --yes", nil, `lists no Application "ghost"`, command.ExitCouldNotRun},
		"the status is stale":   {"--yes", func(c *mockCluster) { c.sets[0].Generation++ }, "the set is at generation 8", command.ExitFailed},
		"observe mode":          {"--yes", func(c *mockCluster) { c.sets[0].Status.Comparison = &appsetstatus.Comparison{} }, "only observes", command.ExitFailed},
		"reports are hidden": {"--yes", func(c *mockCluster) {
			c.moveEntriesToShards(c.sets[0])
			c.reportsStatus = http.StatusForbidden
		}, "you may not list", command.ExitCouldNotRun},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newReleasingCluster(t)
			if test.edit != nil {
				test.edit(cluster)
			}
			out, errOut, code := cli(t, "approve shop "+test.args)
			assert.Equal(t, test.code, code)
			assert.Contains(t, out+errOut, test.want)
			assert.Empty(t, cluster.requests)
		})
	}
}

func TestApproveAsks(t *testing.T) {
	ask := func(answer string) (*mockCluster, error) {
		cluster := newReleasingCluster(t)
		in := slowAnswer{strings.NewReader(answer), func() {
			cluster.change(func() { cluster.sets[0] = stagedSet(strings.Repeat("d4", 20)) })
		}}
		env := newEnvironment(genericiooptions.IOStreams{In: in, Out: io.Discard, ErrOut: io.Discard})
		env.Interactive = true
		cmd := newApproveCommand(env)
		cmd.SetContext(t.Context())
		return cluster, cmd.RunE(cmd, []string{"shop"})
	}
	cluster, err := ask("\n")
	assert.EqualError(t, err, "nothing was approved")
	assert.Empty(t, cluster.requests)

	cluster, err = ask("y\n")
	require.NoError(t, err)
	assert.Equal(t, approvalsOf(3, "eu", "us"), cluster.requests[0].Spec.Approvals, "what arrived during the question was not shown")
}
