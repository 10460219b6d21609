package depend

import (
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

// lookAtParent finds out whether the parent has yet to apply a commit, which may have given another set an element.
func (s *searcher) lookAtParent() {
	facts, name := readiness.FactsOf(s.Parent), s.Parent.Name
	for i, source := range facts.Sources() {
		if i < len(facts.Revisions) {
			s.parentSources = append(s.parentSources, appsetstatus.Source{URL: source.RepoURL, Commit: facts.Revisions[i]})
		}
	}
	shared, behind := s.compare(Refresh{Name: name, Parent: true}, s.parentSources, s.Sources, false)
	// A set that stays out of sync after a sync of the present commit is not going to change.
	var unapplied []string
	if synced := facts.LastSyncTarget == readiness.PresentTarget && facts.LastSync.Phase == "Succeeded"; !synced || facts.Operation != readiness.Idle {
		unapplied = slices.DeleteFunc(slices.Clone(s.Parent.Status.Resources.SetsOutOfSync), func(set string) bool { return set == s.Set.Name })
	}
	for _, set := range unapplied {
		s.Unapplied[set] = true
	}
	switch {
	case facts.Operation != readiness.Idle:
		s.ParentSyncing = fmt.Sprintf("the Application %s is syncing", name)
	case len(unapplied) > 0:
		s.Undecided = fmt.Sprintf("the Application %s has yet to apply the set %s", name, unapplied[0])
	case behind != "" || shared && facts.RefreshRequested:
		s.Undecided = fmt.Sprintf("the Application %s has yet to compare the latest commit", name)
	}
}
