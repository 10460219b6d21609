package simulator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/testing/argomodel"
)

// argoCD runs the model of Argo CD's Application controller and, while managing holds, its ApplicationSet controller.
type argoCD struct {
	world     *world
	managing  bool
	model     argomodel.Controller
	workloads map[string]*argomodel.Workload
	// contents has, for each commit of the branch that Applications follow, the last one that changed their manifests.
	contents []int
	// unreachable says that the controller cannot reach that repository.
	unreachable bool
	// hook and selfHeal are the same for all Applications of a history.
	hook     argomodel.Hook
	selfHeal bool
}

func newArgoCD(w *world) *argoCD {
	a := &argoCD{world: w, contents: []int{0}, workloads: map[string]*argomodel.Workload{}, hook: pick(w, "", argomodel.PreSync, argomodel.PostSync, argomodel.PostSync), selfHeal: w.oneIn(2)}
	w.note("the hook is %q, selfHeal: %v", a.hook, a.selfHeal)
	a.model = argomodel.Controller{
		Now:     w.Now,
		Resolve: func(source json.RawMessage) string { return cmp.Or(revisionIn(source), strconv.Itoa(a.head())) },
		Render: func(source json.RawMessage, revision string) argomodel.Manifests {
			content := fmt.Sprint(decode[struct{ Path string }](source).Path, a.contentAt(revision))
			return argomodel.Manifests{Resources: map[string]string{"config": content, "server": content}, Hook: a.hook}
		},
	}
	return a
}

func (a *argoCD) head() int { return len(a.contents) - 1 }

func (a *argoCD) contentAt(commit string) int { return a.contents[must(strconv.Atoi(commit))] }

// revisionIn returns the commit that a spec or a source is pinned at, or nothing.
func revisionIn(encoded []byte) string {
	_, rest, _ := bytes.Cut(encoded, []byte(`"targetRevision":"`))
	revision, _, _ := bytes.Cut(rest, []byte(`"`))
	return when(len(revision) > 0 && revision[0] <= '9', string(revision))
}

// syncPolicy is that of every template.
func (a *argoCD) syncPolicy() string {
	return `{"automated":{` + when(a.selfHeal, `"selfHeal":true`) + `}}`
}

func (a *argoCD) workload(name string) *argomodel.Workload {
	if app := a.world.api.application(name); app != nil {
		name = cmp.Or(app.Labels["workload"], name)
	}
	if a.workloads[name] == nil {
		a.workloads[name] = &argomodel.Workload{}
	}
	return a.workloads[name]
}

// children returns the names of all Applications but the parent, whose syncs the plot of moves plays itself.
func (a *argoCD) children() []string {
	return slices.DeleteFunc(a.world.api.names(applications), func(name string) bool { return name == parentName })
}

// catchUp lets Argo CD do all that there is to do now, and reports whether there was anything.
func (a *argoCD) catchUp() bool {
	before := a.world.api.version
	if a.managing {
		a.reconcileSet()
	}
	for _, name := range a.children() {
		a.reconcile(name, allSteps)
	}
	return a.world.api.version != before
}

// allSteps is more than it takes to end one sync, and to make another.
const allSteps = 12

// reconcile compares and operates in turn, and stores only where that ends: a pass sees no more of a quick sync.
func (a *argoCD) reconcile(name string, steps int) {
	w, stored, workload := a.world, a.world.api.application(name), a.workload(name)
	if stored.DeletionTimestamp != nil {
		if slices.Contains(stored.Finalizers, argo.FinalizerResources) {
			clear(workload.Live)
		}
		w.api.put(applications, name, nil)
		return
	}
	app := stored
	for step := range steps {
		if step%2 == 0 {
			if app = a.model.Compare(app, workload); app.Operation == nil {
				break
			}
			continue
		}
		before := app
		if app = a.model.Operate(app, workload); !argomodel.Running(before) {
			a.syncStarted(app, decode[argomodel.Operation](before.Operation))
		}
	}
	if syncFailed(app) && !syncFailed(stored) {
		w.tally[sawFailedSync]++
	}
	if app != stored {
		w.note("Argo CD finds %s %s and %s at %d/%s, last sync: %s", name, app.Status.Sync.Status, app.Status.Health.Status,
			versionOf(app), app.Status.Sync.Revision, syncPhase(app))
		w.api.put(applications, name, app)
	}
}

func (a *argoCD) syncStarted(app *argo.Application, operation argomodel.Operation) {
	if operation.InitiatedBy.Automated && operation.Sync.Resources != nil {
		a.world.tally[sawHealing]++
	}
	result := app.Status.OperationState.SyncResult
	a.world.plot.checkSync(app.Name, release{versionIn(result.Source), a.contentAt(result.Revision)})
}

func syncPhase(app *argo.Application) string {
	if app.Status.OperationState == nil {
		return when(app.Operation != nil, "queued")
	}
	return app.Status.OperationState.Phase
}

// syncByHand asks for a sync of what Argo CD last compared.
func (a *argoCD) syncByHand(app *argo.Application, only ...argomodel.Resource) {
	a.world.note("%s is synced by hand, only: %v", app.Name, only)
	a.world.api.put(applications, app.Name, argomodel.Request(app, argomodel.Operation{Sync: argomodel.Sync{Revision: app.Status.Sync.Revision, Resources: only}}))
}

