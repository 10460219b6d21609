package doctor

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
	"github.com/appsetstatus/appsetstatus/internal/controller"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// active reports whether a controller of ours holds a Lease.
func (f *Facts) active() bool { return f.activity.value.Managing || f.activity.value.Observing }

// meantToManage is true of a manager, whether it is active, stands by or is down.
func (f *Facts) meantToManage() bool {
	labelled := func(d appsv1.Deployment) bool { return d.Labels[release.ModeLabel] == string(controller.Manage) }
	standsBy := func(set setclient.Set) bool { return set.Liveness.State == setclient.StandingBy }
	return f.activity.value.Managing || slices.ContainsFunc(f.ownDeployments(), labelled) || slices.ContainsFunc(f.sets.value, standsBy)
}

// runningArgoController returns the name of Argo CD's controller if it has replicas.
func (f *Facts) runningArgoController() string {
	for _, d := range f.argoControllers() {
		if ptr.Deref(d.Spec.Replicas, 1) > 0 || d.Status.Replicas > 0 {
			return d.Name
		}
	}
	return ""
}

// howToScale says where the replicas of Argo CD's controller must be changed for that to last.
func (f *Facts) howToScale(name string, replicas int) string {
	if operator := f.operator.value; operator != nil {
		return fmt.Sprintf("set spec.applicationSet.enabled to %t in ArgoCD %s", replicas > 0, operator.Name)
	}
	if deployers := f.deployersOf(f.deploymentResource(name)); len(deployers) > 0 {
		return fmt.Sprintf("set the replicas of Deployment %s to %d in the source of Application %s", name, replicas, deployers[0].by.Name)
	}
	return fmt.Sprintf("set the replicas of Deployment %s to %d, also in the manifests or Helm values that install it", name, replicas)
}

func (f *Facts) howToStartArgoController() string {
	name := "argocd-applicationset-controller"
	if rivals := f.argoControllers(); len(rivals) > 0 {
		name = rivals[0].Name
	}
	return f.howToScale(name, 1)
}

func (f *Facts) checkController() []Finding {
	findings := one(f.whoWrites())
	for _, d := range f.ownDeployments() {
		wanted := ptr.Deref(d.Spec.Replicas, 1)
		if ready := min(d.Status.UpdatedReplicas, wanted-d.Status.UnavailableReplicas); ready < wanted {
			findings = append(findings, finding(Warning, "Deployment %s has %d of %d Pods up to date and ready", d.Name, max(ready, 0), wanted).
				withRemedy("If that lasts, see 'kubectl describe pods -l app.kubernetes.io/name=appsetstatus -n %s' and their logs.", f.namespace))
		}
	}
	return findings
}

func (f *Facts) whoWrites() Finding {
	argoController := f.runningArgoController()
	switch activity := f.activity.value; {
	case activity.Managing && argoController == "":
		return finding(OK, "appsetstatus manages the sets")
	case activity.Managing:
		return finding(Problem, "appsetstatus holds the Lease of a manager, although Deployment %s has replicas", argoController).
			withRemedy("If that lasts, two controllers may write the Applications: %s.", f.howToScale(argoController, 0))
	case !f.active():
		return f.whyInactive(argoController)
	case f.meantToManage() && argoController != "":
		return finding(Problem, "appsetstatus is in manage mode but stands by, because Deployment %s has replicas", argoController).
			withRemedy("To take over, %s. To stay beside it, set mode=observe.", f.howToScale(argoController, 0))
	case f.meantToManage():
		return finding(Problem, "appsetstatus is set to manage but still observes, so nothing writes Applications").
			withRemedy("If that lasts, the release has not finished: see the logs of the Job appsetstatus-prepare and of the Pods.")
	case argoController == "":
		return finding(Problem, "appsetstatus only observes and Argo CD's ApplicationSet controller has no replicas, so nothing writes Applications").
			withRemedy("To take over, set mode=manage. To go back, %s.", f.howToStartArgoController())
	}
	return finding(OK, "appsetstatus observes, and Deployment %s has replicas to manage the sets", argoController)
}

func (f *Facts) whyInactive(argoController string) Finding {
	remedy := "Install the chart."
	if len(f.ownDeployments()) > 0 {
		remedy = fmt.Sprintf("See 'kubectl logs deployment/%s -n %s'.", f.ownDeployments()[0].Name, f.namespace)
	}
	if argoController != "" {
		return finding(Problem, "no appsetstatus controller is active; the sets are left to Deployment %s", argoController).withRemedy("%s", remedy)
	}
	return finding(Problem, "no appsetstatus controller is active and Argo CD's has no replicas, so nothing writes Applications").
		withRemedy("%s Or, to go back, %s.", remedy, f.howToStartArgoController())
}

