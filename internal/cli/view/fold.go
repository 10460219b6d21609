package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/phrase"
)

// How much a folded view shows.
const (
	foldedNames  = 3
	foldedGroups = 5
)

// group is the items that share a key.
type group[K comparable, T any] struct {
	key   K
	items []T
}

// groupBy returns the groups in the order of their first items.
func groupBy[K comparable, T any](items []T, key func(T) K) []group[K, T] {
	var groups []group[K, T]
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, ok := index[k]
		if !ok {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, group[K, T]{key: k})
		}
		groups[i].items = append(groups[i].items, item)
	}
	return groups
}

func largestFirst[K comparable, T any](groups []group[K, T]) []group[K, T] {
	slices.SortStableFunc(groups, func(a, b group[K, T]) int { return cmp.Compare(len(b.items), len(a.items)) })
	return groups
}

// remark is something said about an Application.
type remark struct{ name, text string }

// addRemarks gives the node a line for each distinct text, with the Applications that it is about.
func (o Options) addRemarks(parent *node, remarks []remark) {
	groups := largestFirst(groupBy(remarks, func(r remark) string { return r.text }))
	for i, same := range groups {
		if i == foldedGroups && len(groups) > foldedGroups+1 && !o.Unfold {
			rest := map[string]bool{}
			for _, other := range groups[i:] {
				for _, r := range other.items {
					rest[r.name] = true
				}
			}
			parent.detail("", fmt.Sprintf("… and %d more, about %s (describe --all shows them)", len(groups)-i, Count(len(rest), "Application")), faint)
			return
		}
		parent.detail("", o.about(same), plain)
	}
}

// about returns a text after the names that it is about.
func (o Options) about(same group[string, remark]) string {
	return join(": ", o.names(mapSlice(same.items, func(r remark) string { return r.name })), same.key)
}

func mapSlice[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// names lists all names if unfolded, and otherwise the first few.
func (o Options) names(names []string) string { return o.firstNames(names, len(names)) }

// firstNames is names for the first of total names.
func (o Options) firstNames(names []string, total int) string {
	if !o.Unfold && len(names) > foldedNames+1 {
		names = names[:foldedNames]
	}
	return phrase.AndMore(names, total)
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

// some returns "3 failed", or nothing for zero.
func some(n int, what string) string {
	if n == 0 {
		return ""
	}
	return strings.TrimSpace(fmt.Sprintf("%d %s", n, what))
}
