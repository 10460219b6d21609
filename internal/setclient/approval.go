package setclient

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// AsksForApprovals reports whether the spec names the annotation for approvals. One that only parameters bring in is not seen.
func (s *Set) AsksForApprovals() bool {
	return s.templates().mayAnnotate(appsetstatus.AnnotationApproval)
}

// AwaitingApproval returns the entries that [appsetstatus.Entry.AwaitsApproval].
func (s *Set) AwaitingApproval() []appsetstatus.Entry {
	return slices.DeleteFunc(slices.Clone(s.Status.Applications), func(entry appsetstatus.Entry) bool { return !entry.AwaitsApproval() })
}
