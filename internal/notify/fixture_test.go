package notify

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

const (
	stallAfter = 2 * time.Minute
	token      = "xoxb-not-a-real-token"
)

// settingsOf defines the service slack, and whatever the pairs of keys and values do.
func settingsOf(pairs ...string) *settings {
	data := map[string]string{"service.slack": "{token: $token, apiURL: 'http://127.0.0.1:1/'}"}
	for i := 0; i < len(pairs); i += 2 {
		data[pairs[i]] = pairs[i+1]
	}
	return parseSettings(&corev1.ConfigMap{Data: data}, &corev1.Secret{Data: map[string][]byte{"token": []byte(token)}}, "")
}

// subscribed returns the annotations of a Slack channel that hears of everything.
func subscribed(channel string) map[string]string {
	annotations := map[string]string{}
	for _, name := range triggerNames {
		annotations["notifications.argoproj.io/subscribe."+name+".slack"] = channel
	}
	return annotations
}

func fileOrigin(name string) string { return "generators[0].git.files[" + name + ".yaml]" }

// row is an Application whose team subscribes in the template, and what explains its entry.
func row(name, team string, stage appsetstatus.Stage, state appsetstatus.State) pipeline.Item {
	item := pipeline.Item{Outcome: appsetstatus.Outcome{Name: name, Origin: fileOrigin(name)}}
	item.Record(stage, state)
	if item.State(appsetstatus.TemplateRendered).IsTrue() {
		item.Rendered = &argo.Application{ObjectMeta: metav1.ObjectMeta{Annotations: subscribed(team), Labels: map[string]string{"team": team}}}
		item.Placement.Project = team
	} else {
		item.Salvaged = &apptemplate.Salvaged{Subscriptions: subscribed(team), Project: team}
	}
	return item
}

func ready(name, team string) pipeline.Item {
	return row(name, team, appsetstatus.Ready, appsetstatus.Passed(appsetstatus.ReasonReady, ""))
}

func progressing(name, team string) pipeline.Item {
	return row(name, team, appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonProgressing, ""))
}

func degraded(name, team, message string) pipeline.Item {
	return row(name, team, appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonDegraded, message))
}

func misspelt(name, team, key string) pipeline.Item {
	return row(name, team, appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonMissingParameter, "no parameter "+key))
}

func ungenerated(origin string, reason appsetstatus.Reason) pipeline.Item {
	item := pipeline.Item{Outcome: appsetstatus.Outcome{Origin: origin}}
	item.Record(appsetstatus.ParametersGenerated, appsetstatus.Failed(reason, "no rows"))
	return item
}

func gitDown() pipeline.Item {
	return ungenerated("generators[0].git", appsetstatus.ReasonSourceUnavailable)
}

// story plays statuses to decide, and delivers everything. The record is stored and read again at each step.
type story struct {
	t *testing.T
	decisionInput
	// adjust, unless nil, changes each status.
	adjust     func(*appsetstatus.Status)
	live       map[string]*argo.Application
	projects   map[string]*argo.AppProject
	commits    []generate.Commit
	last       decision
	lastStatus scm.CommitStatus
}

func newStory(t *testing.T, settings ...string) *story {
	s := &story{t: t, live: map[string]*argo.Application{}, projects: map[string]*argo.AppProject{}}
	s.decisionInput = decisionInput{
		snapshot: snapshot{set: &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop", UID: "1"}}, status: &appsetstatus.Status{}},
		settings: settingsOf(settings...), sent: record{}, now: time.Unix(1_000_000, 0), stallAfter: stallAfter,
		application: func(name string) *argo.Application { return s.live[name] },
		project:     func(name string) *argo.AppProject { return s.projects[name] },
	}
	return s
}

func (s *story) own(name string, annotations map[string]string) *argo.Application {
	s.live[name] = &argo.Application{ObjectMeta: metav1.ObjectMeta{
		Namespace: s.set.Namespace, Name: name, Annotations: annotations, OwnerReferences: []metav1.OwnerReference{s.set.OwnerReference()},
	}}
	return s.live[name]
}

// play returns "RECIPIENT: HEADLINE (NAMES)" for each message, and "SHA STATE: DESCRIPTION" for each commit status.
func (s *story) play(items ...pipeline.Item) (sent []string) {
	outcomes := make([]appsetstatus.Outcome, len(items))
	s.desired = &pipeline.Desired{Commits: s.commits}
	for i := range items {
		outcomes[i] = items[i].Outcome
		s.desired.Items = append(s.desired.Items, &items[i])
	}
	s.status = new(appsetstatus.Compute(appsetstatus.Input{Outcomes: outcomes, Previous: *s.status, Now: s.now, StallAfter: stallAfter}))
	if s.adjust != nil {
		s.adjust(s.status)
	}
	for range 20 {
		s.last = decide(s.decisionInput)
		changes := slices.DeleteFunc(slices.Clone(s.last.changes), func(c change) bool { return c.repeat })
		if len(changes) == 0 {
			return sent
		}
		for _, c := range changes {
			if c.commit != nil && c.commit.status.SHA == "" {
				c.next, c.commit = &recordEntry{DefaultBranch: "trunk"}, nil
			}
			s.sent.set(c.key, c.next)
			if n := c.notice; n != nil {
				var names []string
				for _, app := range n.applications {
					names = append(names, app.Name)
				}
				sent = append(sent, n.to.Recipient+": "+n.headline(string(n.reason))+" ("+strings.Join(names, ", ")+")")
			} else if c.commit != nil {
				s.lastStatus = c.commit.status
				sent = append(sent, s.lastStatus.SHA+" "+string(s.lastStatus.State)+": "+s.lastStatus.WithDetails().Description)
			}
		}
		s.sent = decodeRecord(s.sent.encode())
	}
	require.FailNow(s.t, "it never comes to rest", "%v", sent)
	return nil
}

// expect plays a status, and checks that exactly these things are told.
func (s *story) expect(items []pipeline.Item, want ...string) {
	s.t.Helper()
	require.ElementsMatch(s.t, want, s.play(items...))
}

func rows(items ...pipeline.Item) []pipeline.Item { return items }
