package doctor

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

const (
	respectOption = "RespectIgnoreDifferences=true"
	// The two places in the ApplicationSet CRD that have our additions.
	statusPointer  = "/spec/versions/0/schema/openAPIV3Schema/properties/status"
	columnsPointer = "/spec/versions/0/additionalPrinterColumns"

	synced    = "Synced"
	outOfSync = "OutOfSync"
)

// checkSelfHeal finds what would undo the three things that a release changes of Argo CD: the replicas of its
// ApplicationSet controller, argocd-cm and the CRD.
func (f *Facts) checkSelfHeal() (findings []Finding) {
	for _, argoController := range f.argoControllers() {
		deployers := f.deployersOf(f.deploymentResource(argoController.Name))
		for _, d := range deployers {
			findings = append(findings, f.replicasLast(d, &argoController))
		}
		if len(deployers) == 0 && ptr.Deref(argoController.Spec.Replicas, 1) == 0 {
			findings = append(findings, deployedFromElsewhere(&argoController, "the zero replicas of Deployment "+argoController.Name)...)
		}
	}
	if _, state, _ := f.script(); state.Ours() {
		deployers := f.deployersOf(f.argoCMResource())
		for _, d := range deployers {
			findings = append(findings, f.scriptLasts(d))
		}
		if len(deployers) == 0 && release.HasRegistered(f.argoCM.value, setscript.Key) {
			findings = append(findings, deployedFromElsewhere(f.argoCM.value, "the health script")...)
		}
	}
	for _, d := range f.deployersOf(setCRD) {
		findings = append(findings, f.additionsLast(d))
	}
	return orOK(findings, "no Application of this Argo CD deploys its ApplicationSet controller, the health script or the CRD")
}

// deployedFromElsewhere is for an object whose source cannot be seen from here.
func deployedFromElsewhere(object metav1.Object, change string) []Finding {
	if app := trackedBy(object); app != "" {
		return one(finding(NotChecked, "whether %s will last: an Application named %s deployed the object, and this Argo CD has none that does", change, app).
			withRemedy("See that its source has the change."))
	}
	if name := object.GetLabels()["kustomize.toolkit.fluxcd.io/name"]; name != "" {
		return one(finding(NotChecked, "whether %s will last: the Flux Kustomization %s deploys the object", change, name).
			withRemedy("See that its source has the change."))
	}
	// Helm and kubectl leave a key of a ConfigMap alone, but not a field that their manifests have.
	name := object.GetAnnotations()["meta.helm.sh/release-name"]
	if _, isDeployment := object.(*appsv1.Deployment); isDeployment && name != "" && !replicasSetBy(object, "helm") {
		return one(finding(NotChecked, "whether %s will last: they depend on the values of the Helm release %s", change, name).
			withRemedy("See that it has applicationSet.replicas: 0."))
	}
	return nil
}

func replicasSetBy(object metav1.Object, manager string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && release.OwnsField(entry, "spec", "replicas")
	})
}

func (f *Facts) replicasLast(d deployed, argoController *appsv1.Deployment) Finding {
	inGit := "To make it last, " + f.howToScale(argoController.Name, 0) + "."
	switch {
	case ptr.Deref(argoController.Spec.Replicas, 1) > 0:
		return finding(OK, "Application %s deploys Argo CD's ApplicationSet controller, so take over with a commit and not with kubectl scale", d.by.Name)
	case d.Status == outOfSync:
		return finding(Problem, "Deployment %s differs from its source, so %s may give it replicas again", argoController.Name, d.revertedBy()).withRemedy("%s", inGit)
	case d.Status != synced:
		return notCompared(d)
	case replicasSetBy(argoController, "argocd-controller"):
		return finding(OK, "the source of Application %s has Argo CD's ApplicationSet controller at zero replicas", d.by.Name)
	case d.ignores("/spec/replicas") != notIgnored && !d.has(respectOption):
		return finding(Problem, "Application %s hides the zero replicas of Deployment %s from its comparison, but not from its next sync", d.by.Name, argoController.Name).withRemedy("%s", inGit)
	}
	return finding(Warning, "Deployment %s was scaled to zero outside Application %s, so unless its source says zero too, that lasts only until it is replaced", argoController.Name, d.by.Name).
		withRemedy("%s", inGit)
}

func notCompared(d deployed) Finding {
	return finding(NotChecked, "Application %s has not compared the %s %s with its source", d.by.Name, d.Kind, d.Name).
		withRemedy("'argocd app get %s' says why.", d.by.Name)
}

