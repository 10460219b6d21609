package reconcile

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/judge"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
)

// gatherer works out the input of a set's plans from the caches. It remembers only what saves work.
type gatherer struct {
	*Options
	renderer *rendering.Renderer
	judge    *judge.Judge
	ledger   *apply.Ledger
	diffs    diff.Cache
	// replan asks for a pass that plans for the whole set.
	replan func(because string)
}

// gathered is the input of a plan, with what the next one needs of its making.
type gathered struct {
	plan.Input
	validator *pipeline.Validator
	// retryAt, unless zero, is when to try again what could not be gathered, and pollAt when to look at the analyses.
	retryAt, pollAt time.Time
}

// begin takes up a pass's settings. A new reading of the sources gives whatever failed another try.
func (g *gatherer) begin(ctx context.Context, pass passInput) {
	g.judge.Prepare(ctx, pass.settings, pass.revision, pass.now)
	if pass.rendering.IsNew && pass.rendering.SourcesRefreshed {
		g.ledger.RetryNow(pass.now)
		g.diffs.ForgetErrors()
	}
}

// wholeSet returns all that the plans of both modes depend on, but for the diffs.
func (g *gatherer) wholeSet(ctx context.Context, pass passInput) (gathered, error) {
	if err := g.loadPredecessors(ctx, pass); err != nil {
		return gathered{}, err
	}
	in := g.common(pass, pipeline.NewValidator(ctx, g.Pipeline.Generator.Installation))
	if in.Items = in.validator.ValidateAll(ctx, pass.rendering.Items); g.Publishing.Observing {
		in.Items = plan.AsArgoCDWrites(in.Items, in.Strategy)
	}
	in.Live = g.live(pass.set, in.Items)
	in.Previous = plan.Recall(&pass.previous.Status, pass.set.Generation)
	in.Previous.Doubted = pass.previous.Doubted
	g.judge.Retain(in.Live)
	g.diffs.Retain(in.Live)
	return in, nil
}

// part is wholeSet for the names of a scope. It reports false if one is not wanted, or has an Application of which the
// last pass knew nothing.
func (g *gatherer) part(ctx context.Context, pass passInput, part *scope) (gathered, bool) {
	in := g.common(pass, part.validator)
	in.Live, in.Windows = map[string]*argo.Application{}, part.last.windows
	in.Previous = plan.RecallNone(&pass.previous.Status, pass.set.Generation)
	for _, name := range slices.Sorted(maps.Keys(part.names)) {
		if !g.addToPart(ctx, pass, part, &in, name) {
			return in, false
		}
	}
	return in, true
}

func (g *gatherer) addToPart(ctx context.Context, pass passInput, part *scope, in *gathered, name string) bool {
	item, live := pass.rendering.Item(name), cmp.Or(part.names[name], part.last.owned.Applications[name])
	if item == nil || live == nil && g.Applications.Get(pass.set.Namespace, name) != nil {
		return false
	}
	in.Items = append(in.Items, in.validator.Validate(ctx, item))
	in.Live[name] = live
	in.Previous.Entries[name] = pass.previous.Status.Entry(name)
	return true
}

// common has what concerns no single Application.
func (g *gatherer) common(pass passInput, validator *pipeline.Validator) gathered {
	return gathered{validator: validator, Input: plan.Input{
		Set: pass.set, Spec: pass.rendering.Spec, Strategy: pass.rendering.Strategy, Failures: g.ledger.Failures(),
		Destinations: validator.Destinations, Policy: g.Policy.For(pass.rendering.Spec, g.PolicyOverride), Guard: pass.settings.Guard, Now: pass.now,
	}}
}

// compare leaves slow ignore rules to a worker, after which the set plans again.
func (g *gatherer) compare(ctx context.Context, in *plan.Input) {
	in.Compare(g.diffs.FuncFor(ctx, diff.Input{
		Set: in.Set, Spec: in.Spec, Preserved: g.Preserved, Live: in.Live, Desired: pipeline.Applications(in.Items),
		Workers: g.Pipeline.Workers, Lifetime: g.renderer.SpecLifetime(), Replan: func() { g.replan("the ignore rules have been applied") },
	}))
}

