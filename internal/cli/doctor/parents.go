package doctor

import (
	"slices"

	engine "github.com/argoproj/gitops-engine/pkg/health"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/setscript"
	"github.com/appsetstatus/appsetstatus/lua"
)

// parents returns each set that an Application deploys, with that Application.
func (f *Facts) parents() (found []deployed) {
	for _, app := range f.applications.value.deployers {
		for _, r := range app.Status.Resources {
			if r.isSet() && r.mayBeInSource() {
				found = append(found, deployed{r, app})
			}
		}
	}
	return found
}

// checkParents runs the script of argocd-cm on each set that a parent deploys. Without one it runs ours, to show what
// registering that would do.
func (f *Facts) checkParents() (findings []Finding) {
	parents := f.parents()
	source, state, _ := f.script()
	condition := ""
	switch {
	case len(parents) == 0:
		return one(finding(OK, "no Application deploys a set"))
	case state == setscript.Absent && !f.active():
		return one(finding(NotChecked, "which would wait on their sets shows only once a controller observes"))
	case state == setscript.Absent:
		source = setscript.Source()
		condition = "with the health script, "
	}
	// The script comes from the cluster, and must not reach this machine's files.
	script := health.FromSource(argo.SettingsConfigMap, source, lua.Sandbox)
	remote := map[string]bool{}
	for _, parent := range parents {
		if f.deploysHere(parent.by) {
			findings = append(findings, f.waveOn(parent, script, condition)...)
		} else if name := f.nameOf(parent.by.Namespace, parent.by.Name); !remote[name] {
			remote[name] = true
			findings = append(findings, finding(NotChecked, "%s deploys sets to another cluster, and our script holds its waves unless appsetstatus runs there", name))
		}
	}
	return orOK(findings, "%snone would wait or fail on a set today", condition)
}

func (f *Facts) waveOn(parent deployed, script health.Scripts, condition string) []Finding {
	app, name := f.nameOf(parent.by.Namespace, parent.by.Name), f.nameOf(parent.Namespace, parent.Name)
	set := f.children[client.ObjectKey{Namespace: parent.Namespace, Name: parent.Name}]
	switch {
	case set.err != nil:
		return notCheckedOnError(set.err)
	case set.value == nil:
		return one(finding(NotChecked, "%s has not created the set %s yet", app, name))
	}
	status, err := script.Evaluate(set.value)
	if err != nil {
		return one(finding(NotChecked, "the script for sets does not run here on %s: %v", name, err))
	}
	gates := slices.ContainsFunc(parent.by.Status.Resources, func(r resource) bool { return r.SyncWave > parent.SyncWave })
	remedy := "'appsetstatus describe " + parent.Name + " -n " + parent.Namespace + "' has the cause."
	if !f.served().Serves(parent.Namespace) {
		remedy = "This controller does not serve the namespace " + parent.Namespace + ". Unless another does, that never ends."
	}
	switch {
	case status.Status == engine.HealthStatusHealthy:
		return nil
	case !gates:
		return one(finding(Warning, "%s%s would be %s because of %s, which is in its last wave: %s", condition, app, status.Status, name, status.Message).withRemedy("%s", remedy))
	case status.Status == engine.HealthStatusDegraded:
		return one(finding(Warning, "%sa sync of %s would fail on %s in wave %d: %s", condition, app, name, parent.SyncWave, status.Message).withRemedy("%s", remedy))
	}
	return one(finding(Warning, "%sa sync of %s would wait on %s in wave %d: %s", condition, app, name, parent.SyncWave, status.Message).withRemedy("%s", remedy))
}
