package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/internal/cli/doctor"
)

// diagnose returns the doctor's findings, one on each line, and its exit code.
func (w *world) diagnose(args ...string) (string, int) {
	w.t.Helper()
	result := w.cli(append([]string{"doctor", "-o", "json"}, args...)...)
	var report doctor.Report
	require.NoError(w.t, json.Unmarshal([]byte(result.stdout), &report), result.stderr)
	var lines strings.Builder
	for _, finding := range report.Findings {
		fmt.Fprintf(&lines, "%s %s: %s. %s\n", finding.Level, finding.Check, finding.Message, finding.Remedy)
	}
	return lines.String(), result.exitCode
}

func (w *world) waitForDiagnosis(exitCode int, patterns ...string) {
	w.t.Helper()
	w.eventually(func(t assert.TestingT) {
		findings, code := w.diagnose()
		assert.Equal(t, exitCode, code, findings)
		for _, pattern := range patterns {
			assert.Regexp(t, pattern, findings)
		}
	})
}

const applicationController = `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: argocd-application-controller}
spec:
  selector: {matchLabels: {app: argocd}}
  template: {metadata: {labels: {app: argocd}}, spec: {containers: [{name: main, image: "argocd:v3.5.1"}]}}`

const operatorCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: argocds.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: ArgoCD, plural: argocds}
  versions: [{name: v1beta1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

func TestHelmAndDoctorUnderTheOperator(t *testing.T) {
	n := newNodeOnStockCRDs(t)
	kindArgoCD := schema.GroupVersionKind{Group: "argoproj.io", Version: "v1beta1", Kind: "ArgoCD"}
	n.apply(operatorCRD)
	n.apply(applicationController)
	n.eventually(func(t assert.TestingT) { assert.NoError(t, n.client.Create(n.ctx(), n.object(kindArgoCD, "gitops"))) })
	n.commit("repo", map[string]string{"apps/cart/a": ""})
	inGit := func(name, repo string) string {
		generator := `{git: {repoURL: $GIT/` + repo + `, revision: main, directories: [{path: "apps/*"}]}}`
		return strings.NewReplacer("{list: {elements: [{name: x}]}}", generator, "{{name}}", name+"-{{path.basename}}").Replace(chartSet(name, "", "v1", "x"))
	}
	n.apply(inGit("shop", "repo"))
	n.apply(inGit("lost", "absent"))
	findings, _ := n.diagnose("--try-sources")
	assert.Regexp(t, "warning Sources: on this machine, lost: .*\nnot checked Sources: this machine could read those of shop,", findings)

	n.assertRefused(releaseWith(), "has no spec.applicationSet", "-o operator")
	n.apply("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {LOGLEVEL: loud, POLICY: create-update}")
	n.patch(kindArgoCD, "gitops", `spec: {applicationSet: {enabled: false, scmProviders: ["https://git.example.com"], extraCommandArgs: [--policy, create-update]}}`)
	values := []string{"healthScripts.enabled=false", "envFrom[0].configMapRef.name=settings", "envFrom[0].prefix=ARGOCD_APPLICATIONSET_CONTROLLER_"}
	n.assertRefused(releaseWith(values...), "--loglevel", "--allowed-scm-providers=https://git.example.com is set in spec.applicationSet")
	assert.NotContains(t, n.hookOutput, "--policy")
	n.patch(kindConfigMap, "settings", `data: {LOGLEVEL: null, ALLOWED_SCM_PROVIDERS: "https://git.example.com"}`)
	n.helm(releaseWith(values...)...)
	n.waitForDiagnosis(1, "warning Health script: .*Patch ArgoCD gitops", "problem Sources: lost: ")

	n.delete(kindSet, "lost")
	n.patch(kindConfigMap, "argocd-cm", n.cli("health", "export", "ApplicationSet").stdout)
	n.waitForDiagnosis(1, "problem Operator: the operator will remove the health script")
	n.patch(kindArgoCD, "gitops", n.cli("health", "export", "ApplicationSet", "-o", "operator").stdout)
	n.waitForDiagnosis(0, "ok Controller: appsetstatus manages", "ok CRDs", "ok Sources")

	// The controller's own account may read much, but not all.
	findings, code := n.diagnose("--token=" + n.serviceAccount("appsetstatus").BearerToken)
	assert.Equal(t, 2, code)
	assert.Regexp(t, "(?s)not checked Controller: you may not list leases.*not checked Operator: .*forbidden", findings)

	n.patch(kindConfigMap, "settings", "data: {POLICY: null}")
	n.waitForDiagnosis(1, "problem Settings: --policy=create-update is set in spec.applicationSet")
}
