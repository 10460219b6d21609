package notify

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

const (
	ledgerMisspelt  = "books: 1 Application fails with MissingParameter at TemplateRendered (ledger)"
	ledgerRendered  = "books: recovered from MissingParameter at TemplateRendered (ledger)"
	ledgerDegraded  = "books: 1 Application fails with Degraded at Ready (ledger)"
	ledgerRecovered = "books: recovered from Degraded at Ready (ledger)"
)

func TestIncidents(t *testing.T) {
	type step struct {
		items []pipeline.Item
		sent  []string
	}
	then := func(items []pipeline.Item, sent ...string) step { return step{items, sent} }
	typo := misspelt("ledger", "books", "a")
	many := func(failing int) (items []pipeline.Item) {
		for i := range 10 {
			if items = append(items, ready(strconv.Itoa(i), "books")); i >= 10-failing {
				items[i] = misspelt(strconv.Itoa(i), "books", "a")
			}
		}
		return items
	}
	for name, steps := range map[string][]step{
		"it breaks again": {
			then(rows(typo, ready("cart", "web")), ledgerMisspelt), then(rows(progressing("ledger", "books")), ledgerRendered), then(rows(typo), ledgerMisspelt),
		},
		"one typo uncovers the next": {then(rows(typo), ledgerMisspelt), then(rows(misspelt("ledger", "books", "b")), ledgerMisspelt)},
		"the cause changes, and changes back": {
			then(rows(typo), ledgerMisspelt), then(rows(degraded("ledger", "books", "")), ledgerDegraded),
			then(rows(typo), ledgerMisspelt), then(rows(ready("ledger", "books")), ledgerRendered),
		},
		"a crash loop": {
			then(rows(degraded("ledger", "books", "restart 1")), ledgerDegraded), then(rows(progressing("ledger", "books"))),
			then(rows(degraded("ledger", "books", "restart 2"))), then(rows(ready("ledger", "books")), ledgerRecovered),
		},
		"two crash loops take turns": {
			then(rows(degraded("ledger", "books", ""), progressing("tax", "books")), ledgerDegraded),
			then(rows(progressing("ledger", "books"), degraded("tax", "books", ""))),
			then(rows(degraded("ledger", "books", ""), progressing("tax", "books"))),
		},
		"many fail and recover by degrees": {
			then(many(6), "books: 6 Applications fail with MissingParameter at TemplateRendered (4, 5, 6)"), then(many(10)), then(many(2)),
			then(many(0), "books: recovered from MissingParameter at TemplateRendered (4, 5, 6)"),
		},
		"the one that was named recovers first": {
			then(rows(typo), ledgerMisspelt), then(rows(typo, misspelt("tax", "books", "a"))),
			then(rows(ready("ledger", "books"), misspelt("tax", "books", "a")), "books: 1 Application fails with MissingParameter at TemplateRendered (tax)"),
		},
		"one of two causes ends": {
			then(rows(misspelt("tax", "books", "a"), degraded("ledger", "books", "")),
				ledgerDegraded, "books: 1 Application fails with MissingParameter at TemplateRendered (tax)"),
			then(rows(ready("tax", "books"), degraded("ledger", "books", ""))),
			then(rows(ready("tax", "books"), ready("ledger", "books")), "books: recovered from MissingParameter at TemplateRendered (tax)"),
		},
		"one team recovers and the other does not": {
			then(rows(typo, degraded("cart", "web", "")), ledgerMisspelt, "web: 1 Application fails with Degraded at Ready (cart)"),
			then(rows(ready("ledger", "books"), degraded("cart", "web", "")), ledgerRendered),
		},
		"the row is removed":       {then(rows(typo), ledgerMisspelt), then(rows(ready("cart", "web")), ledgerRendered)},
		"Git is down for a moment": {then(rows(typo), ledgerMisspelt), then(rows(gitDown())), then(rows(typo))},
		"it goes to another team": {
			then(rows(typo), ledgerMisspelt),
			then(rows(misspelt("ledger", "web", "a")), "web: 1 Application fails with MissingParameter at TemplateRendered (ledger)"),
			then(rows(ready("ledger", "web")), "web: recovered from MissingParameter at TemplateRendered (ledger)"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			for i, step := range steps {
				assert.ElementsMatch(t, step.sent, s.play(step.items...), "step %d", i)
			}
		})
	}
}

