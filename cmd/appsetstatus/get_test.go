package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func newFleet(t *testing.T) *mockCluster {
	stale, untouched := managedSet("edited", readyApp("a")), managedSet("untouched")
	stale.Generation++
	untouched.Namespace, untouched.Status = "tenant", appsetstatus.Status{ObservedGeneration: -1}

	differing := readyApp("drifted")
	differing.Differences = []string{"metadata.labels.team", "spec.source.path"}
	observed := managedSet("observed", readyApp("same"), differing)
	observed.Status.Comparison = &appsetstatus.Comparison{Same: 1, Different: 1}

	odd := managedSet("odd", outcome(hostile, appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonInvalidName, hostile)))
	cluster := newMockCluster(t, troubledSet(), stale, untouched, observed, odd, managedSet("empty"))
	cluster.moveStatusToReport(observed)
	return cluster
}

func TestStatusOutputs(t *testing.T) {
	timestamps := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z`)
	newFleet(t)
	for golden, args := range map[string]string{
		"get-sets.txt":             "get -A",
		"get-sets-wide.txt":        "get -l team=web -o wide",
		"get-sets-failed.txt":      "get --failed",
		"get-set.txt":              "get shop",
		"get-set-wide.txt":         "get shop --failed -o wide",
		"get-observed.txt":         "get observed",
		"get-stale.txt":            "get edited",
		"get-untouched.txt":        "get tenant/untouched",
		"get-hostile.txt":          "get odd",
		"get-hostile.json":         "get odd -o json",
		"get-hostile.yaml":         "get odd -o yaml",
		"get-none.json":            "get -n empty -o json",
		"describe-set.txt":         "describe shop",
		"describe-all.txt":         "describe shop --all",
		"describe-hostile.txt":     "describe odd",
		"describe-application.txt": "describe shop ledger-1",
		"describe-observed.txt":    "describe observed drifted",
	} {
		t.Run(golden, func(t *testing.T) {
			out, errOut, code := cli(t, args)
			require.Zero(t, code, errOut)
			assertGolden(t, golden, timestamps.ReplaceAllString(out, "TIME"))
		})
	}
}

func TestNarrowTerminals(t *testing.T) {
	newFleet(t)
	t.Setenv("COLUMNS", "56")
	for golden, args := range map[string]string{"narrow-sets.txt": "get -l team", "narrow-set.txt": "get shop", "narrow-describe.txt": "describe shop"} {
		out, _, _ := cli(t, args)
		assertGolden(t, golden, out)
		for line := range strings.Lines(out) {
			assert.LessOrEqual(t, ansi.StringWidth(line), 56, line)
		}
	}
}

func TestThePictureIsTheSameWhereverTheStatusIs(t *testing.T) {
	cluster := newMockCluster(t, troubledSet())
	cluster.reportsStatus = http.StatusNotFound // No report CRD.
	want, _, _ := cli(t, "get shop")
	require.Contains(t, want, "ledger-4")

	cluster.change(func() {
		cluster.reportsStatus = 0
		cluster.moveEntriesToShards(cluster.sets[0])
	})
	cli(t, "get")
	assert.Zero(t, cluster.shardsServed, "the table of sets needs no shard")
	got, _, _ := cli(t, "get shop")
	assert.Equal(t, want, got)

	cluster.change(func() { cluster.moveStatusToReport(cluster.sets[0]) })
	got, _, _ = cli(t, "get shop")
	assert.Equal(t, want, got)

	cluster.change(func() { cluster.reportsStatus = http.StatusForbidden })
	got, _, _ = cli(t, "get shop")
	assert.Contains(t, got, "Stalled")
	assert.Contains(t, got, "you may not list applicationsetreports")
}

func TestGetFollowsChanges(t *testing.T) {
	cluster := newMockCluster(t, managedSet("shop", progressingApp("cart")))
	get := start(t, "appsetstatus get -w")
	get.awaitOutput(t, "0/1")
	cluster.change(func() { cluster.sets[0] = managedSet("shop", readyApp("cart")) })
	get.awaitOutput(t, "1/1")
	get.interrupt()
	assert.Zero(t, get.exitCode())
	assert.Equal(t, 2, strings.Count(get.out.String(), "NAME"), "a table for each change")
}

func TestWhatCannotBeFound(t *testing.T) {
	cluster := newFleet(t)
	for args, want := range map[string]string{
		"get untouched":              `no ApplicationSet "untouched" in the namespace "argocd" (did you mean -n tenant?)`,
		"get shop -A":                "leave out either them or the name",
		"get -o csv":                 "want one of table, wide, json, yaml; see 'appsetstatus get --help'",
		"describe shop ghost":        `the set "shop" lists no Application "ghost"`,
		"describe shop --parameters": "needs the name of an Application",
		"wait":                       "name an ApplicationSet",
		"wait ghost":                 `no ApplicationSet "ghost"`,
	} {
		out, errOut, code := cli(t, args)
		assert.Equal(t, command.ExitCouldNotRun, code, args)
		assert.Empty(t, out, args)
		assert.Equal(t, 1, strings.Count(errOut, want), "%s: %s", args, errOut)
	}
	cluster.change(func() { cluster.setsStatus = http.StatusNotFound })
	_, errOut, _ := cli(t, "get")
	assert.Contains(t, errOut, "no ApplicationSet CRD")
}

func TestDescribeShowsParametersOnRequest(t *testing.T) {
	cart := readyApp("cart")
	cart.Origin = "generators[0].list.elements[0]"
	set := managedSet("shop", cart)
	set.Spec = []byte(`{"generators": [{"list": {"elements": [{"name": "cart", "password": "hunter2"}]}}], "template": {}}`)
	newMockCluster(t, set)
	out, errOut, code := cli(t, "describe shop cart --parameters")
	require.Zero(t, code, errOut)
	assert.Contains(t, out, "  name: cart\n  password: '***'\n")
}

func TestGetByOwner(t *testing.T) {
	of := func(owner string, outcome appsetstatus.Outcome) appsetstatus.Outcome {
		outcome.Owner = owner
		return outcome
	}
	shop := managedSet("shop", of("web", readyApp("cart")), of("books", unrenderedApp("ledger")))
	newMockCluster(t, shop, managedSet("site", of("web", readyApp("home")))).moveEntriesToShards(shop)
	for args, want := range map[string][]string{
		"get --owner web":             {"shop", "site"},
		"get --owner books":           {"shop"},
		"get --owner web --failed":    nil,
		"get --owner books --failed":  {"shop"},
		"get shop --owner web":        {"cart"},
		"get shop --owner books":      {"ledger"},
		"get --owner web --not-ready": nil,
	} {
		stdout, _, code := cli(t, args)
		assert.Zero(t, code, args)
		assert.Equal(t, want, regexp.MustCompile(`(?m)^(shop|site|cart|ledger|home)\b`).FindAllString(stdout, -1), args)
	}
	for _, args := range []string{"get shop --owner web", "get --owner web"} {
		stdout, _, _ := cli(t, args+" -o wide")
		assert.NotContains(t, stdout, "ledger", "%s quotes another team's failure", args)
		assert.Contains(t, stdout, "1 of 2 Applications failed, 0 of them owned by web", args)
	}
}
