package setclient

import (
	"bytes"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// ApprovalOf returns the present release of an entry that needs approvals, or nil.
func ApprovalOf(entry appsetstatus.Entry) *appsetstatus.Approval {
	if entry.Rollout == nil {
		return nil
	}
	return entry.Rollout.Approval
}

// AwaitsApproval reports whether an approval would let a release of the entry out.
func AwaitsApproval(entry appsetstatus.Entry) bool {
	approval := ApprovalOf(entry)
	return approval != nil && approval.At == nil
}

// AsksForApprovals reports whether any Application of the set may need approvals.
func (s *Set) AsksForApprovals() bool {
	return bytes.Contains(s.Spec, []byte(appsetstatus.AnnotationApproval))
}

// AwaitingApproval returns the entries that [AwaitsApproval].
func (s *Set) AwaitingApproval() []appsetstatus.Entry {
	return slices.DeleteFunc(slices.Clone(s.Status.Applications), func(entry appsetstatus.Entry) bool { return !AwaitsApproval(entry) })
}