func TestAFailureThatMayPassIsToldOnceItStalls(t *testing.T) {
	s := newStory(t)
	unknown := func(name, team string) pipeline.Item {
		return row(name, team, appsetstatus.Ready, appsetstatus.Failed("ComparisonError", ""))
	}
	s.expect(rows(unknown("ledger", "books")))
	assert.Equal(t, s.now.Add(stallAfter).Unix(), s.last.recheckAt.Unix())
	s.expect(rows(ready("ledger", "books")))

	s.expect(rows(unknown("ledger", "books"), ready("cart", "web")))
	s.now = s.now.Add(stallAfter)
	// The other team's has only just begun.
	s.expect(rows(unknown("ledger", "books"), unknown("cart", "web")), "books: 1 Application fails with ComparisonError at Ready (ledger)")
	s.now = s.now.Add(time.Second)
	s.expect(rows(ready("ledger", "books"), ready("cart", "web")), "books: recovered from ComparisonError at Ready (ledger)")
	assert.Empty(t, s.sent)
}

func TestWhoHearsOfARow(t *testing.T) {
	const garbled = ": 1 Application fails with InvalidParameters at ParametersGenerated (ledger)"
	project := func(name string, namespaces ...string) *argo.AppProject {
		return &argo.AppProject{
			ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, Annotations: subscribed("project")}, Spec: argo.ProjectSpec{SourceNamespaces: namespaces},
		}
	}
	ofProject := "project" + ledgerMisspelt[len("books"):]
	unreadable := ungenerated(fileOrigin("ledger"), appsetstatus.ReasonInvalidParameters)
	unreadable.Name = "ledger"

	t.Run("the live Application stands in", func(t *testing.T) {
		s := newStory(t)
		s.set.Annotations = subscribed("platform")
		s.projects["finance"] = project("finance")
		s.own("ledger", subscribed("books")).Spec = []byte(`{"project": "finance"}`)
		s.expect(rows(unreadable), "books"+garbled, "platform"+garbled, "project"+garbled)
	})
	t.Run("but not somebody else's", func(t *testing.T) {
		s := newStory(t)
		s.own("ledger", subscribed("books")).OwnerReferences = nil
		s.expect(rows(unreadable))
	})
	t.Run("nor where the row says whose it is now", func(t *testing.T) {
		s := newStory(t)
		s.own("ledger", map[string]string{"notifications.argoproj.io/subscribe.on-appset-failed.hook": ""})
		s.settings = settingsOf("service.webhook.hook", "url: http://127.0.0.1:1")
		s.expect(rows(misspelt("ledger", "books", "a")), ledgerMisspelt)
	})
	t.Run("a project hears only from the namespaces that it admits", func(t *testing.T) {
		s := newStory(t)
		s.set.Namespace = "tenant"
		s.projects["books"] = project("books", "other")
		s.expect(rows(misspelt("ledger", "books", "a")), ledgerMisspelt)
		s.projects["books"] = project("books", "tenant")
		s.expect(rows(misspelt("ledger", "books", "a"), degraded("cart", "web", "")), ofProject, "web: 1 Application fails with Degraded at Ready (cart)")
	})
	t.Run("a default subscription selects by label", func(t *testing.T) {
		s := newStory(t, "subscriptions", "[{recipients: ['slack:all'], triggers: [on-appset-failed], selector: team=books}]")
		s.expect(rows(degraded("ledger", "books", ""), degraded("cart", "web", "")),
			ledgerDegraded, "all"+ledgerDegraded[len("books"):], "web: 1 Application fails with Degraded at Ready (cart)")
	})
	t.Run("an annotation without a trigger follows the defaults", func(t *testing.T) {
		s := newStory(t, "defaultTriggers", "[on-deployed, on-appset-recovered]")
		s.set.Annotations = map[string]string{"notifications.argoproj.io/subscribe.slack": "a; b", "other": "c"}
		s.expect(rows(unreadable))
		const recovered = ": recovered from InvalidParameters at ParametersGenerated (ledger)"
		s.expect(nil, "a"+recovered, "b"+recovered)
	})
}

func TestAHookThatStallsTheSetIsToldToItsSubscribers(t *testing.T) {
	s := newStory(t)
	s.set.Annotations = subscribed("platform")
	s.adjust = func(status *appsetstatus.Status) {
		*status = status.WithVerdict(appsetstatus.Verdict{Ready: appsetstatus.Failed(appsetstatus.ReasonHookFailed, "no script"), Stalled: true}, s.now)
	}
	s.expect(rows(ready("ledger", "books")), "platform: stalled by HookFailed ()")
	s.adjust = nil
	s.expect(rows(ready("ledger", "books")), "platform: recovered from HookFailed at Ready ()")
}

