package rollout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/readiness"
)

const mainBranch = `"source":{"repoURL":"https://git.example.com/shop.git"}`

type option func(*Member)

// memberOf is an automated Application that is Synced and Healthy at revision c1, until the options change that.
func memberOf(name string, group int, options ...option) Member {
	m := Member{
		Name: name, Rendered: &argo.Application{ObjectMeta: placed(name, group)}, Live: &argo.Application{ObjectMeta: placed(name, group)},
	}
	m.Live.Status = argo.ApplicationStatus{
		Health: argo.Health{Status: "Healthy"}, Sync: argo.SyncStatus{Status: "Synced", Revision: "c1"},
		ReconciledAt: &metav1.Time{Time: epoch},
	}
	for _, apply := range append([]option{follows(mainBranch), policy(`{"automated":{}}`)}, options...) {
		apply(&m)
	}
	m.Ready = cmp.Or(m.Ready, readiness.Rule{}.Judge(m.Live))
	return m
}

func follows(sources string) option {
	return func(m *Member) {
		m.Live.Spec = []byte("{" + sources + "}")
		m.Live.Status.Sync.ComparedTo = m.Live.Spec
	}
}

func policy(text string) option {
	return func(m *Member) { m.Rendered.Spec = []byte(`{"syncPolicy":` + text + `}`) }
}
func at(revision string) option { return func(m *Member) { m.Live.Status.Sync.Revision = revision } }
func health(code string) option { return func(m *Member) { m.Live.Status.Health.Status = code } }
func changed(m *Member)         { m.Live.Status.Sync.Status = "OutOfSync" }
func absent(m *Member)          { m.Live = nil }
func outdated(m *Member)        { m.Outdated = true }
func invalid(m *Member)         { m.Failed = true }
func unrendered(m *Member)      { m.Rendered, m.Failed = nil, true }
func uncompared(m *Member)      { m.Live.Status.Sync.ComparedTo = nil }
func queued(m *Member)          { m.Live.Operation = []byte(`{"sync":{}}`) }
func hookPasses(m *Member)      { m.Ready = appsetstatus.Passed(appsetstatus.ReasonReady, "") }
func emptied(m *Member)         { m.PrunesEverything = true }

var stillAutomated = follows(mainBranch + `,"syncPolicy":{"automated":{}}`)

func syncedAt(revision string, ago time.Duration) option {
	return func(m *Member) {
		m.Live.Status.OperationState = &argo.OperationState{
			Phase: "Succeeded", FinishedAt: &metav1.Time{Time: epoch.Add(-ago)}, SyncResult: &argo.SyncResult{Revision: revision},
		}
	}
}

