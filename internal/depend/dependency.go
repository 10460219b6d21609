// Package depend works out what a set waits for in the other sets of its namespace: those that it depends on, those
// that depend on it, and those that may take its Applications over. It does no I/O. Sets tell each other through their
// statuses, so they need not be served by one controller.
package depend

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Dependency is one item of the annotation depends-on.
type Dependency struct {
	Set string
	// Everywhere says that its Applications on all clusters go first.
	Everywhere bool
}

// Parse reads a list such as "crds, hub/*".
func Parse(text string) (dependencies []Dependency, _ error) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) }) {
		name, everywhere := strings.CutSuffix(item, "/*")
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return nil, fmt.Errorf("%q is not SET or SET/*", item)
		}
		dependencies = append(dependencies, Dependency{name, everywhere})
	}
	return dependencies, nil
}

// Of returns the dependencies of a set, which may be nil. A list that cannot be read holds that set, and names none.
func Of(set *argo.ApplicationSet) []Dependency {
	if set == nil {
		return nil
	}
	dependencies, _ := Parse(set.Annotations[appsetstatus.AnnotationDependsOn])
	return dependencies
}

// CheckCycle returns an error if the set comes to depend on itself. Lookup returns nil for a set that does not exist.
func CheckCycle(set *argo.ApplicationSet, lookup func(name string) *argo.ApplicationSet) error {
	visited := map[string]bool{}
	var visit func(from *argo.ApplicationSet, path []string) error
	visit = func(from *argo.ApplicationSet, path []string) error {
		for _, dependency := range Of(from) {
			path := append(slices.Clip(path), dependency.Set)
			if dependency.Set == set.Name {
				return fmt.Errorf("the sets wait for each other: %s", strings.Join(path, " needs "))
			}
			if visited[dependency.Set] {
				continue
			}
			visited[dependency.Set] = true
			if err := visit(lookup(dependency.Set), path); err != nil {
				return err
			}
		}
		return nil
	}
	return visit(set, []string{set.Name})
}

// staleness says why the status of another set may lag behind the one that read the given sources, or nothing.
func staleness(other *argo.ApplicationSet, sources []appsetstatus.Source) string {
	_, refreshing := other.Annotations[argo.AnnotationSetRefresh]
	switch {
	case other.Status.ObservedGeneration != other.Generation || other.Unreadable != "":
		return "has no status for its present spec"
	case other.Status.Controller == nil:
		return "has no status that says enough: run 'appsetstatus crds install'"
	case refreshing:
		return "is being refreshed"
	}
	for _, theirs := range other.Status.Sources {
		if slices.ContainsFunc(sources, func(ours appsetstatus.Source) bool {
			return ours.URL == theirs.URL && ours.Revision == theirs.Revision && ours.Commit != theirs.Commit
		}) {
			return "has read another commit of " + theirs.URL
		}
	}
	return ""
}

// Closure returns the sets that go before one, directly or not. Lookup returns nil for a set that does not exist.
func Closure(direct []Dependency, lookup func(name string) *argo.ApplicationSet) []Dependency {
	all := slices.Clone(direct)
	for i := 0; i < len(all); i++ {
		for _, next := range Of(lookup(all[i].Set)) {
			next.Everywhere = next.Everywhere || all[i].Everywhere
			if !slices.Contains(all, next) {
				all = append(all, next)
			}
		}
	}
	return all
}
