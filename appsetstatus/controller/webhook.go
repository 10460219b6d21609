package controller

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
	"github.com/appsetstatus/appsetstatus/internal/webhook"
)

// refresher does what the webhook asks for, on any replica. Its client therefore does not depend on the lease.
type refresher struct {
	config     *config
	cache      client.Reader
	api        client.Client
	reconciler *reconcile.Reconciler
}

func (r refresher) handler(p *pipeline.Pipeline) *webhook.Handler {
	return webhook.NewHandler(webhook.Options{
		Installation: p.Generator.Installation, Generator: p.NewLeafFinder(),
		Sets: r.refreshableSets, Refresh: r.requestRefresh, Parallelism: r.config.WebhookParallelism,
	})
}

func (r refresher) refreshableSets(ctx context.Context) ([]argo.ApplicationSet, error) {
	var sets argo.ApplicationSetList
	// An event reaches one shard, which must pass it on to the sets of the others.
	if err := r.cache.List(ctx, &sets, client.InNamespace(r.config.namespaces.watched())); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(sets.Items, func(set argo.ApplicationSet) bool { return !r.config.namespaces.has(set.Namespace) }), nil
}

// requestRefresh is what the webhook does for a set that it matches.
func (r refresher) requestRefresh(ctx context.Context, set *argo.ApplicationSet) error {
	if r.config.Mode == Observe {
		r.reconciler.Reread(client.ObjectKeyFromObject(set)) // An observer writes no annotation.
		return nil
	}
	// Each request has its own value, so that one made during a pass is not removed with the one that started it.
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:%q}}}`, argo.AnnotationSetRefresh, time.Now().UTC().Format(time.RFC3339Nano))
	return client.IgnoreNotFound(r.api.Patch(ctx, argo.SetMetadata(set), client.RawPatch(types.MergePatchType, patch)))
}
