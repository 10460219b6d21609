package view

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check"
)

// checkedStages are those that a check can judge.
const checkedStages = 3

// Check returns the result of a check for a terminal: for each set a table, its findings and its changes.
func Check(result *check.Result, terminal Terminal) string {
	remedies := description{remedied: map[appsetstatus.Reason]bool{}}
	texts := []string{remedies.findings(terminal, result.Findings)}
	for i := range result.Sets {
		set := &result.Sets[i]
		texts = append(texts, checkedSet(terminal, set), remedies.findings(terminal, set.Findings), setChanges(terminal, result.Base, set))
	}
	return paragraphs(append(texts, resourceChanges(terminal, result), checkSummary(result).render(terminal))...)
}

func checkedSet(terminal Terminal, set *check.Set) string {
	head := &node{label: span{setTitle(set) + " (" + set.Place() + ")", strong}}
	head.detail("built by ", set.BuiltBy, faint)
	for _, source := range set.Sources {
		head.detail(source.Origin+": ", sourceRead(source), faint)
	}
	if len(set.Applications) > 0 {
		return head.render(terminal) + fittingTable(terminal, func(compact bool) *table { return checkTable(set.Applications, compact) })
	}
	if len(set.Findings) == 0 && !set.Removed {
		head.detail("", "generates no Applications", waiting)
	}
	return head.render(terminal)
}

// CheckFindings returns only the findings and the summary.
func CheckFindings(result *check.Result, terminal Terminal) string {
	remedies := description{remedied: map[appsetstatus.Reason]bool{}}
	return remedies.findings(terminal, allFindings(result)) + checkSummary(result).render(terminal)
}

func allFindings(result *check.Result) []check.Finding {
	findings := slices.Clone(result.Findings)
	for i := range result.Sets {
		findings = append(findings, result.Sets[i].Findings...)
	}
	return findings
}

func setTitle(set *check.Set) string {
	title := "ApplicationSet " + set.Namespace + "/" + set.Name
	if set.Removed {
		title += " is removed"
	}
	return title
}

func sourceRead(source appsetstatus.Source) string {
	if source.Commit == "" {
		return join(" ", source.URL, source.Revision, "from the working tree")
	}
	return join(" ", source.URL, source.Revision, "at", source.Commit)
}

func checkTable(apps []check.Application, compact bool) *table {
	t := &table{wide: true, columns: []column{
		{header: "NAME"}, {header: "GENERATED"}, {header: "RENDERED"}, {header: "VALID"}, {header: "REASON", hidden: compact}, {header: "FROM"},
	}}
	if compact {
		t.columns[1].header, t.columns[2].header, t.columns[3].header = "GEN", "REN", "VAL"
	}
	for i := range apps {
		app := &apps[i]
		var reason span
		if verdict := app.Verdict(); verdict.Status != metav1.ConditionTrue {
			reason.text = string(verdict.Reason)
		}
		t.add(slices.Concat([]span{{text: app.Name}}, stageCells(app.Entry, compact)[:checkedStages], []span{reason, {text: app.Place()}})...)
	}
	return t
}

var severityTones = map[check.Severity]tone{check.SeverityError: bad, check.SeverityWarning: waiting}

// findings starts each as a compiler would, which editors and terminals make a link of.
func (d description) findings(terminal Terminal, findings []check.Finding) string {
	var out strings.Builder
	for _, finding := range findings {
		label := join(": ", finding.Place(), string(finding.Severity), findingText(finding))
		item := &node{label: span{label, severityTones[finding.Severity]}}
		item.detail("the field is at ", finding.Field.Place(), faint)
		d.addRemedy(item, finding.Reason, "") // No remedy of these stages has a name in it.
		out.WriteString(item.render(terminal))
	}
	return out.String()
}

// findingText is a finding without its place and severity.
func findingText(finding check.Finding) string {
	return join(": ", fewNames(finding.Applications), findingCause(finding), finding.Message)
}

func findingCause(finding check.Finding) string {
	if finding.Severity == check.SeverityNotChecked {
		return ""
	}
	return join(" ", string(finding.Stage), string(finding.Reason))
}

func checkSummary(result *check.Result) *node {
	root := &node{label: span{summaryLine(result), good}}
	switch summary := result.Summary; {
	case summary.Errors > 0:
		root.label.tone = bad
	case summary.Warnings+summary.NotChecked > 0:
		root.label.tone = waiting
	}
	root.detail("", changesLine(result), plain)
	root.detail("not compared: ", strings.Join(result.NotCompared, ", "), waiting)
	for _, remark := range manifestRemarks(result.Manifests) {
		root.detail(remark.name+": ", remark.text, waiting)
	}
	for _, assumption := range result.Assumptions {
		root.detail("assuming that ", assumption, faint)
	}
	return root
}

func summaryLine(result *check.Result) string {
	s, sets := result.Summary, 0
	for i := range result.Sets {
		if !result.Sets[i].Removed {
			sets++
		}
	}
	verdicts := join(", ", some(s.Failed, "failed"), some(s.Passed, "passed"), some(s.Rendered, "rendered"), some(s.NotChecked-s.Rendered, "not checked"))
	line := fmt.Sprintf("%s; %s, %s", join(": ", Count(sets, "ApplicationSet"), verdicts), Count(s.Errors, "error"), Count(s.Warnings, "warning"))
	if m := result.Manifests; m != nil && m.Rendered > 0 {
		line += "; manifests of " + Count(m.Rendered, "Application") + " built"
	}
	return line
}
