package release

import (
	"cmp"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// Commits returns, newest first, those that the releases after one, up to another, bring to an Application. It leaves
// out a release that changed nothing for it. More says that some commits are not known.
func (h History) Commits(application string, after, upTo int) (commits []git.LogEntry, more bool) {
	for i, r := range slices.Backward(h) {
		version, before := r.Versions[application], h[:i].Newest()
		if version == nil || version.Number <= after || r.Number > upTo {
			continue
		}
		earlier := cmp.Or(before.Versions[application], &Version{})
		for _, pin := range version.Pins {
			was := earlier.Pins.Of(pin.Reference)
			log := r.logOf(pin)
			if was == pin.Revision || len(log) == 0 {
				continue
			}
			known := before.headOf(pin.Reference).Revision
			end := slices.IndexFunc(log, func(c git.LogEntry) bool { return c.Revision == was || c.Revision == known })
			if isFirst := known == "" && (i > 0 || after == 0); isFirst {
				end = 1
			} else if end < 0 {
				end, more = len(log), true
			}
			for _, commit := range log[:end] {
				if !slices.Contains(commits, commit) {
					commits = append(commits, commit)
				}
			}
		}
	}
	return commits, more
}

// logOf returns the commits up to a pin, or the head alone if there is no log. A chart or an artifact has none.
func (r *Release) logOf(pin argo.Pin) []git.LogEntry {
	head := r.headOf(pin.Reference)
	log := r.Logs[head.Revision]
	if log == nil && head.Subject != "" {
		return []git.LogEntry{{Revision: head.Revision, Subject: head.Subject, Author: head.Author}}
	}
	return log[max(0, slices.IndexFunc(log, func(c git.LogEntry) bool { return c.Revision == pin.Revision })):]
}

// headOf is zero for a reference that the release lacks.
func (r *Release) headOf(reference argo.Reference) appsetstatus.Head {
	wanted := reference.Head("")
	for _, head := range r.Heads {
		if head.URL == wanted.URL && head.Chart == wanted.Chart && head.Follows == wanted.Follows {
			return head
		}
	}
	return appsetstatus.Head{}
}
