package controller

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/appsetstatus/internal/argo"
)

// maxSetBytes leaves room under 1 MiB for the metadata that is not measured, managedFields above all.
const maxSetBytes = 1<<20 - 16<<10

// layOutChanges also says which reports to write now. If many shards have changed they are left for later: while
// thousands of Applications are turning healthy, each round would rewrite them all. The set's counts and verdict do not
// wait, nor does the last round.
func (p *pass) layOutChanges() (inSet argo.SetStatus, reports, due []*report) {
	state := p.state
	mayWait := state.status.Summary.Progressing > 0 && !state.unpublished && time.Now().Before(state.shardsQuietUntil)
	state.shardsBehind = state.shardsBehind && mayWait
	inSet, reports = p.layOut()
	due = p.changedReports(reports)
	if mayWait && len(due) > concurrentReports {
		state.shardsBehind = true
	}
	if state.shardsBehind {
		due = slices.DeleteFunc(due, func(next *report) bool { return next.Shard != nil })
		p.recheck(state.shardsQuietUntil)
	}
	return inSet, reports, due
}

// layOut divides the status between the set and its reports. The bytes that the set has left go to the entries first,
// then to Argo CD's own lists. Shards that are waiting anyway are left out.
func (p *pass) layOut() (argo.SetStatus, []*report) {
	full := *p.state.status
	fit := full.Fit
	if p.state.shardsBehind {
		fit = func(budget int) (appsetstatus.Status, []appsetstatus.Shard) { return full.Cut(budget), nil }
	}
	inSet := p.set.Status
	inSet.Conditions = full.Conditions
	if p.config.Mode == Observe {
		return inSet, p.reportsInPlaceOfSet(fit(appsetstatus.EntryBudget))
	}
	inSet.Health, inSet.ResourcesCount = argoHealth(full.Conditions), len(p.owned)
	inSet.Resources, inSet.ApplicationStatus = nil, nil

	var reports []*report
	if holdsOurFields(p.set) {
		inSet.Status = full
		inSet.Applications = nil
		var shards []appsetstatus.Shard
		inSet.Status, shards = fit(min(appsetstatus.EntryBudget, p.roomBeside(inSet)))
		reports = p.shardReports(shards)
	} else {
		reports = p.reportsInPlaceOfSet(fit(appsetstatus.EntryBudget))
	}
	room := p.roomBeside(inSet)
	inSet.ApplicationStatus, room = cutToFit(p.decision.ApplicationStatus, room, jsonSize)
	inSet.Resources, _ = cutToFit(p.argoResources(), room, resourceSize)
	return inSet, reports
}

// roomBeside returns the bytes that the set may still take when it has the given status.
func (p *pass) roomBeside(status argo.SetStatus) int {
	// Without what comes and goes in the metadata, or a refresh alone would move the cut.
	set := argo.ApplicationSet{Spec: p.set.Spec, Status: status}
	set.Labels, set.Annotations = p.set.Labels, withoutRequests(p.set.Annotations)
	return maxSetBytes - jsonSize(&set)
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
