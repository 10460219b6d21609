package publish

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// maxSetBytes leaves room under 1 MiB for the metadata that is not measured, managedFields above all.
const maxSetBytes = 1<<20 - 16<<10

// layout is a status as it is divided between the set and its reports.
type layout struct {
	inSet argo.SetStatus
	// changed are those of the reports to write now.
	reports, changed []*report
	// retryAt is zero unless something is left for later.
	retryAt time.Time
}

// layOut leaves the shards for later if many have changed: while thousands of Applications are turning healthy, each
// round would rewrite them all. The set's counts and verdict do not wait, nor does the last round.
func (p *Publisher) layOut(update Update) layout {
	p.applyNoticedReports()
	mayWait := update.Status.Summary.Progressing > 0 && !p.urgent && p.Clock.Now().Before(p.reports.quietUntil)
	p.reports.behind = p.reports.behind && mayWait
	divided := p.divide(update)
	divided.changed = p.reports.changed(divided.reports)
	if mayWait && len(divided.changed) > manyShards {
		p.reports.behind = true
	}
	if p.reports.behind {
		divided.changed = slices.DeleteFunc(divided.changed, func(next *report) bool { return next.Shard != nil })
		divided.retryAt = p.reports.quietUntil
	}
	return divided
}

// divide gives the bytes that the set has left to the entries first, then to Argo CD's own lists. Shards that are waiting
// anyway are left out.
func (p *Publisher) divide(update Update) layout {
	fit := func(budget int) (appsetstatus.Status, []appsetstatus.Shard) {
		if p.reports.behind {
			return update.Status.Cut(budget), nil
		}
		return p.sharder.fit(update.Status, budget)
	}
	inSet := p.set.Status
	inSet.Conditions = update.Status.Conditions
	if p.Observing {
		if p.Controller.StandingBy && inSet.ObservedGeneration > 0 {
			// What it wrote as a manager would soon be wrong.
			inSet.Status = appsetstatus.Status{ObservedGeneration: -1, Conditions: inSet.Conditions}
		}
		return layout{inSet: inSet, reports: p.reportsInPlaceOfSet(fit(p.EntryBudget))}
	}
	inSet = argo.SetStatus{Status: inSet.Status, Health: argo.HealthOf(inSet.Conditions), ResourcesCount: len(update.Owned.Names)}

	var reports []*report
	if holdsOurFields(p.set) {
		inSet.Status = update.Status
		inSet.Applications = nil
		var shards []appsetstatus.Shard
		inSet.Status, shards = fit(min(p.EntryBudget, p.roomBeside(inSet)))
		reports = p.shardReports(shards)
	} else {
		reports = p.reportsInPlaceOfSet(fit(p.EntryBudget))
	}
	room := p.roomBeside(inSet)
	inSet.ApplicationStatus, room = cutToFit(update.ApplicationStatus, room, jsonSize)
	inSet.Resources, _ = cutToFit(argoResources(update.Owned, p.MaxResources), room, resourceSize)
	return layout{inSet: inSet, reports: reports}
}

// roomBeside returns the bytes that the set may still take when it has the given status.
func (p *Publisher) roomBeside(status argo.SetStatus) int {
	// Without what comes and goes in the metadata, or a refresh alone would move the cut.
	set := argo.ApplicationSet{Status: status}
	set.Labels = p.set.Labels
	set.Annotations = argo.LastingAnnotations(p.set)
	return maxSetBytes - jsonSize(&set) - len(p.set.Spec) + len("null")
}

func cutToFit[T any](list []T, room int, size func(*T) int) ([]T, int) {
	for i := range list {
		next := size(&list[i]) + len(",")
		if next > room {
			return list[:i], room
		}
		room -= next
	}
	return list, room
}

func jsonSize[T any](value *T) int {
	encoded, _ := json.Marshal(value) // What came from JSON, and plain data, always encodes.
	return len(encoded)
}

// resourceSize assumes the longest statuses, so that the cut does not move as Applications turn healthy.
func resourceSize(resource *argo.Resource) int {
	const fixed = `{"group":"argoproj.io","version":"v1alpha1","kind":"Application","namespace":"","name":"","status":"OutOfSync","health":{"status":"Progressing"}}`
	return len(fixed) + len(resource.Namespace) + len(resource.Name)
}
