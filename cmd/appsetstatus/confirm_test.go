package main

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var heldDigest = appsetstatus.DeletionDigest([]string{"old-a", "old-b", "old-c"})

// newHoldingCluster has a set whose held deletions are mostly in shards.
func newHoldingCluster(t *testing.T) *mockCluster {
	set := managedSet("shop", readyApp("cart"), heldApp("old-a"), heldApp("old-b"), heldApp("old-c"))
	set.Status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 3, Message: "deleting 3 of 4 Applications exceeds max-deletions of 1", Digest: heldDigest}
	cluster := newMockCluster(t, set)
	cluster.moveEntriesToShards(set)
	return cluster
}

func TestConfirmApprovesTheListThatItShows(t *testing.T) {
	cluster := newHoldingCluster(t)
	out, errOut, code := cli(t, "confirm shop --yes")
	require.Zero(t, code, errOut)
	assertGolden(t, "confirm.txt", out)
	assert.Equal(t, []appsetstatus.RequestSpec{{Action: appsetstatus.ActionConfirm, Deletions: heldDigest}}, cluster.asked())
}

func TestConfirmApprovesNothingElse(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*mockCluster)
		want string
		code int
	}{
		"nothing is held":      {func(c *mockCluster) { c.sets[0].Status.HeldDeletions = nil }, "holds no deletions", 0},
		"a failure holds them": {func(c *mockCluster) { c.sets[0].Status.HeldDeletions.Digest = "" }, "no confirmation lifts that", command.ExitFailed},
		"a shard is missing":   {func(c *mockCluster) { c.reports = c.reports[:2] }, "not the list that the controller holds", command.ExitFailed},
		"the status is stale":  {func(c *mockCluster) { c.sets[0].Generation++ }, "the set is at generation 8", command.ExitFailed},
		"observe mode":         {func(c *mockCluster) { c.sets[0].Status.Comparison = &appsetstatus.Comparison{} }, "only observes", command.ExitFailed},
		"reports are hidden":   {func(c *mockCluster) { c.reportsStatus = http.StatusForbidden }, "you may not list", command.ExitCouldNotRun},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newHoldingCluster(t)
			test.edit(cluster)
			out, errOut, code := cli(t, "confirm shop --yes")
			assert.Equal(t, test.code, code)
			assert.Contains(t, out+errOut, test.want)
			assert.Empty(t, cluster.requests)
		})
	}
}

func TestConfirmNeedsATerminalOrYes(t *testing.T) {
	cluster := newHoldingCluster(t)
	_, errOut, code := cli(t, "confirm shop")
	assert.Equal(t, command.ExitCouldNotRun, code)
	assert.Contains(t, errOut, "pass --yes")
	assert.Empty(t, cluster.requests)
}

// slowAnswer lets something happen while the question is open.
type slowAnswer struct {
	io.Reader
	meanwhile func()
}

func (a slowAnswer) Read(data []byte) (int, error) {
	a.meanwhile()
	return a.Reader.Read(data)
}

func TestConfirmAsks(t *testing.T) {
	for name, test := range map[string]struct {
		answer, digestByThen string
		requests             int
	}{
		"yes":              {"Y\n", heldDigest, 1},
		"no":               {"no\n", heldDigest, 0},
		"just enter":       {"\n", heldDigest, 0},
		"end of input":     {"", heldDigest, 0},
		"the list changed": {"yes\n", "another", 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newHoldingCluster(t)
			in := slowAnswer{strings.NewReader(test.answer), func() {
				cluster.change(func() { cluster.sets[0].Status.HeldDeletions.Digest = test.digestByThen })
			}}
			env := newEnvironment(genericiooptions.IOStreams{In: in, Out: io.Discard, ErrOut: io.Discard})
			env.Interactive = true
			err := env.Confirm(t.Context(), []string{"shop"}, false, time.Minute)
			assert.Equal(t, test.requests == 0, err != nil, err)
			assert.Len(t, cluster.requests, test.requests)
		})
	}
}

func TestConfirmAllAsksOnceForExactlyTheListsThatItShows(t *testing.T) {
	holding := func(name string) *setclient.Set {
		set := managedSet(name, heldApp(name+"-oslo"))
		set.Status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1, Digest: appsetstatus.DeletionDigest([]string{name + "-oslo"})}
		return set
	}
	approval := func(name string) appsetstatus.RequestSpec {
		return appsetstatus.RequestSpec{Action: appsetstatus.ActionConfirm, Deletions: holding(name).Status.HeldDeletions.Digest}
	}
	broken, changing, late, foreign := holding("broken"), holding("changing"), managedSet("late", readyApp("a")), holding("foreign")
	broken.Status.HeldDeletions.Digest, foreign.Namespace = "", "other"
	cluster := newMockCluster(t, holding("agents"), broken, changing, foreign, late, holding("web"))

	var out, errOut strings.Builder
	in := slowAnswer{strings.NewReader("y\n"), func() {
		cluster.change(func() { changing.Status.HeldDeletions.Digest, late.Status = "another", holding("late").Status })
	}}
	env := newEnvironment(genericiooptions.IOStreams{In: in, Out: &out, ErrOut: &errOut})
	env.Interactive = true
	err := env.Confirm(t.Context(), nil, false, time.Minute)

	assert.Regexp(t, `(?s)agents-oslo.*changing-oslo.*web-oslo.*\nagents: Confirmed.*\nweb: Confirmed`, out.String())
	assert.NotRegexp(t, "broken|late|foreign", out.String())
	assert.Equal(t, 1, strings.Count(errOut.String(), "[y/N]"))
	assert.Contains(t, errOut.String(), "Delete 3 Applications of 3 sets")
	assert.ErrorContains(t, err, "broken: a failure holds")
	assert.ErrorContains(t, err, "changing: nothing was approved")
	assert.Equal(t, []appsetstatus.RequestSpec{approval("agents"), approval("web")}, cluster.asked())
}

func TestConfirmTakesAllSetsOnlyWhenToldTo(t *testing.T) {
	cluster := newHoldingCluster(t)
	for _, args := range []string{"confirm --yes", "confirm shop --all --yes", "confirm --all"} {
		_, _, code := cli(t, args)
		assert.Equal(t, command.ExitCouldNotRun, code, args)
	}
	assert.Empty(t, cluster.requests)
	_, errOut, code := cli(t, "confirm --all --yes")
	assert.Zero(t, code, errOut)
	assert.Len(t, cluster.requests, 1)
}
