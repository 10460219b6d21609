package sourceproxy

import (
	"context"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

type listClusters struct{ Kind generate.Kind }

func (q listClusters) ask(ctx context.Context, h *Host) (any, error) {
	return h.sources.KubernetesObjects().Clusters(ctx, q.Kind)
}

type listDecisions struct{ Query generate.DecisionQuery }

func (q listDecisions) ask(ctx context.Context, h *Host) (any, error) {
	return h.sources.KubernetesObjects().Decisions(ctx, q.Query)
}

// objects is a worker's generate.Objects.
type objects struct{ parent *worker.Parent }

func (o objects) Clusters(_ context.Context, kind generate.Kind) ([]argo.Cluster, error) {
	return ask[[]argo.Cluster](o.parent, listClusters{Kind: kind})
}

func (o objects) Decisions(_ context.Context, query generate.DecisionQuery) (generate.Decisions, error) {
	return ask[generate.Decisions](o.parent, listDecisions{Query: query})
}
