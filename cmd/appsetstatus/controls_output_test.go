package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func TestOutputsOfReleaseControls(t *testing.T) {
	soaked := placed(readyApp("canary"), 0, appsetstatus.Rollout{Revision: newCommit + ",1.2.0", Soak: &appsetstatus.Soak{Since: metav1.NewTime(longAgo)}})
	soaked.Rollout.Approval = &appsetstatus.Approval{Revisions: []string{"https://charts.example.com shop at 1.2.0"}, By: hostile, At: new(metav1.NewTime(longAgo))}
	dependent := waitingApp("mail", appsetstatus.ReasonWaitingForDependency, "waits for c000-crds of the set fleet")
	dependent.Rollout = &appsetstatus.Rollout{}
	newMockCluster(t, fleetSet(6), stagedSet(newCommit), managedSet("done", readyApp("web")),
		controlledSet("addons", map[string]string{appsetstatus.AnnotationDependsOn: "fleet, hub/*"}, dependent),
		controlledSet("gated", nil, soaked,
			placed(waitingApp("next", appsetstatus.ReasonSoaking, "waits for wave 0: canary"), 1, appsetstatus.Rollout{WaitsFor: "canary"}),
			placed(waitingApp("pinned", appsetstatus.ReasonPaused, "the Application is paused: debugging"), 1, appsetstatus.Rollout{}),
			placed(waitingApp("frozen", appsetstatus.ReasonWaitingForWindow, "none of its allow windows is active"), 2, appsetstatus.Rollout{})))
	for golden, args := range map[string]string{
		"get-lanes.txt":            "get fleet --not-ready",
		"get-approval.txt":         "get shop",
		"get-dependent.txt":        "get addons",
		"get-sets-not-ready.txt":   "get --not-ready",
		"describe-dependent.txt":   "describe addons",
		"describe-gates.txt":       "describe gated",
		"describe-soaked.txt":      "describe canary",
		"describe-unapproved.txt":  "describe argocd/shop argocd/eu",
		"describe-in-its-lane.txt": "describe c001-workloads",
	} {
		t.Run(golden, func(t *testing.T) {
			out, errOut, code := cli(t, args)
			require.Zero(t, code, errOut)
			assertGolden(t, golden, out)
		})
	}
}

func TestTheGridOfAThousandClusters(t *testing.T) {
	cluster := newMockCluster(t, fleetSet(1000))
	out, errOut, code := cli(t, "describe fleet")
	require.Zero(t, code, errOut)
	assertGolden(t, "describe-lanes.txt", out)

	out, _, _ = cli(t, "describe fleet --all")
	assert.Regexp(t, `\nc999 +✓ b2b2b2b`, out)

	cluster.change(func() {
		for _, entry := range cluster.sets[0].Status.Applications {
			entry.Rollout.Revision = "1.0." + entry.Rollout.Lane
		}
	})
	out, _, _ = cli(t, "describe fleet")
	assert.Contains(t, out, "… and 988 more lanes")
	assert.Contains(t, out, "at 1000 revisions")
	assert.Less(t, strings.Count(out, "\n"), 100, "no two lanes are alike")
}

func TestEntriesThatWaitForEachOtherDoNotHangTheGrid(t *testing.T) {
	waits := func(name, other string, wave int) appsetstatus.Outcome {
		return placed(waitingApp(name, appsetstatus.ReasonWaitingForWave, ""), wave, appsetstatus.Rollout{Lane: hostile, WaitsFor: other})
	}
	newMockCluster(t, controlledSet("odd", map[string]string{appsetstatus.AnnotationLanes: "label:team"}, waits("a", "b", 0), waits("b", "a", 1)))
	out, _, _ := cli(t, "get odd")
	assertGolden(t, "get-lanes-hostile.txt", out)
}

func TestDescribeFindsTheSet(t *testing.T) {
	tenant := managedSet("blog", readyApp("posts"))
	tenant.Namespace = "tenant"
	newMockCluster(t, fleetSet(4), stagedSet(newCommit), tenant, managedSet("other", readyApp("eu"), readyApp("shop"), readyApp("x/y")))
	for args, want := range map[string]string{
		"us":                                    "Application us of ApplicationSet argocd/shop",
		"argocd/us":                             "Application us of",
		"tenant/posts":                          "Application posts of ApplicationSet tenant/blog",
		"apps/us.yaml":                          "Application us of",
		"apps/x/y.yaml":                         "Application x/y of",
		"generators[0].git.files[apps/us.yaml]": "Application us of",
		"shop apps/eu.yaml":                     "Application eu of ApplicationSet argocd/shop",
		"shop":                                  "ApplicationSet argocd/shop: Progressing",
	} {
		out, errOut, code := cli(t, "describe "+args)
		assert.Zero(t, code, errOut)
		assert.True(t, strings.HasPrefix(out, want), "%s: %s", args, out)
	}
	var refusals strings.Builder
	for _, args := range []string{"eu", "c002", "posts", "us.yaml", "fleet c003"} {
		_, errOut, code := cli(t, "describe "+args)
		assert.Equal(t, command.ExitCouldNotRun, code, args)
		fmt.Fprintf(&refusals, "$ describe %s\n%s", args, errOut)
	}
	assertGolden(t, "describe-refusals.txt", refusals.String())
}
