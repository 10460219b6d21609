package setclient

import (
	"bytes"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// AwaitsApproval reports whether an approval would let a release of the entry out.
func AwaitsApproval(entry appsetstatus.Entry) bool {
	return entry.Rollout != nil && entry.Rollout.Approval != nil && entry.Rollout.Approval.At == nil
}

// AsksForApprovals reports whether any Application of the set may need approvals.
func (s *Set) AsksForApprovals() bool {
	return bytes.Contains(s.Spec, []byte(appsetstatus.AnnotationApproval))
}

// AwaitingApproval returns the entries that [AwaitsApproval].
func (s *Set) AwaitingApproval() []appsetstatus.Entry {
	return slices.DeleteFunc(slices.Clone(s.Status.Applications), func(entry appsetstatus.Entry) bool { return !AwaitsApproval(entry) })
}
