package simulator

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var putBack = flag.Bool("put-back", false, "build the simulator once with each known fault, and see it caught")

// fault is one that the controller has had, as an edit that brings it back.
type fault struct{ name, file, sound, faulty string }

var faults = []fault{
	{"a hold ends when its list shrinks", "../../plan/previous.go",
		"return *entry.Deletion", "d := *entry.Deletion\nif d.Hold == appsetstatus.HoldOverLimit { d.Hold = \"\" }\nreturn d"},
	{"a percentage counts the replacements of a rename", "../../plan/unwanted.go",
		"cmp.Or(step.Deletion.Among, before)", "cmp.Or(len(d.Live), before)"},
	{"a duplicate name holds no deletion", "../../plan/guard.go",
		"step.duplicate() && !d.Guard.Eager", "false"},
	{"a hold is lost under create-update", "../../plan/unwanted.go",
		"\t\tdefault:\n", "\t\tdefault:\n\t\t\tstep.Deletion = &appsetstatus.Deletion{}\n"},
	{"a hold is lost with the reports", "../../plan/previous.go",
		"case entry == nil || p.Doubted:", "case entry == nil && len(p.Entries) > 0:\n\t\treturn appsetstatus.Deletion{}\n\tcase entry == nil || p.Doubted:"},
	{"a second takeover holds nothing", "../../publish/previous.go",
		" || inBoth || otherMode || argoCameBetween", " || false && (inBoth || otherMode || argoCameBetween)"},
	{"a cluster that returns during a reading is missed", "../../reconcile/manage.go",
		"if pass.rendering.UsesClusters {", "isEvidence = func() bool { return true }\n\tif false {"},
	{"a paused leader writes", "../../lease/fence.go",
		"f.released || f.age() >= RenewDeadline", "f.released"},
	{"an empty list is no change", "../../argo/equivalent.go",
		"if entry == nil {", "if list, isList := entry.([]any); entry == nil || isList && len(list) == 0 {"},
	{"health waits for a refresh", "../../reconcile/pass.go",
		"started.Before(until) {", "started.Before(until) || !latest.AwaitUntil.IsZero() && latest.Rendering != nil {"},
	{"health waits for the first rendering", "../../reconcile/health.go",
		"== \"\" && previous.ObservedGeneration <= 0", "== \"\" || true"},
	{"a controller that stands by does nothing", "../../reconcile/pass.go",
		"if !s.Selects(set) {", "if !s.Selects(set) || s.Publishing.Controller.StandingBy {"},
	{"wait passes without a controller", "../../setclient/set.go",
		"s.Liveness.State == ControllerInactive &&", "false &&"},
	{"a refresh starts the rendering over", "../../rendering/renderer.go",
		"\tif edited {\n", "\tif edited || refresh {\n"},
	{"a new leader trusts its cache", "../../publish/previous.go",
		"if p.unverified == nil {", "if true {"},
	{"a failure lets another row overwrite", "../../plan/plan.go",
		"moved := d.incomplete &&", "moved := d.incomplete && previous.Origin != \"\" &&"},
	{"a limit is judged only when a row goes", "../../plan/limit.go",
		"return failedOrigins[step.Origin] ||", "return d.Previous.entry(step.Name).Deletion != nil && !hasHold(step) || failedOrigins[step.Origin] ||"},
	{"the deletions of the last ten minutes do not count", "../../plan/limit.go",
		"limit.auto() && isRecent(deleted, d.Now)", "false"},
	{"a deletion waits for no successor", "../../plan/successor.go",
		"case waited < SuccessorGrace:", "case false:"},
	{"a policy without updates overwrites what it adopts", "../../plan/plan.go",
		"if d.Policy.CanUpdate() {", "if d.Policy.CanUpdate() || !d.Set.Owns(step.Live) {"},
	{"a set that is being deleted stays ready", "../../reconcile/finalize.go",
		"if len(set.Finalizers) == 0 {", "if true {"},
	{"a revision lists an Application as it was", "../../reconcile/status.go",
		"state.owned.Put(app)\n\t\tif verdict,", "if verdict,"},
}

