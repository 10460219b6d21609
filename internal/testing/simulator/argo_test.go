package simulator

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// argoCD is Argo CD's Application controller and, while managing holds, its ApplicationSet controller.
type argoCD struct {
	world    *world
	managing bool
	sick     map[string]bool
}

// setManaging scales Argo CD's ApplicationSet controller, upon which each replica starts over in the other mode.
func (a *argoCD) setManaging(managing bool) {
	if a.managing == managing {
		return
	}
	a.world.note("Argo CD manages the set: %v", managing)
	a.managing = managing
	for _, r := range a.world.replicas {
		if r.term != nil {
			r.stop()
			r.start()
		}
	}
}

func (a *argoCD) catchUp() bool {
	before := a.world.api.version
	if a.managing {
		a.reconcileSet()
	}
	for _, name := range a.world.api.names(applications) {
		a.reconcile(name)
	}
	return a.world.api.version != before
}

// reconcile syncs an Application if it may, and compares it.
func (a *argoCD) reconcile(name string) {
	w, app := a.world, a.world.api.application(name)
	if app.DeletionTimestamp != nil {
		w.api.put(applications, name, nil)
		return
	}
	spec, now := specOf(app), &metav1.Time{Time: w.now.Truncate(1e9)}
	source, status := spec.source(), app.Status
	synced := status.OperationState != nil && string(status.OperationState.SyncResult.Source) == source
	automated := spec.SyncPolicy.Automated.Enabled == nil
	if app.Operation != nil || automated && !synced {
		synced = true
		status.OperationState = &argo.OperationState{
			Phase: "Succeeded", StartedAt: now, FinishedAt: now, SyncResult: &argo.SyncResult{Revision: "pinned", Source: []byte(source)},
		}
	}
	status.Sync = argo.SyncStatus{Status: map[bool]string{true: "Synced", false: "OutOfSync"}[synced], Revision: "pinned", ComparedTo: comparedTo(source)}
	status.Health.Status = map[bool]string{true: "Degraded", false: "Healthy"}[a.sick[name]]
	_, refresh := app.Annotations[argo.AnnotationRefresh]
	if !refresh && status.OperationState == app.Status.OperationState && status.Health == app.Status.Health &&
		status.Sync.Status == app.Status.Sync.Status && slices.Equal(status.Sync.ComparedTo, app.Status.Sync.ComparedTo) {
		return
	}
	w.note("Argo CD finds %s %s and %s at %s", name, status.Sync.Status, status.Health.Status, spec.Source.Path)
	status.ReconciledAt = now
	w.api.editApplication(name, func(app *argo.Application) {
		delete(app.Annotations, argo.AnnotationRefresh)
		app.Operation = nil
		app.Status = status
	})
	if isReady(w.api.application(name)) {
		w.oracle.healthyAt[name] = max(w.oracle.healthyAt[name], spec.version())
	}
}

func comparedTo(source string) []byte {
	return fmt.Appendf(nil, `{"destination":{"server":%q},"source":%s}`, argo.LocalClusterServer, source)
}

// isReady is the truth about an Application.
func isReady(app *argo.Application) bool {
	return app != nil && app.DeletionTimestamp == nil && app.Status.Health.Status == "Healthy" && app.Status.Sync.Status == "Synced" &&
		slices.Equal(app.Status.Sync.ComparedTo, comparedTo(specOf(app).source()))
}

// reconcileSet applies nothing while a row fails, and then leaves the refresh annotation. It erases our fields.
func (a *argoCD) reconcileSet() {
	w := a.world
	rows := want(w.wish, w.api.names(secrets), w.git.head())
	for i := 0; i < len(rows.from) && !rows.incomplete; i++ {
		if name := rows.names()[i]; len(rows.from[name]) == 1 {
			a.apply(name, rows.from[name][0])
		}
	}
	for _, app := range w.api.alive() {
		if !rows.incomplete && !rows.has(app.Name) && !w.wish.keeps && (w.observing || app.Name != "argos-own") {
			w.api.deleteApplication(app.Name)
		}
	}
	set, conditions := w.api.set(), appsetstatus.Status{Conditions: w.api.set().Status.Conditions}
	conditions.SetCondition(argo.ConditionResourcesUpToDate, appsetstatus.Passed("ApplicationSetUpToDate", "Argo CD's words"), w.now)
	_, refresh := set.Annotations[argo.AnnotationSetRefresh]
	served := refresh && !rows.incomplete
	if served || set.Status.ObservedGeneration > 0 || !slices.Equal(conditions.Conditions, set.Status.Conditions) {
		w.note("Argo CD writes the set")
		w.api.editSet(func(set *argo.ApplicationSet) {
			set.Status = argo.SetStatus{Status: conditions}
			if served {
				delete(set.Annotations, argo.AnnotationSetRefresh)
			}
		})
	}
	w.oracle.recordsAreLost()
}

func (a *argoCD) apply(name, from string) {
	w := a.world
	wave := map[bool]string{true: "0", false: "1"}[strings.HasPrefix(from, "element")]
	app := &argo.Application{Spec: w.wish.applicationSpec(from), ObjectMeta: metav1.ObjectMeta{
		Annotations: map[string]string{"argocd.argoproj.io/sync-wave": wave},
		Finalizers:  []string{argo.FinalizerResources}, OwnerReferences: []metav1.OwnerReference{w.api.set().OwnerReference()},
	}}
	if live := w.api.application(name); live != nil {
		if live.DeletionTimestamp != nil || slices.Equal(live.Spec, app.Spec) && len(live.OwnerReferences) > 0 {
			return
		}
		app.UID = live.UID
		app.Status = live.Status
	}
	w.note("Argo CD applies %s", name)
	w.api.put(applications, name, app)
}
