package generate

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

func TestWhichClustersGetRows(t *testing.T) {
	hub := cluster("hub")
	hub.Data["server"] = []byte(argo.LocalClusterServer)
	twin := cluster("twin")
	twin.Data["name"] = []byte("east")
	for name, tc := range map[string]struct {
		secrets  []client.Object
		selector string
		want     []string
	}{
		"local comes last":        {[]client.Object{cluster("west"), cluster("east")}, `{}`, []string{"https://east", "https://west", argo.LocalClusterServer}},
		"a selector omits local":  {[]client.Object{cluster("west", "env", "prod"), cluster("east")}, `{matchLabels: {env: prod}}`, []string{"https://west"}},
		"a Secret replaces local": {[]client.Object{hub}, `{}`, []string{argo.LocalClusterServer}},
		"same names collapse":     {[]client.Object{twin, cluster("east"), hub}, `{}`, []string{"https://twin", argo.LocalClusterServer}},
		"a namesake of local":     {[]client.Object{cluster("in-cluster")}, `{}`, []string{"https://in-cluster", argo.LocalClusterServer}},
	} {
		result := generate(t, newGenerator(nil, tc.secrets...), legacy, `[{clusters: {selector: `+tc.selector+`}}]`)
		assert.Equal(t, tc.want, printed(t, result, "server"), name)
	}
}

func TestClusterParameters(t *testing.T) {
	secret := cluster("east", "env", "prod")
	secret.Data["name"] = []byte("East_1")
	g := newGenerator(nil, secret)
	assert.Equal(t, map[string]any{
		"name": "East_1", "nameNormalized": "east-1", "server": "https://east", "project": "",
		"metadata.labels.env": "prod", "metadata.labels." + argo.LabelSecretType: "cluster",
		"values.a": "prod", "values.b": "{{values.a}}",
	}, onlyParams(t, generate(t, g, legacy,
		`[{clusters: {selector: {matchLabels: {env: prod}}, values: {a: "{{metadata.labels.env}}", b: "{{values.a}}"}}}]`)))
	assert.Equal(t, map[string]any{
		"name": "East_1", "nameNormalized": "east-1", "server": "https://east", "project": "",
		"metadata": map[string]any{"labels": secret.Labels}, "values": map[string]string{"a": "prod"},
	}, onlyParams(t, generate(t, g, goTemplate,
		`[{clusters: {values: {a: "{{.metadata.labels.env}}"}}, selector: {matchLabels: {metadata.labels.env: prod, values.a: prod}}}]`)))
}

func TestValuesFailOneRowButAWholeFlatList(t *testing.T) {
	g := newGenerator(nil, cluster("east", "env", "prod"))
	const values = `values: {env: "{{.metadata.labels.env}}"}`
	result := generate(t, g, strictGo, `[{clusters: {`+values+`}}]`)
	require.Equal(t, []string{"clusters[east]", "clusters[in-cluster] InvalidParameters"}, outline(result))
	assert.ErrorContains(t, result.Rows[1].Err, `clusters.values.env: no parameter "metadata.labels.env"`)

	row := onlyRow(t, generate(t, g, strictGo, `[{clusters: {flatList: true, `+values+`}}]`))
	assertFailure(t, row, appsetstatus.ReasonInvalidParameters, "clusters[in-cluster]")
}

func TestFlatListIsOneRow(t *testing.T) {
	g := newGenerator(nil, cluster("east"))
	assert.Len(t, onlyParams(t, generate(t, g, goTemplate, `[{clusters: {flatList: true}}]`))["clusters"], 2)
	assert.Equal(t, []string{"[]"}, printed(t, generate(t, g, goTemplate, `[{clusters: {flatList: true, selector: {matchLabels: {a: b}}}}]`), "clusters"))
}

type unreachableReader struct{ client.Reader }

func (unreachableReader) List(context.Context, client.ObjectList, ...client.ListOption) error {
	return errors.New("connection refused")
}

func TestUnreadableClustersAreNotNone(t *testing.T) {
	g := &Generator{Installation: argo.Installation{Reader: unreachableReader{}}}
	assert.Equal(t, []string{"clusters SourceUnavailable"}, outline(generate(t, g, legacy, `[{clusters: {}}]`)))
}

func TestNoTemplateSeesACopyOfAClusterSecret(t *testing.T) {
	secret := cluster("prod")
	secret.Annotations = map[string]string{"zone": "north", "example.com/last-applied-by": "ci"}
	for _, key := range []string{"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "objectset.rio.cattle.io/applied"} {
		secret.Annotations[key] = "hunter2"
	}
	for _, dialect := range []string{goTemplate, legacy} {
		seen := fmt.Sprint(generate(t, newGenerator(nil, secret), dialect, `[{clusters: {}}]`).Rows[0].Params)
		assert.Contains(t, seen, "zone:north")
		assert.Contains(t, seen, "last-applied-by:ci")
		assert.NotContains(t, seen, "hunter2")
	}
}
