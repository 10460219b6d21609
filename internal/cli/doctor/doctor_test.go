package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

const shopStatus = `{observedGeneration: 1, conditions: [
  {type: Observed, status: "True", message: generation 1}, {type: TemplateRendered, status: "True"}, {type: Ready, status: "True"}]}`

var shop = client.ObjectKey{Namespace: "argocd", Name: "shop"}

// installation is a self-managed Argo CD after a takeover that left nothing out.
type installation struct {
	*Facts
	self, parent          *application
	argoController, chart *appsv1.Deployment
	shop                  *setclient.Set
}

func newInstallation(t *testing.T) installation {
	f := &Facts{namespace: "argocd"}
	f.argoCM.value = parse[*corev1.ConfigMap](t, `metadata: {managedFields: [{manager: argocd-controller, fieldsV1: {"f:data": {"f:`+setscript.Key+`": {}}}}]}`)
	f.argoCM.value.Data = map[string]string{setscript.Key: setscript.Source()}
	f.deployments.value = parse[[]appsv1.Deployment](t, `
- metadata: {name: argocd-applicationset-controller, managedFields: [{manager: argocd-controller, fieldsV1: {"f:spec": {"f:replicas": {}}}}]}
  spec: {replicas: 0}
- metadata: {name: appsetstatus, labels: {app.kubernetes.io/name: appsetstatus, app.kubernetes.io/component: controller, appsetstatus.io/mode: manage}}
  status: {updatedReplicas: 1}`)
	f.statefulSets.value = parse[[]appsv1.StatefulSet](t, `
- {metadata: {name: argocd-application-controller}, spec: {template: {spec: {containers: [{image: "registry.example.com:5000/argocd:v3.5.1@sha256:0"}]}}}}`)
	f.activity.value.Managing = true
	f.crds.value = crds.States{Set: crds.Current, Report: crds.Current}
	f.settings.value = &settings{}
	set := `{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: shop, generation: 1}, status: ` + shopStatus + `}`
	f.sets.value = []setclient.Set{parse[setclient.Set](t, set)}
	f.sets.value[0].Liveness.State = setclient.ControllerActive
	f.children = map[client.ObjectKey]readResult[*unstructured.Unstructured]{shop: {value: parse[*unstructured.Unstructured](t, set)}}
	f.applications.value.deployers = parse[[]*application](t, `
- metadata: {namespace: argocd, name: argocd}
  spec:
    destination: {name: in-cluster}
    syncPolicy: {automated: {selfHeal: true}, syncOptions: [`+respectOption+`]}
    ignoreDifferences: [{group: apiextensions.k8s.io, kind: CustomResourceDefinition, jsonPointers: [`+statusPointer+`, `+columnsPointer+`]}]
  status:
    resources:
      - {group: apps, kind: Deployment, namespace: argocd, name: argocd-applicationset-controller, status: Synced}
      - {kind: ConfigMap, namespace: argocd, name: argocd-cm, status: Synced}
      - {group: apiextensions.k8s.io, kind: CustomResourceDefinition, name: applicationsets.argoproj.io, status: Synced}
- metadata: {namespace: argocd, name: root}
  spec: {destination: {server: "https://kubernetes.default.svc"}}
  status: {resources: [{group: argoproj.io, kind: ApplicationSet, namespace: argocd, name: shop}, {kind: ConfigMap, name: later, syncWave: 1}]}`)
	apps := f.applications.value.deployers
	return installation{f, apps[0], apps[1], &f.deployments.value[0], &f.deployments.value[1], &f.sets.value[0]}
}

func (i installation) observe() {
	i.activity.value = setclient.Activity{Observing: true}
	i.chart.Labels["appsetstatus.io/mode"] = "observe"
	i.crds.value.Set = crds.Stock
	i.argoController.Spec.Replicas = new(int32(1))
}

func (i installation) setCondition(kind, status string) {
	i.children[shop].value.Object["status"].(map[string]any)["conditions"].([]any)[2] = map[string]any{"type": kind, "status": status, "message": "cart is down"}
}

func (i installation) operate(spec argodeploy.InstanceSpec) {
	i.applications.value.deployers = []*application{i.parent}
	i.operator.value = &argodeploy.Instance{ObjectMeta: metav1.ObjectMeta{Name: "gitops"}, Spec: spec}
}

func (i installation) complaints() (lines []string) {
	for _, f := range i.Diagnose().Findings {
		if f.Level != OK {
			lines = append(lines, fmt.Sprintf("%s %s: %s. %s", f.Level, f.Check, f.Message, f.Remedy))
		}
	}
	return lines
}

