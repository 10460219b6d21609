// Package doctor says whether an installation works, and what to do. [Gather] reads the cluster and writes nothing;
// [Facts.Diagnose] is a pure function of what it read. What could not be read is never taken to be in order.
package doctor

import (
	"cmp"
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
		// unread is the first error among the facts that the check needs.
		unread error
	}{
		{"Argo CD", f.checkVersion, nil},
		{"Controller", f.checkController, cmp.Or(f.activity.err, f.deployments.err)},
		{"Settings", f.checkSettings, cmp.Or(f.settings.err, f.surroundings.err)},
		{"CRDs", f.checkCRDs, cmp.Or(f.crds.err, f.activity.err)},
		{"Health script", f.checkScript, cmp.Or(f.argoCM.err, f.activity.err)},
		{"Self-heal", f.checkSelfHeal, cmp.Or(f.applications.err, f.deployments.err, f.argoCM.err, f.crds.err, f.activity.err, f.scopeError())},
		{"Operator", f.checkOperator, cmp.Or(f.operator.err, f.argoCM.err, f.activity.err)},
		{"Sets", f.checkSets, cmp.Or(f.sets.err, f.activity.err)},
		{"Sources", f.checkSources, f.sets.err},
		{"Parents", f.checkParents, cmp.Or(f.applications.err, f.argoCM.err, f.activity.err, f.scopeError())},
		{"Automated sync", f.checkHeldSyncs, cmp.Or(f.applications.err, f.activity.err, f.scopeError())},
	} {
		findings := notCheckedOnError(check.unread)
		if findings == nil {
			findings = check.run()
		}
		for _, finding := range findings {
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

// notCheckedOnError returns a finding for an error, or nil if there is none.
func notCheckedOnError(err error) []Finding {
	if err == nil {
		return nil
	}
	return one(finding(NotChecked, "%v", err))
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
