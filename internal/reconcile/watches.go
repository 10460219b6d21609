package reconcile

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// The methods in this file are the handlers of watches. Each gets nil for an object that did not exist before, or does
// not now.

// SetChanged handles an ApplicationSet.
func (r *Reconciler) SetChanged(before, after *argo.ApplicationSet) {
	set := cmp.Or(after, before)
	r.relationChanged(before, after)
	if !r.options.Selects(set) {
		if after = nil; before == nil || !r.options.Selects(before) {
			return
		}
	}
	key := client.ObjectKeyFromObject(set)
	defer r.options.Enqueue(key)
	superseded := before != nil && (after == nil || after.Generation != before.Generation ||
		after.Annotations[appsetstatus.AnnotationPaused] != before.Annotations[appsetstatus.AnnotationPaused])
	if s := r.find(key); s != nil && superseded {
		s.triggers.interrupt()
	}
	if after == nil {
		return
	}
	s := r.serve(after)
	// Here rather than in the pass: sets that are edited together can then share one listing of refs, and Argo CD may
	// remove a request before an observer's pass sees it.
	s.renderer.Notice(after)
	switch {
	case before == after: // A resync.
		s.renderer.RenderFromCache()
	case before != nil && before.ResourceVersion == after.ResourceVersion:
		s.publisher.NoticeRelist()
		s.triggers.replan("the sets were listed anew")
	}
}

// SecretChanged handles a Secret in Argo CD's namespace.
func (r *Reconciler) SecretChanged(before, after *corev1.Secret) {
	isCluster := func(secret *corev1.Secret) bool {
		return secret != nil && secret.Labels[argo.LabelSecretType] == "cluster"
	}
	if before != nil && after != nil {
		sameContent := maps.EqualFunc(before.Data, after.Data, bytes.Equal) &&
			maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations)
		// A dependent set waits until the others have seen a cluster's very version.
		if before.ResourceVersion == after.ResourceVersion || sameContent && !isCluster(after) {
			return
		}
	}
	for key, s := range r.all() {
		if isCluster(before) || isCluster(after) {
			s.renderer.ClustersChanged()
			s.triggers.notice(func(c *changes) { c.clusters = true })
			r.options.Enqueue(key)
		} else if s.renderer.CredentialsChanged() {
			r.options.Enqueue(key)
		}
	}
}

// ConfigMapChanged handles a ConfigMap in Argo CD's namespace.
func (r *Reconciler) ConfigMapChanged(before, after *corev1.ConfigMap) {
	if before != nil && after != nil && maps.Equal(before.Data, after.Data) {
		return
	}
	settings := cmp.Or(after, before).Name == argo.SettingsConfigMap
	for key, s := range r.all() {
		if s.renderer.CredentialsChanged() || settings || s.triggers.usesHooks.Load() {
			r.replan(key, s, "a ConfigMap changed")
		}
	}
}

// ProjectChanged handles an AppProject.
func (r *Reconciler) ProjectChanged(before, after *argo.AppProject) {
	// Projects change for many reasons that do not concern us, such as a new token.
	if before != nil && after != nil && reflect.DeepEqual(before.Spec, after.Spec) && maps.Equal(before.Labels, after.Labels) {
		return
	}
	for key, s := range r.all() {
		s.renderer.RenderFromCache()
		r.replan(key, s, "a project changed")
	}
}

// ReportChanged handles the metadata of an ApplicationSetReport.
func (r *Reconciler) ReportChanged(before, after *metav1.PartialObjectMetadata) {
	report := cmp.Or(after, before)
	if report.Labels[appsetstatus.LabelNotified] != "" {
		return
	}
	if report.Labels[appsetstatus.LabelShard] == "" {
		r.wakeInterested(client.ObjectKey{Namespace: report.Namespace, Name: anyStatusReport})
	}
	// An observer that was slow to stop leaves a status that readers would take for the set's.
	leftBehind := before == nil && report.Labels[appsetstatus.LabelShard] == "" && !r.options.Publishing.Observing
	key := client.ObjectKey{Namespace: report.Namespace, Name: argo.OwnerName(report)}
	if s := r.find(key); s != nil && (after == nil || leftBehind) {
		s.publisher.NoticeReport(report.Name, after != nil)
		r.replan(key, s, "a report came or went")
	}
}

