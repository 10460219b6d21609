package setclient

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// This file has the rules of pause, resume, refresh, approve and confirm, which the commands and the web page share.

// Refusal is the error of a request that the state of the cluster does not allow, so that trying again is of no use.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// DefaultPauseReason stands in for a reason that was left out.
const DefaultPauseReason = "no reason was given"

// ApprovalRecorded is what to tell a user who does not wait for the controller's answer.
const ApprovalRecorded = "The approval is recorded. It counts once a controller has read it."

// pausable is a set, or one of its Applications.
type pausable struct {
	metav1.Object
	// title names it at the start of a sentence.
	title    string
	resource schema.GroupVersionResource
}

// findPausable returns the set's Application of that name, or without a name the set.
func (c *Client) findPausable(ctx context.Context, set *Set, application string) (pausable, error) {
	if application == "" {
		return pausable{set, "The set " + set.Name, argo.SetResource}, nil
	}
	app, err := c.objects.Resource(argo.ApplicationResource).Namespace(set.Namespace).Get(ctx, application, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return pausable{}, err
	}
	if err != nil || !metav1.IsControlledBy(app, set) {
		return pausable{}, fmt.Errorf("the set %q %w %q; one that is not created yet can be paused only with its set, or in the template",
			set.Name, ErrNoApplication, application)
	}
	return pausable{app, "The Application " + app.GetName(), argo.ApplicationResource}, nil
}

// Pauses reports whether the annotation would pause anything with this reason.
func Pauses(reason string) bool { return appsetstatus.Reasoned(reason) != "" }

// Pause pauses the set, or the Application that is named, and returns what to tell the user. The reason must pass [Pauses].
func (c *Client) Pause(ctx context.Context, set *Set, application, reason string) ([]string, error) {
	target, err := c.findPausable(ctx, set, application)
	if err != nil {
		return nil, err
	}
	why := strings.TrimSpace(reason)
	if user := c.User(ctx); user != "" {
		why += " (" + user + ")"
	}
	if err := c.annotate(ctx, target.resource, target, appsetstatus.AnnotationPaused, why); err != nil {
		return nil, err
	}
	if !set.Managed() {
		return nil, Refusal("the pause is recorded, but has no effect while appsetstatus does not manage the set: Argo CD's controller ignores it")
	}
	lines := []string{fmt.Sprintf("%s is paused: %s", target.title, why)}
	if earlier := PauseReason(target); earlier != "" && earlier != why {
		lines = append(lines, "It was already paused: "+earlier)
	}
	return lines, nil
}

// Managed reports whether, as far as its status tells, it is appsetstatus that writes the set's Applications.
func (s *Set) Managed() bool {
	phase, _ := s.RecordedVerdict()
	return phase != NoStatus && s.Status.Comparison == nil
}

// Resume ends the pause of the set, or of the Application that is named, and returns what to tell the user.
func (c *Client) Resume(ctx context.Context, set *Set, application string) ([]string, error) {
	target, err := c.findPausable(ctx, set, application)
	if err != nil {
		return nil, err
	}
	lines := []string{target.title + " has no pause of its own to end."}
	if why := PauseReason(target); why != "" {
		if err := c.annotate(ctx, target.resource, target, appsetstatus.AnnotationPaused, ""); err != nil {
			return nil, err
		}
		lines[0] = fmt.Sprintf("%s is resumed. It was paused: %s", target.title, why)
	}
	if ofSet := PauseReason(set); application != "" && ofSet != "" {
		lines = append(lines, "Its set is still paused: "+ofSet)
	}
	if back := set.Status.RolledBackTo; back > 0 {
		lines = append(lines, fmt.Sprintf("The set stays rolled back to release %d, until 'appsetstatus resume %s/%s' ends that too.", back, set.Namespace, set.Name))
	}
	return lines, nil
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

// Approve lets out the releases that the entries show. Each is named by its content, so nothing newer goes out with it.
func (c *Client) Approve(ctx context.Context, set *Set, shown []appsetstatus.Entry) (*appsetstatus.ApplicationSetRequest, error) {
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, Approvals: map[string]string{}}
	for _, entry := range shown {
		spec.Approvals[entry.Name], spec.Release = entry.Rollout.Approval.Release, max(spec.Release, entry.Rollout.Approval.Number)
	}
	return c.Request(ctx, set, spec)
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

// Confirm writes what [Set.ConfirmationOf] returned, and returns what to tell the user about that many Applications.
func (c *Client) Confirm(ctx context.Context, set *Set, digest, count string) (string, error) {
	if err := c.annotate(ctx, argo.SetResource, set, appsetstatus.AnnotationConfirmDeletions, digest); err != nil {
		return "", err
	}
	if set.Liveness.State == ControllerInactive {
		return "Approved, but nothing happens until a controller is active. It will then delete " + count + ", if the list is still the same.", nil
	}
	if set.Paused() {
		return "Approved, but the set is paused. Once it is resumed, the controller may delete " + count + ".", nil
	}
	return "Approved: the controller will delete " + count + ".", nil
}
