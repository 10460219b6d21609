package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Releases lists all that an approval of the entries would let out. Those with the same release are listed together.
func Releases(set *setclient.Set, entries []appsetstatus.Entry, terminal Terminal) string {
	root := Options{Unfold: true}.releases(entries)
	root.label.text = fmt.Sprintf("ApplicationSet %s/%s: %s", set.Namespace, set.Name, root.label.text)
	var out strings.Builder
	section(&out, terminal, root)
	return out.String()
}

func (o Options) releases(entries []appsetstatus.Entry) *node {
	root := &node{label: span{Count(len(entries), "release") + " to approve", waiting}}
	groups := largestFirst(groupBy(entries, func(entry appsetstatus.Entry) string {
		return fmt.Sprintf("%q%q%q", entry.Rollout.Revision, entry.Rollout.Approval.Revisions, entry.Rollout.Approval.Changes)
	}))
	for i, same := range groups {
		if i == foldedGroups && !o.Unfold {
			root.branch(span{fmt.Sprintf("… and %d more (approve shows them)", len(groups)-i), faint})
			break
		}
		branch := root.branch(span{o.names(namesOf(same.items), len(same.items)), strong})
		branch.detail("runs now: ", same.items[0].Rollout.Revision, plain)
		addRelease(branch, same.items[0].Rollout.Approval)
	}
	return root
}

func addRelease(parent *node, release *appsetstatus.Approval) {
	for _, revision := range release.Revisions {
		parent.detail("release:  ", revision, plain)
	}
	parent.detail("changes:  ", strings.Join(release.Changes, ", "), plain)
}

// Fates tells what became of the releases that were shown, in the set as it is after the controller's answer.
func Fates(shown []appsetstatus.Entry, answer *setclient.Set, terminal Terminal) string {
	later := answer.EntriesByName()
	fateOf := func(entry appsetstatus.Entry) setclient.Fate { return setclient.FateOf(entry, later[entry.Name]) }
	groups := groupBy(shown, fateOf)
	slices.SortFunc(groups, func(a, b group[setclient.Fate, appsetstatus.Entry]) int { return cmp.Compare(a.key, b.key) })
	var out strings.Builder
	for _, same := range groups {
		remarks := make([]remark, len(same.items))
		for i, entry := range same.items {
			remarks[i] = remark{entry.Name, sequel(same.key, later[entry.Name])}
		}
		root := &node{label: fateLabels[same.key]}
		Options{}.addRemarks(root, remarks)
		section(&out, terminal, root)
	}
	return out.String()
}

var fateLabels = map[setclient.Fate]span{
	setclient.StillWaiting: {"Not accepted: the controller did not get the approval; try again", bad},
	setclient.Accepted:     {"The controller accepted the approval", good},
	setclient.SpecAccepted: {"The controller accepted the new spec; the revision that it names needs an approval too", waiting},
	setclient.Superseded:   {"Void: a newer release took its place", bad},
	setclient.Withdrawn:    {"Void: it no longer waits for this approval", bad},
}

func sequel(fate setclient.Fate, entry appsetstatus.Entry) string {
	switch {
	case entry.Name == "":
		return "no longer generated"
	case fate == setclient.Accepted:
		return approvedBy(entry.Rollout.Approval)
	case setclient.AwaitsApproval(entry):
		return strings.Join(entry.Rollout.Approval.Revisions, ", ")
	default:
		return State(entry)
	}
}

func approvedBy(approval *appsetstatus.Approval) string {
	return join(" by ", "approved", approval.By) + " at " + clock(*approval.At)
}

func namesOf(entries []appsetstatus.Entry) []string {
	names := make([]string, len(entries))
	for i := range entries {
		names[i] = entries[i].Name
	}
	return names
}