// cure ends every cause of bad health and of failed syncs.
func (a *argoCD) cure() {
	for _, workload := range a.workloads {
		workload.Degraded, workload.HookFails = false, false
	}
}

// repair is a person who syncs what nothing else would: after a failure, and after a drift that is not healed.
func (a *argoCD) repair(healed bool) {
	for _, name := range a.children() {
		app := a.world.api.application(name)
		if app.StoppedFor() == argo.StopForComparison || !isCompared(app) {
			continue
		}
		if syncFailed(app) || !healed && app.Status.Sync.Status == "OutOfSync" && app.Operation == nil && a.hasDeployedItsManifests(app) {
			a.syncByHand(app)
		}
	}
}

// hasDeployedItsManifests reports whether the last sync had the present ones, perhaps from an earlier commit.
func (a *argoCD) hasDeployedItsManifests(app *argo.Application) bool {
	last, then := app.Status.OperationState, *app
	if last == nil {
		return false
	}
	then.Status.Sync.Revision = last.SyncResult.Revision
	return argomodel.Attempted(&then) && a.contentAt(last.SyncResult.Revision) == a.contentAt(app.Status.Sync.Revision)
}

var argoEvents = []event{takeSteps, takeSteps, drift, failHook, syncByHand}

// withApplication picks one, if there is any.
func (w *world) withApplication(do func(name string)) {
	if names := w.argo.children(); len(names) > 0 {
		do(pick(w, names...))
	}
}

// takeSteps may leave a sync queued, running, or ended and not yet compared.
func takeSteps(w *world) {
	w.withApplication(func(name string) { w.argo.reconcile(name, pick(w, 1, 2, 3, 4, allSteps, allSteps)) })
}

func drift(w *world) {
	w.withApplication(func(name string) {
		if live := w.argo.workload(name).Live; len(live) > 0 {
			w.note("%s drifts", name)
			live["config"] = "edited"
			w.argo.reconcile(name, pick(w, 1, 3, allSteps))
		}
	})
}

// failHook fails the next sync of an Application, which may come at once.
func failHook(w *world) {
	w.withApplication(func(name string) {
		w.note("the hook of %s fails", name)
		workload := w.argo.workload(name)
		if workload.HookFails = true; w.oneIn(2) {
			w.syncIfUngated(name, nil)
			workload.HookFails = w.oneIn(2)
		}
	})
}

func syncByHand(w *world) {
	w.withApplication(func(name string) {
		w.syncIfUngated(name, pick(w, nil, []argomodel.Resource{{Kind: "ConfigMap", Name: "server"}}))
	})
}

// syncIfUngated repeats the last sync by hand, or makes one for which Argo CD would wait for nobody.
func (w *world) syncIfUngated(name string, only []argomodel.Resource) {
	app := w.api.application(name)
	compared := isCompared(app) && app.Operation == nil && app.DeletionTimestamp == nil
	if compared && (argomodel.Attempted(app) || syncsByItself(app)) {
		w.tally[sawManualSync]++
		w.argo.syncByHand(app, only...)
		w.argo.reconcile(name, pick(w, 0, 2, 4, allSteps, allSteps))
	}
}

// comparedSpec is a spec, or status.sync.comparedTo.
type comparedSpec struct {
	Source     json.RawMessage `json:"source"`
	SyncPolicy struct {
		Automated struct {
			Enabled *bool `json:"enabled"`
		} `json:"automated"`
	} `json:"syncPolicy"`
}

func syncsByItself(app *argo.Application) bool {
	return decode[comparedSpec](app.Spec).SyncPolicy.Automated.Enabled == nil
}

func versionOf(app *argo.Application) int { return versionIn(app.Spec) }

// versionIn reads the version off the source's path, without the cost of decoding the rest.
func versionIn(encoded []byte) int {
	_, rest, _ := bytes.Cut(encoded, []byte(`"path":"`))
	version, _, _ := bytes.Cut(rest, []byte("/"))
	return must(strconv.Atoi(string(version)))
}

func syncFailed(app *argo.Application) bool {
	return syncPhase(app) == "Failed" && (argomodel.Attempted(app) || app.Status.Sync.Status == "Synced")
}

// isReady is the truth about an Application.
func isReady(app *argo.Application) bool {
	if app == nil || app.DeletionTimestamp != nil || app.Operation != nil || syncFailed(app) {
		return false
	}
	return app.Status.Health.Status == "Healthy" && app.Status.Sync.Status == "Synced" && isCompared(app)
}

func isCompared(app *argo.Application) bool {
	_, source, found := bytes.Cut(app.Status.Sync.ComparedTo, []byte(`"source":`))
	return found && bytes.Contains(app.Spec, source[:len(source)-1]) || found && argo.SpecShape.Field("source").Equivalent(source[:len(source)-1], decode[comparedSpec](app.Spec).Source)
}

// readyAt returns the zero release for an Application that is not ready.
func (a *argoCD) readyAt(app *argo.Application) release {
	if !isReady(app) {
		return release{}
	}
	return release{versionOf(app), a.contentAt(app.Status.Sync.Revision)}
}
