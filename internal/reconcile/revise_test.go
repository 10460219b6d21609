package reconcile

import (
	"context"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
)

// applicationMap is a cache of Applications.
type applicationMap map[string]*argo.Application

func (applicationMap) Load(_ context.Context, _, _ client.ObjectKey) error { return nil }

func (applicationMap) Unload(client.ObjectKey)                {}
func (applicationMap) Version() uint64                        { return 0 }
func (m applicationMap) Get(_, name string) *argo.Application { return m[name] }

func (m applicationMap) OwnedBy(set *argo.ApplicationSet) []*argo.Application {
	return slices.DeleteFunc(slices.Collect(maps.Values(m)), func(app *argo.Application) bool { return !set.Owns(app) })
}

// settled is a set with the Application web, just after a plan.
type settled struct {
	*gatherer
	cache   applicationMap
	pass    passInput
	last    *planState
	changes changes
}

func newSettled(t *testing.T) *settled {
	set := &argo.ApplicationSet{
		ObjectMeta: metav1.ObjectMeta{Name: "shop", ResourceVersion: "5"},
		Spec:       []byte(`{"generators":[{"list":{"elements":[{"name":"web"}]}}],"template":{"metadata":{"name":"{{name}}"}}}`),
	}
	rendered := &rendering.Rendering{Desired: (&pipeline.Pipeline{Generator: &generate.Generator{}}).Render(t.Context(), set, time.Time{}, nil)}
	s := &settled{cache: applicationMap{"web": ownedBy(set, "web")}, changes: changes{applications: map[string]*argo.Application{}}}
	s.gatherer = &gatherer{Options: &Options{Applications: s.cache, Clock: clock.RealClock{}}, ledger: apply.NewLedger()}
	s.pass = passInput{set: set, rendering: rendering.State{Rendering: rendered}, previous: &publish.Previous{}, now: time.Unix(1_800_000_000, 0)}
	s.last = &planState{set: set, setVersion: "5", rendering: rendered, plannedAt: s.pass.now, revisable: true, owned: publish.NewOwned(1)}
	s.last.owned.Put(s.cache["web"])
	return s
}

func ownedBy(set *argo.ApplicationSet, name string) *argo.Application {
	return &argo.Application{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "7", OwnerReferences: []metav1.OwnerReference{set.OwnerReference()}}}
}

func editWeb(edit func(*argo.Application)) func(*settled) {
	return func(s *settled) {
		app := s.cache["web"].DeepCopy()
		app.ResourceVersion = "8"
		edit(app)
		s.cache["web"], s.changes.applications["web"] = app, app
	}
}

func editSet(edit func(*argo.ApplicationSet)) func(*settled) {
	return func(s *settled) {
		s.pass.set = s.pass.set.DeepCopy()
		s.pass.set.ResourceVersion = "9"
		edit(s.pass.set)
	}
}

func TestHowMuchAChangeCosts(t *testing.T) {
	const nothing, judging, planningPart, planningAll = "nothing", "judging", "planning a part", "planning all"
	type steps = []func(*settled)
	degrades := editWeb(func(app *argo.Application) { app.Status.Health.Status = "Degraded" })
	relabelled := editWeb(func(app *argo.Application) { app.Labels = map[string]string{"a": "b"} })
	annotated := func(key string) func(*settled) {
		return editSet(func(set *argo.ApplicationSet) { set.Annotations = map[string]string{key: "x"} })
	}
	holdsDeletions := func(s *settled) { s.last.revisable = false }
	for name, test := range map[string]struct {
		steps steps
		want  string
	}{
		"no change":                          {nil, nothing},
		"a version from before our write":    {steps{editWeb(func(app *argo.Application) { app.ResourceVersion = "6" })}, nothing},
		"a status":                           {steps{degrades}, judging},
		"a status beside a deletion":         {steps{degrades, holdsDeletions}, judging},
		"a status that others wait for":      {steps{degrades, func(s *settled) { s.last.hasDependents = true }}, planningPart},
		"a label":                            {steps{relabelled}, planningPart},
		"a label beside a deletion":          {steps{relabelled, holdsDeletions}, planningAll},
		"an owner":                           {steps{editWeb(func(app *argo.Application) { app.OwnerReferences = nil })}, planningAll},
		"an Application that is gone":        {steps{func(s *settled) { s.changes.applications["web"] = nil }}, planningAll},
		"a related set":                      {steps{func(s *settled) { s.changes.relations = true }}, planningPart},
		"a confirmation":                     {steps{func(s *settled) { s.pass.settings.Guard.Confirmed = "digest" }, holdsDeletions}, planningAll},
		"a pause":                            {steps{annotated(appsetstatus.AnnotationPaused)}, planningAll},
		"the spec":                           {steps{editSet(func(set *argo.ApplicationSet) { set.Generation++ })}, planningAll},
		"time":                               {steps{func(s *settled) { s.pass.now = s.pass.now.Add(maxPlanAge) }}, planningAll},
		"anything, after a pass that failed": {steps{func(s *settled) { s.last = nil }}, planningAll},
	} {
		s := newSettled(t)
		for _, step := range test.steps {
			step(s)
		}
		cost := planningAll
		if s.last.whyNotRevise(s.pass, s.changes) == "" {
			switch part, whyNot := s.scope(t.Context(), s.pass, s.last, s.changes, plan.Stamp{}); {
			case whyNot != "":
			case part.needsPlan:
				cost = planningPart
			case len(part.statusOnly) > 0:
				cost = judging
			default:
				cost = nothing
			}
		}
		assert.Equal(t, test.want, cost, name)
	}
}

func TestLiveHasThePredecessorsOfWhatTheSetOwns(t *testing.T) {
	s := newSettled(t)
	other := &argo.ApplicationSet{ObjectMeta: metav1.ObjectMeta{Name: "old"}}
	s.cache["web"].Annotations = map[string]string{appsetstatus.AnnotationMovedFrom: "old/www"}
	s.cache["www"], s.cache["stranger"] = ownedBy(other, "www"), ownedBy(other, "stranger")
	assert.ElementsMatch(t, []string{"web", "www"}, slices.Collect(maps.Keys(s.live(s.pass.set, nil))))
	assert.Equal(t, []string{"web"}, slices.Collect(maps.Keys(s.owned(s.pass.set))))
}

func TestWhichRowsOfOtherSetsTakeOver(t *testing.T) {
	movedFrom := func(value string) *argo.Application {
		return &argo.Application{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{appsetstatus.AnnotationMovedFrom: value}}}
	}
	found := takeoversOf(newSettled(t).pass.set, map[string]*argo.Application{"web": {}, "news": movedFrom("sites/blog")})
	require.Empty(t, found.by("sites", "wiki", nil))
	assert.Equal(t, "web", found.by("sites", "web", nil), "the same name")
	assert.Equal(t, "web", found.by("sites", "www", movedFrom("shop/web")), "a rename")
	assert.Empty(t, found.by("sites", "www", movedFrom("web")), "a rename within the other set")
	assert.Equal(t, "news", found.by("sites", "blog", nil), "a revert")
	assert.Empty(t, found.by("intranet", "blog", nil), "the old name in a third set")
}
