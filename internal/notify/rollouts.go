package notify

import (
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// decideRollouts tells a recipient when all of its Applications are ready, at a new release that took a sync. So
// neither a return to health, nor a self-heal, nor a commit that changes none of them is news.
func (d *decider) decideRollouts() {
	var subjects []*subject
	if slices.ContainsFunc(d.status.Applications, func(entry appsetstatus.Entry) bool { return entry.Rollout != nil }) {
		subjects = d.subjects(d.status.Applications, (*appsetstatus.Entry).Counts)
	}
	h := d.groupByRecipient(subjects, onRolledOut)
	for _, to := range d.recipientsOf(h, onRolledOut) {
		key := recordKey(onRolledOut, to)
		before, next := d.sent[key], releaseOf(h[to])
		switch {
		case len(h[to]) == 0:
			if len(d.unnamed) == 0 {
				d.addChange(key, nil, nil)
			}
		case next == nil && before == nil:
			d.addChange(key, &recordEntry{Release: "none"}, nil)
		case next == nil:
		case before == nil:
			d.addChange(key, next, nil) // It was finished before anybody listened.
		case next.Release != before.Release && next.SyncedAt.After(before.SyncedAt):
			d.addChange(key, next, d.newNotice(onRolledOut, to, h[to], func(s *subject) string { return s.Rollout.Revision }))
		case !next.SyncedAt.Before(before.SyncedAt):
			d.addChange(key, next, nil)
		}
	}
}

// releaseOf returns nil unless all are ready.
func releaseOf(subjects []subscription) *recordEntry {
	var targets []string
	var syncedAt time.Time
	for _, s := range subjects {
		if !s.cause.State().IsTrue() || s.Rollout == nil || s.live == nil {
			return nil
		}
		operation := s.live.Status.OperationState
		if operation == nil || operation.SyncResult == nil {
			continue
		}
		if operation.FinishedAt == nil {
			return nil
		}
		if operation.FinishedAt.After(syncedAt) {
			syncedAt = operation.FinishedAt.UTC()
		}
		result := operation.SyncResult
		targets = append(targets, digest(append([]string{s.Name, result.Revision, string(result.Source), string(result.Sources)}, result.Revisions...)...))
	}
	slices.Sort(targets)
	return &recordEntry{Release: digest(targets...), SyncedAt: syncedAt}
}
