package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

// wholeSet stands in Set.NotCompared for all of a set.
const wholeSet = "spec"

// compare adds to the result of the head what it changes. It gets the paths that the head lacks, and returns the base.
func (s *session) compare(ctx context.Context, paths, missing []string, head *side, result *Result) (*side, error) {
	at, err := s.openBase(ctx)
	if err != nil {
		return nil, err
	}
	files, missingBefore, err := s.findFiles(paths, at)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(missing, func(path string) bool { return slices.Contains(missingBefore, path) }); i >= 0 {
		return nil, fmt.Errorf("%s: no such file or directory, neither now nor at the base", missing[i])
	}
	before, err := s.run(ctx, files, at)
	if err := cmp.Or(at.failure(), err); err != nil {
		return nil, err
	}
	result.Base = s.options.Base
	result.NotCompared = slices.Compact(slices.Sorted(slices.Values(slices.Concat(
		head.inputs.unread, head.inputs.partial, before.inputs.unread, before.inputs.partial))))
	counterparts, gone := pair(head, before)
	// A set whose file no longer parses has not been removed.
	gone = slices.DeleteFunc(gone, func(e *evaluation) bool { return slices.Contains(head.inputs.unread, e.manifest.Unit()) })
	findMoves(head, before, counterparts, gone)
	for i, e := range head.evaluations {
		_, inCheckout := at.inTree(e.manifest.Unit())
		wasUnread := counterparts[e] == nil && slices.Contains(before.inputs.unread, e.manifest.Unit())
		if err := e.compareWith(ctx, counterparts[e], &result.Sets[i]); err != nil {
			return nil, err
		}
		head.noteDeleted(counterparts[e], result.Sets[i].Changes)
		if !inCheckout || wasUnread {
			result.Sets[i].NotCompared = []string{wholeSet}
		}
	}
	for _, e := range gone {
		removed := e.removed()
		result.Sets = append(result.Sets, removed)
		head.noteDeleted(e, removed.Changes)
	}
	if len(gone) > 0 {
		if _, err := git.WorkingTree(at.root); err != nil {
			return nil, fmt.Errorf("whether the set %s was removed cannot be told: %w", gone[0].set.Name, err)
		}
	}
	return before, nil
}

// noteDeleted takes a set of the base, and the changes to it.
func (s *side) noteDeleted(old *evaluation, changes []Change) {
	for _, change := range changes {
		if change.Action == ActionDelete || change.Held {
			s.deleted = append(s.deleted, transition{before: &deployment{old.applications[change.Name], old.argoCD}, files: []string{old.manifest.File}})
		}
	}
}

// pair finds each set at the base, and returns the sets that are left over there. Overlays define one name several
// times, so a set counts as moved only if none stands in its old place, and it cannot have gone to another Argo CD.
func pair(head, before *side) (counterparts map[*evaluation]*evaluation, gone []*evaluation) {
	counterparts = map[*evaluation]*evaluation{}
	gone = slices.Clone(before.evaluations)
	for _, matches := range []func(now, then string) bool{
		func(now, then string) bool { return now == then },
		func(now, then string) bool { return inOneArgoCD(head, before, now, then) },
	} {
		for _, e := range head.evaluations {
			i := slices.IndexFunc(gone, func(old *evaluation) bool {
				return old.key() == e.key() && matches(e.manifest.Unit(), old.manifest.Unit())
			})
			if i >= 0 && counterparts[e] == nil {
				counterparts[e] = gone[i]
				gone = slices.Delete(gone, i, i+1)
			}
		}
	}
	for _, e := range head.evaluations {
		switch old := counterparts[e]; {
		case old == nil:
		case isUnlisted(old, e, head):
			gone = append(gone, old)
		case isUnlisted(e, old, before):
			delete(counterparts, e)
		}
	}
	return counterparts, gone
}

// inOneArgoCD takes a file of each side.
func inOneArgoCD(head, before *side, now, then string) bool {
	return !head.layout.branches(now, then) && !before.layout.branches(then, now)
}

// isUnlisted reports whether the kustomization that builds a set on one side leaves its file out on the other.
func isUnlisted(built, stray *evaluation, other *side) bool {
	isSameFile := built.manifest.File == stray.manifest.File
	return isSameFile && built.manifest.BuiltBy != stray.manifest.BuiltBy && slices.Contains(other.inputs.tops, built.manifest.BuiltBy)
}

// compareWith takes the set at the base, which may be nil.
func (e *evaluation) compareWith(ctx context.Context, base *evaluation, into *Set) (err error) {
	into.Changes, err = e.changesSince(ctx, base, e.argoCD.settings.policyFor(e.desired.Spec))
	into.NotCompared = slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.unknownParts(), base.unknownParts()))))
	into.NotCompared = slices.DeleteFunc(into.NotCompared, func(name string) bool {
		return slices.ContainsFunc(into.Changes, func(change Change) bool { return change.Name == name })
	})
	return err
}

// unknownParts names the generators and rows that gave no Application to compare. It may be called on nil.
func (e *evaluation) unknownParts() (names []string) {
	switch {
	case e == nil:
		return nil
	case e.malformed:
		return []string{wholeSet}
	}
	for i := range e.items {
		if item := &e.items[i]; !applicable(item) {
			names = append(names, cmp.Or(item.Name, item.Origin))
		}
	}
	return names
}
