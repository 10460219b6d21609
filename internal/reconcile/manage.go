package reconcile

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

const (
	// maxPlans bounds how often a pass plans again because Applications changed under its writes.
	maxPlans = 4
	// laggingWatchRetry spares the sources while a watch lags behind the API server.
	laggingWatchRetry = 2 * time.Second
	writesAtOnce      = 10 * apply.LongBatch
)

// manager writes a set's Applications.
type manager struct {
	*setReconciler
	rollouts rollout.Cache
	search   successorSearch
	// upstreams are by the name of the set that it depends on.
	upstreams map[string]upstreamMemory
	// created has the Applications that it set out to create and that no status lists, as after an interrupted pass.
	created map[string]bool
	// refreshed has the Applications that were asked for a comparison since the set got refreshedFor as its stamp.
	refreshed    map[string]bool
	refreshedFor *appsetstatus.Revision
}

func (m *manager) stamp(g given) plan.Stamp {
	if g.revision == nil {
		m.refreshedFor = nil
		return plan.Stamp{}
	}
	if m.refreshedFor == nil || m.refreshedFor.Stamp != g.revision.Stamp {
		m.refreshedFor = g.revision
		m.refreshed = map[string]bool{}
	}
	return plan.Stamp{Revision: g.revision, IsNew: g.revision != g.previous.Status.Revision, Refreshed: m.refreshed}
}

func (m *manager) act(ctx context.Context, g given) (done acted, err error) {
	if g.rendering.Strategy.ReverseDeletion() {
		if err := m.publisher.SetFinalizer(ctx, true); err != nil {
			return done, err
		}
	}
	for attempt := 1; ; attempt++ {
		if done, err = m.plan(ctx, g); err != nil {
			return done, err
		}
		if done.results, err = m.write(ctx, g, done.plan.Writes()); err != nil {
			return done, err
		}
		void := slices.ContainsFunc(done.results, func(r apply.Result) bool { return r.Step.Assumed && !r.Succeeded })
		again := void || slices.ContainsFunc(done.results, apply.Result.Unsettled)
		if again && attempt < maxPlans {
			continue
		}
		if !void {
			var deleted []apply.Result
			if deleted, done.replanAt, err = m.prune(ctx, g, done.plan.Removals()); err != nil {
				return done, err
			}
			done.results = append(done.results, deleted...)
			again = again || slices.ContainsFunc(deleted, apply.Result.Unsettled)
		}
		if again {
			done.replanAt = g.now // What is still unwritten reads Pending; the others must not wait for it.
		}
		return done, ctx.Err()
	}
}

func (m *manager) plan(ctx context.Context, g given) (acted, error) {
	in, validator, err := m.planInput(ctx, g)
	if err != nil {
		return acted{}, err
	}
	othersMayLag := m.cacheLagsBehind(ctx, g.set)
	if err := m.addControls(ctx, g, &in); err != nil {
		return acted{}, err
	}
	created := map[string]bool{}
	for name := range m.created {
		if in.Previous.Entries[name] == nil && in.Live[name] != nil {
			created[name] = true
		}
	}
	m.created = created
	in.Previous.Created = created
	if err := m.search.addTo(ctx, g, &in); err != nil {
		return acted{}, err
	}
	made := plan.Make(in)
	m.search.remember(made)
	// Any of them may have the later commit.
	if made.Searching && m.search.refresh(ctx, g.set, in.Search.Refreshes) {
		m.renderer.Reread()
	}
	if othersMayLag && (in.Upstream != nil || len(made.Removals()) > 0) {
		return acted{}, publish.ErrOutdated
	}
	return newActed(in, made, validator), nil
}

// addControls adds what only the plans of a manager depend on.
func (m *manager) addControls(ctx context.Context, g given, in *plan.Input) error {
	in.Controls = g.settings.Controls
	in.Windows = func(name string) []argo.SyncWindow {
		project, err := m.Pipeline.Generator.Installation.Project(ctx, name)
		if err != nil {
			return nil // Validation has just read it from the same cache.
		}
		return project.Spec.SyncWindows
	}
	in.Halt = m.HaltOnError
	in.Stamp = m.stamp(g)
	in.RolloutCache = &m.rollouts
	in.Judge = func(app *argo.Application, origin string) appsetstatus.State {
		return m.judge.Application(ctx, app, origin)
	}
	return m.relate(ctx, g, in)
}

func newActed(in plan.Input, made *plan.Plan, validator *pipeline.Validator) acted {
	conditions := &publish.ArgoConditions{
		CanUpdate: in.Policy.CanUpdate(), RolloutProgressing: made.Rollout.RolloutProgressing, InvalidRolloutConfig: made.Rollout.InvalidRolloutConfig,
	}
	return acted{plan: made, live: in.Live, validator: validator, conditions: conditions, depended: in.Downstream.Depended}
}

