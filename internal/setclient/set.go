// Package setclient reads ApplicationSets from a cluster with their whole status, wherever the controller put it.
package setclient

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Set is an ApplicationSet whose status was joined with its reports.
type Set struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec   json.RawMessage     `json:"spec,omitempty"`
	Status appsetstatus.Status `json:"status"`

	// ReportsForbidden is true when the user may not list reports, so that Status may have nothing but conditions.
	ReportsForbidden bool `json:"-"`
	// Liveness is filled in for a [Query] that asks for it.
	Liveness ControllerLiveness `json:"-"`

	// unfiltered is nil unless entries were dropped from Status.
	unfiltered []appsetstatus.Entry
}

// Phase is the verdict on a set in one word.
type Phase string

// The phases.
const (
	Ready       Phase = "Ready"
	Progressing Phase = "Progressing"
	Stalled     Phase = "Stalled"
	Terminating Phase = "Terminating"
	// Stale means that the status describes an earlier state of the set.
	Stale Phase = "Stale"
	// NoStatus means that no controller of ours reports on the set.
	NoStatus Phase = "NoStatus"
	// NoController means that the controller that wrote the status no longer keeps it true.
	NoController Phase = "NoController"
)

// Verdict returns the phase of the set and what explains it. Ready and Stalled are about the set as it is now, never
// about an earlier generation, revision stamp or reading of its sources, nor from a controller that is known to be gone.
func (s *Set) Verdict() (Phase, string) {
	phase, message := s.RecordedVerdict()
	if s.Liveness.State == ControllerInactive && phase != Terminating {
		return NoController, s.Liveness.Note
	}
	return phase, message
}

// RecordedVerdict is [Set.Verdict] whether or not a controller is active.
func (s *Set) RecordedVerdict() (Phase, string) {
	observed := s.condition(appsetstatus.ConditionObserved)
	wanted := appsetstatus.ObservedMessage(s.Generation, s.Annotations[appsetstatus.AnnotationRevision])
	_, refreshing := s.Annotations[argo.AnnotationSetRefresh]
	switch {
	case s.DeletionTimestamp != nil:
		return Terminating, "the set is being deleted"
	case observed.Status == "":
		return NoStatus, "no status was ever written: is the appsetstatus controller running, and does it watch this set?"
	case observed.Message != wanted:
		return Stale, fmt.Sprintf("the status describes %s, but the set is at %s", observed.Message, wanted)
	case refreshing && !s.frozen():
		return Stale, "a refresh was asked for and has not finished"
	case !s.HasEntries() && !s.ReportsForbidden:
		return NoStatus, "only conditions are left of the status: is the appsetstatus controller still running?"
	case s.HasEntries() && s.Status.ObservedGeneration != s.Generation:
		return Stale, fmt.Sprintf("the entries describe generation %d, but the set is at generation %d", s.Status.ObservedGeneration, s.Generation)
	}
	if stalled := s.condition(appsetstatus.ConditionStalled); stalled.Status == metav1.ConditionTrue {
		return Stalled, stalled.Message
	}
	ready := s.condition(string(appsetstatus.Ready))
	if ready.Status == metav1.ConditionTrue {
		return Ready, ready.Message
	}
	return Progressing, ready.Message
}

// frozen reports whether Argo CD has given up on an observed set. It then never removes the refresh annotation.
func (s *Set) frozen() bool {
	// A failure to generate fails this condition too.
	rendered := s.condition(string(appsetstatus.TemplateRendered))
	return s.Status.Comparison != nil && rendered.Status == metav1.ConditionFalse
}

// HasEntries reports whether the part of the status with the counts and the entries was found.
func (s *Set) HasEntries() bool { return s.Status.ObservedGeneration > 0 }

// Failing reports whether the set is stalled or any of its Applications has failed.
func (s *Set) Failing() bool {
	return s.Status.Summary.Failed > 0 || s.condition(appsetstatus.ConditionStalled).Status == metav1.ConditionTrue
}

// AllReady reports whether the set is ready, and so is every Application, even one that does not count toward that.
func (s *Set) AllReady() bool {
	phase, _ := s.Verdict()
	return phase == Ready && s.Status.Summary.Ready == s.Status.Summary.Total
}

// HeldDeletions returns the entries of the Applications that wait to be deleted.
func (s *Set) HeldDeletions() []appsetstatus.Entry {
	return slices.DeleteFunc(slices.Clone(s.Status.Applications), func(entry appsetstatus.Entry) bool { return !entry.DeletionHeld() })
}

func (s *Set) condition(conditionType string) appsetstatus.Condition {
	return appsetstatus.FindCondition(s.Status.Conditions, conditionType)
}
