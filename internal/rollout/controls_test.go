package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

var degraded = health("Degraded")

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
		"a failure is tolerated":                  {"1", set{m("a", 1, degraded), m("b", 1), m("c", 2, changed)}, "c:sync"},
		"but not two":                             {"1", set{m("a", 1, degraded), m("b", 1, degraded), m("c", 1), m("d", 2, changed)}, "d:WaitingForWave"},
		"nor a whole group":                       {"100%", set{m("a", 1, degraded), m("b", 2, changed)}, "b:WaitingForWave"},
		"a percentage is rounded down":            {"49%", set{m("a", 1, degraded), m("b", 1), m("c", 2, changed)}, "c:WaitingForWave"},
		"a pause is not tolerated":                {"1", set{m("a", 1, paused, changed), m("b", 1), m("c", 2, changed)}, "a:Paused c:WaitingForWave"},
		"a pause with nothing to do holds nobody": {"0", set{m("a", 1, paused), m("b", 2, changed)}, "b:sync"},
	} {
		t.Run(name, func(t *testing.T) {
			tolerance, err := ParseTolerance(test.tolerance)
			require.NoError(t, err)
			in := Input{Members: test.members, Now: epoch.Add(time.Hour), CanUpdate: true, Tolerance: tolerance}
			assert.Equal(t, test.want, outcome(in, rollingSync(t, "null", "null").Decide(in)))
		})
	}
}

func TestRevisionIsNotThatOfAFailedSync(t *testing.T) {
	steps := rollingSync(t, "null")
	failed := memberOf("a", 1, changed, at("c2"), syncedAt("c2", time.Minute), func(m *Member) { m.Live.Status.OperationState.Phase = "Failed" })
	failed.Previous = steps.Decide(Input{Members: []Member{memberOf("a", 1)}, Now: epoch}).Members[0].Rollout
	assert.Equal(t, "c1", steps.Decide(Input{Members: []Member{failed}, Now: epoch}).Members[0].Rollout.Revision)
}

func TestExcusedDoNotFailTheirWave(t *testing.T) {
	decision := rollingSync(t, "null").Decide(Input{Members: []Member{memberOf("a", 1), memberOf("b", 1, excused, degraded)}, Now: epoch, CanUpdate: true})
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
			decision := rollingSync(t, "null").Decide(Input{Members: []Member{web}, Now: now, CanUpdate: true, Windows: func(string) windows { return test.windows }})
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
