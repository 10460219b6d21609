package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func on(cluster string) option {
	return func(m *Member) { m.Cluster = argo.Target{Server: cluster, Name: cluster} }
}

func inLane(lane string) option { return func(m *Member) { m.Lane = lane } }
func laneUnknown(m *Member)     { m.LaneUnknown = true }
func excused(m *Member)         { m.Excused = true }
func paused(m *Member)          { m.Hold = appsetstatus.Waiting(appsetstatus.ReasonPaused, "") }

func annotated(key, value string) option {
	return func(m *Member) { m.Rendered.Annotations[key] = value }
}

var (
	degraded      = health("Degraded")
	soaks         = annotated(appsetstatus.AnnotationSoak, "1m")
	needsApproval = annotated(appsetstatus.AnnotationApproval, "required")
)

// outcome says of each member whether it is synced, or for what it waits.
func outcome(in Input, decision Decision) string {
	var words []string
	for i, d := range decision.Members {
		if d.Operation != nil {
			words = append(words, in.Members[i].Name+":sync")
		} else if d.Waiting.Status != "" {
			words = append(words, fmt.Sprint(in.Members[i].Name, ":", d.Waiting.Reason))
		}
	}
	return strings.Join(words, " ")
}

func TestControls(t *testing.T) {
	m := memberOf
	type set = []Member
	for name, test := range map[string]struct {
		tolerance string
		members   set
		want      string
	}{
		"a lane waits only for itself": {"0",
			set{m("a", 1, inLane("x"), degraded), m("b", 2, inLane("x"), changed), m("c", 1, inLane("y")), m("d", 2, inLane("y"), changed)},
			"b:WaitingForWave d:sync"},
		"a failure without a lane holds each": {"0",
			set{m("a", 1, unrendered, absent, laneUnknown), m("b", 1, inLane("x")), m("c", 2, inLane("x"), changed)}, "c:WaitingForWave"},
		"an excused one holds only its cluster": {"0",
			set{m("a", 1, on("x"), excused, degraded), m("b", 2, on("x"), excused, changed), m("c", 1, on("y")), m("d", 2, on("y"), changed)},
			"b:WaitingForWave d:sync"},
		"an excused one still waits for the others": {"0",
			set{m("a", 1, on("y"), degraded), m("b", 2, on("x"), excused, changed)}, "b:WaitingForWave"},
		"a failure is tolerated":       {"1", set{m("a", 1, degraded), m("b", 1), m("c", 2, changed)}, "c:sync"},
		"but not two":                  {"1", set{m("a", 1, degraded), m("b", 1, degraded), m("c", 1), m("d", 2, changed)}, "d:WaitingForWave"},
		"nor a whole group":            {"100%", set{m("a", 1, degraded), m("b", 2, changed)}, "b:WaitingForWave"},
		"a percentage is rounded down": {"49%", set{m("a", 1, degraded), m("b", 1), m("c", 2, changed)}, "c:WaitingForWave"},
		"a pause is not tolerated":     {"1", set{m("a", 1, paused, changed), m("b", 1), m("c", 2, changed)}, "a:Paused c:WaitingForWave"},
		"nor is a soak":                {"1", set{m("a", 1, soaks), m("b", 1), m("c", 2, changed)}, "c:Soaking"},
		"nor an approval": {"1", set{m("a", 1, needsApproval, changed), m("b", 1), m("c", 2, changed)},
			"a:WaitingForApproval c:WaitingForWave"},
		"a pause with nothing to do holds nobody": {"0", set{m("a", 1, paused), m("b", 2, changed)}, "b:sync"},
		"the order comes before an approval":      {"0", set{m("a", 1, degraded), m("b", 2, needsApproval, changed)}, "b:WaitingForWave"},
	} {
		t.Run(name, func(t *testing.T) {
			tolerance, err := ParseTolerance(test.tolerance)
			require.NoError(t, err)
			in := Input{Members: test.members, Now: epoch.Add(time.Hour), CanUpdate: true, Tolerance: tolerance}
			for _, strategy := range []Strategy{waves(t), rollingSync(t, "null", "null")} {
				assert.Equal(t, test.want, outcome(in, strategy.Decide(in)))
			}
		})
	}
}