// RequestChanged handles the metadata of an ApplicationSetRequest that has come or gone.
func (r *Reconciler) RequestChanged(request metav1.Object, came bool) {
	key := client.ObjectKey{Namespace: request.GetNamespace(), Name: argo.OwnerName(request)}
	if s := r.find(key); s != nil {
		s.publisher.NoticeRequest()
		if came {
			s.triggers.interrupt() // It may be a pause, which must not wait for a long batch of writes.
		}
		r.replan(key, s, "a request came or went")
	}
}

// ApplicationChanged handles an Application, once the cache has it.
func (r *Reconciler) ApplicationChanged(before, after *argo.Application) {
	for _, app := range [...]*argo.Application{before, after} {
		if app == nil {
			continue
		}
		key := client.ObjectKey{Namespace: app.Namespace, Name: argo.OwnerName(app)}
		if s := r.find(key); s != nil {
			s.triggers.noticeApplication(app.Name, after)
			if app == after && asksForNewCommits(before, after) {
				s.renderer.RefreshSources()
			}
			r.options.Enqueue(key)
		}
		r.wakeInterested(key)
	}
	// Another set may have yet to create the name of one that has appeared.
	appeared := before == nil
	ownerless := after != nil && metav1.GetControllerOfNoCopy(after) == nil
	sameOwner := before != nil && after != nil && reflect.DeepEqual(before.OwnerReferences, after.OwnerReferences)
	if !appeared && (before == nil || sameOwner && !ownerless) {
		return
	}
	var owner string
	if after != nil {
		owner = argo.OwnerName(after)
	}
	r.mutex.Lock() // Copying all sets for each of thousands of deletions would cost more.
	defer r.mutex.Unlock()
	for key, s := range r.sets {
		waits := s.triggers.waitsForName.Load()
		taken := appeared && (owner == "" || key.Name != owner && s.triggers.mayLackApplications.Load())
		if (taken || sameOwner && waits) && key.Namespace == after.Namespace && s.renderer.Wanted(after.Name) != nil {
			r.replan(key, s, "a wanted name is taken")
		} else if !appeared && !sameOwner && waits {
			r.replan(key, s, "a wanted name may be free")
		}
	}
}

// asksForNewCommits reports whether somebody has refreshed a pinned Application, for which Argo CD would find nothing.
func asksForNewCommits(before, after *argo.Application) bool {
	return before != nil && before.Annotations[argo.AnnotationRefresh] == "" && after.Annotations[argo.AnnotationRefresh] != "" &&
		after.Annotations[appsetstatus.AnnotationPins] != ""
}

// ApplicationsListed has each set plan anew when the next of its Applications is noticed.
func (r *Reconciler) ApplicationsListed() {
	for _, s := range r.all() {
		s.triggers.replan("the Applications were listed anew")
	}
}

// Wanted returns what its set wants a live Application to be, or nil.
func (r *Reconciler) Wanted(app *argo.Application) *argo.Application {
	if s := r.find(client.ObjectKey{Namespace: app.Namespace, Name: argo.OwnerName(app)}); s != nil {
		return s.renderer.Wanted(app.Name)
	}
	return nil
}

// RefreshSources has the sources of a set read again, as a refresh does. Only the leader has anything to tell.
func (r *Reconciler) RefreshSources(key client.ObjectKey) {
	if s := r.find(key); s != nil {
		s.renderer.RefreshSources()
		r.options.Enqueue(key)
	}
}

func (r *Reconciler) replan(key client.ObjectKey, s *setReconciler, because string) {
	s.triggers.replan(because)
	r.options.Enqueue(key)
}
