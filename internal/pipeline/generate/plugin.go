package generate

import (
	"context"

	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

type pluginSpec struct {
	Input struct {
		Parameters map[string]any `json:"parameters"`
	} `json:"input"`
}

func (r *reading) pluginRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	var spec pluginSpec
	if err := n.decode(&spec); err != nil {
		return nil, err
	}
	items, err := r.listItems(ctx, n, scm.Service.Plugin, scm.Request{})
	if err != nil {
		return nil, err
	}
	rows := rowsOfItems(scope, items)
	generator := map[string]any{"input": map[string]any{"parameters": spec.Input.Parameters}}
	for i := range rows {
		if hasNumber(rows[i].Params) {
			rows[i].Warnings = spellingWarnings("", respeltInJSON(nil, "", rows[i].Params))
		}
		if r.dialect.GoTemplate {
			rows[i].Params["generator"] = generator
		} else {
			rows[i].Params = flatten(rows[i].Params)
		}
	}
	return r.addValues(n, rows)
}
