package generate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/dnsname"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
)

type clustersSpec struct {
	Selector metav1.LabelSelector `json:"selector"`
	FlatList bool                 `json:"flatList"`
}

var localCluster = argo.Cluster{Name: argo.LocalClusterName, Server: argo.LocalClusterServer}

func (r *reading) clusterRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	var spec clustersSpec
	if err := n.decode(&spec); err != nil {
		return nil, err
	}
	selector, err := labelSelector("clusters.selector", spec.Selector)
	if err != nil {
		return nil, err
	}
	clusters, err := r.readClusters(ctx, n.kind)
	if err != nil {
		return nil, err
	}
	selected := r.selectClusters(clusters, selector)
	rows := make([]Row, 0, len(selected)+1)
	for _, name := range slices.Sorted(maps.Keys(selected)) {
		rows = append(rows, Row{Origin: keyed(scope, name), Params: r.clusterParams(selected[name])})
	}
	if selector.Empty() && !hasLocalCluster(clusters) {
		key := localCluster.Name
		if _, taken := selected[key]; taken {
			key = localCluster.Server
		}
		rows = append(rows, Row{Origin: keyed(scope, key), Params: r.clusterParams(localCluster)})
	}
	if len(rows) == 0 && r.generator.Options.SomeClusters {
		return nil, fmt.Errorf("%w: it selects none of the cluster Secrets among the inputs, which may not be all", argo.ErrNotChecked)
	}
	if rows, err = r.addValues(n, rows); err != nil || !spec.FlatList {
		return rows, err
	}
	return flatList(rows, scope)
}

func labelSelector(field string, spec metav1.LabelSelector) (labels.Selector, error) {
	selector, err := metav1.LabelSelectorAsSelector(&metav1.LabelSelector{MatchExpressions: requirements(spec)})
	if err != nil {
		return nil, invalidGenerator("%s: %v", field, err)
	}
	return selector, nil
}

func (r *reading) readClusters(ctx context.Context, kind Kind) ([]argo.Cluster, error) {
	if !r.clustersRead {
		clusters, err := r.generator.KubernetesObjects().Clusters(ctx, kind)
		if err != nil {
			return nil, err
		}
		r.clusters = clusters
		r.clustersRead = true
	}
	return r.clusters, nil
}

func hasLocalCluster(clusters []argo.Cluster) bool {
	return slices.ContainsFunc(clusters, func(c argo.Cluster) bool { return c.Server == argo.LocalClusterServer })
}

// selectClusters returns clusters by name. Of several with one name, the last Secret by name stands.
func (r *reading) selectClusters(clusters []argo.Cluster, selector labels.Selector) map[string]argo.Cluster {
	selected := map[string]argo.Cluster{}
	for _, cluster := range clusters {
		if !selector.Matches(labels.Set(cluster.Labels)) {
			continue
		}
		if other, taken := selected[cluster.Name]; taken {
			r.warn(fieldpath.Place{}, fmt.Sprintf("the Secrets %s and %s both name a cluster %q; the first is ignored", other.SecretName, cluster.SecretName, cluster.Name))
		}
		selected[cluster.Name] = cluster
	}
	return selected
}

func (r *reading) clusterParams(cluster argo.Cluster) map[string]any {
	params := map[string]any{
		"name": cluster.Name, "nameNormalized": dnsname.Normalize(cluster.Name), "server": cluster.Server, "project": cluster.Project,
	}
	if !r.dialect.GoTemplate {
		setPrefixed(params, "metadata.labels.", cluster.Labels)
		setPrefixed(params, "metadata.annotations.", cluster.Annotations)
		return params
	}
	metadata := map[string]any{}
	if len(cluster.Labels) > 0 {
		metadata["labels"] = cluster.Labels
	}
	if len(cluster.Annotations) > 0 {
		metadata["annotations"] = cluster.Annotations
	}
	if len(metadata) > 0 {
		params["metadata"] = metadata
	}
	return params
}

// flatList fails with any cluster: a list without it would look complete.
func flatList(rows []Row, scope string) ([]Row, error) {
	clusters := make([]map[string]any, len(rows))
	for i, row := range rows {
		if row.Err != nil {
			return nil, fmt.Errorf("clusters%s: %w", row.Origin[len(scope):], row.Err)
		}
		clusters[i] = row.Params
	}
	return []Row{{Origin: scope, Params: map[string]any{"clusters": clusters}}}, nil
}
