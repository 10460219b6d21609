package plan

import (
	"fmt"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

var now = time.Unix(1_800_000_000, 0)

// cluster carries out one plan after another, and stores the status of each.
type cluster struct {
	Input
	status appsetstatus.Status
}

func newCluster() *cluster {
	set := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "shop", UID: "1", Generation: 1}}
	return &cluster{Input: Input{Set: set, Spec: &argo.SetSpec{}, Live: map[string]*argo.Application{}, Policy: Sync, Now: now}}
}

func application(name, path string) *argo.Application {
	return &argo.Application{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: fmt.Appendf(nil, `{"source":{"path":%q}}`, path)}
}

// items reads rows such as "a b". A row may be "name@origin", "!origin" if it fails before it has a name, "?scope" for a
// generator that fails, "name+" for a duplicate name, or "pr1" for a preview.
func items(rows string) (items []*pipeline.Item) {
	for row := range strings.FieldsSeq(rows) {
		var item pipeline.Item
		switch row[0] {
		case '!':
			item.Origin = "rows[" + row[1:] + "]"
			item.Record(appsetstatus.TemplateRendered, appsetstatus.Failed(appsetstatus.ReasonInvalidTemplate, ""))
		case '?':
			item.Origin = row[1:]
			item.Record(appsetstatus.ParametersGenerated, appsetstatus.Failed(appsetstatus.ReasonSourceUnavailable, ""))
		default:
			row, duplicate := strings.CutSuffix(row, "+")
			item.Name, _, _ = strings.Cut(row, "@")
			item.Origin = "rows[" + row[strings.Index(row, "@")+1:] + "]"
			if number, isPreview := strings.CutPrefix(row, "pr"); isPreview {
				item.Origin = "generators[0].pullRequest[" + number + "]"
			}
			item.Rendered = application(item.Name, item.Origin)
			item.Prepared = item.Rendered
			if item.Pass(appsetstatus.TemplateRendered); duplicate {
				item.Record(appsetstatus.ResourcesApplied, appsetstatus.Failed(appsetstatus.ReasonDuplicateName, ""))
			}
		}
		items = append(items, &item)
	}
	return items
}

func (c *cluster) put(app *argo.Application) {
	owned := *app
	owned.OwnerReferences = []metav1.OwnerReference{c.Set.OwnerReference()}
	c.Live[app.Name] = &owned
}

func (c *cluster) input(rows string) Input {
	in := c.Input
	in.Items = items(rows)
	in.Live = maps.Clone(c.Live)
	in.Previous = Recall(&c.status, c.Set.Generation)
	in.Previous.Doubted, in.Previous.SuccessorWaits = c.Previous.Doubted, c.Previous.SuccessorWaits
	return compared(in)
}

func compared(in Input) Input {
	in.Compare(diff.NewRules(&argo.SetSpec{}, argo.PreservedFields{}).Diff)
	return in
}

// plan takes the steps that the controller does for a set with releases, whose sources need no pins here.
func (c *cluster) plan(in Input) *Plan {
	if !in.Strategy.Releases() {
		return Make(in)
	}
	in.Resolved = &pipeline.Resolved{}
	if next := c.History.Next(in.Draft(), c.Now); next != nil {
		c.History = append(c.History, next)
	}
	var planner Planner
	in.History = c.History
	in.Choices = planner.Choose(in)
	in.Items = planner.Want(in.Items, in.Choices)
	return planner.Make(compared(in))
}

// pass returns the plan for the rows, and the names that it deleted.
func (c *cluster) pass(rows string) (*Plan, string) {
	made := c.plan(c.input(rows))
	var outcomes []appsetstatus.Outcome
	var deleted []*Step
	for step := range made.Steps {
		outcome := step.Outcome
		switch step.Action {
		case Delete:
			delete(c.Live, step.Name)
			deleted = append(deleted, step)
			continue
		case Disown, Abandon:
			delete(c.Live, step.Name)
			continue
		case Create, Update:
			c.put(step.Prepared)
			outcome.Pass(appsetstatus.ResourcesApplied)
		}
		if outcome.State(appsetstatus.ResourcesApplied).IsTrue() {
			outcome.Pass(appsetstatus.Ready)
		}
		outcomes = append(outcomes, outcome)
	}
	c.status = appsetstatus.Compute(appsetstatus.Input{Generation: c.Set.Generation, Outcomes: outcomes, HeldDeletions: made.Held, Now: now, StallAfter: time.Hour})
	c.status.LastDeletions = made.LastDeletions(deleted, c.Guard.Limit, c.Now)
	c.Previous = Previous{SuccessorWaits: made.SuccessorWaits}
	c.Guard.Confirmed = ""
	return made, strings.Join(namesOf(deleted), " ")
}

// verdict returns the set's Ready condition.
func (c *cluster) verdict() appsetstatus.State {
	return appsetstatus.FindCondition(c.status.Conditions, appsetstatus.Ready).State()
}
