package plan

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// turn is one pass: what happens before it, its rows, and what it must delete.
type turn struct {
	before        func(*cluster)
	rows, deletes string
}

func confirm(c *cluster)      { c.Guard.Confirmed = c.status.HeldDeletions.Digest }
func keepAll(c *cluster)      { c.Policy = CreateUpdate }
func allowDeletes(c *cluster) { c.Policy = Sync }
func beEager(c *cluster)      { c.Guard.Eager = true }
func liftLimit(c *cluster)    { c.Guard.Limit, _ = ParseLimit("off") }
func forbidAll(c *cluster)    { c.Guard.Limit, _ = ParseLimit("0") }
func pause(c *cluster)        { c.Controls.Hold = appsetstatus.Waiting(appsetstatus.ReasonPaused, "incident") }
func resume(c *cluster)       { c.Controls.Hold = appsetstatus.State{} }
func later(c *cluster)        { c.Now = c.Now.Add(12 * time.Minute) }
func dropGenerator(c *cluster) {
	c.Spec = &argo.SetSpec{Generators: []json.RawMessage{[]byte(`{"pullRequest":{}}`), []byte("{}")}}
}
func loseStatus(c *cluster)  { c.status = appsetstatus.Status{} }
func doubtStatus(c *cluster) { c.Previous.Doubted = true }
func addForeign(c *cluster)  { c.put(application("x", "")) }

func TestDeletions(t *testing.T) {
	// Each set begins with the rows a, b, c and d.
	for name, test := range map[string]struct {
		limit string
		turns []turn
	}{
		"without a limit":                     {"off", []turn{{nil, "a", "b c d"}}},
		"half of a set":                       {"auto", []turn{{nil, "a b", "c d"}}},
		"more than half":                      {"auto", []turn{{nil, "a", ""}, {confirm, "a", "b c d"}}},
		"more than half, one by one":          {"auto", []turn{{nil, "a b c", "d"}, {nil, "a b", "c"}, {nil, "a", ""}, {later, "a", ""}}},
		"more than half, slowly":              {"auto", []turn{{nil, "a b", "c d"}, {later, "a", "b"}}},
		"the last one":                        {"auto", []turn{{nil, "a b", "c d"}, {later, "a", "b"}, {later, "", ""}, {confirm, "", "a"}}},
		"one after a confirmation":            {"auto", []turn{{nil, "a b c d e f g h", ""}, {nil, "a b c d", "e f g h"}, {nil, "a b c", ""}, {confirm, "a b c", "d"}, {nil, "a b", "c"}}},
		"previews beside a hold":              {"auto", []turn{{nil, "a b c d pr1 pr2", ""}, {nil, "pr2", "pr1"}, {nil, "", "pr2"}}},
		"previews do not make a set larger":   {"auto", []turn{{nil, "a b c d pr1 pr2 pr3", ""}, {nil, "a pr1 pr2 pr3", ""}}},
		"previews under a limit of one's own": {"1", []turn{{nil, "a b c d pr1 pr2", ""}, {nil, "a b c d", ""}}},
		"a limit that is set during a pause":  {"off", []turn{{pause, "a b c", ""}, {forbidAll, "a b c", ""}, {resume, "a b c", ""}, {confirm, "a b c", "d"}}},
		"a row of the generator beside it":    {"off", []turn{{dropGenerator, "a b c d pr1", ""}, {nil, "a b c d", "pr1"}}},
		"a generator that was dropped":        {"off", []turn{{dropGenerator, "a b c", ""}, {confirm, "a b c", "d"}}},
		"within the limit":                    {"2", []turn{{nil, "a b", "c d"}, {nil, "", "a b"}}},
		"a hold outlasts a list that shrinks": {"2", []turn{{nil, "a", ""}, {nil, "a b", ""}, {nil, "a b c", ""}, {confirm, "a b c", "d"}}},
		"a hold outlasts the limit":           {"2", []turn{{nil, "a", ""}, {liftLimit, "a", ""}}},
		"a hold outlasts a set that grows":    {"50%", []turn{{nil, "a", ""}, {nil, "a e f g h i j k", ""}, {nil, "a e f g h i j k", ""}}},
		"a hold outlasts a policy":            {"2", []turn{{nil, "a", ""}, {keepAll, "a b c", ""}, {allowDeletes, "a b c", ""}}},
		"a hold outlasts an outage":           {"2", []turn{{nil, "a", ""}, {nil, "?rows", ""}, {nil, "a b c", ""}}},
		"a hold is made during a failure":     {"2", []turn{{nil, "a !z", ""}, {nil, "a b c", ""}}},
		"a hold ends when it is generated":    {"2", []turn{{nil, "a", ""}, {nil, "a b c d", ""}, {nil, "a b", "c d"}}},
		"a newcomer to a list is held":        {"off", []turn{{addForeign, "a b c", ""}, {nil, "a b c x", ""}, {confirm, "a b c x", "d"}}},
		"a confirmation is of one list":       {"1", []turn{{nil, "a b", ""}, {confirm, "a", ""}, {nil, "a b", ""}}},
		"a confirmation lifts no failure":     {"1", []turn{{nil, "a b", ""}, {confirm, "a b !z", ""}}},
		"a rename is of what was there":       {"50%", []turn{{nil, "e f g h", ""}, {nil, "e f g h", ""}}},
		"a rename under another policy":       {"50%", []turn{{keepAll, "e f g h", ""}, {allowDeletes, "e f g h", ""}}},
		"rows that only failed do not count":  {"1", []turn{{nil, "!a !b !c !d", ""}, {nil, "a b c", "d"}}},
		"a duplicate name":                    {"off", []turn{{nil, "a+", ""}, {nil, "a", "b c d"}}},
		"a duplicate name, eagerly":           {"off", []turn{{beEager, "a+", "b c d"}}},
		"a failure, eagerly":                  {"off", []turn{{beEager, "a !z", ""}}},
		"lost status":                         {"off", []turn{{loseStatus, "a b c", ""}, {nil, "a b c", ""}, {confirm, "a b c", "d"}, {nil, "a b", "c"}}},
		"a status in doubt":                   {"off", []turn{{doubtStatus, "a b c", ""}, {nil, "a b c", ""}}},
		"a takeover under another policy":     {"off", []turn{{keepAll, "a b c d", ""}, {addForeign, "a b c d", ""}, {allowDeletes, "a b c d", ""}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			var err error
			c.Guard.Limit, err = ParseLimit(test.limit)
			require.NoError(t, err)
			c.pass("a b c d")
			for i, turn := range test.turns {
				if turn.before != nil {
					turn.before(c)
				}
				_, deleted := c.pass(turn.rows)
				require.Equal(t, turn.deletes, deleted, "pass %d", i)
			}
		})
	}
}

