package generate

import (
	"context"
	"fmt"
	"maps"
	"path"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/source/git"
)

func (r *reading) fileRows(ctx context.Context, n *node, spec *gitSpec, scope string) ([]Row, error) {
	compile := pathspecMatcher
	switch {
	case n.kind == KindOCI:
		compile = artifactMatcher
	case r.options.NewGlobbing:
		compile = globMatcher
	}
	matchers := make([]matcher, len(spec.Files))
	for i, pattern := range spec.Files {
		var err error
		if matchers[i], err = compile(pattern); err != nil {
			return nil, invalidGenerator("%s.files[%d].path: %q %v", n.kind, i, pattern.Path, err)
		}
	}
	checkout, err := r.checkOut(ctx, n, spec)
	if err != nil {
		return nil, err
	}
	files := selectPaths(checkout.candidates(PathQuery{}, matchers), matchers)
	if err := checkout.tree.Prefetch(ctx, files); err != nil {
		return nil, sourceError(redact.URL(spec.RepoURL), err)
	}
	rows := make([]Row, 0, len(files))
	for _, file := range files {
		origin := keyed(scope, file)
		doc, err := r.readDocument(checkout.tree, file)
		if err != nil {
			known := r.pathParams(spec.PathParamPrefix, path.Dir(file), path.Base(file))
			rows = append(rows, Row{Origin: origin, Params: known, Err: fieldpath.Place{File: file, Line: fieldpath.Of(err).Line}.Wrap(err)})
			continue
		}
		if count := len(rows) + len(doc.items); count > r.options.MaxApplications {
			return nil, r.tooManyRows(count)
		}
		rows = r.appendFileRows(rows, doc, file, spec.PathParamPrefix, origin)
	}
	return r.addValues(n, rows)
}

func (r *reading) readDocument(tree git.Tree, file string) (*document, error) {
	data, err := tree.ReadFile(file, r.options.MaxFileBytes)
	if err != nil {
		return nil, sourceError(file, err)
	}
	doc, err := parseCached(data, r.options.MaxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return doc, nil
}

func (r *reading) appendFileRows(rows []Row, doc *document, file, pathPrefix, origin string) []Row {
	if len(doc.items) == 0 && doc.ignoredLine > 0 {
		r.warn(fieldpath.Place{File: file, Line: doc.ignoredLine}, doc.ignoredWarning(file))
	}
	pathParams := r.pathParams(pathPrefix, path.Dir(file), path.Base(file))
	for i, item := range doc.items {
		row := Row{Origin: origin, Warnings: doc.warnings(file, i)}
		for w := range row.Warnings {
			row.Warnings[w].Place.File = file
		}
		if doc.isList {
			row.Origin = indexed(origin, i)
		}
		if r.dialect.GoTemplate {
			row.Params = make(map[string]any, len(item.params)+len(pathParams))
			maps.Copy(row.Params, item.params)
		} else {
			row.Params = flatten(item.params)
		}
		maps.Copy(row.Params, pathParams)
		rows = append(rows, row)
	}
	return rows
}
