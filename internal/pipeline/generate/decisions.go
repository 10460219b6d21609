package generate

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

type decisionsSpec struct {
	ConfigMapRef  string               `json:"configMapRef"`
	Name          string               `json:"name"`
	LabelSelector metav1.LabelSelector `json:"labelSelector"`
}

func (r *reading) decisionRows(ctx context.Context, n *node, scope string) ([]Row, error) {
	var spec decisionsSpec
	if err := n.decode(&spec); err != nil {
		return nil, err
	}
	query, err := spec.query()
	if err != nil {
		return nil, err
	}
	found, err := r.generator.KubernetesObjects().Decisions(ctx, query)
	if err != nil {
		return nil, err
	}
	clusters, err := r.readClusters(ctx, n.kind)
	if err != nil {
		return nil, err
	}
	if found.MatchKey == "" {
		r.warnAbout(n.path, ": the ConfigMap %s has no matchKey, so no cluster is chosen", spec.ConfigMapRef)
		return nil, nil
	}
	known := r.selectClusters(clusters, labels.Everything())
	if _, taken := known[localCluster.Name]; !taken && !hasLocalCluster(clusters) {
		known[localCluster.Name] = localCluster
	}
	var rows []Row
	for _, resource := range found.Resources {
		rows = append(rows, r.resourceRows(n, resource, found, known, keyed(scope, resource.Name))...)
	}
	return rows, nil
}

func (s decisionsSpec) query() (DecisionQuery, error) {
	selector, err := labelSelector("clusterDecisionResource.labelSelector", s.LabelSelector)
	switch {
	case err != nil:
		return DecisionQuery{}, err
	case s.ConfigMapRef == "":
		return DecisionQuery{}, invalidGenerator("clusterDecisionResource: configMapRef is missing")
	case (s.Name == "") == selector.Empty():
		return DecisionQuery{}, invalidGenerator("clusterDecisionResource: set exactly one of name and labelSelector")
	case s.Name != "":
		// A list, not a get: roles written for Argo CD may allow nothing else.
		return DecisionQuery{ConfigMap: s.ConfigMapRef, FieldSelector: fields.OneTermEqualSelector("metadata.name", s.Name).String()}, nil
	}
	return DecisionQuery{ConfigMap: s.ConfigMapRef, LabelSelector: selector.String()}, nil
}

// resourceRows returns a row for each decision of one resource that names a known cluster.
func (r *reading) resourceRows(n *node, resource DecisionResource, found Decisions, known map[string]argo.Cluster, scope string) []Row {
	malformed := func() []Row {
		return []Row{{Origin: scope, Err: invalidParameters("%s %s: status.%s is not a list of maps",
			found.Plural, resource.Name, found.ListKey)}}
	}
	field, _, err := unstructured.NestedFieldNoCopy(map[string]any{"status": resource.Status}, "status", found.ListKey)
	decisions, isList := field.([]any)
	if err != nil || (field != nil && !isList) {
		return malformed()
	}
	var rows []Row
	repeats := map[string]int{}
	for _, item := range decisions {
		decision, isMap := item.(map[string]any)
		if !isMap {
			return malformed()
		}
		name, _ := decision[found.MatchKey].(string)
		cluster, isKnown := known[name]
		if name == "" || !isKnown {
			r.warnAbout(n.path, ": a decision of %s is skipped: its %s, %q, names no cluster", resource.Name, found.MatchKey, name)
			continue
		}
		params := map[string]any{"name": cluster.Name, "server": cluster.Server}
		for key, value := range decision {
			params[key] = stringify(value)
		}
		r.setValues(params, n.Values)
		origin := keyed(scope, name)
		if repeats[name] > 0 {
			origin = indexed(origin, repeats[name])
		}
		repeats[name]++
		rows = append(rows, Row{Origin: origin, Params: params})
	}
	return rows
}
