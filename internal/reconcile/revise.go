package reconcile

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// A pass that revises the last plan goes only over the Applications that a change touches. It never deletes: whenever a
// name is gone, or anything else is in doubt, it gives up, and the pass plans for the whole set.

// revision is the part of a set that is to be planned again.
type revision struct {
	last      *findings
	validator *pipeline.Validator
	names     map[string]bool
	// seen has the Applications that have changed since the last pass.
	seen map[string]*argo.Application
}

// mayRevise reports whether all that concerns the whole set is as it was for the last plan.
func mayRevise(g given, last *findings, changes changes) bool {
	if last == nil || !last.revisable || changes.replanFor != "" || last.expired(g.now) {
		return false
	}
	sameRequest := last.set.Generation == g.set.Generation && maps.Equal(argo.LastingAnnotations(last.set), argo.LastingAnnotations(g.set))
	sameOwner := maps.Equal(last.set.Labels, g.set.Labels)
	return sameRequest && sameOwner && last.revision == g.revision && reflect.DeepEqual(last.controls, g.settings.Controls)
}

// newRevision returns nil if the changes are not confined to Applications that the set still wants.
func (s *setReconciler) newRevision(ctx context.Context, g given, last *findings, changes changes) *revision {
	changed, complete := g.rendering.ChangesSince(last.rendering.Desired)
	if !complete {
		return nil
	}
	r := &revision{last: last, validator: last.validator, names: map[string]bool{}, seen: map[string]*argo.Application{}}
	for _, item := range changed {
		r.names[item.Name] = true
	}
	for _, name := range last.written {
		r.names[name] = true
	}
	for name, app := range changes.applications {
		before := last.owned.Applications[name]
		if app != nil && before != nil && !isNews(before, app) {
			continue
		}
		// The last plan may have seen it go already.
		unknown := before == nil && app != s.Applications.Get(g.set.Namespace, name)
		if !g.set.Owns(app) || unknown {
			return nil
		}
		r.names[name] = true
		r.seen[name] = app
		s.ledger.CaughtUp(app)
	}
	if g.rendering.IsNew && g.rendering.SourcesReread {
		r.addFailed(g)
	}
	if changes.clusters || g.rendering.IsNew {
		if r.validator = pipeline.NewValidator(ctx, s.Pipeline.Generator.Installation); r.validator.Destinations == nil {
			return nil
		}
		r.addByCluster(g)
	}
	return r
}

// addFailed adds those that a new reading of the sources gives another try.
func (r *revision) addFailed(g given) {
	status := &g.previous.Status
	for _, entry := range status.Applications[:status.Summary.Failed] {
		if g.rendering.Item(entry.Name) != nil {
			r.names[entry.Name] = true
		}
	}
}

// addByCluster adds those whose cluster is not as it was.
func (r *revision) addByCluster(g given) {
	differs := r.validator.Destinations.Difference(r.last.validator.Destinations)
	if differs == nil {
		return
	}
	for _, item := range g.rendering.Items {
		// One that failed to render is on the cluster of its live Application.
		mayDiffer := item.Rendered == nil || differs(item.Placement.Destination)
		if mayDiffer && item.Name != "" {
			r.names[item.Name] = true
		}
	}
}

// revise reports false if the set needs a whole plan after all.
func (m *manager) revise(ctx context.Context, g given, r *revision) (done acted, revised bool, err error) {
	// It finds nothing for a name that is not wanted, or that has an Application of which the last pass knew nothing.
	find := func(name string) (*pipeline.Item, *argo.Application, *appsetstatus.Entry) {
		item, live := g.rendering.Item(name), r.seen[name]
		if live == nil {
			live = r.last.owned.Applications[name]
		}
		unknown := live == nil && m.Applications.Get(g.set.Namespace, name) != nil
		if item == nil || unknown {
			return nil, nil, nil
		}
		return r.validator.Validate(ctx, item), live, g.previous.Status.Entry(name)
	}
	in := m.baseInput(g, r.validator)
	in.Live = map[string]*argo.Application{}
	in.Previous = plan.RecallNone(&g.previous.Status, g.set.Generation)
	for _, name := range slices.Sorted(maps.Keys(r.names)) {
		item, live, entry := find(name)
		if item == nil {
			return done, false, nil
		}
		in.Items = append(in.Items, item)
		in.Live[name] = live
		in.Previous.Entries[name] = entry
	}
	in.Diff = m.diffs.FuncFor(ctx, m.diffInput(g, in))
	othersMayLag := m.cacheLagsBehind(ctx, g.set)
	if err := m.addControls(ctx, g, &in); err != nil {
		return done, false, err
	}
	if othersMayLag && in.Upstream != nil {
		return done, false, publish.ErrOutdated
	}
	if in.Downstream.Depended != r.last.depended {
		return done, false, nil
	}
	made := plan.Revise(in, plan.Rest{Incomplete: r.last.incomplete, Find: find})
	if made == nil || m.judge.Failed() {
		return done, false, nil
	}
	done = newActed(in, made, r.validator)
	done.results, err = m.write(ctx, g, made.Writes())
	return done, err == nil && !slices.ContainsFunc(done.results, apply.Result.Unsettled), err
}

// reviseAndAct goes over the Applications that have changed, and over all if that will not do.
func (s *setReconciler) reviseAndAct(ctx context.Context, g given, last *findings, changes changes) (findings, error) {
	r := s.newRevision(ctx, g, last, changes)
	if r == nil {
		return s.planAndAct(ctx, g, "an Application went, or a row fails that did not")
	}
	done, revised, err := s.mode.revise(ctx, g, r)
	if err != nil {
		return findings{}, err
	}
	var outcomes []appsetstatus.Outcome
	if revised {
		outcomes = s.outcomes(ctx, g.set, done, &last.owned, &last.report)
	}
	if !revised || s.judge.Failed() {
		return s.planAndAct(ctx, g, "the change concerns more than some Applications")
	}
	s.renderer.MarkUsed(g.rendering.Rendering)
	if g.rendering.Desired != last.rendering.Desired {
		last.warnings = s.warnings(g)
	}
	found := s.conclude(ctx, g, done, last.standing, appsetstatus.Input{Outcomes: outcomes, Partial: true})
	found.replanAt = schedule.Earliest(found.replanAt, last.replanAt)
	return found, nil
}
