package setclient

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// grantRetries outlast the writes of the status in a busy rollout, each of which is a conflict.
var grantRetries = wait.Backoff{Steps: 20, Duration: 20 * time.Millisecond, Factor: 1.2, Jitter: 1}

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

// Grant adds to the grants that the controller has not taken yet.
func (c *Client) Grant(ctx context.Context, set *Set, grant appsetstatus.Grant) error {
	return retry.RetryOnConflict(grantRetries, func() error {
		live, err := c.objects.Resource(argo.SetResource).Namespace(set.Namespace).Get(ctx, set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		value, err := json.Marshal(append(grantsOn(live), grant))
		if err != nil {
			return err
		}
		patch := annotationPatch(set, appsetstatus.AnnotationApprove, string(value))
		patch.ResourceVersion = live.GetResourceVersion()
		return c.patch(ctx, argo.SetResource, set, patch)
	})
}

// grantsOn returns none for a value that the controller cannot read either.
func grantsOn(set metav1.Object) (grants []appsetstatus.Grant) {
	if json.Unmarshal([]byte(set.GetAnnotations()[appsetstatus.AnnotationApprove]), &grants) != nil {
		return nil
	}
	return grants
}

// Carries reports whether the controller has yet to take the grant. It takes one only after it has stored its answer.
func (s *Set) Carries(grant appsetstatus.Grant) bool {
	return slices.ContainsFunc(grantsOn(s), func(other appsetstatus.Grant) bool { return slices.Equal(other.Releases, grant.Releases) })
}

// Fate is what became of a release that waited for an approval.
type Fate int

// The fates.
const (
	// StillWaiting means that nothing has changed.
	StillWaiting Fate = iota
	// Accepted means that the controller has an approval of it.
	Accepted
	// SpecAccepted means that its spec went out, and that the revision which it turned out to name waits in turn.
	SpecAccepted
	// Superseded means that another release has taken its place.
	Superseded
	// Withdrawn means that the Application no longer asks for an approval, as when a newer release is in an earlier wave.
	Withdrawn
)

// FateOf compares an entry that awaited an approval with the same entry later, which is zero if it is gone.
func FateOf(shown, later appsetstatus.Entry) Fate {
	was, is := ApprovalOf(shown), ApprovalOf(later)
	switch {
	case is == nil:
		return Withdrawn
	case is.Release == was.Release && is.At == nil:
		return StillWaiting
	case is.Release == was.Release:
		return Accepted
	case len(was.Changes) > 0 && len(is.Changes) == 0 && later.Rollout.Spec != shown.Rollout.Spec:
		return SpecAccepted
	default:
		return Superseded
	}
}
