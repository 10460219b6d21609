package main

import (
	"fmt"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
)

// The extension has no server to ask for a verdict. So this file asks the Go code about a set with each combination of
// facts, and writes the answers as a decision tree. The tests hold that against the Go code's answers for real statuses.

// The values of the set that is asked about. They become variables in the answers.
const (
	generation        = 1001
	entriesGeneration = 1002
	observedText      = "<observed>"
	stalledText       = "<stalled>"
	readyText         = "<ready>"
)

type fact struct {
	name string
	// give makes it true of a set. It runs after that of each earlier fact.
	give func(*sets.Set)
}

func withCondition(conditionType string, status metav1.ConditionStatus, message string) func(*sets.Set) {
	return func(s *sets.Set) {
		s.Status.RemoveCondition(conditionType)
		s.Status.Conditions = append(s.Status.Conditions, appsetstatus.Condition{Type: conditionType, Status: status, Message: message})
	}
}

var facts = []fact{
	{"deleting", func(s *sets.Set) { s.DeletionTimestamp = &metav1.Time{} }},
	{"observed", withCondition(appsetstatus.ConditionObserved, metav1.ConditionTrue, observedText)},
	{"observedAsItIs", func(s *sets.Set) {
		if appsetstatus.FindCondition(s.Status.Conditions, appsetstatus.ConditionObserved).Status != "" {
			withCondition(appsetstatus.ConditionObserved, metav1.ConditionTrue, appsetstatus.ObservedMessage(generation, ""))(s)
		}
	}},
	{"refreshing", func(s *sets.Set) { s.Annotations = map[string]string{sets.AnnotationRefresh: "true"} }},
	{"compared", func(s *sets.Set) { s.Status.Comparison = &appsetstatus.Comparison{} }},
	{"renderingFailed", withCondition(string(appsetstatus.TemplateRendered), metav1.ConditionFalse, "")},
	{"hasEntries", func(s *sets.Set) { s.Status.ObservedGeneration = entriesGeneration }},
	{"entriesCurrent", func(s *sets.Set) {
		if s.HasEntries() {
			s.Status.ObservedGeneration = generation
		}
	}},
	{"reportsForbidden", func(s *sets.Set) { s.ReportsForbidden = true }},
	{"entriesOmitted", func(s *sets.Set) { s.Status.Summary.Omitted = 1 }},
	{"stalled", withCondition(appsetstatus.ConditionStalled, metav1.ConditionTrue, stalledText)},
	{"ready", withCondition(string(appsetstatus.Ready), metav1.ConditionTrue, readyText)},
	{"holdsDeletions", func(s *sets.Set) { s.Status.HeldDeletions = &appsetstatus.HeldDeletions{} }},
	{"hasDigest", func(s *sets.Set) {
		if held := s.Status.HeldDeletions; held != nil {
			held.Digest = "digest"
		}
	}},
}

var variables = strings.NewReplacer(
	"the set is at "+appsetstatus.ObservedMessage(generation, ""), "the set is at ${words.wanted}",
	fmt.Sprint(generation), "${words.generation}", fmt.Sprint(entriesGeneration), "${words.entriesGeneration}",
	observedText, "${words.observed}", stalledText, "${words.stalled}", readyText, "${words.ready}",
)

var onlyVariable = regexp.MustCompile(`^\$\{([\w.]+)\}$`)

// template returns a text as an expression in TypeScript.
func template(text string) string {
	text = variables.Replace(text)
	if variable := onlyVariable.FindStringSubmatch(text); variable != nil {
		return variable[1]
	}
	return "`" + text + "`"
}

func rules() string {
	text := "import type { Verdict } from \"./types\";\n\nexport interface Facts {\n"
	for _, fact := range facts {
		text += "  " + fact.name + ": boolean;\n"
	}
	text += "}\n\nexport type Words = Record<\"observed\" | \"wanted\" | \"generation\" | \"entriesGeneration\" | \"stalled\" | \"ready\", string>;\n"
	return text +
		function("recordedVerdict(facts: Facts, words: Words): Verdict", func(set *sets.Set) string {
			phase, message := set.RecordedVerdict()
			return fmt.Sprintf("{ phase: %q, message: %s }", phase, template(message))
		}) +
		function("managed(facts: Facts): boolean", func(set *sets.Set) string { return fmt.Sprint(webui.RulesOf(set).Managed) }) +
		function("approveRefusal(facts: Facts, words: Words): string", func(set *sets.Set) string { return template(webui.RulesOf(set).ApproveRefusal) }) +
		function("confirmRefusal(facts: Facts, words: Words): string", func(set *sets.Set) string { return template(webui.RulesOf(set).ConfirmRefusal) })
}

func function(signature string, answer func(*sets.Set) string) string {
	return "\nexport function " + signature + " {\n" + indent(decide(nil, facts, answer)) + "}\n"
}

// decide returns the statements for a set of which some facts are true and others still open. It leaves out each
// question whose answer makes no difference.
func decide(given, open []fact, answer func(*sets.Set) string) string {
	if len(open) == 0 {
		set := &sets.Set{ObjectMeta: metav1.ObjectMeta{Generation: generation}}
		withCondition(string(appsetstatus.Ready), metav1.ConditionUnknown, readyText)(set)
		for _, fact := range given {
			fact.give(set)
		}
		return "return " + answer(set) + ";\n"
	}
	yes := decide(append(given[:len(given):len(given)], open[0]), open[1:], answer)
	no := decide(given, open[1:], answer)
	question := "facts." + open[0].name
	if yes == no {
		return yes
	}
	if len(no) < len(yes) {
		question, yes, no = "!"+question, no, yes
	}
	if strings.Count(yes, "\n") == 1 {
		return "if (" + question + ") " + yes + no
	}
	return "if (" + question + ") {\n" + indent(yes) + "}\n" + no
}

func indent(lines string) (indented string) {
	for line := range strings.Lines(lines) {
		indented += "  " + line
	}
	return indented
}
