package depend

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const repository = "https://git.example.com/team/apps.git"

func TestSearchAmongPeers(t *testing.T) {
	type change = func(*Peer)
	reads := func(url, revision, commit string) change {
		return func(p *Peer) {
			p.Status.Sources = []appsetstatus.Source{{URL: url, Revision: revision, Commit: commit}}
		}
	}
	fails := func(origin string) change {
		return func(p *Peer) {
			outcome := appsetstatus.Outcome{Origin: origin}
			outcome.Record(appsetstatus.ParametersGenerated, appsetstatus.Failed(appsetstatus.ReasonInvalidParameters, ""))
			failed := appsetstatus.Compute(appsetstatus.Input{Outcomes: []appsetstatus.Outcome{outcome}})
			p.Status.Applications, p.Status.Summary = failed.Applications, failed.Summary
		}
	}
	spec := func(text string) change { return func(p *Peer) { p.Spec = []byte(text) } }
	edited := func(p *Peer) { p.Generation++ }
	served := func(p *Peer) { p.Served = true }
	running := func(p *Peer) { p.Running = true }
	onOurRepository := spec(`{"generators":[{"matrix":{"generators":[{"git":{"repoURL":"` + repository + `"}}]}}]}`)
	movesFrom := func(value string) change {
		return spec(fmt.Sprintf(`{"template":{"metadata":{"annotations":{%q:%q}}}}`, appsetstatus.AnnotationMovedFrom, value))
	}
	for name, test := range map[string]struct {
		changes         []change
		undecided, busy string
		refreshed       bool
	}{
		"at rest":                          {},
		"at our commit":                    {changes: []change{reads(repository, "main", "2")}},
		"on another repository":            {changes: []change{reads("https://git.example.com/other", "main", "1")}},
		"at another commit":                {[]change{reads("git@git.example.com:team/apps", "main", "1")}, "has read another commit", "", true},
		"at another revision":              {[]change{reads(repository, "v1", "1")}, "", "", true},
		"edited":                           {[]change{edited, served}, "has no status for its present spec", "", false},
		"edited, with a source that hangs": {[]change{edited, served, running}, "", "has no status", false},
		"edited, in another shard":         {[]change{edited}, "", "has no status", false},
		"new on our repository":            {[]change{edited, onOurRepository}, "has no status", "", false},
		"unable to read our repository":    {[]change{onOurRepository, fails("generators[0].git")}, "cannot read " + repository, "", false},
		"with our file, broken":            {[]change{reads(repository, "main", "2"), fails("generators[0].git.files[new/wiki.yaml]")}, "has an element that fails", "", false},
		"with another file, broken":        {changes: []change{reads(repository, "main", "2"), fails("generators[0].git.files[old/blog.yaml]")}},
		"broken, and moving from us":       {[]change{movesFrom("old/{{.name}}"), fails("generators[0].plugin")}, "has an element that fails", "", false},
		"broken, and moving from others":   {changes: []change{movesFrom("bold/{{.name}}"), fails("generators[0].plugin")}},
		"broken, and moving as rows say":   {[]change{movesFrom("{{.from}}"), reads(repository, "main", "2"), fails("generators[0].plugin")}, "has an element that fails", "", false},
		"the same, but unrelated":          {changes: []change{movesFrom("{{.from}}"), fails("generators[0].plugin")}},
		"ahead of its status":              {[]change{func(p *Peer) { p.Wants = []string{"wiki"} }}, "is about to take over from wiki", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			peer := Peer{ApplicationSet: current("new", "")}
			peer.Spec = []byte("{}")
			for _, change := range test.changes {
				change(&peer)
			}
			in := SearchInput{
				Set: current("old", ""), Peers: []Peer{peer}, Refreshed: map[Refresh]bool{},
				Sources: []appsetstatus.Source{{URL: repository, Revision: "main", Commit: "2"}}, Origins: []string{"generators[0].git.files[old/wiki.yaml]"},
			}
			first := NewSearch(in)
			assert.Equal(t, test.refreshed, len(first.Refreshes) == 1)
			for _, refresh := range first.Refreshes {
				assert.NotEmpty(t, first.Undecided)
				in.Refreshed[refresh] = true
			}
			search := NewSearch(in)
			assert.Empty(t, search.Refreshes, "it asks once")
			assert.Equal(t, test.undecided == "", search.Undecided == "", search.Undecided)
			assert.Contains(t, search.Undecided, test.undecided)
			assert.Equal(t, test.busy == "", search.Busy == "", search.Busy)
			assert.Contains(t, search.Busy, test.busy)
		})
	}
}

func TestSearchUnderAParent(t *testing.T) {
	const source = `{"repoURL":"` + repository + `"}`
	for name, test := range map[string]struct {
		phase, compared, synced string
		outOfSync               []string
		syncing, undecided      string
		unapplied               bool
	}{
		"at rest":                  {phase: "Succeeded", compared: "2", synced: "2"},
		"syncing":                  {"Running", "2", "2", []string{"new"}, "the Application root is syncing", "", true},
		"behind":                   {"Succeeded", "1", "1", nil, "", "the Application root has yet to compare the latest commit", false},
		"before a sync by hand":    {"Succeeded", "2", "1", []string{"new"}, "", "the Application root has yet to apply the set new", true},
		"after a failed sync":      {"Failed", "2", "2", []string{"new"}, "", "the Application root has yet to apply the set new", true},
		"out of sync for good":     {phase: "Succeeded", compared: "2", synced: "2", outOfSync: []string{"new"}},
		"after an edit of our own": {phase: "Succeeded", compared: "2", synced: "1", outOfSync: []string{"old"}},
	} {
		t.Run(name, func(t *testing.T) {
			parent := &argo.Application{Spec: []byte(`{"source":` + source + `}`), Status: argo.ApplicationStatus{
				Sync:           argo.SyncStatus{Status: "OutOfSync", Revision: test.compared, ComparedTo: []byte(`{"source":` + source + `}`)},
				OperationState: &argo.OperationState{Phase: test.phase, SyncResult: &argo.SyncResult{Revision: test.synced, Source: []byte(source)}},
				Resources:      argo.ResourceSummary{SetsOutOfSync: test.outOfSync},
			}}
			parent.Name = "root"
			search := NewSearch(SearchInput{Set: current("old", ""), Parent: parent, Sources: []appsetstatus.Source{{URL: repository, Commit: "2"}}})
			assert.Equal(t, test.syncing, search.ParentSyncing)
			assert.Equal(t, test.undecided, search.Undecided)
			assert.Equal(t, test.unapplied, search.Unapplied["new"])
		})
	}
}
