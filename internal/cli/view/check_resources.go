package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// sameResources is the resources to which the same thing happens, and the first of their changes.
type sameResources struct {
	check.ResourceChange
	title   string
	details []string
}

// foldResources keeps the order of the changes, which has the prunes first.
func foldResources(manifests *check.Manifests) (folded []sameResources) {
	if manifests == nil {
		return nil
	}
	for _, same := range groupBy(manifests.Changes, func(c check.ResourceChange) [4]string {
		return [4]string{string(c.Action), c.Kind, c.Why, changedLines(c.Diff)}
	}) {
		var names, applications, files, waves []string
		for _, c := range same.items {
			names, applications, files = append(names, c.Name), append(applications, c.Application), append(files, c.Files...)
			if c.Wave != nil {
				waves = append(waves, strconv.Itoa(*c.Wave))
			}
		}
		first := same.items[0]
		names, applications, files, waves = distinct(names), distinct(applications), distinct(files), distinct(waves)
		list := fewNames
		if first.Action == impact.Prune {
			list = manyNames
		}
		details := []string{"in " + Count(len(applications), "Application") + ": " + list(applications), first.Why}
		if len(files) > 0 {
			details = append(details, "caused by "+fewNames(files))
		}
		if len(waves) > 0 {
			details = append(details, "goes out in wave "+strings.Join(waves, ", "))
		}
		folded = append(folded, sameResources{first, first.Kind + " " + list(names), distinct(details)})
	}
	return folded
}

func fewNames(names []string) string { return Options{}.names(names) }

// manyNames is for what a reviewer must not miss.
func manyNames(names []string) string {
	const maxNames = 100
	return phrase.AndMore(names[:min(len(names), maxNames)], len(names))
}

// distinct leaves out repeated and empty texts.
func distinct(texts []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(texts, func(text string) bool {
		defer func() { seen[text] = true }()
		return seen[text]
	})
}

var resourceMarks = map[impact.Action]span{
	impact.Prune: {"-", bad}, impact.Keep: {"=", plain}, impact.Update: {"~", waiting}, impact.Create: {"+", good},
}

func resourceChanges(terminal Terminal, result *check.Result) string {
	var out strings.Builder
	for i, same := range foldResources(result.Manifests) {
		if i == 0 {
			out.WriteString(terminal.paint(span{"Resources changed since " + result.Base, strong}) + "\n")
		}
		symbol := resourceMarks[same.Action]
		out.WriteString(list(span{symbol.text + " " + string(same.Action) + " " + same.title, symbol.tone}, same.details).render(terminal))
		writeDiff(&out, terminal, same.Diff)
	}
	return out.String()
}

func resourceCounts(manifests *check.Manifests) string {
	if manifests == nil || len(manifests.Changes) == 0 {
		return ""
	}
	n := map[impact.Action]int{}
	for _, change := range manifests.Changes {
		n[change.Action]++
	}
	return "resources: " + join(", ", some(n[impact.Prune], "to prune"), some(n[impact.Keep], "left behind"),
		some(n[impact.Update], "to update"), some(n[impact.Create], "to create"))
}

// manifestRemarks say what the comparison of manifests leaves open.
func manifestRemarks(manifests *check.Manifests) (remarks []remark) {
	if manifests == nil {
		return nil
	}
	add := func(label string, notes []impact.Note, list func([]string) string) {
		for _, same := range groupBy(notes, func(note impact.Note) string { return note.Text }) {
			names := mapSlice(same.items, func(note impact.Note) string { return note.Application })
			remarks = append(remarks, remark{label, list(names) + ": " + same.key})
		}
	}
	add("not compared", manifests.NotCompared, manyNames)
	if files := manifests.Unread; len(files) > 0 {
		remarks = append(remarks, remark{"not compared", fewNames(files) + ": no Application among the inputs reads this"})
	}
	add("random", manifests.Random, fewNames)
	return remarks
}
