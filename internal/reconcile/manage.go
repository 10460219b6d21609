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
	"github.com/appsetstatus/appsetstatus/internal/analysis"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/rendering"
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
	*Options
	renderer  *rendering.Renderer
	gatherer  *gatherer
	relations *relations
	search    successorSearch
	planner   plan.Planner
	publisher *publish.Publisher
	// created has the Applications that it set out to create and that no status lists, as after an interrupted pass.
	created map[string]bool
	// refreshed has the Applications that were asked for a comparison since the set got refreshedFor as its stamp.
	refreshed    map[string]bool
	refreshedFor *appsetstatus.Revision
	// inUse has the releases that the last plan needed, and unseen the revisions that the sources were last asked for.
	inUse  []int
	unseen []string
	// newestRequested is the highest number of a release that a request was done for.
	newestRequested int
	analyses        analysis.Runs
}

func (m *manager) stamp(pass passInput) plan.Stamp {
	if pass.revision == nil {
		m.refreshedFor = nil
		return plan.Stamp{}
	}
	if m.refreshedFor == nil || m.refreshedFor.Stamp != pass.revision.Stamp {
		m.refreshedFor = pass.revision
		m.refreshed = map[string]bool{}
	}
	return plan.Stamp{Revision: pass.revision, IsNew: pass.revision != pass.previous.Status.Revision, Refreshed: m.refreshed}
}

func (m *manager) apply(ctx context.Context, pass passInput) (applied applyResult, err error) {
	if pass.rendering.Strategy.ReverseDeletion() {
		if err := m.publisher.SetFinalizer(ctx, true); err != nil {
			return applied, err
		}
	}
	for attempt := 1; ; attempt++ {
		if applied, err = m.plan(ctx, pass); err != nil {
			return applied, err
		}
		if applied.results, err = m.write(ctx, pass, applied.plan.Writes()); err != nil {
			return applied, err
		}
		skipPrune := slices.ContainsFunc(applied.results, func(r apply.Result) bool { return r.Step.BlocksPruneOnFailure && !r.Succeeded })
		again := skipPrune || slices.ContainsFunc(applied.results, apply.Result.Unsettled)
		if again && attempt < maxPlans {
			continue
		}
		if !skipPrune {
			var removed []apply.Result
			if removed, applied.replanAt, err = m.prune(ctx, pass, applied.plan.Removals()); err != nil {
				return applied, err
			}
			applied.results = append(applied.results, removed...)
			again = again || slices.ContainsFunc(removed, apply.Result.Unsettled)
		}
		if again {
			applied.replanAt = pass.now // What is still unwritten reads Pending; the others must not wait for it.
		}
		return applied, ctx.Err()
	}
}

func (m *manager) plan(ctx context.Context, pass passInput) (applyResult, error) {
	in, err := m.gatherer.wholeSet(ctx, pass)
	if err != nil {
		return applyResult{}, err
	}
	m.addControls(ctx, pass, &in)
	if pass.rendering.Strategy.Releases() {
		err = m.addReleases(ctx, pass, &in)
	}
	if err != nil {
		return applyResult{}, err
	}
	if err := m.relations.addTo(ctx, pass, &in); err != nil {
		return applyResult{}, err
	}
	if err := m.search.addTo(ctx, pass, &in.Input); err != nil {
		return applyResult{}, err
	}
	maps.DeleteFunc(m.created, func(name string, _ bool) bool { return in.Previous.Entries[name] != nil || in.Live[name] == nil })
	in.Previous.Created = m.created
	if pass.rendering.Strategy.Releases() {
		in.Choices = m.planner.Choose(in.Input)
	}
	if err := m.compare(ctx, pass, &in); err != nil {
		return applyResult{}, err
	}
	made := m.planner.Make(in.Input)
	m.search.remember(made)
	if len(made.Confirmed) > 0 {
		m.publisher.NoteConfirmed(made.Confirmed)
	}
	// Any of them may have the later commit.
	if made.Searching && m.search.refresh(ctx, pass.set, in.Search.Refreshes) {
		m.renderer.RefreshSources()
	}
	return applyResult{gathered: in, plan: made}, nil
}

