package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// This test stands in for Argo Rollouts, with CRDs that take anything.

const errorsTemplate = `
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata: {name: errors}
spec:
  args: [{name: applications}, {name: limit, value: "0.01"}]
  metrics: [{name: rate, successCondition: "result[0] < {{args.limit}}"}]`

func (w *world) installRolloutsCRDs() {
	for _, kind := range []string{"AnalysisTemplate", "AnalysisRun"} {
		w.apply(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
			kind, strings.ToLower(kind)))
	}
}

func TestAnAnalysisGatesAReleaseAndItsFailureRollsBack(t *testing.T) {
	w := newWorldWithOwnCluster(t)
	kindRun, names := argo.GroupVersion.WithKind("AnalysisRun"), []string{"staging", "production"}
	w.commitRelease("a", names...)
	w.startArgoCD()
	controller := w.startController()
	w.applyDemo(demoList(demoStage("staging", 0, "", ""), demoStage("production", 1, "", "")), demoInWaves, demoAutomated,
		demoAnnotation(appsetstatus.AnnotationOnGateFailure, "rollback"),
		`spec: {template: {metadata: {annotations: {appsetstatus.io/analysis: '{{if eq .wave "0"}}errors{{end}}'}}}}`)
	waitsBecause := func(why string) {
		w.waitForSet(demo, func(t assert.TestingT, set *setclient.Set) {
			assert.Equal(t, appsetstatus.ReasonWaitingForGate, entryOf(set, "production").Cause().Reason)
			assert.Contains(t, entryOf(set, "production").Cause().Message, why)
		})
	}
	finish := func(status string) (run unstructured.Unstructured) {
		waitsBecause("waits for the controller of Argo Rollouts")
		for _, each := range w.list(kindRun) {
			if stringAt(&each, "status.phase") == "" {
				run = each
			}
		}
		w.patch(kindRun, run.GetName(), "status: "+status)
		return run
	}
	waitsBecause("the CRDs of Argo Rollouts are not installed")
	w.installRolloutsCRDs()
	waitsBecause("there is no AnalysisTemplate errors")
	w.apply(errorsTemplate)

	run := finish("{phase: Error, message: connection refused}")
	assert.Contains(t, asJSON(t, run.Object), `"args":[{"name":"applications","value":"staging"},{"name":"limit","value":"0.01"}]`)
	waitsBecause("ended as Error, and runs again once you delete it: connection refused")
	w.delete(kindRun, run.GetName())
	finish("{phase: Successful}")
	w.waitForPhase(demo, setclient.Ready)

	w.commitRelease("b", names...)
	controller.restart()
	finish("{phase: Failed, message: too many errors}")
	set := w.waitForReasons(demo, demoReasons{"staging": "RolledBack", "production": "RolledBack"})
	assert.Regexp(t, `release 2 failed the gate errors: AnalysisRun .*: too many errors \(appsetstatus\)`, set.Status.RollbackCause)
	w.waitForDeployed("v1-a", names...)
	require.Len(t, w.list(kindRun), 2)

	// A person who ends the rollback is not overruled.
	w.succeed("resume", demo)
	w.waitForDemoReason("staging", appsetstatus.ReasonGateFailed)
	w.consistently(demoQuiet, func(t assert.TestingT) { assert.Zero(t, w.set(demo).Status.RolledBackTo) })
	w.succeed("gate", demo, "errors", "--release=2", "--pass")
	w.waitForDeployed("v1-b", names...)
}
