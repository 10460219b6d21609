package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

// validate is the pipeline's, except that a cluster which the inputs lack may exist all the same.
func (a *argoCD) validate(ctx context.Context, desired *pipeline.Desired) []pipeline.Item {
	known := a.knownSoFar()
	validator := pipeline.NewValidator(ctx, known)
	items := make([]pipeline.Item, len(desired.Items))
	for i, item := range desired.Items {
		items[i] = *validator.Validate(ctx, item)
	}
	if a.inventory.knowsAll() {
		return items
	}
	clusters, _ := known.Clusters(ctx) // Reading the inputs cannot fail.
	for i := range items {
		destination := items[i].Placement.Destination
		wasRefused := items[i].State(appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonInvalidDestination
		if _, found := clusterOf(destination, clusters); wasRefused && !found && destination.Check() == nil {
			message := fmt.Sprintf("spec.destination: the cluster %q is not among the inputs", destination.Name+destination.Server)
			items[i].Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonNotChecked, message))
		}
	}
	return items
}

// knownSoFar lists the clusters among the inputs even if there is none, which leaves the local one.
func (a *argoCD) knownSoFar() argo.Installation {
	lenient := *a.inventory
	lenient.listsAnyway = true
	return argo.Installation{Reader: &lenient, Namespace: a.home}
}

func clusterOf(destination argo.Destination, clusters []argo.Cluster) (argo.Cluster, bool) {
	atServer := func(server string) func(argo.Cluster) bool {
		return func(c argo.Cluster) bool { return strings.TrimRight(c.Server, "/") == strings.TrimRight(server, "/") }
	}
	if !slices.ContainsFunc(clusters, atServer(argo.LocalClusterServer)) {
		clusters = append(slices.Clip(clusters), argo.Cluster{Name: argo.LocalClusterName, Server: argo.LocalClusterServer})
	}
	matches := atServer(destination.Server)
	if destination.Name != "" {
		matches = func(c argo.Cluster) bool { return c.Name == destination.Name }
	}
	if i := slices.IndexFunc(clusters, matches); i >= 0 {
		return clusters[i], true
	}
	return argo.Cluster{Name: destination.Name, Server: destination.Server}, false
}
