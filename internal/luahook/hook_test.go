package luahook

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var (
	ready    = appsetstatus.Passed(appsetstatus.ReasonReady, "")
	starting = appsetstatus.Waiting(appsetstatus.ReasonProgressing, "")
	degraded = appsetstatus.Failed(appsetstatus.ReasonDegraded, "crashing")
	outage   = appsetstatus.Failed("ComparisonError", "Git is down")
)

// group is a number of alike entries. Those without a tier have no Application.
type group struct {
	count int
	tier  string
	stage appsetstatus.Stage
	state appsetstatus.State
}

func live(count int, tier string, state appsetstatus.State) group {
	return group{count, tier, appsetstatus.Ready, state}
}

func fleet(groups ...group) (appsetstatus.Status, map[string]*argo.Application) {
	input := appsetstatus.Input{Generation: 1, Now: time.Unix(1e9, 0), StallAfter: time.Minute}
	apps := map[string]*argo.Application{}
	for _, g := range groups {
		for range g.count {
			outcome := appsetstatus.Outcome{Name: fmt.Sprintf("app-%d", len(input.Outcomes)), Origin: "generators[0]"}
			outcome.Record(g.stage, g.state)
			input.Outcomes = append(input.Outcomes, outcome)
			if g.tier != "" {
				apps[outcome.Name] = application(outcome.Name, g.tier)
			}
		}
	}
	return appsetstatus.Compute(input), apps
}

func application(name, tier string) *argo.Application {
	spec := []byte(`{"source":{"repoURL":"https://git.example.com/shop.git"},"destination":{"name":"production"}}`)
	return &argo.Application{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": tier}},
		Spec:       spec,
		Status: argo.ApplicationStatus{
			Health:     argo.Health{Status: "Healthy"},
			Sync:       argo.SyncStatus{Status: "Synced", Revision: "b2", ComparedTo: spec},
			Conditions: []argo.ApplicationCondition{{Type: "OrphanedResourceWarning"}},
		},
	}
}

func compile(t testing.TB, source string) *Hook {
	t.Helper()
	hook, err := Compile("hooks/health.lua", source)
	require.NoError(t, err)
	return hook
}

func example(t testing.TB, name string) *Hook {
	t.Helper()
	content, err := os.ReadFile("../../examples/hooks/" + name + ".yaml")
	require.NoError(t, err)
	var configMap struct {
		Metadata metav1.ObjectMeta
		Data     map[string]string
	}
	require.NoError(t, yaml.Unmarshal(content, &configMap))
	require.Contains(t, string(content), "health: "+configMap.Metadata.Name+"/health.lua", "the annotation in the comment")
	return compile(t, configMap.Data["health.lua"])
}

func judgeSet(ctx context.Context, hook *Hook, groups ...group) (appsetstatus.State, error) {
	status, apps := fleet(groups...)
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Name: "shop"}, Spec: []byte(`{"goTemplate":true}`)}
	return hook.Set(ctx, set, status, apps)
}

func judgeApplication(ctx context.Context, hook *Hook, state appsetstatus.State) (appsetstatus.State, error) {
	status, apps := fleet(live(1, "critical", state))
	return hook.Application(ctx, apps["app-0"], status.Applications[0])
}

