package main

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
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

var newestCommit = strings.Repeat("c3", 20)

// shopHistory has three releases, of which the first is finished.
func shopHistory() (history release.History) {
	branch := argo.Reference{RepoURL: "https://git.example.com/shop.git", TargetRevision: "main"}
	var log []git.LogEntry
	for i, commit := range []string{oldCommit, newCommit, newestCommit} {
		content := release.Content{
			Spec: fmt.Appendf(nil, `{"source":{"repoURL":%q,"targetRevision":"main"}}`, branch.RepoURL), Pins: argo.Pins{{Reference: branch, Revision: commit}},
		}
		head := appsetstatus.Head{
			URL: branch.RepoURL, Follows: "main", Revision: commit, Subject: []string{"Open the shop", "Add the cart", "Fix the cart"}[i], Author: "Bob",
		}
		draft := release.Draft{Contents: map[string]release.Content{"staging": content, "eu": content, "us": content}, Heads: []appsetstatus.Head{head}}
		log = append([]git.LogEntry{{Revision: commit, Subject: head.Subject, Author: head.Author}}, log...)
		draft.Logs = map[string][]git.LogEntry{commit: log}
		history = append(history, history.Next(draft, serverTime.Add(time.Duration(i-3)*time.Hour)))
	}
	history[0].FinishedAt = new(metav1.NewTime(history[0].CreatedAt.Add(time.Minute)))
	return history
}

// newReleasingCluster has release 3 through staging, and waiting for an approval after it.
func newReleasingCluster(t *testing.T) *mockCluster {
	history := shopHistory()
	outcomes := []appsetstatus.Outcome{placed(readyApp("staging"), 0, appsetstatus.Rollout{Revision: newestCommit, Release: 3, Deployed: 3})}
	for _, name := range []string{"eu", "us"} {
		waits := outcome(name, appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonWaitingForApproval, "release 3 waits for an approval"))
		approval := rollout.Describe(name, history[2], history[0].Versions[name].Spec)
		outcomes = append(outcomes, placed(waits, 1, appsetstatus.Rollout{Revision: oldCommit, Release: 1, Deployed: 1, Approval: approval}))
	}
	set := controlledSet("shop", nil, outcomes...)
	for i, number := range []int{3, 1} {
		wave := &set.Status.Waves[i]
		wave.Release, wave.Deployed, wave.Running = number, number, true
		set.Status.Releases = append(set.Status.Releases, history[number-1].Summary())
	}
	cluster := newMockCluster(t, set)
	cluster.user = "alice"
	cluster.store(t, history...)
	return cluster
}

func TestRequestsAboutReleases(t *testing.T) {
	type spec = appsetstatus.RequestSpec
	for args, test := range map[string]struct {
		// made is zero if no request is.
		made spec
		says string
		code int
	}{
		"gate shop smoke --revision b2b2b2b --pass": {spec{Action: appsetstatus.ActionPass, Release: 2, Gate: "smoke"}, "Passed the gate smoke on release 2 at b2b2b2b.", 0},
		"gate shop smoke --release 3 --fail -m slow --url https://ci/1": {
			spec{Action: appsetstatus.ActionFail, Release: 3, Gate: "smoke", Reason: "slow", URL: "https://ci/1"}, "Failed the gate smoke on release 3 at c3c3c3c: slow.", 0},
		"gate shop smog --release 3 --pass":      {spec{Action: appsetstatus.ActionPass, Release: 3, Gate: "smog"}, `no Application has the gate "smog"`, command.ExitFailed},
		"gate shop smoke --pass":                 {spec{}, "name the release", command.ExitCouldNotRun},
		"gate shop smoke --release 3":            {spec{}, "[pass fail]", command.ExitCouldNotRun},
		"promote shop --release 3 -m outage":     {spec{Action: appsetstatus.ActionPromote, Release: 3, Reason: "outage"}, "Promoted release 3", 0},
		"promote shop --release 9 -m outage":     {spec{}, "no release that is kept has the number 9", command.ExitFailed},
		"rollback shop -m outage --yes":          {spec{Action: appsetstatus.ActionRollBack, Release: 1, Reason: "outage"}, "Rolled back to release 1", 0},
		"rollback shop -m outage --yes --to 2":   {spec{Action: appsetstatus.ActionRollBack, Release: 2, Reason: "outage"}, "Rolled back to release 2", 0},
		"rollback shop -m outage":                {spec{}, "pass --yes", command.ExitCouldNotRun},
		"wait shop --wave 0 --revision c3c3c3c3": {spec{}, "Wave 0 of shop runs release 3", 0},
		"wait shop --wave 0 --release 2":         {spec{}, "has gone on from release 2 to release 3", command.ExitFailed},
		"wait shop --wave 7 --release 2":         {spec{}, "has no wave 7", command.ExitFailed},
	} {
		t.Run(args, func(t *testing.T) {
			cluster := newReleasingCluster(t)
			out, errOut, code := cli(t, args)
			assert.Equal(t, test.code, code, errOut)
			assert.Contains(t, out+errOut, test.says)
			if test.made.Action == "" {
				assert.Empty(t, cluster.requests)
				return
			}
			require.Len(t, cluster.requests, 1)
			test.made.By = "alice"
			assert.Equal(t, test.made, cluster.requests[0].Spec)
		})
	}
}

func TestResumeEndsARollback(t *testing.T) {
	cluster := newReleasingCluster(t)
	_, errOut, code := cli(t, "rollback shop -m outage --yes")
	require.Zero(t, code, errOut)
	cluster.quietly(func() { cluster.sets[0].Status.RolledBackTo = 1 })
	out, errOut, code := cli(t, "resume shop")
	require.Zero(t, code, errOut)
	assert.Contains(t, out, "Ended the rollback")

	out, errOut, code = cli(t, "history shop")
	require.Zero(t, code, errOut)
	assert.Regexp(t, `(?s)Open the shop.*Fix the cart.*alice.*Rolled back to release 1 at a1a1a1a: outage.*Ended the rollback`, out)
}

func TestReleasesListsTheNewestFirst(t *testing.T) {
	cluster := newReleasingCluster(t)
	out, errOut, code := cli(t, "releases shop")
	require.Zero(t, code, errOut)
	assert.Regexp(t, `(?s)Fix the cart.*Add the cart.*Open the shop`, out)

	cluster.quietly(func() { cluster.releases = nil })
	_, errOut, code = cli(t, "releases shop")
	assert.Equal(t, command.ExitFailed, code)
	assert.Contains(t, errOut, "shop has no releases")
}
