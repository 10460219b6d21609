package generate

import (
	"context"
	"encoding/json"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/source/scm"
)

// servicePollInterval is long because these APIs have rate limits.
const servicePollInterval = 30 * time.Minute

// serviceMethod is a method expression of scm.Service.
type serviceMethod func(scm.Service, context.Context, scm.Request, json.RawMessage) ([]scm.Item, error)

func (r *reading) repositoryRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	items, err := r.listItems(ctx, n, scm.Service.Repositories, scm.Request{})
	if err != nil {
		return nil, err
	}
	return r.addValues(n, rowsOfItems(scope, items))
}

// listItems adds to the request which set asks.
func (r *reading) listItems(ctx context.Context, n *node, method serviceMethod, request scm.Request) ([]scm.Item, error) {
	if r.generator.SCM == nil {
		return nil, notChecked(n.kind)
	}
	if err := n.checkFilterCost(); err != nil {
		return nil, err
	}
	request.Namespace, request.SetName, request.Project = r.request.Set.Namespace, r.request.Set.Name, r.project()
	request.GoTemplate, request.ReadAfter = r.dialect.GoTemplate, r.request.ReadAfter
	items, err := method(r.generator.SCM, ctx, request, n.body)
	if err != nil {
		return nil, sourceError(string(n.kind), err)
	}
	if len(items) > r.options.MaxApplications {
		return nil, r.tooManyRows(len(items))
	}
	return items, nil
}

func rowsOfItems(scope string, items []scm.Item) []Row {
	rows := make([]Row, len(items))
	for i, item := range items {
		rows[i] = Row{Origin: keyed(scope, item.Key), Params: item.Params}
		if item.Params == nil {
			rows[i].Params = map[string]any{}
		}
	}
	return rows
}