// checkSettings makes the checks of the chart's hook again, since ConfigMaps change between releases.
func (f *Facts) checkSettings() (findings []Finding) {
	if f.settings.value == nil {
		return one(finding(NotChecked, "the chart's Deployment is not here, so the controller's flags are not known"))
	}
	if refusal := f.settings.value.refusal; refusal != nil {
		for line := range strings.Lines(refusal.Error()) {
			findings = append(findings, finding(Problem, "%s", strings.TrimSpace(line)))
		}
	}
	return orOK(findings, "a new Pod would start with valid ones, and lack no policy or allow-list that Argo CD's controller is known to have")
}

func (f *Facts) checkCRDs() (findings []Finding) {
	states := f.crds.value
	mode := controller.Observe
	if f.meantToManage() {
		mode = controller.Manage
	}
	remedy := fmt.Sprintf("Upgrade or sync the release again, or run 'appsetstatus crds install --mode=%s'.", mode)
	switch {
	case states.Set == crds.Missing:
		return one(finding(Problem, "the ApplicationSet CRD is missing").withRemedy("Install Argo CD's CRDs."))
	case states.Report == crds.Missing && !f.active() && len(f.ownDeployments()) == 0 && states.Set == crds.Stock:
		return one(finding(OK, "they are Argo CD's own; the chart adds what it needs"))
	case states.Report == crds.Missing:
		findings = one(finding(Problem, "the report CRD is missing").withRemedy("%s", remedy))
	case states.Report == crds.OtherVersion:
		findings = one(finding(Warning, "the report CRD is from another version than this program").withRemedy("Compare the versions. %s", remedy))
	}
	switch {
	case mode == controller.Observe && states.Set != crds.Stock:
		return append(findings, finding(Warning, "the ApplicationSet CRD has our status fields, but nothing here manages, so kstatus waits on every set").
			withRemedy("Unless a release in another namespace manages, upgrade in observe mode; after an uninstall, run 'appsetstatus crds uninstall'."))
	case mode == controller.Observe:
		return orOK(findings, "the report CRD is in place, and the ApplicationSet CRD is Argo CD's own")
	case states.Set == crds.Stock:
		return append(findings, finding(Warning, "the ApplicationSet CRD lacks our status fields, so the entries are kept in reports; waves still wait").withRemedy("%s", remedy))
	case states.Set == crds.OtherVersion:
		return append(findings, finding(Warning, "the status fields in the ApplicationSet CRD are from another version than this program").withRemedy("Compare the versions. %s", remedy))
	}
	return orOK(findings, "the report CRD and the status fields are in place")
}

// script returns the one that decides the health of sets.
func (f *Facts) script() (string, setscript.State, error) { return setscript.In(f.argoCM.value.Data) }

func (f *Facts) howToAddScript() string {
	const export = "appsetstatus health export ApplicationSet"
	if operator := f.operator.value; operator != nil {
		return fmt.Sprintf("Patch ArgoCD %s with the output of '%s -o operator'.", operator.Name, export)
	}
	if deployers := f.deployersOf(f.argoCMResource()); len(deployers) > 0 {
		return fmt.Sprintf("Commit the output of '%s -o kustomize', or of -o helm, to the source of Application %s.", export, deployers[0].by.Name)
	}
	return fmt.Sprintf("Upgrade the release with healthScripts.enabled=true, or patch argocd-cm with the output of '%s'.", export)
}

func (f *Facts) checkScript() []Finding {
	_, state, err := f.script()
	// Without parents, no wave is affected yet.
	level := Warning
	if len(f.parents()) > 0 {
		level = Problem
	}
	switch {
	case err != nil:
		return one(finding(Problem, "Argo CD can use no script of argocd-cm: %v", err))
	case state.Ours() && !f.active():
		return one(finding(Problem, "argocd-cm has it but no controller is active, so a wave waits for ever on a set that changes").
			withRemedy("Start the controller, or remove the key %s wherever argocd-cm comes from.", setscript.Key))
	case state == setscript.Current:
		return one(finding(OK, "argocd-cm has it, so sync waves wait on sets"))
	case state == setscript.Variant:
		return one(finding(Warning, "the one in argocd-cm was edited, or is from another version than this program").withRemedy("%s", f.howToAddScript()))
	case !f.active() && len(f.ownDeployments()) == 0:
		return one(finding(OK, "argocd-cm lacks it, as it should while there is no controller"))
	case state == setscript.Foreign:
		return one(finding(Warning, "argocd-cm has another script for sets, which decides whether waves wait").withRemedy("%s", f.howToAddScript()))
	}
	return one(finding(level, "argocd-cm lacks it, so sync waves do not wait for the Applications of a set").withRemedy("%s", f.howToAddScript()))
}
