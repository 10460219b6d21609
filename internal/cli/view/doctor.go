package view

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/appsetstatus/appsetstatus/internal/cli/doctor"
)

var levelMarks = map[doctor.Level]span{
	doctor.OK: {"✓", good}, doctor.Warning: {"!", waiting}, doctor.Problem: {"✗", bad}, doctor.NotChecked: {"?", waiting},
}

// Doctor shows each finding with its remedy, and then the verdict.
func Doctor(report doctor.Report, terminal Terminal) string {
	width := 0
	for _, finding := range report.Findings {
		width = max(width, ansi.StringWidth(finding.Check))
	}
	indent := strings.Repeat(" ", width+2+columnGap)
	var out strings.Builder
	for _, finding := range report.Findings {
		prefix := fmt.Sprintf("%s %-*s", terminal.paint(levelMarks[finding.Level]), width+columnGap, finding.Check)
		texts := []span{{finding.Message, plain}}
		if finding.Remedy != "" {
			texts = append(texts, span{finding.Remedy, strong})
		}
		for _, text := range texts {
			for _, line := range terminal.wrap(text, len(indent)) {
				out.WriteString(prefix + terminal.paint(line) + "\n")
				prefix = indent
			}
		}
	}
	fmt.Fprintf(&out, "\n%s (✗), %s (!), %d not checked (?).\n",
		Count(report.Count(doctor.Problem), "problem"), Count(report.Count(doctor.Warning), "warning"), report.Count(doctor.NotChecked))
	return out.String()
}
