package controller

import (
	"context"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/reconcile"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/webhook"
)

// refresher does what the webhook asks for, on any replica. Its client therefore does not depend on the lease.
type refresher struct {
	config       *config
	cache        client.Reader
	api          client.Client
	reconciler   *reconcile.Reconciler
	applications reconcile.Applications
}

func (r refresher) handler(p *pipeline.Pipeline) *webhook.Handler {
	return webhook.NewHandler(webhook.Options{
		Installation: p.Generator.Installation, Generator: p.NewLeafFinder(),
		Sets: r.refreshableSets, Followed: r.followed, Refresh: r.requestRefresh, Parallelism: r.config.WebhookParallelism,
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

// followed returns what the pins of a set follow. For a set of another shard, that is only what its status lists.
func (r refresher) followed(set *argo.ApplicationSet) map[argo.Reference]bool {
	references := map[argo.Reference]bool{}
	for _, head := range set.Status.Heads {
		references[argo.Reference{RepoURL: head.URL, Chart: head.Chart, TargetRevision: head.Follows}] = true
	}
	if len(set.Status.Heads) < release.MaxHeadsShown {
		return references
	}
	for _, app := range r.applications.OwnedBy(set) {
		for _, pin := range app.Pinning().Pins {
			references[pin.Reference] = true
		}
	}
	return references
}

// requestRefresh is what the webhook does for a set that it matches.
func (r refresher) requestRefresh(ctx context.Context, set *argo.ApplicationSet) error {
	if r.config.Mode == Observe {
		r.reconciler.RefreshSources(client.ObjectKeyFromObject(set)) // An observer writes no annotation.
		return nil
	}
	return publish.RequestRefresh(ctx, r.api, client.ObjectKeyFromObject(set), time.Now())
}
