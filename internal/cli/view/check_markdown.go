package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
)

// maxMarkdownBytes keeps the report within the 65,536 characters of a comment on GitHub.
const maxMarkdownBytes = 60_000

var backticks = regexp.MustCompile("`+")

// CheckMarkdown returns the result of a check for a comment on a pull request.
func CheckMarkdown(result *check.Result) string {
	var doc markdown
	doc.add("### " + summaryLine(result) + "\n")
	if result.Base != "" {
		doc.add("\n" + strings.Replace(changesLine(result), "Since "+result.Base, "Since "+code(result.Base), 1) + "\n")
	}
	doc.addNotCompared(strings.Join(result.NotCompared, ", "))
	doc.addFindings(result.Findings)
	resources := foldResources(result.Manifests)
	prunes := slices.DeleteFunc(slices.Clone(resources), func(same sameResources) bool { return same.Action != impact.Prune })
	doc.addResources("Pruned resources", prunes)
	for _, remark := range manifestRemarks(result.Manifests) {
		doc.add("\n**" + remark.name + "** " + code(remark.text) + "\n")
	}
	for i := range result.Sets {
		if set := &result.Sets[i]; len(set.Findings)+len(set.Changes)+len(set.NotCompared) > 0 || set.Removed {
			doc.add("\n#### " + join(" built by ", code(setTitle(set)), code(set.BuiltBy)) + "\n")
			doc.addFindings(set.Findings)
			doc.addChanges(set.Changes)
			doc.addNotCompared(fewNames(set.NotCompared))
		}
	}
	doc.addResources("Changed resources", resources[len(prunes):])
	for _, assumption := range result.Assumptions {
		doc.add("\nAssuming that " + code(assumption) + ".\n")
	}
	if doc.full {
		doc.text.WriteString("\n**The report is cut here to fit in a comment.** The text and JSON outputs are whole.\n")
	}
	return doc.text.String()
}

type markdown struct {
	text strings.Builder
	full bool
}

// add takes a part whole or not at all, so that no fence stays open.
func (m *markdown) add(part string) {
	if m.full = m.full || m.text.Len()+len(part) > maxMarkdownBytes; !m.full {
		m.text.WriteString(part)
	}
}

func (m *markdown) addFindings(findings []check.Finding) {
	if len(findings) > 0 {
		m.add("\n| Severity | Where | Applications | Cause | Message |\n|---|---|---|---|---|\n")
	}
	for _, f := range findings {
		m.add(fmt.Sprintf("| %s | %s | %s | %s | %s |\n", f.Severity, cell(f.Place()), cell(fewNames(f.Applications)), findingCause(f), cell(f.Message)))
	}
}

func (m *markdown) addChanges(changes []check.Change) {
	for _, same := range foldChanges(changes) {
		m.add("\n" + join(": ", fmt.Sprintf("**%s** %s", same.Action, code(manyNames(same.names))), code(same.Why)) + "\n" + fencedDiff(same.Diff))
	}
}

func (m *markdown) addResources(title string, folded []sameResources) {
	if len(folded) > 0 {
		m.add("\n#### " + title + "\n")
	}
	for _, same := range folded {
		part := fmt.Sprintf("\n**%s** %s\n", same.Action, code(same.title))
		for _, detail := range same.details {
			part += "- " + code(detail) + "\n"
		}
		m.add(part + fencedDiff(same.Diff))
	}
}

// fencedDiff cuts a long diff, which would otherwise push all that follows out of the comment.
func fencedDiff(diff string) string {
	const maxLines = 200
	if diff == "" {
		return ""
	}
	if lines := slices.Collect(strings.Lines(diff)); len(lines) > maxLines {
		diff = strings.Join(lines[:maxLines], "") + fmt.Sprintf("@@ %s more, which the text output has @@\n", Count(len(lines)-maxLines, "line"))
	}
	fence := fenceFor(diff, 3)
	return "\n" + fence + "diff\n" + Lines(diff) + fence + "\n"
}

func (m *markdown) addNotCompared(names string) {
	if names != "" {
		m.add("\n**not compared** " + code(names) + "\n")
	}
}

// code is the one place in Markdown where text makes no link, mention, emoji or HTML.
func code(text string) string {
	if text = Text(text); text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 || text != strings.TrimSpace(text) {
		text = " " + text + " "
	}
	return fence + text + fence
}

// pipes matches a pipe with the backslashes before it. Some parsers let two of those cancel out and end the cell.
var pipes = regexp.MustCompile(`\\*\|`)

func cell(text string) string {
	return pipes.ReplaceAllStringFunc(code(text), func(found string) string { return strings.Repeat(`\`, 2*len(found)-1) + "|" })
}

func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
