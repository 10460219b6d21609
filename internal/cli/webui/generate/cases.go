package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/cli/webui"
)

const caseCount = 40

// testCase is a set as it is stored, with what the Go code makes of it.
type testCase struct {
	Set     storedSet      `json:"set"`
	Reports []storedReport `json:"reports"`

	Verdict webui.Verdict `json:"verdict"`
	Rules   webui.Rules   `json:"rules"`
	// Entries has the name, stage and reason of each, in order.
	Entries []string               `json:"entries"`
	Holders map[string]view.Holder `json:"holders"`
	Digest  string                 `json:"digest"`
}

type storedSet struct {
	Metadata metav1.ObjectMeta   `json:"metadata"`
	Status   appsetstatus.Status `json:"status"`
}

type storedReport struct {
	Status *appsetstatus.Status `json:"status,omitempty"`
	Shard  *appsetstatus.Shard  `json:"shard,omitempty"`
}

func cases() string {
	text := "import type { Case, RemedyCase } from \"../cases\";\n\nexport const cases: Case[] = [\n"
	for seed := range uint64(caseCount) {
		text += "  " + literal(newCase(rand.New(rand.NewPCG(seed, 0))), "") + ",\n"
	}
	text += "];\n\nexport const remedyCases: RemedyCase[] = [\n"
	for _, reason := range []appsetstatus.Reason{appsetstatus.ReasonSoaking, "ComparisonError", appsetstatus.ReasonReady, "constructor"} {
		for _, name := range []string{"web.eu-1", "a; rm", "a..b", "$&"} {
			text += "  " + literal([]string{string(reason), name, reason.RemedyFor("argocd", "shop", name)}, "") + ",\n"
		}
	}
	return text + "];\n"
}

func newCase(random *rand.Rand) testCase {
	status := newStatus(random)
	stored := storedSet{Metadata: metav1.ObjectMeta{Namespace: "argocd", Name: "shop", UID: "1", Generation: 2}, Status: status}
	reports := []storedReport{}
	switch random.IntN(10) {
	case 0:
		stored.Metadata.Generation++
	case 1:
		stored.Metadata.Annotations = map[string]string{appsetstatus.AnnotationRevision: "v2"}
	case 2:
		stored.Metadata.Annotations = map[string]string{sets.AnnotationRefresh: ""}
	case 3:
		stored.Metadata.DeletionTimestamp = new(metav1.Unix(1, 0))
	}
	switch random.IntN(8) {
	case 0:
		stored.Status = appsetstatus.Status{Conditions: status.Conditions}
	case 1, 2:
		status.Comparison = &appsetstatus.Comparison{}
		stored.Status = appsetstatus.Status{Conditions: status.Conditions}
		reports = append(reports, storedReport{Status: &status})
	case 3, 4:
		var shards []appsetstatus.Shard
		stored.Status, shards = status.Fit(600)
		for i := range shards[random.IntN(min(2, len(shards)+1)):] {
			reports = append(reports, storedReport{Shard: &shards[i]})
		}
	}
	return answer(stored, reports)
}

func answer(stored storedSet, reports []storedReport) testCase {
	var objects []appsetstatus.ApplicationSetReport
	for _, report := range reports {
		objects = append(objects, appsetstatus.ApplicationSetReport{Status: report.Status, Shard: report.Shard})
	}
	set := &sets.Set{ObjectMeta: stored.Metadata, Status: appsetstatus.Assemble(stored.Status, objects)}
	result := testCase{Set: stored, Reports: reports, Rules: webui.RulesOf(set), Holders: view.Holders(set), Entries: []string{}}
	result.Verdict.Phase, result.Verdict.Message = set.RecordedVerdict()
	var names []string
	for _, entry := range set.Status.Applications {
		names = append(names, entry.Name)
		cause := view.Explanation(entry)
		result.Entries = append(result.Entries, fmt.Sprint(entry.Name, " ", cause.Type, " ", cause.Reason))
	}
	result.Digest = appsetstatus.DeletionDigest(names)
	return result
}

var stageStates = []struct {
	stage appsetstatus.Stage
	state appsetstatus.State
}{
	{appsetstatus.Ready, appsetstatus.Passed(appsetstatus.ReasonReady, "")},
	{appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonSoaking, "")},
	{appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, "")},
	{appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, "")},
	{appsetstatus.ResourcesApplied, appsetstatus.Passed(appsetstatus.ReasonRetainedByPolicy, "")},
	{appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonDegraded, "")},
	{appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonMissingParameter, "")},
}

func newStatus(random *rand.Rand) appsetstatus.Status {
	worst := random.IntN(len(stageStates))
	outcomes := make([]appsetstatus.Outcome, 4)
	for i := range outcomes {
		outcome := &outcomes[i]
		outcome.Name = fmt.Sprint("app-", i)
		outcome.Rollout = &appsetstatus.Rollout{Wave: new(random.IntN(2)), Lane: fmt.Sprint(i % 2), WaitsFor: fmt.Sprint("app-", random.IntN(8))}
		if random.IntN(6) == 0 {
			outcome.Excused = "away"
		}
		chosen := stageStates[random.IntN(worst+1)]
		outcome.Record(chosen.stage, chosen.state)
	}
	status := appsetstatus.Compute(appsetstatus.Input{Generation: 2, Outcomes: outcomes, Now: time.Unix(1, 0)})
	if digest := random.IntN(4); digest < 2 {
		status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1, Digest: []string{"", "digest"}[digest]}
	}
	return status
}
