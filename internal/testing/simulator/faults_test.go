package simulator

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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
		"cmp.Or(step.Deletion.Among, before)", "cmp.Or(len(p.Live), before)"},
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
	{"wait passes without a controller", "../../cli/sets/set.go",
		"s.Upkeep.State == Unmaintained &&", "false &&"},
	{"a refresh starts the rendering over", "../../rendering/renderer.go",
		"\tif edited {\n", "\tif edited || refresh {\n"},
	{"a new leader trusts its cache", "../../publish/previous.go",
		"if p.unverified == nil {", "if true {"},
	{"a failure lets another row overwrite", "../../plan/plan.go",
		"d.incomplete && mayDiffer &&", "d.incomplete && mayDiffer && previous.Origin != \"\" &&"},
}

// releaseFaults each switch off one of the controls of a release.
var releaseFaults = []fault{
	{"a pause holds nothing", "../../plan/controls.go",
		"\treturn d.Controls.Hold\n", "\treturn appsetstatus.State{}\n"},
	{"an approval holds for any commit", "../../rollout/approval.go",
		"string(m.Rendered.Spec)}, release.Revisions...)", "string(m.Rendered.Spec)}, \"\")"},
	{"a soak goes on across a release", "../../rollout/soak.go",
		" && m.Previous.Soak.Of == soak.Of {", " {"},
	{"a sync window is ignored", "../../rollout/window.go",
		"if refusal == \"\" {", "if true {"},
	{"an excused cluster loses its own order", "../../rollout/decide.go",
		", l.closed, l.closedOn[m.Cluster.Server])", ", l.closed)"},
	{"a dependency need not have seen the cluster", "../../depend/upstream.go",
		"; unseen &&", "; unseen && false &&"},
	{"a dependency is read from a cache that lags", "../../reconcile/relations.go",
		"&& r.cacheLagsBehind(", "&& false && r.cacheLagsBehind("},
	{"a claim ends once it is served", "../../plan/move.go",
		"max(0, maxClaims-len(d.OwnClaims))", "0"},
}

// The oracle can only be trusted as far as it catches what it is meant to.
func TestKnownFaultsAreCaught(t *testing.T) {
	expectCaught(t, "TestHistories", faults)
	expectCaught(t, "TestReleases", releaseFaults)
}

func expectCaught(t *testing.T, by string, faults []fault) {
	for _, f := range faults {
		t.Run(f.name, func(t *testing.T) {
			source, err := os.ReadFile(f.file)
			require.NoError(t, err)
			require.Equal(t, 1, strings.Count(string(source), f.sound), "the code has changed, and the fault must follow it")
			if !*putBack {
				return
			}
			edited, overlay := filepath.Join(t.TempDir(), "edited.go"), filepath.Join(t.TempDir(), "overlay.json")
			require.NoError(t, os.WriteFile(edited, []byte(strings.Replace(string(source), f.sound, f.faulty, 1)), 0o600))
			require.NoError(t, os.WriteFile(overlay, encode(map[string]map[string]string{"Replace": {must(filepath.Abs(f.file)): edited}}), 0o600))
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-timeout", "1h", "-run", by, "-histories", "100000").CombinedOutput()
			breach := regexp.MustCompile(`breach in history .*`).Find(output)
			require.NotNil(t, breach, "%s", output)
			t.Log(string(breach))
		})
	}
}