func (m *manager) applyPart(ctx context.Context, pass passInput, part *scope) (applied applyResult, ok bool, err error) {
	if applied.gathered, ok = m.gatherer.part(ctx, pass, part); !ok {
		return applied, false, nil
	}
	in := &applied.gathered
	m.addControls(ctx, pass, in)
	in.Resolved, in.History = pass.rendering.Resolved, part.last.history
	if err := m.relations.addTo(ctx, pass, in); err != nil || in.HasDependents != part.last.hasDependents {
		return applied, false, err
	}
	if pass.rendering.Strategy.Releases() {
		if in.Choices = m.planner.ChooseAgain(in.Input); in.Choices == nil {
			return applied, false, nil
		}
		for _, other := range in.Choices.Others {
			if !m.gatherer.addToPart(ctx, pass, part, in, other.Name) {
				return applied, false, nil
			}
		}
	}
	if err := m.compare(ctx, pass, in); err != nil {
		return applied, false, err
	}
	if applied.plan = m.planner.Revise(applied.Input); applied.plan == nil || m.gatherer.judge.Failed() {
		return applied, false, nil
	}
	applied.results, err = m.write(ctx, pass, applied.plan.Writes())
	return applied, err == nil && !slices.ContainsFunc(applied.results, apply.Result.Unsettled), err
}

// addControls adds what only the plans of a manager depend on.
func (m *manager) addControls(ctx context.Context, pass passInput, in *gathered) {
	in.Controls, in.Halt, in.Stamp = pass.settings.Controls, m.HaltOnError, m.stamp(pass)
	m.gatherer.addRolloutFacts(ctx, &in.Input)
}

// compare adds the diffs, with what each Application's release has if the set has releases.
func (m *manager) compare(ctx context.Context, pass passInput, in *gathered) error {
	if in.Choices != nil {
		in.Items = m.planner.Want(in.Items, in.Choices)
		if err := m.noteChoices(ctx, pass, in); err != nil {
			return err
		}
	}
	m.gatherer.compare(ctx, &in.Input)
	return nil
}

func (m *manager) write(ctx context.Context, pass passInput, steps []*plan.Step) ([]apply.Result, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	if _, err := m.confirmCurrent(ctx, pass.set); err != nil {
		return nil, err
	}
	// Any other failure must not hold up the Applications. The status after the batch meets it too, and reports it.
	if err := m.withdrawReadyBefore(ctx, steps); errors.Is(err, publish.ErrOutdated) {
		return nil, err
	}
	results := m.writeSparingly(ctx, pass.set, steps)
	if !pass.rendering.Strategy.SyncWaves() {
		m.Publishing.Metrics.ObserveStepSyncs(pass.set, results, m.Clock.Since(pass.now))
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
	if unsettling < apply.LongBatch || m.gatherer.judge.Overrules() {
		return nil
	}
	return m.publisher.WithdrawReady(ctx, pending(fmt.Sprintf("Creating or updating %d Applications", unsettling)))
}

// prune deletes only on evidence: a deletion cannot be taken back. Without it, it asks for another reading.
func (m *manager) prune(ctx context.Context, pass passInput, steps []*plan.Step) (_ []apply.Result, retryAt time.Time, _ error) {
	if len(steps) == 0 {
		return nil, retryAt, nil
	}
	isEvidence := func() bool { return m.renderer.IsEvidence(pass.rendering.Rendering) }
	if !isEvidence() {
		log.FromContext(ctx).V(1).Info("Reading the sources again", "because", "a deletion needs a reading that nothing has outdated")
		m.renderer.RefreshSourcesIfIdle()
		// A successor may turn up meanwhile.
		return nil, pass.now.Add(plan.SearchPoll(len(pass.rendering.Items) + len(steps))), nil
	}
	installation := m.Pipeline.Generator.Installation
	destinations, err := installation.Destinations(ctx)
	if err != nil {
		return nil, retryAt, err
	}
	// The watches may lag, so the API server has the last word on what the reading depends on.
	live, err := m.confirmCurrent(ctx, pass.set)
	if err != nil {
		return nil, retryAt, err
	}
	if live.GetAnnotations()[argo.AnnotationSetRefresh] != pass.set.Annotations[argo.AnnotationSetRefresh] {
		return nil, pass.now.Add(laggingWatchRetry), nil
	}
	if pass.rendering.UsesClusters {
		clusters, err := argo.Installation{Reader: m.API, Namespace: installation.Namespace}.ClusterVersions(ctx)
		if err != nil || pass.rendering.Clusters == nil || !maps.Equal(clusters, pass.rendering.Clusters) {
			return nil, pass.now.Add(laggingWatchRetry), err
		}
	}
	if saw, err := m.search.sawEverySet(ctx, pass.set); !saw {
		return nil, pass.now.Add(laggingWatchRetry), err
	}
	results := m.Writer.Remove(ctx, pass.set, steps, destinations, isEvidence)
	m.record(ctx, results)
	return results, retryAt, nil
}

func (m *manager) record(ctx context.Context, results []apply.Result) {
	m.gatherer.ledger.Record(results, m.Applications.Version(), m.Clock.Now())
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
			m.gatherer.diffs.Accept(result.Latest, step.Prepared)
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
