package notify

import (
	"slices"
	"time"
)

// decideRollouts tells a recipient when all of its Applications are ready, at a new release that took a sync. So
// neither a return to health, nor a self-heal, nor a commit that changes none of them is news.
func (v *view) decideRollouts() {
	var subjects []*subject
	if len(v.status.Waves) > 0 {
		subjects = v.subjects(v.status.Applications, counts)
	}
	h := v.hearersOf(subjects, onRolledOut)
	for _, to := range v.concerned(h, onRolledOut) {
		key := memoKey(onRolledOut, to)
		before, next := v.told[key], releaseOf(h[to])
		switch {
		case len(h[to]) == 0:
			if len(v.unnamed) == 0 {
				v.note(key, nil, nil)
			}
		case next == nil && before == nil:
			v.note(key, &memo{Release: "none"}, nil)
		case next == nil:
		case before == nil:
			v.note(key, next, nil) // It was finished before anybody listened.
		case next.Release != before.Release && next.SyncedAt.After(before.SyncedAt):
			v.note(key, next, v.about(onRolledOut, to, h[to], func(s *subject) string { return s.Rollout.Revision }))
		case !next.SyncedAt.Before(before.SyncedAt):
			v.note(key, next, nil)
		}
	}
}

// releaseOf returns nil unless all are ready.
func releaseOf(subjects []heard) *memo {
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
	return &memo{Release: digest(targets...), SyncedAt: syncedAt}
}