func TestVerdictBecomesAState(t *testing.T) {
	for status, want := range map[string]appsetstatus.State{
		"Healthy":     appsetstatus.Passed(appsetstatus.ReasonReady, "a b"),
		"Degraded":    appsetstatus.Failed(appsetstatus.ReasonDegraded, "a b"),
		"Progressing": appsetstatus.Waiting(appsetstatus.ReasonProgressing, "a b"),
		"Unknown":     appsetstatus.Waiting(appsetstatus.ReasonProgressing, "a b"),
		"Suspended":   appsetstatus.Waiting(appsetstatus.ReasonSuspended, "a b"),
		"Missing":     appsetstatus.Waiting(appsetstatus.ReasonMissing, "a b"),
	} {
		got, err := judgeSet(t.Context(), compile(t, `return {status = "`+status+`", message = "a\nb\255"}`))
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestFaultsNameHookAndLine(t *testing.T) {
	for source, want := range map[string]string{
		"return {":                     ":1: this is not a valid script",
		"local a = 1":                  ": the script must return a table with a status, but returned nothing",
		"\nreturn obj.nothing.here":    ":2: attempt to index a non-table object(nil) with key 'here'",
		"\nwhile true do\nend":         ":2: the script ran for more than 1s",
		"\n\nreturn ('x'):rep(1e10)":   ":3: the script made a string that takes more than 4 MiB of memory",
		"return dofile('health.lua')":  ":1: dofile is not available here",
		"error(('long '):rep(100000))": ":1: long long",
	} {
		hook, err := Compile("hooks/health.lua", source)
		var state appsetstatus.State
		if err == nil {
			state, err = judgeApplication(t.Context(), hook, ready)
		}
		var fault *appsetstatus.Error
		require.ErrorAs(t, err, &fault, source)
		assert.Equal(t, appsetstatus.ReasonHookFailed, fault.Reason)
		assert.True(t, strings.HasPrefix(fault.Message, "hook hooks/health.lua"+want), fault.Message)
		assert.Less(t, len(fault.Message), 5000)
		assert.False(t, state.IsTrue())
	}
}

func TestShutdownIsNotTheHooksFault(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := judgeSet(ctx, compile(t, `return {status = "Healthy"}`))
	assert.Equal(t, context.Canceled, err)
}

func TestWhatHooksSee(t *testing.T) {
	say := func(expression string) *Hook {
		return compile(t, `return {status = "Missing", message = tostring(`+expression+`)}`)
	}
	for expression, want := range map[string]string{
		"obj.metadata.labels.tier": "critical", "obj.spec.destination.name": "production",
		"obj.status.health.status": "Healthy", "obj.status.sync.revision": "b2",
		"obj.status.conditions[1].type": "OrphanedResourceWarning", "obj.status.operationState": "nil",
		"obj.metadata.annotations.absent": "nil", "obj.operation": "nil",
		"entry.conditions[4].reason": "Degraded", "entry.message": "crashing", "entry.origin": "generators[0]",
		"entry.ready": "false", "entry.failed": "true", "entry.current": "true", "entry.verdict.status": "Degraded",
	} {
		got, err := judgeApplication(t.Context(), say(expression), degraded)
		require.NoError(t, err, expression)
		assert.Equal(t, want, got.Message, expression)
	}
	for expression, want := range map[string]string{
		"obj.metadata.name": "shop", "obj.spec.goTemplate": "true",
		"obj.status.summary.total": "3", "obj.status.summary.progressing": "0", "#obj.status.applications": "3",
		"obj.status.failures[1].examples[1]": "app-2", "obj.status.conditions[1].type": "Observed",
		"obj.status.applications[1].exists": "false", "obj.status.applications[1].labels.tier": "nil",
		"obj.status.applications[2].labels.tier": "batch", "obj.status.applications[2].health": "Healthy",
		"obj.status.applications[2].sync": "Synced",
	} {
		got, err := judgeSet(t.Context(), say(expression), live(2, "batch", ready), live(1, "", degraded))
		require.NoError(t, err, expression)
		assert.Equal(t, want, got.Message, expression)
	}
}

func TestSetExamples(t *testing.T) {
	const healthy, waits, fails = metav1.ConditionTrue, metav1.ConditionUnknown, metav1.ConditionFalse
	noGenerator := group{1, "", appsetstatus.ParametersGenerated, appsetstatus.Failed(appsetstatus.ReasonUnauthorized, "refused")}
	for name, test := range map[string]struct {
		groups                []group
		mostlyReady, critical metav1.ConditionStatus
	}{
		"empty":                  {nil, healthy, healthy},
		"5% fail":                {[]group{live(19, "critical", ready), live(1, "batch", degraded)}, healthy, healthy},
		"10% fail":               {[]group{live(18, "critical", ready), live(2, "batch", degraded)}, fails, healthy},
		"a critical one fails":   {[]group{live(19, "batch", ready), live(1, "critical", degraded)}, healthy, fails},
		"a critical one starts":  {[]group{live(18, "batch", ready), live(1, "batch", degraded), live(1, "critical", starting)}, waits, waits},
		"passing outage":         {[]group{live(20, "critical", outage)}, waits, waits},
		"a generator is refused": {[]group{live(99, "critical", ready), noGenerator}, fails, fails},
		"10,000 entries":         {[]group{live(9500, "critical", ready), live(500, "batch", starting)}, healthy, healthy},
	} {
		t.Run(name, func(t *testing.T) {
			for hook, want := range map[string]metav1.ConditionStatus{"mostly-ready": test.mostlyReady, "critical-only": test.critical} {
				got, err := judgeSet(t.Context(), example(t, hook), test.groups...)
				require.NoError(t, err, hook)
				assert.Equal(t, want, got.Status, "%s: %s", hook, got.Message)
			}
		})
	}
}

func TestApplicationExampleKeepsOtherStates(t *testing.T) {
	hook := example(t, "suspended-is-ready")
	for builtIn, want := range map[appsetstatus.State]appsetstatus.State{
		appsetstatus.Waiting(appsetstatus.ReasonSuspended, ""): appsetstatus.Passed(appsetstatus.ReasonReady, "Suspended"),

		ready: ready, starting: starting, degraded: degraded, outage: outage,
	} {
		got, err := judgeApplication(t.Context(), hook, builtIn)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func BenchmarkApplication(b *testing.B) {
	hook := example(b, "suspended-is-ready")
	status, apps := fleet(live(1, "critical", ready))
	for b.Loop() {
		if _, err := hook.Application(context.Background(), apps["app-0"], status.Applications[0]); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSetOfTenThousand(b *testing.B) {
	hook := example(b, "critical-only")
	status, apps := fleet(live(10000, "critical", ready))
	for b.Loop() {
		if _, err := hook.Set(context.Background(), &argo.ApplicationSet{}, status, apps); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAnErrorQuotesNoConfigMapToATenant(t *testing.T) {
	for _, text := range []string{"Bearer MADEUP", "password = 'MADEUP", "database.MADEUP = 1", `error("MADEUP")`, `return {status = "MADEUP"}`} {
		hook, err := Compile("settings/key", text)
		if err == nil {
			hook.ForTenant = true
			_, err = hook.Set(t.Context(), &argo.ApplicationSet{}, appsetstatus.Status{}, nil)
		}
		var fault *Fault
		require.ErrorAs(t, err, &fault, text)
		assert.Contains(t, fault.Detail, "settings/key", text)
		assert.Equal(t, appsetstatus.ReasonHookFailed, appsetstatus.FailedWith(err, "").Reason)
		assert.Contains(t, err.Error(), "settings/key")
		assert.NotContains(t, err.Error(), "MADEUP")
	}
}
