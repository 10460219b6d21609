package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/gitops-engine/pkg/sync/hook"
	"github.com/argoproj/gitops-engine/pkg/sync/syncwaves"
	"github.com/argoproj/gitops-engine/pkg/utils/kube"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const everyValue = "testdata/helm/everything.yaml"

// helmOffline runs Helm with no cluster to ask.
func (w *world) helmOffline(args ...string) commandResult {
	w.t.Helper()
	cmd := w.helmCommand(append(args, "--namespace", w.namespace)...)
	cmd.Env = append(cmd.Env, "KUBECONFIG="+os.DevNull)
	return runCommand(w.t, cmd)
}

func (w *world) renderChart(args ...string) []*unstructured.Unstructured {
	w.t.Helper()
	result := w.helmOffline(append([]string{"template", "ours", chartDir}, args...)...)
	require.Zero(w.t, result.exitCode, result.stderr)
	objects, err := kube.SplitYAML([]byte(result.stdout))
	require.NoError(w.t, err)
	return objects
}

func TestHelmChartRendersValidObjects(t *testing.T) {
	w := newWorld(t)
	for _, values := range [][]string{nil, {"--values", everyValue}, {"--values", everyValue, "--set", "mode=observe"}} {
		lint := w.helmOffline(append([]string{"lint", "--strict", chartDir}, values...)...)
		assert.Zero(t, lint.exitCode, lint.stdout)
		for _, object := range w.renderChart(values...) {
			if object.GroupVersionKind().Group != "monitoring.coreos.com" {
				assert.NoError(t, w.client.Create(w.ctx(), object, client.DryRunAll, client.FieldValidation("Strict")))
			}
		}
	}
}

func TestHelmHooksAreSyncHooks(t *testing.T) {
	w := newWorld(t)
	phases := map[string]string{}
	for _, object := range w.renderChart() {
		assert.NotContains(t, object.GetAnnotations(), "argocd.argoproj.io/hook", "Argo CD would ignore Helm's")
		for _, phase := range hook.Types(object) {
			phases[strings.TrimSuffix(object.GetName(), "."+w.namespace)] = string(phase)
		}
	}
	assert.Equal(t, map[string]string{"appsetstatus-prepare": "PreSync"}, phases)
	waves := map[string]int{}
	for _, object := range w.renderChart("--set", "mode=observe") {
		if object.GetKind() == "Job" && slices.Contains(hook.Types(object), "PreSync") {
			waves[object.GetName()] = syncwaves.Wave(object)
		}
	}
	assert.Equal(t, map[string]int{"appsetstatus-check-holds": -2, "appsetstatus-prepare": 0}, waves)
	assert.False(t, slices.ContainsFunc(w.renderChart("--set", "hooks.enabled=false"), hook.IsHook))
}

func TestHelmChartRefusesBadValues(t *testing.T) {
	w := newWorld(t)
	for value, complaint := range map[string]string{
		"mode=watch":                         "mode",
		"forceHandBack=true":                 "give it with mode=observe",
		"replica=2":                          "replica",
		"shards.names={eu,eu}":               "names",
		"shards.names={main}":                "names",
		"shards.names={" + argoSetName + "}": "names",
		"healthScripts.kinds={Pod}":          "kinds",
		"extraArgs={--shard-selector=a=b}":   "the chart sets --shard-selector",
		"extraArgs={--mode,observe}":         "the chart sets --mode",
	} {
		result := w.helmOffline("template", "ours", chartDir, "--set", value)
		assert.NotZero(t, result.exitCode, value)
		assert.Contains(t, result.stderr, complaint, value)
	}
}

// With --reuse-values, Helm keeps the defaults of the installed chart, so every value added since is absent.
func TestHelmChartRendersWithTheReleasedValuesAlone(t *testing.T) {
	released, err := os.ReadFile("../.ci/released.txt")
	require.NoError(t, err)
	var defaults map[string]json.RawMessage
	require.NoError(t, yaml.Unmarshal(readChartFile(t, "values.yaml"), &defaults))
	var absent []string
	for name := range defaults {
		if !strings.Contains(string(released), "chart values."+name+":") {
			absent = append(absent, "--set", name+"=null")
		}
	}
	assert.NotEmpty(t, newWorld(t).renderChart(absent...))
}

