package setclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// This file has the rules of pause, resume, refresh, approve and confirm, which the commands and the web page share.

// Refusal is the error of a request that the state of the cluster does not allow, so that trying again is of no use.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Managed reports whether, as far as its status tells, it is appsetstatus that writes the set's Applications.
func (s *Set) Managed() bool {
	phase, _ := s.RecordedVerdict()
	return phase != NoStatus && s.Status.Comparison == nil
}

// Resume ends the pause of the set, or of the Application that is named, and returns what to tell the user. Of a set that
// is not paused, it ends the rollback.
func (c *Client) Resume(ctx context.Context, set *Set, application string, timeout time.Duration) (lines []string, _ error) {
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionResume, Application: application}
	if application == "" && set.PauseReason() == "" && set.Status.RolledBackTo > 0 {
		spec.Action = appsetstatus.ActionEndRollback
	}
	annotated, err := c.removePauseAnnotation(ctx, set, application)
	if err != nil {
		return nil, err
	} else if annotated != "" {
		lines = append(lines, "Removed the annotation that paused "+cmp.Or(application, set.Name)+": "+annotated+".")
	}
	if annotated == "" || appsetstatus.PauseOf(set.Status.Pauses, application) != "" {
		answer, err := c.Send(ctx, set, spec, timeout)
		if err != nil {
			return lines, err
		}
		lines = append(lines, answer)
	}
	if ofSet := set.PauseReason(); application != "" && ofSet != "" {
		lines = append(lines, "Its set is still paused: "+ofSet)
	}
	if back := set.Status.RolledBackTo; back > 0 && spec.Action == appsetstatus.ActionResume {
		lines = append(lines, fmt.Sprintf("The set stays rolled back to release %d, until 'appsetstatus resume %s/%s' ends that too.", back, set.Namespace, set.Name))
	}
	return lines, nil
}

// removePauseAnnotation returns the reason that it had. It passes over an Application that the user may not read.
func (c *Client) removePauseAnnotation(ctx context.Context, set *Set, application string) (why string, _ error) {
	target, resource := metav1.Object(set), argo.SetResource
	if application != "" {
		app := &metav1.PartialObjectMetadata{}
		err := call(ctx, c.rest.Get().Name(application), argo.ApplicationResource, set.Namespace, app)
		if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && !metav1.IsControlledBy(app, set) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		target, resource = app, argo.ApplicationResource
	}
	if why = AnnotatedPause(target); why == "" {
		return "", nil
	}
	return why, c.annotate(ctx, resource, target, appsetstatus.AnnotationPaused, nil)
}

// entriesForbidden reports whether entries are missing because the user may not read them.
func (s *Set) entriesForbidden() bool {
	return s.ReportsForbidden && (!s.HasEntries() || s.Status.Summary.Omitted > 0)
}

// CheckApprovable returns an error unless the entries show the releases that wait now.
func (s *Set) CheckApprovable() error {
	switch phase, message := s.RecordedVerdict(); {
	case phase == Stale, phase == NoStatus, phase == Terminating:
		return Refusal("nothing was approved: " + message)
	case s.entriesForbidden():
		return errors.New("the releases cannot be shown, since you may not list applicationsetreports.appsetstatus.io")
	case s.Status.Comparison != nil:
		return Refusal("the controller only observes this set, so no release waits for an approval")
	default:
		return nil
	}
}

// ApprovalRequest lets out the releases that the entries show. Each is named by its content, so nothing newer goes out with it.
func ApprovalRequest(shown []appsetstatus.Entry) appsetstatus.RequestSpec {
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove}
	for _, entry := range shown {
		spec.Approvals, spec.Release = append(spec.Approvals, entry.Rollout.Approval.Release), max(spec.Release, entry.Rollout.Approval.Number)
	}
	return spec
}

// CheckDeletionsListed returns an error unless the entries show the deletions that are held now, if any.
func (s *Set) CheckDeletionsListed() error {
	switch phase, message := s.RecordedVerdict(); {
	case phase == Stale, phase == NoStatus:
		return Refusal("nothing was approved: " + message)
	case s.Status.HeldDeletions == nil && s.HasEntries():
		return nil
	case s.entriesForbidden():
		return errors.New("the whole list cannot be shown, since you may not list applicationsetreports.appsetstatus.io")
	case s.Status.HeldDeletions == nil:
		return errors.New("the set has no status that lists deletions")
	default:
		return nil
	}
}

// CheckConfirmable returns an error unless the set holds deletions that a confirmation would release.
func (s *Set) CheckConfirmable() error {
	if err := s.CheckDeletionsListed(); err != nil {
		return err
	}
	switch {
	case s.Status.HeldDeletions == nil:
		return Refusal("the set holds no deletions")
	case s.Status.Comparison != nil:
		return Refusal("the controller only observes this set and deletes nothing: confirm after the takeover")
	case s.Status.HeldDeletions.Digest == "":
		return Refusal("a failure holds these deletions, and no confirmation lifts that: fix what describe shows for the set")
	default:
		return nil
	}
}

// ConfirmationOf returns the digest that confirms the deletion of exactly the named Applications, if it would count.
func (s *Set) ConfirmationOf(names []string) (string, error) {
	if err := s.CheckConfirmable(); err != nil {
		return "", err
	}
	digest := appsetstatus.DeletionDigest(names)
	if digest != s.Status.HeldDeletions.Digest {
		return "", Refusal("nothing was approved: this is not the list that the controller holds, which may be changing; try again")
	}
	return digest, nil
}
