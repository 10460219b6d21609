package setclient

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/depend"
)

var (
	controlsOfSets = []string{
		appsetstatus.AnnotationLanes, appsetstatus.AnnotationDependsOn, appsetstatus.AnnotationMaxUnavailable, appsetstatus.AnnotationPaused,
	}
	controlsOfTemplates = []string{appsetstatus.AnnotationSoak, appsetstatus.AnnotationApproval}
)

// UsesControls reports whether a release control applies to the set or to one of its Applications.
func (s *Set) UsesControls() bool {
	onSet := func(key string) bool { return s.Annotations[key] != "" }
	return len(s.Status.Pauses) > 0 || slices.ContainsFunc(controlsOfSets, onSet) || slices.ContainsFunc(controlsOfTemplates, s.templates().mayAnnotate) ||
		slices.ContainsFunc(s.AllEntries(), isControlled)
}

func isControlled(entry appsetstatus.Entry) bool {
	if entry.Excused != "" || entry.Cause().Reason == appsetstatus.ReasonPaused {
		return true
	}
	return entry.Rollout != nil && (entry.Rollout.Soak != nil || entry.Rollout.Approval != nil || entry.Rollout.Gates != nil)
}

// HasRollout reports whether the controller decides when a change of the set goes out.
func (s *Set) HasRollout() bool {
	return slices.ContainsFunc(s.AllEntries(), func(entry appsetstatus.Entry) bool { return entry.Rollout != nil })
}

// DependsOn returns the names of the sets that go first.
func (s *Set) DependsOn() (names []string) {
	dependencies, _ := depend.Parse(s.Annotations[appsetstatus.AnnotationDependsOn]) // The set's verdict names a mistake.
	for _, dependency := range dependencies {
		names = append(names, dependency.Set)
	}
	return names
}

// AnnotatedPause returns the cause that the annotation of a set or an Application pauses it for, or nothing.
func AnnotatedPause(object metav1.Object) string {
	return appsetstatus.Reasoned(object.GetAnnotations()[appsetstatus.AnnotationPaused])
}

// PauseReason returns the cause that a request or the annotation pauses the set for, or nothing.
func (s *Set) PauseReason() string {
	return cmp.Or(appsetstatus.PauseOf(s.Status.Pauses, ""), AnnotatedPause(s))
}

// Paused reports whether the set has a pause that takes effect. Argo CD's controller ignores one.
func (s *Set) Paused() bool { return s.PauseReason() != "" && s.Managed() }
