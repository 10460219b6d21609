package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Approvals lists all that an approval of the entries would let out. Those with the same release are listed together.
func Approvals(set *setclient.Set, history release.History, entries []appsetstatus.Entry, terminal Terminal) string {
	root := Options{Unfold: true}.releases(entries, history)
	root.label.text = fmt.Sprintf("ApplicationSet %s/%s: %s", set.Namespace, set.Name, root.label.text)
	return sections(terminal, root)
}

func (o Options) releases(entries []appsetstatus.Entry, history release.History) *node {
	root := &node{label: span{Count(len(entries), "release") + " to approve", waiting}}
	groups := largestFirst(groupBy(entries, func(entry appsetstatus.Entry) string {
		return fmt.Sprintf("%q%q%q", entry.Rollout.Revision, entry.Rollout.Approval.Revisions, entry.Rollout.Approval.Changes)
	}))
	for i, same := range groups {
		if i == foldedGroups && !o.Unfold {
			root.branch(span{fmt.Sprintf("… and %d more (approve shows them)", len(groups)-i), faint})
			break
		}
		branch := root.branch(span{o.names(mapSlice(same.items, func(entry appsetstatus.Entry) string { return entry.Name })), strong})
		branch.detail("runs now: ", same.items[0].Rollout.Revision, plain)
		addRelease(branch, same.items[0].Rollout.Approval)
		commits, more := history.Commits(same.items[0].Name, same.items[0].Rollout.Release, same.items[0].Rollout.Approval.Number)
		for _, commit := range commits {
			branch.detail("commit:   ", appsetstatus.Head{Revision: commit.Revision, Subject: cmp.Or(commit.Subject, "no subject"), Author: commit.Author}.String(), plain)
		}
		if more {
			branch.detail("commit:   ", "… and maybe others, which git log shows", faint)
		}
	}
	return root
}

func addRelease(parent *node, release *appsetstatus.Approval) {
	for _, revision := range release.Revisions {
		parent.detail("release:  ", revision, plain)
	}
	parent.detail("changes:  ", strings.Join(release.Changes, ", "), plain)
}