// history carries what each decision stores into the next, as the status does.
type history struct {
	t        *testing.T
	previous map[string]*appsetstatus.Rollout
}

func (h *history) decide(after time.Duration, grants []string, members ...Member) string {
	in := Input{Members: members, Now: epoch.Add(after), CanUpdate: true, Grants: []appsetstatus.Grant{{Releases: grants, By: "oncall", At: metav1.NewTime(epoch)}}}
	for i := range members {
		members[i].Previous = h.previous[members[i].Name]
	}
	decision := waves(h.t).Decide(in)
	h.previous = map[string]*appsetstatus.Rollout{}
	for i, d := range decision.Members {
		h.previous[members[i].Name] = decode[*appsetstatus.Rollout](encode(d.Rollout))
	}
	return outcome(in, decision)
}

func TestSoakStartsOverAfterABreak(t *testing.T) {
	flapped := func(m *Member) { m.Live.Status.Health.LastTransitionTime = "later" }
	for name, test := range map[string]struct {
		halfway, atTheEnd []option
		want              string
	}{
		"no break":                 {want: "b:sync"},
		"a break":                  {halfway: []option{degraded}, want: "b:Soaking"},
		"a break that nobody saw":  {atTheEnd: []option{flapped}, want: "b:Soaking"},
		"a sync":                   {atTheEnd: []option{syncedAt("c1", time.Second)}, want: "b:Soaking"},
		"another revision between": {halfway: []option{at("c0")}, want: "b:Soaking"},
	} {
		t.Run(name, func(t *testing.T) {
			h := history{t: t}
			decide := func(after time.Duration, options []option) string {
				return h.decide(after, nil, memberOf("a", 1, append(options, soaks)...), memberOf("b", 2, changed))
			}
			require.Equal(t, "b:Soaking", decide(0, nil))
			require.NotEqual(t, "b:sync", decide(59*time.Second, test.halfway))
			assert.Equal(t, test.want, decide(time.Minute, test.atTheEnd))
		})
	}
}

func TestApprovalHoldsForOneRelease(t *testing.T) {
	h := history{t: t}
	production := func(options ...option) Member { return memberOf("a", 1, append(options, needsApproval)...) }
	require.Equal(t, "a:WaitingForApproval", h.decide(0, nil, production(changed)))
	first := *h.previous["a"].Approval
	assert.Equal(t, []string{"https://git.example.com/shop.git at c1"}, first.Revisions)

	assert.Equal(t, "a:WaitingForApproval", h.decide(0, []string{first.Release}, production(changed, at("c2"))), "a newer commit voids it")
	assert.Equal(t, "a:WaitingForApproval", h.decide(0, []string{first.Release}, production(changed, policy(`{"automated":{"prune":true}}`))), "so does a new spec")

	require.Equal(t, "a:sync", h.decide(0, []string{first.Release}, production(changed)))
	assert.Equal(t, "oncall", h.previous["a"].Approval.By)
	assert.Equal(t, "a:sync", h.decide(0, nil, production(changed)), "it outlasts its request, in case the write was lost")

	require.Empty(t, h.decide(0, nil, production(syncedAt("c1", time.Minute))))
	assert.True(t, h.previous["a"].Approval.Done)
	require.Equal(t, "a:WaitingForApproval", h.decide(0, nil, production(changed, at("c2"), syncedAt("c1", time.Minute))))
}

func TestRevisionIsNotThatOfAFailedSync(t *testing.T) {
	h := history{t: t}
	h.decide(0, nil, memberOf("a", 1))
	h.decide(0, nil, memberOf("a", 1, changed, at("c2"), syncedAt("c2", time.Minute), func(m *Member) { m.Live.Status.OperationState.Phase = "Failed" }))
	assert.Equal(t, "c1", h.previous["a"].Revision)
}

func TestExcusedDoNotFailTheirWave(t *testing.T) {
	decision := waves(t).Decide(Input{Members: []Member{memberOf("a", 1), memberOf("b", 1, excused, degraded)}, Now: epoch, CanUpdate: true})
	assert.Equal(t, []appsetstatus.Wave{{Number: 1, Total: 2, Ready: 1}}, decision.Waves)
}