// actions is a decision in few words: what is held, refreshed, synced, waiting and flagged.
func actions(in Input, decision Decision) string {
	var words []string
	for i, d := range decision.Members {
		for action, taken := range map[string]bool{
			"hold": d.HoldWrite, "refresh": d.Refresh, "sync": d.Operation != nil,
			"wait": d.Waiting.Reason == appsetstatus.ReasonWaitingForWave, "warn": len(d.Warnings) > 0,
		} {
			if taken {
				words = append(words, in.Members[i].Name+":"+action)
			}
		}
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func TestDecisions(t *testing.T) {
	m, steps := memberOf, rollingSync(t, "null", "2", "0")
	chart := follows(`"source":{"repoURL":"https://charts.example.com","chart":"db","targetRevision":"1.2.3"}`)
	type set = []Member
	tests := map[string]struct {
		members       set
		want, message string
	}{
		"steps are created at once": {set{m("a", 1, absent), m("b", 2, absent)}, "b:wait", "waits for step 1: a (not created)"},
		"many blockers": {set{m("d", 1, absent), m("c", 1, health("Degraded")), m("b", 1, queued), m("a", 1, invalid), m("e", 2, changed)},
			"e:wait", "waits for step 1: a (failed), b (Progressing), c (Degraded) and more"},
		"a ready Application does not wait":  {set{m("a", 1, health("Degraded")), m("b", 2)}, "", ""},
		"stale health opens nothing":         {set{m("a", 1, uncompared, hookPasses), m("b", 2, changed)}, "b:wait", ""},
		"nor does health from before a sync": {set{m("a", 1, syncedAt("c1", -time.Second), hookPasses), m("b", 2, changed)}, "b:wait", ""},
		"nor perhaps from before a sync": {set{m("a", 1, changed, syncedAt("c1", 0), hookPasses), m("b", 2, changed)},
			"a:refresh b:wait", ""},
		"a hook may accept drift": {set{m("a", 1, changed, syncedAt("c1", time.Minute), hookPasses), m("b", 2, changed)}, "b:sync", ""},
		"but not a sync to come":  {set{m("a", 1, changed, hookPasses), m("b", 2, changed)}, "a:sync b:wait", ""},
		"nor one that is refused": {
			set{m("a", 1, changed, emptied, hookPasses, policy(`{"automated":{"prune":true}}`)), m("b", 2, changed)}, "a:warn b:wait", ""},
		"a manual step is synced": {set{m("a", 1, changed, policy(`{}`))}, "a:sync", ""},

		"a failure holds only later groups": {set{m("a", 1, changed), m("b", 1, unrendered), m("c", 2, changed)}, "a:sync c:wait", ""},
		"a late failure holds nobody":       {set{m("a", 1), m("b", 2, changed), m("c", 2, unrendered)}, "b:sync", ""},
		"an unknown step may be 1": {set{m("a", 9, unrendered, absent), m("b", 2, changed)},
			"b:wait", "waits for what failed before its place in the rollout was known: a"},
		"unmatched is only flagged":  {set{m("a", 9, changed), m("b", 8, invalid), m("c", 2, changed)}, "a:warn c:sync", ""},
		"a sync keeps its spec":      {set{m("a", 1, outdated), m("b", 2, outdated, queued)}, "b:hold b:wait", ""},
		"automated goes off at once": {set{m("a", 1, absent), m("b", 2, outdated, stillAutomated)}, "b:wait", ""},
		"unless that is ignored":     {set{m("a", 1, stillAutomated, changed, queued)}, "a:warn", ""},

		"maxUpdate counts what is under way": {set{m("a", 2, health("Progressing")), m("b", 2, changed), m("c", 2, changed)},
			"b:sync c:wait", "waits its turn in step 2, which updates 2 at a time: a, b"},
		"a fix goes to the broken first": {
			set{m("a", 2, changed), m("b", 2, changed, health("Degraded"), syncedAt("c0", time.Minute)), m("c", 2, queued)}, "a:wait b:sync", ""},
		"maxUpdate 0": {set{m("a", 3, changed)}, "a:wait", "waits for a sync by hand, since step 3 has maxUpdate 0"},

		"one repository in two spellings": {
			set{m("a", 1), m("b", 2, changed, follows(`"source":{"repoURL":"https://git.example.com/Shop/","targetRevision":"HEAD"}`))}, "b:sync", ""},
		"a fixed version needs no refresh": {set{m("a", 1, chart, at("1.2.3")), m("b", 2, changed)}, "b:sync", ""},
		"either side may lag":              {set{m("a", 1), m("b", 2, changed, at("c2"))}, "a:refresh b:refresh b:wait", ""},
		"nothing is pruned to the last":    {set{m("a", 1, changed, emptied, policy(`{"automated":{"prune":true}}`))}, "a:warn", ""},
		"unless that is allowed": {
			set{m("a", 1, changed, emptied, policy(`{"automated":{"prune":true,"allowEmpty":true}}`))}, "a:sync", ""},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			in := Input{Members: test.members, Now: epoch.Add(time.Minute), CanUpdate: true}
			decision := steps.Decide(in)
			assert.Equal(t, test.want, actions(in, decision))
			if test.message != "" {
				assert.Equal(t, test.message, decision.Members[len(in.Members)-1].Waiting.Message)
			}

			slices.Reverse(in.Members)
			reversed := steps.Decide(in)
			slices.Reverse(reversed.Members)
			assert.Equal(t, decision, reversed)
		})
	}
}

func TestPolicyWithoutUpdates(t *testing.T) {
	in := Input{Members: []Member{memberOf("a", 1, outdated), memberOf("b", 2, changed)}}
	assert.Equal(t, "b:warn", actions(in, rollingSync(t, "1", "1").Decide(in)))
}

