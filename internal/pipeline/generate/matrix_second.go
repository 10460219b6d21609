package generate

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
)

// secondChild is the second generator of a matrix, which is a template over the rows of the first.
type secondChild struct {
	*node

	// fields is the generator under its kind, without its template and its deferrable values.
	fields *apptemplate.Value
	// deferrable are values that stay as written, for the child's own rows, if the first's lacks a key of theirs.
	deferrable []valueTemplate
	// results holds each distinct rendering's rows. A static child has one, under the zero key.
	results map[[sha256.Size]byte]childResult
}

type childResult struct {
	rows []Row
	err  error
}

func (r *reading) compileSecondChild(n *node) (*secondChild, error) {
	child := &secondChild{node: n, results: map[[sha256.Size]byte]childResult{}}
	var fields map[string]any
	err := n.decode(&fields)
	if err != nil {
		return nil, err
	}
	delete(fields, "template")
	if r.dialect.GoTemplate && len(n.Values) > 0 {
		delete(fields, "values")
		if child.deferrable, err = r.compileValues(n, r.dialect.Strict()); err != nil {
			return nil, err
		}
	}
	if child.fields, err = apptemplate.CompileValue(map[string]any{string(n.kind): fields}, r.dialect, r.options.Render); err != nil {
		return nil, templateError(appsetstatus.ReasonInvalidGenerator, err)
	}
	r.result.Volatile = r.result.Volatile || child.fields.Volatile()
	return child, nil
}

// static reports whether the child is the same for every row of the first.
func (c *secondChild) static() bool { return c.fields.Static() && allStatic(c.deferrable) }

// bodyFor returns the generator's spec for one row of the first child.
func (c *secondChild) bodyFor(params map[string]any) (json.RawMessage, error) {
	if len(params) == 0 {
		return c.body, nil // Argo CD renders nothing with an empty row.
	}
	rendered, err := c.fields.Render(params)
	if err != nil {
		return nil, templateError(appsetstatus.ReasonInvalidParameters, err)
	}
	entry, _ := rendered.(map[string]any)
	shared, _ := entry[string(c.kind)].(map[string]any)
	fields := map[string]any{}
	maps.Copy(fields, shared)
	if len(c.deferrable) > 0 {
		if fields["values"], err = c.renderValues(c.deferrable, params, true); err != nil {
			return nil, err
		}
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, invalidParameters("%s: %v", c.kind, err)
	}
	return body, nil
}

// secondRows returns the rows for one row of the first child, with origins that start at the kind. They are shared
// with every other row that renders the child alike.
func (r *reading) secondRows(ctx context.Context, child *secondChild, params map[string]any) ([]Row, error) {
	var key [sha256.Size]byte
	if result, ok := child.results[key]; ok {
		return result.rows, result.err
	}
	body, err := child.bodyFor(params)
	if err != nil {
		return nil, err
	}
	if !child.static() {
		key = sha256.Sum256(body)
	}
	result, ok := child.results[key]
	if !ok {
		result.rows, result.err = r.run(ctx, r.parseBody(*child.node, body), "")
		// What a selector dropped would otherwise stay in memory for each rendering.
		result.rows = slices.Clone(result.rows)
		child.results[key] = result
	}
	return result.rows, result.err
}
