package reconcile

import (
	"context"
	"reflect"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/diff"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// Argo CD rewrites the status of every Application every few minutes, so a large set is never without news. Nearly all
// of it leaves the plan as it is, and most of it the set's status too. A pass then follows the last one, and looks only
// at the Applications that changed.

// whyNotFollow returns nothing if the last plan still holds.
func (s *setReconciler) whyNotFollow(g given, last *findings, changes changes) string {
	// In a rollout, health decides the writes, and for dependent sets it decides the report on clusters.
	healthDecides := last != nil && (g.rendering.Strategy.Active() || last.depended)
	switch {
	case g.rendering.IsNew:
		return "there is a new rendering"
	case last == nil || last.rendering != g.rendering.Rendering:
		return "the last pass left no plan"
	case last.setVersion != g.set.ResourceVersion:
		return "the set changed"
	case changes.replanFor != "":
		return changes.replanFor
	case changes.clusters:
		return "a cluster changed"
	case changes.relations:
		return "a related set changed"
	case last.expired(g.now):
		return "the last plan has expired"
	case healthDecides && len(changes.applications)+len(last.written) > 0:
		return "others may wait for an Application that changed"
	}
	stamp := s.mode.stamp(g)
	for name, app := range changes.applications {
		before := last.owned.Applications[name]
		if before == nil || app == nil {
			return "an Application came or went"
		}
		if isNews(before, app) && (!onlyStatusDiffers(before, app) || stamp.Awaits(app)) {
			return "an Application changed in more than its status"
		}
	}
	return ""
}

// isNews is false while the cache has yet to see our own write.
func isNews(before, app *argo.Application) bool { return argo.Version(app) >= argo.Version(before) }

func onlyStatusDiffers(a, b *argo.Application) bool {
	return a.Unreadable == b.Unreadable && diff.SameIntent(a, b) &&
		a.DeletionTimestamp.Equal(b.DeletionTimestamp) && reflect.DeepEqual(a.OwnerReferences, b.OwnerReferences)
}

// follow judges the Applications that changed, and keeps the rest of the last findings.
func (s *setReconciler) follow(ctx context.Context, g given, last findings, changes changes) (findings, error) {
	health := map[string]appsetstatus.State{}
	shows := schedule.Reached(last.recheckAt, g.now)
	for name, app := range changes.applications {
		before := last.owned.Applications[name]
		if !isNews(before, app) {
			continue
		}
		last.owned.Put(app)
		s.ledger.CaughtUp(app)
		if state, changed := s.judge.Again(ctx, app); changed {
			health[name] = state
		}
		// Argo CD's list of resources has these two.
		listed := before.Status.Sync.Status != app.Status.Sync.Status || before.Status.Health.Status != app.Status.Health.Status
		shows = shows || listed || s.judge.HasSetHook()
	}
	if s.judge.Failed() {
		return s.planAndAct(ctx, g, "the failure of a hook stands for every Application")
	}
	if shows || len(health) > 0 {
		in := withNewHealth(g.previous, health, last.owned)
		in.conditions = last.conditions // The last status may not have been written yet.
		found := s.compute(ctx, g, in)
		last.update = found.update
		last.update.ApplicationStatus = last.applicationStatus
		last.update.Served = served(g)
		last.recheckAt = found.recheckAt
	}
	return last, nil
}
