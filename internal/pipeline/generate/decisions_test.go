package generate

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"
)

var placements = schema.GroupVersionResource{Group: "fleet.example.com", Version: "v1", Resource: "placements"}

func decisionGenerator(status any) (*Generator, *dynamicfake.FakeDynamicClient) {
	g := newGenerator(nil, cluster("east"), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: "placement"},
		Data:       map[string]string{"apiVersion": "fleet.example.com/v1", "kind": "placements", "matchKey": "cluster"},
	})
	decisions := dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(),
		map[schema.GroupVersionResource]string{placements: "PlacementList"},
		&unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "fleet.example.com/v1", "kind": "Placement", "status": status,
			"metadata": map[string]any{"namespace": "argocd", "name": "shop", "labels": map[string]any{"app": "shop"}},
		}})
	g.Decisions = decisions
	return g, decisions
}

func decided(clusters ...string) map[string]any {
	var decisions []any
	for _, name := range clusters {
		decisions = append(decisions, map[string]any{"cluster": name, "score": int64(1000000)})
	}
	return map[string]any{"clusters": decisions}
}

func TestDecisionParameters(t *testing.T) {
	g, decisions := decisionGenerator(decided("east", "nowhere"))
	result := generate(t, g, goTemplate, `[{clusterDecisionResource: {configMapRef: placement, name: shop, values: {raw: "{{.name}}"}}}]`)
	assert.Equal(t, map[string]any{
		"name": "east", "server": "https://east", "cluster": "east", "score": "1000000", "values": map[string]string{"raw": "{{.name}}"},
	}, onlyParams(t, result))
	assert.Contains(t, result.Warnings[0].Message, `"nowhere"`)
	assert.Equal(t, "metadata.name=shop", decisions.Actions()[0].(clienttesting.ListAction).GetListRestrictions().Fields.String())
}

func TestDecisionOutcomes(t *testing.T) {
	const kind, chosen = "clusterDecisionResource", "configMapRef: placement, labelSelector: {matchLabels: {app: shop}}"
	for name, tc := range map[string]struct {
		status any
		spec   string
		want   []string
	}{
		"repeats and local": {decided("east", "in-cluster", "east"), chosen, []string{kind + "[shop][east]", kind + "[shop][in-cluster]", kind + "[shop][east][1]"}},
		"no status":         {nil, chosen, nil},
		"not a list":        {map[string]any{"clusters": "east"}, chosen, []string{kind + "[shop] InvalidParameters"}},
		"not maps":          {map[string]any{"clusters": []any{"east"}}, chosen, []string{kind + "[shop] InvalidParameters"}},
		"no resource":       {nil, "configMapRef: placement, labelSelector: {matchLabels: {app: other}}", []string{kind + " SourceUnavailable"}},
		"no ConfigMap":      {nil, "configMapRef: other, name: shop", []string{kind + " InvalidGenerator"}},
	} {
		g, _ := decisionGenerator(tc.status)
		assert.Equal(t, tc.want, outline(generate(t, g, legacy, "[{"+kind+": {"+tc.spec+"}}]")), name)
	}
}

func TestForbiddenDecisionsAreUnauthorized(t *testing.T) {
	g, decisions := decisionGenerator(nil)
	decisions.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(placements.GroupResource(), "", errors.New("no role"))
	})
	assert.Equal(t, []string{"clusterDecisionResource Unauthorized"},
		outline(generate(t, g, legacy, `[{clusterDecisionResource: {configMapRef: placement, name: shop}}]`)))
}