// addRolloutFacts adds the health of the Applications and the windows of their projects, which only a rollout reads.
func (g *gatherer) addRolloutFacts(ctx context.Context, in *plan.Input) {
	if !in.Strategy.Active() {
		return
	}
	// A revision may sync an Application that it has no item of, so it reads every project of the last plan again.
	projects := maps.Keys(in.Windows)
	in.Health, in.Windows = make(map[string]appsetstatus.State, len(in.Items)), map[string][]argo.SyncWindow{}
	for project := range projects {
		in.Windows[project] = g.windows(ctx, project)
	}
	incomplete := false
	for _, item := range in.Items {
		incomplete = incomplete || item.Rendered == nil
		if live := in.Live[item.Name]; live != nil && (in.Set.Owns(live) || argo.OwnerName(live) == "") {
			in.Health[item.Name] = g.judge.Application(ctx, live, item.Origin)
		}
		if _, known := in.Windows[item.Placement.Project]; !known && item.Valid() {
			in.Windows[item.Placement.Project] = g.windows(ctx, item.Placement.Project)
		}
	}
	if !incomplete {
		return
	}
	// The Applications of a generator that fails have no item, and keep their place in the order.
	for _, name := range slices.Sorted(maps.Keys(in.Live)) {
		if _, judged := in.Health[name]; !judged && in.Set.Owns(in.Live[name]) && in.Previous.Entries[name] != nil {
			in.Health[name] = g.judge.Application(ctx, in.Live[name], in.Previous.Entries[name].Origin)
		}
	}
}

func (g *gatherer) windows(ctx context.Context, name string) []argo.SyncWindow {
	windows, _ := g.Pipeline.Generator.Installation.SyncWindows(ctx, name) // Validation has just read it from the same cache.
	return windows
}

// loadPredecessors is for the sets that this one may take Applications over from, which another shard may serve.
func (g *gatherer) loadPredecessors(ctx context.Context, pass passInput) error {
	owners := map[string]bool{}
	for app := range pass.rendering.Rendered {
		set, _, _ := plan.Predecessor(app)
		owners[set] = true
		if live := g.Applications.Get(pass.set.Namespace, app.Name); live != nil {
			owners[argo.OwnerName(live)] = true
		}
	}
	delete(owners, "")
	for owner := range owners {
		if err := g.Applications.Load(ctx, client.ObjectKey{Namespace: pass.set.Namespace, Name: owner}, client.ObjectKeyFromObject(pass.set)); err != nil {
			return err
		}
	}
	return nil
}

// owned returns the set's Applications, as its own writes have left them.
func (g *gatherer) owned(set *argo.ApplicationSet) map[string]*argo.Application {
	live := g.live(set, nil)
	maps.DeleteFunc(live, func(_ string, app *argo.Application) bool { return !set.Owns(app) })
	return live
}

// live returns the Applications that the set owns or wants, and their predecessors, as its own writes have left them.
func (g *gatherer) live(set *argo.ApplicationSet, wanted []*pipeline.Item) map[string]*argo.Application {
	version := g.Applications.Version() // Before the cache is read, or it could vouch for a change that the view lacks.
	owned := g.Applications.OwnedBy(set)
	live := make(map[string]*argo.Application, max(len(owned), len(wanted)))
	for _, app := range owned {
		live[app.Name] = app
	}
	add := func(name string) {
		if name == "" || live[name] != nil {
			return
		}
		if app := g.Applications.Get(set.Namespace, name); app != nil {
			live[name] = app
		}
	}
	addPredecessor := func(app *argo.Application) {
		_, name, _ := plan.Predecessor(app)
		add(name)
	}
	for _, item := range wanted {
		add(item.Name)
		addPredecessor(item.Rendered)
	}
	for _, app := range owned {
		addPredecessor(app)
	}
	g.ledger.Correct(live, version, g.Clock.Now())
	return live
}
