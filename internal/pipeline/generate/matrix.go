package generate

import (
	"context"
	"errors"
	"slices"
)

// matrixRows finds the second child's rows for all of the first's before it joins any, so that a matrix that is too
// large is refused before it takes memory.
func (r *reading) matrixRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	second, err := r.compileSecondChild(n.children[1])
	if err != nil {
		return nil, n.childError(1, err)
	}
	firsts, err := r.run(ctx, n.children[0], scope+".")
	if err != nil {
		return nil, err
	}
	seconds := make([][]Row, len(firsts))
	count := 0
	for i, first := range firsts {
		if first.Err != nil {
			continue
		}
		if seconds[i], err = r.secondRows(ctx, second, first.Params); err != nil {
			if _, overLimit := errors.AsType[rowLimitError](err); overLimit || second.static() {
				return nil, err
			}
			seconds[i] = []Row{second.failure("", err)}
		}
		if count += len(seconds[i]); count > r.room {
			return nil, r.tooManyRows(count)
		}
	}
	// A selector, a generator around this one, the log of commits and the check of signatures each need the whole row.
	asPairs := r.request.Pairs && n.depth == 0 && len(n.selector) == 0 && r.commits == nil && r.projectOfRows(n) == ""
	return r.joinAll(firsts, seconds, count, asPairs), nil
}

func (r *reading) joinAll(firsts []Row, seconds [][]Row, count int, asPairs bool) []Row {
	rows := make([]Row, 0, count)
	for i := range firsts {
		first := &firsts[i]
		if first.Err != nil {
			rows = append(rows, *first)
		}
		for j := range seconds[i] {
			if second := &seconds[i][j]; asPairs && second.Err == nil {
				rows = append(rows, Row{First: first, Second: second})
			} else {
				rows = append(rows, join(r.dialect.GoTemplate, first, second))
			}
		}
	}
	return rows
}

func join(goTemplate bool, first, second *Row) Row {
	row := Row{Origin: first.Origin + " + " + second.Origin, Warnings: joinWarnings(first.Warnings, second.Warnings)}
	row.commits = slices.Concat(first.commits, second.commits)
	row.checkouts = slices.Concat(first.checkouts, second.checkouts)
	if second.Err != nil || goTemplate {
		row.Params, row.Err = mergeDeep(first.Params, second.Params), second.Err
	} else {
		row.Params, row.Err = joinLegacy(first.Params, second.Params)
	}
	return row
}

// joinLegacy turns all values into strings, and refuses a key on which the children disagree.
func joinLegacy(first, second map[string]any) (map[string]any, error) {
	params := make(map[string]any, len(first)+len(second))
	var conflict *string
	for _, child := range [...]map[string]any{first, second} {
		for key, value := range child {
			if _, isString := value.(string); !isString {
				value = stringify(value)
			}
			if known, shared := params[key]; shared && known != value && (conflict == nil || key < *conflict) {
				conflict = new(key)
			}
			params[key] = value
		}
	}
	if conflict != nil {
		return nil, invalidParameters("matrix: both generators set %q, to different values; rename one, or use pathParamPrefix or goTemplate", *conflict)
	}
	return params, nil
}