func TestSyncWindows(t *testing.T) {
	// It is 22:30 UTC, and 23:30 in Oslo.
	now := time.Date(2027, time.January, 15, 22, 30, 0, 0, time.UTC)
	all := []string{"*"}
	type windows = []argo.SyncWindow
	for name, test := range map[string]struct {
		windows windows
		want    string
	}{
		"an active deny window":   {windows{{Kind: "deny", Schedule: "0 22 * * *", Duration: "1h", Applications: all}}, `the deny window "0 22 * * *" for 1h is active`},
		"one that has just ended": {windows{{Kind: "deny", Schedule: "0 22 * * *", Duration: "30m", Applications: all}}, ""},
		"one in another zone":     {windows{{Kind: "deny", Schedule: "0 23 * * *", Duration: "1h", TimeZone: "Europe/Oslo", Applications: all}}, "is active"},
		"one for others":          {windows{{Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: []string{"db-*"}}}, ""},
		"one for its namespace":   {windows{{Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: []string{"db-*"}, Namespaces: []string{"shop"}}}, "is active"},
		"one that needs both": {
			windows{{Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: []string{"db-*"}, Namespaces: []string{"shop"}, AndOperator: true}}, ""},
		"an allow window to come": {windows{{Kind: "allow", Schedule: "0 6 * * *", Duration: "1h", Applications: all}}, "none of its allow windows is active"},
		"one of two allows": {windows{
			{Kind: "allow", Schedule: "0 6 * * *", Duration: "1h", Applications: all}, {Kind: "allow", Schedule: "0 22 * * *", Duration: "1h", Applications: all}}, ""},
		"deny beats allow": {windows{
			{Kind: "allow", Schedule: "* * * * *", Duration: "1h", Applications: all}, {Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: all}}, "is active"},
		"one that cannot be read": {windows{{Kind: "allow", Schedule: "soon", Duration: "1h", Applications: all}}, "spec.syncWindows[0] cannot be read"},
	} {
		t.Run(name, func(t *testing.T) {
			web := memberOf("web", 1, changed, func(m *Member) { m.Placement.Destination.Namespace = "shop" })
			decision := waves(t).Decide(Input{Members: []Member{web}, Now: now, CanUpdate: true, Windows: func(string) windows { return test.windows }})
			got := decision.Members[0]
			require.Equal(t, test.want == "", got.Operation != nil)
			if test.want != "" {
				assert.Equal(t, appsetstatus.ReasonWaitingForWindow, got.Waiting.Reason)
				assert.Contains(t, got.Waiting.Message, test.want)
				assert.Equal(t, time.Minute, decision.RequeueAfter)
			}
		})
	}
}

func TestDeletionsGoInReverseWithinEachLane(t *testing.T) {
	doomed := func(name string, group int, lane string) Doomed {
		return Doomed{Live: &argo.Application{ObjectMeta: placed(name, group)}, Site: Site{Lane: lane}}
	}
	var names []string
	for _, app := range waves(t).NextDeletions([]Doomed{doomed("a", 1, "x"), doomed("b", 2, "x"), doomed("c", 1, "y")}) {
		names = append(names, app.Name)
	}
	assert.Equal(t, []string{"b", "c"}, names)
}

func FuzzParseLanes(f *testing.F) {
	for _, seed := range []string{"cluster", "label:example.com/region", "label:", "Cluster"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		lanes, err := ParseLanes(text)
		require.Equal(t, err != nil, lanes == Lanes{})
		if err == nil {
			require.True(t, slices.Contains([]string{"cluster", "label:" + lanes.Label}, text))
		}
	})
}

func FuzzParseTolerance(f *testing.F) {
	for _, seed := range []string{"2", "10%", "101%", "-1", "2147483647"} {
		f.Add(seed, uint16(10))
	}
	f.Fuzz(func(t *testing.T, text string, size uint16) {
		tolerance, err := ParseTolerance(text)
		tolerated := tolerance.of(int(size))
		require.GreaterOrEqual(t, tolerated, 0)
		require.Less(t, tolerated, max(1, int(size)), "one of each group must be ready")
		require.True(t, err == nil || tolerated == 0)
	})
}