func TestDiagnose(t *testing.T) {
	const replicas, argoCM, crd = 0, 1, 2
	for name, test := range map[string]struct {
		change func(installation)
		// want has a pattern for each finding that is not OK.
		want []string
	}{
		"after a takeover": {change: func(installation) {}},
		"observing":        {change: installation.observe},
		"self-heal brought the replicas back": {func(i installation) {
			i.activity.value = setclient.Activity{Observing: true}
			i.argoController.Spec.Replicas = nil
		}, []string{"problem Controller: .*stands by.*to 0 in the source of Application argocd"}},
		"both write": {func(i installation) { i.argoController.Status.Replicas = 1 }, []string{"problem Controller: .*two controllers"}},
		"half way back": {func(i installation) {
			i.observe()
			i.argoController.Spec.Replicas = new(int32(0))
			i.applications.value.held = []string{"cart"}
		}, []string{"problem Controller: .*nothing writes.*to 1 in the source", "problem Automated sync: .*cart.*hand-back -n argocd"}},
		"down": {func(i installation) {
			i.activity.value.Managing = false
			i.chart.Status.UnavailableReplicas = 1
			i.shop.Liveness.State = setclient.ControllerInactive
		}, []string{"problem Controller: .*nothing writes", "warning Controller: .*0 of 1", "problem Health script: .*for ever", "not checked Sets", "not checked Sources"}},
		"a setting that the hook would refuse": {func(i installation) { i.settings.value.refusal = errors.New("one\ntwo") },
			[]string{"problem Settings: one", "problem Settings: two"}},
		"an old Argo CD": {func(i installation) {
			i.statefulSets.value[0].Spec.Template.Spec.Containers[0].Image = "argocd:v2.14.3"
		}, []string{"warning Argo CD: v2.14.3"}},
		"an image by digest": {func(i installation) {
			i.statefulSets.value[0].Spec.Template.Spec.Containers[0].Image = "argocd@sha256:0"
		}, []string{"not checked Argo CD"}},
		"no script":     {func(i installation) { i.argoCM.value.Data = nil }, []string{"problem Health script: .*do not wait.*source of Application argocd"}},
		"an old script": {func(i installation) { i.argoCM.value.Data[setscript.Key] += "-- old" }, []string{"warning Health script: .*another version"}},
		"a script that would read files": {func(i installation) { i.argoCM.value.Data[setscript.Key] = `dofile("doctor.go")` },
			[]string{"warning Health script: .*another script", "not checked Parents: .*does not run here"}},
		"scaled with kubectl": {func(i installation) { i.self.Status.Resources[replicas].Status = outOfSync },
			[]string{"problem Self-heal: .*the self-heal of Application argocd may give it replicas"}},
		"scaled where the source names no replicas": {func(i installation) { i.argoController.ManagedFields = nil }, []string{"warning Self-heal: .*outside Application argocd"}},
		"replicas ignored, but not respected": {func(i installation) {
			i.argoController.ManagedFields = nil
			i.self.Status.Resources = i.self.Status.Resources[:crd]
			i.self.Spec.SyncPolicy.SyncOptions = nil
			i.self.Spec.IgnoreDifferences = []ignoreRule{{Group: "*", Kind: "*", JSONPointers: []string{"/spec/replicas"}}}
		}, []string{"problem Self-heal: .*not from its next sync"}},
		"argocd-cm is replaced": {func(i installation) {
			i.argoCM.value.ManagedFields = nil
			i.self.Spec.SyncPolicy.SyncOptions = []string{respectOption, "Replace=true"}
		}, []string{"problem Self-heal: .*replaces argocd-cm"}},
		"a failed comparison": {func(i installation) { i.self.Status.Resources[argoCM].Status = "Unknown" }, []string{"not checked Self-heal"}},
		"a source that does not render": {func(i installation) {
			i.self.Status.Resources[replicas].Status = "Unknown"
			i.self.Status.Resources[replicas].RequiresPruning = true
		}, []string{"not checked Self-heal: Application argocd has not compared the Deployment"}},
		"a set that has left its parent's source": {change: func(i installation) {
			i.setCondition("Stalled", "True")
			i.parent.Status.Resources[0].Status = outOfSync
			i.parent.Status.Resources[0].RequiresPruning = true
		}},
		"no ignore rule": {func(i installation) {
			i.self.Spec.IgnoreDifferences = nil
			i.crds.value.Set = crds.Stock
		}, []string{"warning CRDs: .*lacks our status fields", "warning Self-heal: .*resets the ApplicationSet CRD"}},
		"no sync option":   {func(i installation) { i.self.Spec.SyncPolicy.SyncOptions = nil }, []string{"warning Self-heal: .*" + respectOption}},
		"too wide a rule":  {func(i installation) { i.self.Spec.IgnoreDifferences[0].JSONPointers = []string{"/spec/versions"} }, []string{"warning Self-heal: .*whole schema"}},
		"an upgrade waits": {func(i installation) { i.self.Status.Resources[crd].Status = outOfSync }, []string{"warning Self-heal: .*Take that rule out"}},
		"an Argo CD in another cluster": {change: func(i installation) {
			i.self.Spec.Destination.Name = "spoke"
			i.self.Status.Resources[replicas].Status = outOfSync
		}},
		"this cluster by another name": {func(i installation) {
			i.self.Spec.Destination.Name = "hub"
			i.argoController.Annotations = map[string]string{argo.AnnotationTrackingID: "argocd:apps/Deployment:argocd/argocd-applicationset-controller"}
			i.self.Status.Resources[replicas].Status = outOfSync
		}, []string{"problem Self-heal"}},
		"deployed from a hub": {func(i installation) {
			i.applications.value.deployers = nil
			i.argoController.Annotations = map[string]string{argo.AnnotationTrackingID: "spoke:apps/Deployment:argocd/argocd-applicationset-controller"}
		}, []string{"not checked Self-heal: .*named spoke"}},
		"an operator that has the script": {change: func(i installation) { i.operate(argodeploy.InstanceSpec{ExtraConfig: i.argoCM.value.Data}) }},
		"an operator that has not": {func(i installation) { i.operate(argodeploy.InstanceSpec{ApplicationSet: &argodeploy.SetController{}}) },
			[]string{"problem Operator: .*remove the health script.*-o operator", "problem Operator: .*enabled to false"}},
		"a parent waits": {func(i installation) { i.setCondition("Ready", "Unknown") }, []string{"warning Parents: a sync of root would wait on shop in wave 0: cart is down"}},
		"a parent fails": {func(i installation) { i.setCondition("Stalled", "True") }, []string{"warning Parents: a sync of root would fail on shop"}},
		"the last wave": {func(i installation) {
			i.setCondition("Stalled", "True")
			i.parent.Status.Resources[1].SyncWave = 0
		}, []string{"warning Parents: root would be Degraded"}},
		"a parent of another cluster's sets": {func(i installation) { i.parent.Spec.Destination.Server = "https://spoke.example.com" }, []string{"not checked Parents: .*another cluster"}},
		"a source is out of reach": {func(i installation) {
			i.shop.Status.Failures = []appsetstatus.Failure{{Stage: appsetstatus.ParametersGenerated, Reason: appsetstatus.ReasonUnauthorized, Message: "no"}}
		}, []string{"problem Sources: shop: Unauthorized: no"}},
		"more causes than the status lists": {func(i installation) {
			i.shop.Status.Conditions[1].Status = metav1.ConditionFalse
			i.shop.Status.Summary.Failed = 1
		}, []string{"not checked Sources: .*shop"}},
		"a stale status":          {func(i installation) { i.shop.Generation++ }, []string{"not checked Sets", "not checked Sources"}},
		"a set that left a shard": {func(i installation) { i.shop.Liveness.State = setclient.ControllerInactive }, []string{"problem Sets: .*shop", "not checked Sources"}},
		"a takeover would start a rollout": {func(i installation) {
			i.observe()
			i.shop.Annotations = map[string]string{appsetstatus.AnnotationSyncWaves: "true"}
		}, []string{"warning Sets: a takeover would pin the Applications.*shop"}},
		"a takeover would differ": {func(i installation) {
			i.observe()
			i.shop.Status.Comparison = &appsetstatus.Comparison{Extra: 1}
		}, []string{"warning Sets: a takeover would change.*shop"}},
	} {
		t.Run(name, func(t *testing.T) {
			i := newInstallation(t)
			test.change(i)
			got := i.complaints()
			require.Len(t, got, len(test.want), strings.Join(got, "\n"))
			for n, want := range test.want {
				assert.Regexp(t, "^"+want, got[n])
			}
		})
	}
}

// The value beside each error is that of a sound installation, so a check that forgets the error says OK.
func TestWhatWasNotSeenIsNotFine(t *testing.T) {
	i := newInstallation(t)
	for err, checks := range map[*error][]string{
		&i.argoCM.err:       {"Health script", "Self-heal", "Operator", "Parents"},
		&i.params.err:       {"Self-heal", "Sets", "Sources", "Parents", "Automated sync"},
		&i.deployments.err:  {"Controller", "Self-heal"},
		&i.surroundings.err: {"Settings"},
		&i.operator.err:     {"Operator"},
		&i.activity.err:     {"Controller", "CRDs", "Health script", "Sets", "Automated sync"},
		&i.crds.err:         {"CRDs", "Self-heal"},
		&i.settings.err:     {"Settings", "Sets", "Sources"},
		&i.sets.err:         {"Sets", "Sources"},
		&i.applications.err: {"Self-heal", "Parents", "Automated sync"},
	} {
		*err = errors.New("forbidden")
		findings := i.Diagnose().Findings
		for _, check := range checks {
			of := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Check != check })
			if assert.Len(t, of, 1, check) {
				assert.Equal(t, NotChecked, of[0].Level, check)
			}
		}
		*err = nil
	}
}
