package setclient

import (
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// Match is an entry of a set.
type Match struct {
	Set   *Set
	Entry appsetstatus.Entry
}

// Find returns the entries that a person means by a text: those of that NAME or NAMESPACE/NAME, else those of that
// origin, else those whose origin has it in brackets, as a file or a cluster.
func Find(found []Set, text string) []Match {
	for _, means := range []func(Match) bool{
		func(m Match) bool { return m.Entry.Name == strings.TrimPrefix(text, m.Set.Namespace+"/") },
		func(m Match) bool { return m.Entry.HasOrigin(text) },
		func(m Match) bool {
			_, afterGenerator, _ := strings.Cut(m.Entry.Origin, "]")
			return strings.Contains(afterGenerator, "["+text+"]")
		},
	} {
		var matches []Match
		for i := range found {
			for _, entry := range found[i].Status.Applications {
				if match := (Match{&found[i], entry}); means(match) {
					matches = append(matches, match)
				}
			}
		}
		if len(matches) > 0 {
			return matches
		}
	}
	return nil
}

// Keep drops the entries that are not wanted. The counts stay.
func (s *Set) Keep(wanted func(appsetstatus.Entry) bool) {
	s.unfiltered = s.AllEntries()
	s.Status.Applications = slices.DeleteFunc(slices.Clone(s.Status.Applications), func(entry appsetstatus.Entry) bool { return !wanted(entry) })
}

// AllEntries also has those that [Set.Keep] has dropped.
func (s *Set) AllEntries() []appsetstatus.Entry {
	if s.unfiltered != nil {
		return s.unfiltered
	}
	return s.Status.Applications
}

// EntriesByName indexes [Set.AllEntries].
func (s *Set) EntriesByName() map[string]appsetstatus.Entry {
	entries := make(map[string]appsetstatus.Entry, len(s.AllEntries()))
	for _, entry := range s.AllEntries() {
		entries[entry.Name] = entry
	}
	return entries
}
