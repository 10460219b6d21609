package view

import (
	"encoding/xml"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/internal/check"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// CheckJUnit returns a suite for each set, with a case for each Application and for each finding that is about none.
// What was not checked is skipped. When strict, a warning fails its case.
func CheckJUnit(result *check.Result, strict bool) (string, error) {
	report := junitReport{Name: "appsetstatus check"}
	if len(result.Findings) > 0 {
		findings := slices.Clone(result.Findings)
		for i := range findings { // The cases of Applications do not have these.
			findings[i].Message, findings[i].Applications = findingText(findings[i]), nil
		}
		report.add("files", findingCases(findings, strict))
	}
	for i := range result.Sets {
		set := &result.Sets[i]
		cases := findingCases(set.Findings, strict)
		for n := range set.Applications {
			cases = append(cases, applicationCase(&set.Applications[n], strict))
		}
		report.add(join(" built by ", set.Namespace+"/"+set.Name, set.BuiltBy), cases)
	}
	encoded, err := xml.MarshalIndent(report, "", "  ")
	return xml.Header + string(encoded) + "\n", err
}

func (r *junitReport) add(name string, cases []junitCase) {
	suite := junitSuite{Name: Text(name), Cases: cases}
	for i := range cases {
		cases[i].Class = suite.Name
		for _, counts := range []*junitCounts{&suite.junitCounts, &r.junitCounts} {
			if counts.Tests++; cases[i].Failure != nil {
				counts.Failures++
			} else if cases[i].Skipped != nil {
				counts.Skipped++
			}
		}
	}
	r.Suites = append(r.Suites, suite)
}

func findingCases(findings []check.Finding, strict bool) []junitCase {
	var cases []junitCase
	for _, f := range findings {
		if len(f.Applications) > 0 || f.Stage != "" {
			continue
		}
		c := newCase(f.Place(), f.Location)
		switch f.Severity {
		case check.SeverityError:
			c.Failure = c.message(f.Message, "")
		case check.SeverityWarning:
			c.warn([]string{f.Message}, strict)
		default:
			c.Skipped = &junitMessage{Message: Text(f.Message)}
		}
		cases = append(cases, c)
	}
	return cases
}

func applicationCase(app *check.Application, strict bool) junitCase {
	c := newCase(app.Name, app.Location)
	switch verdict := app.Verdict(); verdict.Status {
	case metav1.ConditionTrue:
	case metav1.ConditionFalse:
		c.Failure = c.message(verdict.Message, verdict.Type+" "+string(verdict.Reason))
	default:
		c.Skipped = &junitMessage{Message: Text(verdict.Message)}
	}
	c.warn(app.Warnings, strict)
	return c
}

func newCase(name string, at check.Location) junitCase {
	return junitCase{Name: Text(name), File: Text(at.File), Line: at.Line}
}

func (c *junitCase) message(text, kind string) *junitMessage {
	place := check.Location{File: c.File, Line: c.Line}.Place()
	return &junitMessage{Message: Text(text), Type: kind, Text: place + ": " + Text(text)}
}

func (c *junitCase) warn(warnings []string, strict bool) {
	if len(warnings) == 0 {
		return
	}
	lines := mapSlice(warnings, func(warning string) string { return "warning: " + Text(warning) })
	if c.Output = strings.Join(lines, "\n"); strict && c.Failure == nil {
		c.Failure, c.Skipped = c.message(warnings[0], "Warning"), nil
	}
}