func TestADeletionAssumesTheCreateThatMayReplaceIt(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	in := c.input("a c")
	made := Make(in)
	require.Len(t, made.Writes(), 1)
	assert.True(t, made.Writes()[0].BlocksPruneOnFailure)
	assert.Len(t, made.Deletions(), 1)

	refusal := appsetstatus.Failed(appsetstatus.ReasonRejected, "no")
	in.Failures = map[string]Failure{"c": {Desired: in.Items[1].Prepared, Action: Create, State: refusal, RetryAt: now.Add(1)}}
	made = Make(in)
	assert.Empty(t, made.Writes())
	assert.Empty(t, made.Deletions())
	assert.Contains(t, made.Held.Message, "does not exist yet")
	assert.Empty(t, made.Held.Digest)
}

func TestAnUnreadableApplicationIsNeitherAbsentNorDeleted(t *testing.T) {
	c := newCluster()
	c.pass("a b")
	for _, app := range c.Live {
		app.Spec, app.Unreadable = nil, "status.reconciledAt: odd"
	}
	made, _ := c.pass("a")
	for step := range made.Steps {
		assert.Equal(t, None, step.Action, step.Name)
		assert.Equal(t, appsetstatus.ReasonUnreadable, step.State(appsetstatus.ResourcesApplied).Reason, step.Name)
	}
	assert.Len(t, c.status.Applications, 2)
}

