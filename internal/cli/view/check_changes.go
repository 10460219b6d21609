package view

import (
	"cmp"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

// sameChange is the Applications to which the same thing happens, and the first of their changes.
type sameChange struct {
	check.Change
	names []string
}

// foldChanges takes diffs for equal when only their context differs: one edit of a template is one thing to review.
func foldChanges(changes []check.Change) []sameChange {
	var folded []sameChange
	for _, same := range groupBy(changes, func(c check.Change) check.Change {
		return check.Change{Action: c.Action, From: c.From, Why: c.Why, Diff: changedLines(c.Diff)}
	}) {
		names := mapSlice(same.items, func(c check.Change) string { return join(" to ", c.From, c.Name) })
		folded = append(folded, sameChange{same.items[0], names})
	}
	return folded
}

func changedLines(diff string) string {
	var changed strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] == '+' || line[0] == '-' {
			changed.WriteString(line)
		}
	}
	return changed.String()
}

var actionMarks = map[check.Action]span{
	check.ActionCreate: {"+", good}, check.ActionUpdate: {"~", waiting}, check.ActionDelete: {"-", bad}, check.ActionKeep: {"=", plain},
	check.ActionMove: {">", waiting},
}

func setChanges(terminal Terminal, base string, set *check.Set) string {
	if len(set.Changes)+len(set.NotCompared) == 0 {
		return ""
	}
	var out strings.Builder
	out.WriteString(terminal.paint(span{"Changes since " + base, strong}) + "\n")
	for _, same := range foldChanges(set.Changes) {
		symbol := actionMarks[same.Action]
		item := &node{label: span{symbol.text + " " + string(same.Action) + " " + strings.Join(same.names, ", "), symbol.tone}}
		item.detail("", same.Why, plain)
		if len(same.names) > 1 && same.Diff != "" {
			item.detail("the same lines change in each; this is ", same.Name, faint)
		}
		out.WriteString(item.render(terminal))
		writeDiff(&out, terminal, same.Diff)
	}
	if len(set.NotCompared) > 0 {
		out.WriteString((&node{label: span{"? not compared: " + fewNames(set.NotCompared), waiting}}).render(terminal))
	}
	return out.String()
}

func writeDiff(out *strings.Builder, terminal Terminal, diff string) {
	for line := range strings.Lines(diff) {
		lineTone := map[byte]tone{'+': good, '-': bad, '@': faint}[line[0]]
		out.WriteString("    " + terminal.paint(span{strings.TrimSuffix(line, "\n"), lineTone}) + "\n")
	}
}

// changesLine counts the changes, and is empty without a base.
func changesLine(result *check.Result) string {
	if result.Base == "" {
		return ""
	}
	n := map[check.Action]int{}
	unknown := len(result.NotCompared) + result.Manifests.Gaps()
	for i := range result.Sets {
		unknown += len(result.Sets[i].NotCompared)
		for _, change := range result.Sets[i].Changes {
			n[change.Action]++
		}
	}
	applications := join(", ", some(n[check.ActionCreate], "to create"), some(n[check.ActionUpdate], "to update"),
		some(n[check.ActionMove], "to move"), some(n[check.ActionDelete], "to delete"), some(n[check.ActionKeep], "kept"))
	line := join("; ", applications, resourceCounts(result.Manifests), some(unknown, "not compared"))
	switch {
	case result.Manifests == nil:
		line = cmp.Or(line, "the same Applications") + "; manifests not compared"
	case line == "" && len(result.Manifests.Random) > 0:
		line = "no changes outside random fields"
	}
	return "Since " + result.Base + ": " + cmp.Or(line, "no changes")
}
