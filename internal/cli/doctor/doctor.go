// Package doctor says whether an installation works, and what to do. [Gather] reads the cluster and writes nothing;
// [Facts.Diagnose] is a pure function of what it read. What could not be read is never taken to be in order.
package doctor

import (
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// Level is how a finding counts.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
	// NotChecked is for what could not be seen.
	NotChecked Level = "not checked"
)

// Finding is one answer of a check.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

// Report has at least one finding of each check.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Count returns the number of findings of a level.
func (r Report) Count(level Level) (count int) {
	for _, finding := range r.Findings {
		if finding.Level == level {
			count++
		}
	}
	return count
}

// Diagnose runs every check.
func (f *Facts) Diagnose() (report Report) {
	for _, check := range []struct {
		name string
		run  func() []Finding
	}{
		{"Argo CD", f.checkVersion},
		{"Controller", f.checkController},
		{"Settings", f.checkSettings},
		{"CRDs", f.checkCRDs},
		{"Health script", f.checkScript},
		{"Self-heal", f.checkSelfHeal},
		{"Operator", f.checkOperator},
		{"Sets", f.checkSets},
		{"Sources", f.checkSources},
		{"Parents", f.checkParents},
		{"Automated sync", f.checkHeldSyncs},
	} {
		for _, finding := range check.run() {
			finding.Check = check.name
			report.Findings = append(report.Findings, finding)
		}
	}
	return report
}

func finding(level Level, format string, args ...any) Finding {
	return Finding{Level: level, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) withRemedy(format string, args ...any) Finding {
	f.Remedy = fmt.Sprintf(format, args...)
	return f
}

func one(f Finding) []Finding { return []Finding{f} }

// notCheckedOnError returns a finding for the first error, or nil if there is none.
func notCheckedOnError(errs ...error) []Finding {
	for _, err := range errs {
		if err != nil {
			return one(finding(NotChecked, "%v", err))
		}
	}
	return nil
}

// orOK returns the findings, or else one that says OK.
func orOK(findings []Finding, format string, args ...any) []Finding {
	if len(findings) > 0 {
		return findings
	}
	return one(finding(OK, format, args...))
}

// some names the first few, and counts the rest.
func some(names []string) string { return phrase.Few(slices.Sorted(slices.Values(names)), len(names)) }
