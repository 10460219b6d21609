package generate

import (
	"context"
	"path"
	"slices"
	"strings"
)

func (r *reading) directoryRows(ctx context.Context, n *node, spec *gitSpec, scope string) ([]Row, error) {
	if len(spec.Files) > 0 {
		r.warnAbout(n.path, ": files is ignored, because directories is set")
	}
	matchers := make([]matcher, len(spec.Directories))
	for i, pattern := range spec.Directories {
		if _, err := path.Match(pattern.Path, ""); err != nil {
			r.warnAbout(indexed(n.path+".directories", i), ": the pattern %q is malformed and matches nothing", pattern.Path)
		}
		matchers[i] = directoryMatcher(pattern)
	}
	checkout, err := r.checkOut(ctx, n, spec)
	if err != nil {
		return nil, err
	}
	directories := selectPaths(checkout.candidates(PathQuery{Directories: true}, matchers), matchers)
	if !r.options.IncludeHiddenDirectories {
		directories = slices.DeleteFunc(directories, func(directory string) bool {
			return strings.HasPrefix(directory, ".") || strings.Contains(directory, "/.")
		})
	}
	slices.SortFunc(directories, depthFirst)
	rows := make([]Row, len(directories))
	for i, directory := range directories {
		rows[i] = Row{Origin: keyed(scope, directory), Params: r.pathParams(spec.PathParamPrefix, directory, "")}
	}
	return r.addValues(n, rows)
}

// depthFirst puts the children of a directory right after it: a, a/b, a-b.
func depthFirst(a, b string) int {
	return strings.Compare(strings.ReplaceAll(a, "/", "\x00"), strings.ReplaceAll(b, "/", "\x00"))
}
