package simulator

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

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

// reconcileSet applies nothing while a row fails, and then leaves the refresh annotation. It erases our fields.
func (a *argoCD) reconcileSet() {
	w := a.world
	rows := want(w.wish, w.api.names(secrets), w.git.head())
	for i := 0; i < len(rows.from) && !rows.incomplete; i++ {
		if name := rows.names()[i]; len(rows.from[name]) == 1 {
			a.apply(name, rows.from[name][0])
		}
	}
	for _, app := range w.api.owned() {
		if !rows.incomplete && !rows.has(app.Name) && w.wish.deletes() && (w.observing || app.Name != "argos-own") {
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
		ofAnother := !isOwned(live) && len(live.OwnerReferences) > 0
		if live.DeletionTimestamp != nil || ofAnother || isOwned(live) && (slices.Equal(live.Spec, app.Spec) || !w.wish.updates()) {
			return
		}
		app.UID = live.UID
		app.Status, app.Operation = live.Status, live.Operation
	}
	w.note("Argo CD applies %s", name)
	w.api.put(applications, name, app)
}