// moveFaults each spoil a move.
var moveFaults = []fault{
	{"a parent's sync is ignored", "../../plan/successor.go",
		"if d.Search.ParentSyncing != \"\" &&", "if false &&"},
	{"a revert is no move", "../../plan/move.go",
		"claim, claimed = d.revertedClaim(step)", "claimed = false"},
}

// releaseFaults each switch off one of the controls of a release.
var releaseFaults = []fault{
	{"a pause holds nothing", "../../plan/controls.go",
		"\treturn d.Controls.Hold\n", "\treturn appsetstatus.State{}\n"},
	{"a pause leaves automated sync on", "../../plan/release.go",
		"\t\t\tstop = argo.StopForPause\n", ""},
	{"an approval holds for any commit", "../../release/release.go",
		"application+\" \"+v.ID()", "application"},
	{"a soak goes on across a release", "../../rollout/release_progress.go",
		"case soak != nil && soak.Of == of:", "case soak != nil:"},
	{"a commit interrupts a soak", "../../rollout/release_give.go",
		"if len(busy) == 0 ||", "if true ||"},
	{"a trial leaves automated sync on", "../../rollout/release_approval.go",
		"trial.Stop, trial.Repins = argo.StopForComparison, true", "trial.Repins = true"},
	{"a sync window is ignored", "../../rollout/window.go",
		"if refusal == \"\" {", "if true {"},
	{"an excused cluster loses its own order", "../../rollout/release_give.go",
		"if !other.hasFinished(other.versions[index]) {", "if false {"},
	{"a dependency need not have seen the cluster", "../../depend/upstream.go",
		"; unseen &&", "; unseen && false &&"},
	{"a dependency is read from a cache that lags", "../../reconcile/relations.go",
		"&& r.cacheLagsBehind(", "&& false && r.cacheLagsBehind("},
	{"a claim ends once it is served", "../../plan/move.go",
		"max(0, maxClaims-len(d.OwnClaims))", "0"},
}

// knownFaults has the faults by the test that must catch them.
var knownFaults = map[string][]fault{"TestHistories": faults, "TestReleases": releaseFaults, "TestMoves": moveFaults}

func eachKnownFault(t *testing.T, test func(t *testing.T, f fault, caughtBy string)) {
	for _, by := range slices.Sorted(maps.Keys(knownFaults)) {
		for _, f := range knownFaults[by] {
			t.Run(f.name, func(t *testing.T) { test(t, f, by) })
		}
	}
}

// putIn returns the source of the fault's file, with the fault.
func (f fault) putIn(t *testing.T) []byte {
	source, err := os.ReadFile(f.file)
	require.NoError(t, err)
	require.Equal(t, 1, strings.Count(string(source), f.sound), "the code has changed, and the fault must follow it")
	return []byte(strings.Replace(string(source), f.sound, f.faulty, 1))
}

func TestEachKnownFaultMatchesOnePlaceInTheSource(t *testing.T) {
	eachKnownFault(t, func(t *testing.T, f fault, _ string) { f.putIn(t) })
}

// The oracle can only be trusted as far as it catches what it is meant to.
func TestKnownFaultsAreCaught(t *testing.T) {
	if !*putBack {
		t.Skip("it builds the simulator once for each fault, and so needs -put-back")
	}
	eachKnownFault(t, func(t *testing.T, f fault, caughtBy string) {
		edited, overlay := filepath.Join(t.TempDir(), "edited.go"), filepath.Join(t.TempDir(), "overlay.json")
		require.NoError(t, os.WriteFile(edited, f.putIn(t), 0o600))
		require.NoError(t, os.WriteFile(overlay, encode(map[string]map[string]string{"Replace": {must(filepath.Abs(f.file)): edited}}), 0o600))
		output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-timeout", "1h",
			"-run", caughtBy, "-histories", fmt.Sprint(*histories)).CombinedOutput()
		breach := regexp.MustCompile(`breach in history .*`).Find(output)
		require.NotNil(t, breach, "%s", output)
		t.Log(string(breach))
	})
}