func (f *Facts) scriptLasts(d deployed) Finding {
	fromSource := slices.ContainsFunc(f.argoCM.value.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "argocd-controller" && release.OwnsField(entry, "data", setscript.Key)
	})
	switch {
	case !fromSource && d.has("Replace=true"):
		return finding(Problem, "the next sync of Application %s replaces argocd-cm, and with it the health script", d.by.Name).withRemedy("%s", f.howToAddScript())
	case d.Status == outOfSync:
		return finding(Warning, "argocd-cm differs from its source, so %s may change the health script", d.revertedBy()).
			withRemedy("See 'argocd app diff %s'.", d.by.Name)
	case d.Status != synced:
		return notCompared(d)
	case fromSource:
		return finding(OK, "the source of Application %s has the health script", d.by.Name)
	}
	return finding(OK, "Application %s deploys argocd-cm, and leaves the health script alone as a key that it did not write", d.by.Name)
}

func (f *Facts) additionsLast(d deployed) Finding {
	coverage := min(d.ignores(statusPointer), d.ignores(columnsPointer))
	for _, suffix := range []string{"all", "apiextensions.k8s.io_CustomResourceDefinition"} {
		if f.argoCM.value.Data["resource.customizations.ignoreDifferences."+suffix] != "" {
			coverage = max(coverage, maybeIgnored)
		}
	}
	disproved := coverage == maybeIgnored && d.Status == outOfSync
	extended := f.crds.value.Set != crds.Stock
	unprotected := coverage == notIgnored || !d.has(respectOption)
	switch {
	case unprotected && !extended && !f.meantToManage():
		return finding(OK, "Application %s deploys the ApplicationSet CRD, which observe mode leaves alone", d.by.Name).
			withRemedy("Before a takeover, have it ignore %s and %s of that CRD, with the sync option %s.", statusPointer, columnsPointer, respectOption)
	case coverage == notIgnored || disproved:
		return finding(Warning, "%s resets the ApplicationSet CRD, and so takes our status fields away", d.revertedBy()).
			withRemedy("Have it ignore %s and %s of that CRD, with the sync option %s.", statusPointer, columnsPointer, respectOption)
	case !d.has(respectOption):
		return finding(Warning, "Application %s hides our status fields in the CRD from its comparison, but its next sync takes them away", d.by.Name).
			withRemedy("Give it the sync option %s.", respectOption)
	case d.Status == outOfSync:
		return finding(Warning, "the source of Application %s has another ApplicationSet CRD, which its ignoreDifferences keep from being applied", d.by.Name).
			withRemedy("Take that rule out until the CRD is synced, put it back, and sync appsetstatus again.")
	case d.Status != synced:
		return notCompared(d)
	case d.ignores("/spec/versions/0/schema/openAPIV3Schema/properties/spec") == ignored:
		return finding(Warning, "Application %s ignores the whole schema of the ApplicationSet CRD, so an upgrade of it would neither arrive nor show", d.by.Name).
			withRemedy("Ignore only %s and %s.", statusPointer, columnsPointer)
	case coverage == maybeIgnored && !extended:
		return finding(NotChecked, "whether the ignore rules of Application %s cover our status fields shows only once the CRD has them", d.by.Name)
	}
	return finding(OK, "Application %s leaves our status fields in the CRD alone", d.by.Name)
}

func (f *Facts) checkOperator() (findings []Finding) {
	operator := f.operator.value
	if operator == nil {
		if owner := metav1.GetControllerOf(f.argoCM.value); owner != nil {
			return one(finding(NotChecked, "%s %s owns argocd-cm, and may undo changes to it", owner.Kind, owner.Name))
		}
		return one(finding(OK, "none runs this Argo CD"))
	}
	wanted := map[string]string{}
	for _, script := range operator.Spec.ResourceHealthChecks {
		if script.Group == argo.SetKind.Group && script.Kind == argo.SetKind.Kind {
			wanted[setscript.Key] = script.Check
		}
	}
	maps.Copy(wanted, operator.Spec.ExtraConfig)
	_, live, _ := f.script()
	if _, kept, _ := setscript.In(wanted); live.Ours() && !kept.Ours() {
		findings = one(finding(Problem, "the operator will remove the health script, which ArgoCD %s does not have", operator.Name).withRemedy("%s", f.howToAddScript()))
	}
	if f.meantToManage() && operator.RunsSetController() {
		findings = append(findings, finding(Problem, "ArgoCD %s asks for Argo CD's ApplicationSet controller, so the operator may start it at any time", operator.Name).
			withRemedy("Set spec.applicationSet.enabled to false, and keep the settings beside it."))
	}
	if f.crds.value.Set > crds.Stock {
		return orOK(findings, "ArgoCD %s undoes nothing; after an upgrade of the operator, which resets the CRD, upgrade the release again", operator.Name)
	}
	return orOK(findings, "ArgoCD %s undoes nothing", operator.Name)
}