func TestAMissingConfigMapForgetsNothing(t *testing.T) {
	s, items := newStory(t), rows(misspelt("ledger", "books", "a"))
	s.expect(items, ledgerMisspelt)
	s.settings = &settings{}
	s.expect(items)
	s.settings = settingsOf()
	s.expect(items)
}

func TestAConditionChoosesWhatIsTold(t *testing.T) {
	s := newStory(t, "trigger.on-appset-failed", `[{when: "appset != nil && reason != 'Degraded'"}]`, "trigger.on-appset-recovered", "[]")
	s.expect(rows(degraded("ledger", "books", "")))
	s.expect(rows(ready("ledger", "books")))
	s.expect(rows(misspelt("ledger", "books", "a")), ledgerMisspelt)
	s.expect(rows(ready("ledger", "books")), ledgerRendered)
}

func TestMistakesInSubscriptionsAreNamed(t *testing.T) {
	const prefix = "notifications.argoproj.io/"
	for key, test := range map[string][2]string{
		"subscribe.on-appset-failed.slak":     {"a", `argocd-notifications-cm has no service "slak"`},
		"subscribe.on-appset-faild.slack":     {"a", `there is no trigger "on-appset-faild"`},
		"subscribe.on-appset-failed.slack":    {"a\r\nBcc: b", `a recipient for the service "slack" is malformed`},
		"subscribe.on-appset-failed.newrelic": {"../../v2/users", `a recipient for the service "newrelic" is malformed`},
		"subscriptions":                       {"{", "is not a YAML list"},
	} {
		s := newStory(t, "service.newrelic", "{apiKey: $token, apiURL: 'http://127.0.0.1:1'}")
		s.set.Annotations = map[string]string{prefix + key: test[0]}
		s.expect(rows(ungenerated("generators[0].list", appsetstatus.ReasonInvalidGenerator)))
		if assert.Len(t, s.last.problems, 1, key) {
			assert.Contains(t, s.last.problems[0], test[1])
		}
	}
}

func TestRecipientsAndTheRecordAreBounded(t *testing.T) {
	s := newStory(t)
	var items []pipeline.Item
	for i := range 2 * maxRecipientsOfSet {
		items = append(items, misspelt(fmt.Sprintf("%0250d", i), "team-"+strconv.Itoa(i), "a"))
	}
	assert.Len(t, s.play(items...), maxRecipientsOfSet)
	assert.Len(t, s.last.problems, 1)
	assert.LessOrEqual(t, len(s.sent.encode()), maxRecordBytes)
	s.expect(items)
}

func FuzzRecord(f *testing.F) {
	f.Add(`{"on-appset-failed slack:books": {"failures": [{"stage": "Ready", "examples": [{"name": "ledger"}]}], "triggers": 3}}`)
	f.Add(`{"on-appset-failed gone:": {"triggers": 255}, "on-appset-rolled-out slack:books": null, "commit x": {"state": "failure"}}`)
	f.Add(`[`)
	f.Fuzz(func(t *testing.T, encoded string) {
		s := newStory(t)
		s.sent = decodeRecord(encoded)
		s.play(degraded("ledger", "books", ""), gitDown())
		s.play(ready("ledger", "books"))
	})
}

func TestAnAlertIsRepeatedUntilItIsResolved(t *testing.T) {
	s := newStory(t, "service.alertmanager", "targets: ['127.0.0.1:1']", "trigger.on-appset-recovered", "[{when: 'false'}]")
	s.set.Annotations = onFailure("alertmanager")
	s.expect(rows(degraded("ledger", "", "")), "books: 1 Application fails with Degraded at Ready (ledger)", ": 1 Application fails with Degraded at Ready (ledger)")
	s.expect(rows(progressing("ledger", "")))
	if assert.Len(t, s.last.changes, 1) {
		assert.Equal(t, "alertmanager:books on-appset-failed", s.last.changes[0].notice.to.String()+" "+s.last.changes[0].notice.trigger.String())
	}
	s.expect(rows(ready("ledger", "")), "books: recovered from Degraded at Ready (ledger)")
	assert.Empty(t, s.last.changes)
}