func TestHelmChartCompletesWhatItIsGiven(t *testing.T) {
	objects := newWorld(t).renderChart("--values", everyValue)
	var shard appsv1.Deployment
	i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool {
		return o.GetKind() == "Deployment" && o.GetName() == "appsetstatus-eu"
	})
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[i].Object, &shard))
	pod := shard.Spec.Template.Spec
	assert.Equal(t, "plugin", pod.Containers[1].Name)
	assert.Equal(t, pod.Containers[0].SecurityContext, pod.Containers[1].SecurityContext)
	assert.Equal(t, &corev1.SecurityContext{RunAsUser: new(int64(1000))}, pod.InitContainers[0].SecurityContext)
	assert.Equal(t, shard.Spec.Selector, pod.TopologySpreadConstraints[0].LabelSelector)
	assert.Equal(t, map[string]string{"team": "platform"}, pod.TopologySpreadConstraints[1].LabelSelector.MatchLabels)
	assert.Nil(t, pod.Containers[0].EnvFrom[0].SecretRef.Optional, "only the hook goes on without it")
	assert.Len(t, pod.HostAliases, 1)
	for _, object := range objects {
		if object.GetKind() == "Job" {
			labels, _, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "labels")
			annotations, _, _ := unstructured.NestedStringMap(object.Object, "spec", "template", "metadata", "annotations")
			assert.Equal(t, map[string]string{"app.kubernetes.io/name": "appsetstatus", "app.kubernetes.io/component": "hook", "team": "platform"}, labels)
			assert.Equal(t, shard.Spec.Template.Annotations, annotations)
		}
	}
}

func TestHelmAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	const tests = "testdata/helm/alerts_test.yaml"
	content, err := os.ReadFile(tests)
	require.NoError(t, err)
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllSubmatch(readChartFile(t, "files/alerts.yaml"), -1) {
		assert.Contains(t, string(content), "alertname: "+string(alert[1]), "every alert needs a test")
	}
	result := runCommand(t, exec.CommandContext(t.Context(), requireTool(t, "promtool"), "test", "rules", tests))
	assert.Zero(t, result.exitCode, result.stdout+result.stderr)
}

func readChartFile(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(chartDir + "/" + name)
	require.NoError(t, err)
	return content
}

func TestHelmChartOffersEveryHealthScript(t *testing.T) {
	for key := range health.ConfigMapData() {
		_, kind, _ := strings.Cut(key, "_")
		assert.Contains(t, string(readChartFile(t, "values.schema.json")), `"`+kind+`"`)
	}
}

// monitoringQueries returns those of the alerts and of the dashboard.
func monitoringQueries(t *testing.T) (queries []string) {
	type query struct{ Expr string }
	var alerts struct{ Groups []struct{ Rules []query } }
	var dashboard struct{ Panels []struct{ Targets []query } }
	require.NoError(t, yaml.Unmarshal(readChartFile(t, "files/alerts.yaml"), &alerts))
	require.NoError(t, json.Unmarshal(readChartFile(t, "files/dashboard.json"), &dashboard))
	all := alerts.Groups[0].Rules
	for _, panel := range dashboard.Panels {
		all = append(all, panel.Targets...)
	}
	for _, query := range all {
		queries = append(queries, query.Expr)
	}
	return queries
}

func TestHelmMonitoringAsksForRealSeries(t *testing.T) {
	w := newWorld(t)
	address := podAddress(t)
	w.startController(func(setup *controllerSetup) { setup.MetricsAddr = address })
	w.commit("repo", map[string]string{"apps/cart/a": "", "apps/till/a": "", "apps/waiting/a": ""})
	w.apply(strings.NewReplacer(
		"{list: {elements: [{name: unused}]}}", `{git: {repoURL: $GIT/repo, revision: main, directories: [{path: "apps/*"}]}}`,
		"{{name}}", "{{path.basename}}",
	).Replace(chartSet("shop", "", "v1", "unused")))
	w.markHealthy("cart")
	w.markDegraded("till", "it crashed")
	w.waitForPhase("shop", setclient.Stalled)

	w.eventually(func(t assert.TestingT) {
		metrics, _ := fetchText(address, "/metrics")
		for _, query := range monitoringQueries(w.t) {
			name, labels := seriesAskedBy(w.t, query)
			assert.True(t, slices.ContainsFunc(strings.Split(metrics, "\n"), func(series string) bool {
				named := strings.HasPrefix(series, name+"{") || strings.HasPrefix(series, name+" ")
				return named && !slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(series, label) })
			}), "no series of %s has %v, for %s", name, labels, query)
		}
	})
}

// seriesAskedBy returns a query's metric, and its labels as they are exposed: `type="Ready"`, or `reason=` for any value.
func seriesAskedBy(t *testing.T, query string) (name string, labels []string) {
	selector := regexp.MustCompile(`((?:appsetstatus|argocd)_\w+)(\{[^}]*\})?`).FindStringSubmatch(query)
	require.NotNil(t, selector, query)
	for _, matcher := range regexp.MustCompile(`(\w+)(?:=("[^"]*")|=~|!=)`).FindAllStringSubmatch(selector[2], -1) {
		labels = append(labels, matcher[1]+"="+matcher[2])
	}
	// The standby gauge gets its namespace from Prometheus.
	if by := regexp.MustCompile(`by \(([^)]*)\)`).FindStringSubmatch(query); by != nil && selector[1] != "appsetstatus_standby" {
		for label := range strings.SplitSeq(by[1], ", ") {
			labels = append(labels, label+"=")
		}
	}
	return selector[1], labels
}
