package check

import (
	"encoding/json"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/check/impact"
)

// ReasonValid is the reason of a ResourcesApplied condition that is True. Nothing was applied, but nothing objects.
const ReasonValid appsetstatus.Reason = "Valid"

// Result is what a check found.
type Result struct {
	Summary Summary `json:"summary"`
	// Assumptions say what was taken for the clusters and the projects.
	Assumptions []string `json:"assumptions,omitempty"`
	// Findings are about files and documents that could not be read as sets, and sources that do not build.
	Findings []Finding `json:"findings,omitempty"`
	Sets     []Set     `json:"sets"`
	// Base is the revision that the changes are counted from, if one was given.
	Base string `json:"base,omitempty"`
	// NotCompared names the files, kustomizations and charts that could not be read whole, now or at the base.
	NotCompared []string `json:"notCompared,omitempty"`
	// Manifests is nil unless there is a base or all were asked for, and with [ManifestsNone].
	Manifests *Manifests `json:"manifests,omitempty"`
}

// What the Applications deploy.
type (
	// Manifests is what rendering them found.
	Manifests = impact.Report
	// ResourceChange is a difference in one resource.
	ResourceChange = impact.Change
)

// Summary counts Applications by verdict, and findings by severity.
type Summary struct {
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	NotChecked int `json:"notChecked"`
	// Rendered counts those among NotChecked that were generated and rendered, but whose project or cluster is unknown.
	Rendered int `json:"rendered"`
	// Errors is not zero if an Application failed, or a file or a set has a fault.
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
}

// Set is the result for one ApplicationSet.
type Set struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Location
	// BuiltBy is the kustomization file or the Chart.yaml that made it, if any.
	BuiltBy string `json:"builtBy,omitempty"`
	// Removed marks a set that only the base has.
	Removed bool `json:"removed,omitempty"`
	// Sources has no commit for a working tree.
	Sources []appsetstatus.Source `json:"sources,omitempty"`
	// Applications has the failed ones first.
	Applications []Application `json:"applications"`
	// Findings has every failure, warning and unknown of the set and its Applications, with equal ones folded.
	Findings []Finding `json:"findings,omitempty"`
	Changes  []Change  `json:"changes,omitempty"`
	// NotCompared names the Applications and origins whose changes are unknown, or has "spec" for the whole set.
	NotCompared []string `json:"notCompared,omitempty"`
}

// Application is the entry that the controller would record. Its Ready condition is never True.
type Application struct {
	appsetstatus.Entry
	// Location is that of the origin: an element, a Git file or a generator.
	Location
	// Manifest is what the controller would write, without the owner reference. It is nil after a failure.
	Manifest json.RawMessage `json:"manifest,omitempty"`
}

// Verdict returns the first of the conditions before Ready that is not True, or else the last of them.
func (a *Application) Verdict() appsetstatus.Condition {
	if cause := a.Cause(); cause.Type != string(appsetstatus.Ready) && cause.Status != metav1.ConditionTrue {
		return cause
	}
	return appsetstatus.FindCondition(a.Conditions, appsetstatus.ResourcesApplied)
}

// Location is a place in a file.
type Location struct {
	File string `json:"file"`
	// Line counts from 1, and is 0 for the file as a whole.
	Line int `json:"line,omitempty"`
}

// Place returns FILE:LINE.
func (l Location) Place() string {
	if l.Line == 0 {
		return l.File
	}
	return l.File + ":" + strconv.Itoa(l.Line)
}

// Severity says how a finding counts.
type Severity string

// The severities.
const (
	SeverityError      Severity = "error"
	SeverityWarning    Severity = "warning"
	SeverityNotChecked Severity = "not checked"
)

// Finding is a message for the author of a file.
type Finding struct {
	Severity Severity `json:"severity"`
	// Location is where a fix most likely belongs.
	Location
	// Stage and Reason are those of a condition, if the finding comes from one.
	Stage   appsetstatus.Stage  `json:"stage,omitempty"`
	Reason  appsetstatus.Reason `json:"reason,omitempty"`
	Message string              `json:"message"`
	// Applications are those that it is about, if any.
	Applications []string `json:"applications,omitempty"`
	// Field is the field of the template that the message names, where Location is an element or a Git file.
	Field Location `json:"field,omitzero"`
}

// Action is what the controller would do to an Application.
type Action string

// The actions.
const (
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	ActionDelete Action = "delete"
	// ActionMove is an Application that takes over the workloads of another.
	ActionMove Action = "move"
	// ActionKeep is an update or a deletion that a policy or a safety rule prevents.
	ActionKeep Action = "keep"
)

// Change is a difference from the base.
type Change struct {
	Name   string `json:"name"`
	Action Action `json:"action"`
	// From is the NAME or SET/NAME that [ActionMove] takes over from.
	From string `json:"from,omitempty"`
	// Why explains [ActionKeep].
	Why string `json:"why,omitempty"`
	// Held marks a deletion that is kept back for now, and may still happen.
	Held bool `json:"held,omitempty"`
	// Diff has the hunks of a unified diff between the two manifests as YAML.
	Diff string `json:"diff,omitempty"`
}

// Deletes reports whether the changes would delete an Application, at once or when its deletion is no longer held.
func (r *Result) Deletes() bool {
	return slices.ContainsFunc(r.Sets, func(set Set) bool {
		mayHaveSome := set.Removed && len(set.NotCompared) > 0
		return mayHaveSome || slices.ContainsFunc(set.Changes, func(change Change) bool { return change.Action == ActionDelete || change.Held })
	})
}

// HasGaps reports whether anything was not checked, or not compared.
func (r *Result) HasGaps() bool {
	hasGap := func(findings []Finding, notCompared []string) bool {
		return len(notCompared) > 0 || slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityNotChecked })
	}
	return r.Manifests.Gaps() > 0 || hasGap(r.Findings, r.NotCompared) || slices.ContainsFunc(r.Sets, func(set Set) bool { return hasGap(set.Findings, set.NotCompared) })
}

func (r *Result) assume(assumptions []string) {
	for _, assumption := range assumptions {
		if !slices.Contains(r.Assumptions, assumption) {
			r.Assumptions = append(r.Assumptions, assumption)
		}
	}
}

func (r *Result) summarize() {
	count := func(findings []Finding) {
		for _, finding := range findings {
			switch finding.Severity {
			case SeverityError:
				r.Summary.Errors++
			case SeverityWarning:
				r.Summary.Warnings++
			}
		}
	}
	count(r.Findings)
	for _, set := range r.Sets {
		count(set.Findings)
		for i := range set.Applications {
			switch set.Applications[i].Verdict().Status {
			case metav1.ConditionTrue:
				r.Summary.Passed++
			case metav1.ConditionFalse:
				r.Summary.Failed++
			default:
				r.Summary.NotChecked++
				if set.Applications[i].Manifest != nil {
					r.Summary.Rendered++
				}
			}
		}
	}
}