func (m *manager) write(ctx context.Context, g given, steps []*plan.Step) ([]apply.Result, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	if _, err := m.confirmCurrent(ctx, g.set); err != nil {
		return nil, err
	}
	// Any other failure must not hold up the Applications. The status after the batch meets it too, and reports it.
	if err := m.withdrawReadyBefore(ctx, steps); errors.Is(err, publish.ErrOutdated) {
		return nil, err
	}
	results := m.writeSparingly(ctx, g.set, steps)
	if !g.rendering.Strategy.SyncWaves() {
		m.Publishing.Metrics.ObserveStepSyncs(g.set, results, m.Clock.Since(g.now))
	}
	m.record(ctx, results)
	return results, ctx.Err()
}

// writeSparingly lets go of each reply once the cache has the same version, or a large set would be in memory twice.
func (m *manager) writeSparingly(ctx context.Context, set *argo.ApplicationSet, steps []*plan.Step) []apply.Result {
	results := make([]apply.Result, 0, len(steps))
	for part := range slices.Chunk(steps, writesAtOnce) {
		results = append(results, m.Writer.Write(ctx, set, part)...)
		for i := max(0, len(results)-2*writesAtOnce); i < len(results); i++ {
			if reply := results[i].Latest; reply != nil {
				if cached := m.Applications.Get(reply.Namespace, reply.Name); cached != nil && cached.ResourceVersion == reply.ResourceVersion {
					results[i].Latest = cached
				}
			}
		}
	}
	return results
}

// withdrawReadyBefore keeps a set from reading Ready all through a long batch of writes, or after a crash in it.
func (m *manager) withdrawReadyBefore(ctx context.Context, steps []*plan.Step) error {
	unsettling := 0
	for _, step := range steps {
		newSpec := step.Action == plan.Update && step.Change.SpecChanged
		if newSpec || step.Action == plan.Create {
			unsettling++
		}
	}
	if unsettling < apply.LongBatch || m.judge.Overrules() {
		return nil
	}
	return m.publisher.WithdrawReady(ctx, pending(fmt.Sprintf("Creating or updating %d Applications", unsettling)))
}

// prune deletes only on evidence: a deletion cannot be taken back. Without it, it asks for another reading.
func (m *manager) prune(ctx context.Context, g given, steps []*plan.Step) (_ []apply.Result, retryAt time.Time, _ error) {
	if len(steps) == 0 {
		return nil, retryAt, nil
	}
	isEvidence := func() bool { return m.renderer.IsEvidence(g.rendering.Rendering) }
	if !isEvidence() {
		log.FromContext(ctx).V(1).Info("Reading the sources again", "because", "a deletion needs a reading that nothing has outdated")
		m.renderer.Recheck()
		return nil, retryAt, nil
	}
	installation := m.Pipeline.Generator.Installation
	destinations, err := installation.Destinations(ctx)
	if err != nil {
		return nil, retryAt, err
	}
	// The watches may lag, so the API server has the last word on what the reading depends on.
	live, err := m.confirmCurrent(ctx, g.set)
	if err != nil {
		return nil, retryAt, err
	}
	if live.GetAnnotations()[argo.AnnotationSetRefresh] != g.set.Annotations[argo.AnnotationSetRefresh] {
		return nil, g.now.Add(laggingWatchRetry), nil
	}
	if g.rendering.UsesClusters {
		clusters, err := argo.Installation{Reader: m.API, Namespace: installation.Namespace}.ClusterVersions(ctx)
		if err != nil || g.rendering.Clusters == nil || !maps.Equal(clusters, g.rendering.Clusters) {
			return nil, g.now.Add(laggingWatchRetry), err
		}
	}
	if saw, err := m.search.sawEverySet(ctx, g.set); !saw {
		return nil, g.now.Add(laggingWatchRetry), err
	}
	results := m.Writer.Remove(ctx, g.set, steps, destinations, isEvidence)
	m.record(ctx, results)
	return results, retryAt, nil
}

func (m *manager) record(ctx context.Context, results []apply.Result) {
	m.ledger.Record(results, m.Applications.Version(), m.Clock.Now())
	m.publisher.AnnounceWrites(ctx, results)
	for _, result := range results {
		step := result.Step
		if step.Action == plan.Create {
			m.created[step.Name] = true
		}
		if !result.Succeeded {
			continue
		}
		if step.Refresh && m.refreshedFor != nil {
			m.refreshed[step.Name] = true
		}
		if patched := step.Action == plan.Update && step.Change.Patch != nil; patched || step.Action == plan.Create {
			m.diffs.Accept(result.Latest, step.Prepared)
		}
	}
}

// confirmCurrent asks the API server whether the set is still as the pass saw it. Every batch of writes follows it, so
// that a stale cache never brings back what an older generation, or a deleted set, wanted.
func (m *manager) confirmCurrent(ctx context.Context, set *argo.ApplicationSet) (client.Object, error) {
	if err := m.publisher.Verify(ctx); err != nil {
		return nil, err
	}
	live := argo.SetMetadata(set)
	if err := m.API.Get(ctx, client.ObjectKeyFromObject(set), live); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading the set before writing: %w", err)
	}
	sameRequest := live.Generation == set.Generation && maps.Equal(argo.LastingAnnotations(live), argo.LastingAnnotations(set))
	if live.UID != set.UID || !sameRequest || !live.DeletionTimestamp.Equal(set.DeletionTimestamp) || !m.Selects(live) {
		return nil, publish.ErrOutdated
	}
	return live, nil
}
