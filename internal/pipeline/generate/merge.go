package generate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

type mergeSpec struct {
	MergeKeys []string `json:"mergeKeys"`
}

func (r *reading) mergeRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	var spec mergeSpec
	if err := n.decode(&spec); err != nil {
		return nil, err
	}
	if len(spec.MergeKeys) == 0 {
		return nil, invalidGenerator("merge: mergeKeys is missing")
	}
	children, err := r.runAllOrNothing(ctx, n, scope+".")
	if err != nil {
		return nil, err
	}
	base := children[0]
	var positions map[string]int
	var warnings []Warning
	for i, rows := range children {
		absence := r.describeAbsentKey(rows, spec.MergeKeys)
		byKey, err := indexRows(rows, spec.MergeKeys, absence)
		if err != nil {
			return nil, n.childError(i, err)
		}
		if absence != "" {
			warnings = append(warnings, Warning{Message: fmt.Sprintf("%s.generators[%d]: %s", n.path, i, absence)})
		}
		if i == 0 {
			positions = byKey
			continue
		}
		for key, override := range byKey {
			if position, matched := positions[key]; matched {
				r.override(&base[position], rows[override])
			}
		}
	}
	for i := range base {
		base[i].Warnings = joinWarnings(base[i].Warnings, warnings)
	}
	return base, nil
}

// runAllOrNothing fails if any row of any child does: without that row, an Application could lose its overrides.
func (r *reading) runAllOrNothing(ctx context.Context, n *node, prefix string) ([][]Row, error) {
	children := make([][]Row, len(n.children))
	var unchecked error
	for i, child := range n.children {
		rows, err := r.run(ctx, child, prefix)
		if err != nil {
			rows = []Row{{Err: err}}
		}
		for _, row := range rows {
			if row.Err == nil {
				continue
			}
			err = row.Err
			// The failure of a Git file names it already.
			if row.Origin != "" && fieldpath.Of(err).File == "" {
				err = fmt.Errorf("%s: %w", row.Origin[len(prefix):], err)
			}
			// A real failure says more than a source that cannot be checked.
			if !errors.Is(err, argo.ErrNotChecked) {
				return nil, n.childError(i, err)
			}
			unchecked = n.childError(i, err)
		}
		children[i] = rows
	}
	return children, unchecked
}

// indexRows returns the position of each row by its merge keys. A missing key is null, and 1 differs from "1".
func indexRows(rows []Row, keys []string, absence string) (map[string]int, error) {
	positions := make(map[string]int, len(rows))
	tuple := make(map[string]any, len(keys))
	for i, row := range rows {
		for _, key := range keys {
			tuple[key] = row.Params[key]
		}
		encoded, err := json.Marshal(tuple)
		if err != nil {
			return nil, invalidParameters("%s: %v", row.Origin, err)
		}
		if first, repeated := positions[string(encoded)]; repeated {
			if absence != "" {
				return nil, invalidParameters("the rows cannot be told apart: %s", absence)
			}
			return nil, invalidParameters("%s and %s have the same merge keys, %s", rows[first].Origin, row.Origin, encoded)
		}
		positions[string(encoded)] = i
	}
	return positions, nil
}

// describeAbsentKey says which merge key none of the rows has, if there is one.
func (r *reading) describeAbsentKey(rows []Row, keys []string) string {
	for _, key := range keys {
		if len(rows) == 0 || slices.ContainsFunc(rows, func(row Row) bool { _, ok := row.Params[key]; return ok }) {
			continue
		}
		if r.dialect.GoTemplate && strings.Contains(key, ".") {
			return fmt.Sprintf("no row has the merge key %q; with goTemplate, a merge key cannot be nested", key)
		}
		return fmt.Sprintf("no row has the merge key %q", key)
	}
	return ""
}

func (r *reading) override(base *Row, override Row) {
	base.Warnings = joinWarnings(base.Warnings, override.Warnings)
	base.checkouts = slices.Concat(base.checkouts, override.checkouts)
	if r.dialect.GoTemplate {
		base.Params = mergeDeep(override.Params, base.Params)
		return
	}
	params := make(map[string]any, len(base.Params)+len(override.Params))
	maps.Copy(params, base.Params)
	maps.Copy(params, override.Params)
	base.Params = params
}