func TestLastingDisagreementHoldsWithoutRefreshing(t *testing.T) {
	steps := rollingSync(t, "1", "1")
	in := Input{Members: []Member{memberOf("a", 1), memberOf("b", 2, changed, at("c2"))}, CanUpdate: true, Now: epoch.Add(250 * time.Millisecond)}
	for i, d := range steps.Decide(in).Members {
		in.Members[i].Previous = d.Rollout
	}
	decision := steps.Decide(in)
	assert.Equal(t, "b:wait", actions(in, decision), "a refresh within the same second would not count")
	assert.Equal(t, 750*time.Millisecond, decision.RequeueAfter)

	for _, m := range in.Members {
		m.Live.Status.ReconciledAt.Time = epoch.Add(time.Second)
	}
	in.Now = epoch.Add(time.Hour)
	decision = steps.Decide(in)
	assert.Equal(t, "b:wait", actions(in, decision))
	assert.Equal(t, "waits to be at the same revision as a (step 1)", decision.Members[1].Waiting.Message)
}

func TestOperation(t *testing.T) {
	twoSources := func(m *Member) {
		m.Live.Status.Sync.Revision, m.Live.Status.Sync.Revisions = "", []string{"c1", "1.2.3"}
	}
	retrying := policy(`{"automated":{"prune":true},"syncOptions":["Validate=false"],"retry":{"limit":-1,"refresh":true}}`)
	tests := map[string]struct {
		member      Member
		retry, sync string
	}{
		"defaults":       {memberOf("b", 1, changed), `{"limit":5}`, `{"revision":"c1"}`},
		"disabled prune": {memberOf("b", 1, changed, policy(`{"automated":{"enabled":false,"prune":true}}`)), `{"limit":5}`, `{"revision":"c1"}`},
		"two sources":    {memberOf("b", 1, changed, twoSources), `{"limit":5}`, `{"revisions":["c1","1.2.3"]}`},
		"first group": {memberOf("b", 1, changed, retrying),
			`{"limit":-1,"refresh":true}`, `{"prune":true,"revision":"c1","syncOptions":["Validate=false"]}`},
		"later group": {memberOf("b", 2, changed, retrying), `{"limit":-1}`, `{"prune":true,"revision":"c1","syncOptions":["Validate=false"]}`},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			decision := rollingSync(t, "1", "1").Decide(Input{Members: []Member{memberOf("a", 1), test.member}, CanUpdate: true})
			got := decode[map[string]json.RawMessage](decision.Members[1].Operation)
			assert.JSONEq(t, `{"username":"applicationset-controller","automated":true}`, string(got["initiatedBy"]))
			assert.Equal(t, "Reason", decode[[]info](got["info"])[0].Name)
			assert.JSONEq(t, test.retry, string(got["retry"]))
			assert.JSONEq(t, test.sync, string(got["sync"]))
		})
	}
}

func TestApplicationStatusListsWhatExists(t *testing.T) {
	in := Input{Members: []Member{memberOf("stray", 9, changed, at("")), memberOf("new", 1, absent), memberOf("done", 1)}, Now: epoch}
	assert.JSONEq(t, `[
		{"application":"done","status":"Healthy","message":"rolled out","step":"1","targetRevisions":["c1"],"lastTransitionTime":"2027-01-15T08:00:00Z"},
		{"application":"stray","status":"Waiting","message":"has a change that is not synced yet","step":"-1","targetRevisions":[],"lastTransitionTime":"2027-01-15T08:00:00Z"}
	]`, string(encode(rollingSync(t, "1").Decide(in).ApplicationStatus)))
	assert.Nil(t, waves(t).Decide(in).ApplicationStatus)
}

func BenchmarkDecide(b *testing.B) {
	settled, rolling := make([]Member, 10_000), make([]Member, 10_000)
	for i := range settled {
		name := fmt.Sprintf("app-%05d", i)
		settled[i], rolling[i] = memberOf(name, 1+i%3, syncedAt("c1", time.Minute)), memberOf(name, 1+i%3, changed)
	}
	for name, strategy := range map[string]Strategy{"off": {}, "waves": waves(b), "RollingSync": rollingSync(b, "10", "10", "10")} {
		for state, members := range map[string][]Member{"settled": settled, "rolling": rolling} {
			b.Run(name+"/"+state, func(b *testing.B) {
				in := Input{Members: members, Now: epoch, CanUpdate: true, Cache: &Cache{}}
				in.Inherited = strategy.Decide(in).ApplicationStatus
				for b.Loop() {
					strategy.Decide(in)
				}
			})
		}
	}
}