func TestAFailureKeepsAnApplicationFromAnotherOrigin(t *testing.T) {
	for name, test := range map[string]struct {
		turns      []turn
		overwrites bool
	}{
		"no failure":              {[]turn{{rows: "web@dev"}}, true},
		"a failure":               {[]turn{{rows: "web@dev !prod"}, {rows: "web@dev !prod"}}, false},
		"a failure that ends":     {[]turn{{rows: "web@dev !prod"}, {rows: "web@dev"}}, true},
		"a duplicate, then one":   {[]turn{{rows: "web@dev+"}, {rows: "web@dev !prod"}}, false},
		"a failure and no status": {[]turn{{before: loseStatus, rows: "web@dev !prod"}, {rows: "web@dev !prod"}}, false},
	} {
		c := newCluster()
		c.pass("web@prod")
		for _, turn := range test.turns {
			if turn.before != nil {
				turn.before(c)
			}
			c.pass(turn.rows)
		}
		assert.Equal(t, test.overwrites, strings.Contains(string(c.Live["web"].Spec), "dev"), name)
	}
}

func TestTheLastPreviewGoesByItself(t *testing.T) {
	c := newCluster()
	c.pass("pr1 pr2 pr3")
	_, deleted := c.pass("")
	assert.Equal(t, "pr1 pr2 pr3", deleted)
	assert.Empty(t, c.status.LastDeletions)
}

func TestAHoldStallsTheSetAndABlockDoesNot(t *testing.T) {
	stalled := func(c *cluster) bool {
		return appsetstatus.FindCondition(c.status.Conditions, appsetstatus.ConditionStalled).State().IsTrue()
	}
	c := newCluster()
	c.pass("a b")
	c.pass("")
	assert.True(t, stalled(c))
	assert.Contains(t, c.verdict().Message, "Not deleting a, b: the set would be left with no Application; approve with: appsetstatus confirm shop")
	c.pass("a b")
	c.pass("a ?other")
	assert.False(t, stalled(c))
}

func TestDeletionsCountWhoseStatusWasNeverStored(t *testing.T) {
	c := newCluster()
	c.pass("a b c d")
	before := c.status
	c.pass("a b")
	c.status = before
	c.pass("a b")
	_, deleted := c.pass("a")
	assert.Empty(t, deleted)
}

func TestPreservingResourcesCoversWhatTheSameEditRemoves(t *testing.T) {
	for template, keeps := range map[string]bool{`{}`: true, `{"metadata":{"finalizers":["` + argo.FinalizerResources + `"]}}`: false} {
		c := newCluster()
		c.pass("a b")
		c.Spec = &argo.SetSpec{Template: []byte(template), SyncPolicy: argo.SetSyncPolicy{PreserveResourcesOnDeletion: true}}
		assert.Equal(t, keeps, Make(c.input("a")).Deletions()[0].KeepResources, template)
	}
}

func TestAPolicyWithoutUpdatesAdoptsAsItIs(t *testing.T) {
	for policy, overwrites := range map[Policy]bool{Sync: true, CreateUpdate: true, CreateOnly: false, CreateDelete: false} {
		c := newCluster()
		c.Policy, c.Live["web"] = policy, application("web", "by hand")
		step := Make(c.input("web")).Wanted[0]
		assert.Equal(t, Update, step.Action, policy)
		assert.Equal(t, overwrites, step.Change.Patch != nil, policy)
		assert.Equal(t, overwrites, step.Overwrites, policy)
	}
}

func TestOnePlanSettlesADeletionAfterALostStatus(t *testing.T) {
	c := newCluster()
	c.pass("a b c")
	c.status = appsetstatus.Status{}
	c.pass("a b")
	first := c.status
	c.pass("a b")
	assert.Equal(t, first.Applications, c.status.Applications)
}

func TestAFailureHidesWhereAnApplicationCameFrom(t *testing.T) {
	t.Run("after a policy without updates", func(t *testing.T) {
		c := newCluster()
		c.Policy = CreateOnly
		c.pass("a@1")
		c.pass("a@2 !1")
		c.Policy = Sync
		assert.Empty(t, Make(c.input("a@2 !1")).Writes())
	})
	t.Run("if somebody else made it after its entry", func(t *testing.T) {
		c := newCluster()
		c.pass("a !1")
		c.Live["a"] = application("a", "by hand")
		assert.Empty(t, Make(c.input("a !1")).Writes())
		assert.Len(t, Make(c.input("a")).Writes(), 1)
	})
}
