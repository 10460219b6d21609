package setclient

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/request"
)

const answerPoll = 200 * time.Millisecond

var heldByPause = []appsetstatus.Action{appsetstatus.ActionApprove, appsetstatus.ActionConfirm, appsetstatus.ActionPromote, appsetstatus.ActionRollBack}

func (c *Client) listOwned(ctx context.Context, set *Set, resource schema.GroupVersionResource, into any) error {
	return explainMissingCRD(call(ctx, c.rest.Get().Param("labelSelector", appsetstatus.LabelSetUID+"="+string(set.UID)), resource, set.Namespace, into), resource)
}

func explainMissingCRD(err error, resource schema.GroupVersionResource) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("this cluster has no CRD for %s: run 'appsetstatus crds install'", resource.Resource)
	}
	return err
}

// Releases returns those that are kept of a set.
func (c *Client) Releases(ctx context.Context, set *Set) (release.History, error) {
	var list appsetstatus.ApplicationSetReleaseList
	err := c.listOwned(ctx, set, releasesResource, &list)
	return release.Read(list.Items), err
}

// Requests returns those that are kept of a set.
func (c *Client) Requests(ctx context.Context, set *Set) (request.Record, error) {
	var list appsetstatus.ApplicationSetRequestList
	err := c.listOwned(ctx, set, requestsResource, &list)
	return request.NewRecord(list.Items), err
}

// Send makes a request, and returns what to tell the user: the controller's answer, or why there is none yet.
func (c *Client) Send(ctx context.Context, set *Set, spec appsetstatus.RequestSpec, timeout time.Duration) (string, error) {
	made, err := c.create(ctx, set, spec, c.rest.Post())
	switch {
	case err != nil:
		return "", err
	case set.Status.Comparison != nil:
		return "", Refusal("the request " + made.Name + " is recorded, but has no effect while Argo CD's controller manages the set")
	case set.Liveness.State == ControllerInactive:
		return "The request " + made.Name + " is recorded, but nothing happens until a controller is active.", nil
	case timeout == 0:
		return "The request " + made.Name + " is recorded. It counts once a controller has read it.", nil
	}
	switch answer, err := c.awaitAnswer(ctx, set, made, timeout); {
	case err != nil:
		return "", err
	case answer.Result == appsetstatus.RequestDone && set.Paused() && slices.Contains(heldByPause, spec.Action):
		return answer.Message + ". The set is paused, so that takes effect once it is resumed.", nil
	case answer.Result == appsetstatus.RequestDone:
		return answer.Message + ".", nil
	case answer.Result == appsetstatus.RequestRefused:
		return "", Refusal("the controller refused: " + answer.Message)
	}
	return "", Refusal(fmt.Sprintf("no controller answered within %s; the request %s stays, and counts once one does", timeout, made.Name))
}

// CheckRight returns an error if the user may not ask for an action. A dry run meets the admission policy too.
func (c *Client) CheckRight(ctx context.Context, set *Set, action appsetstatus.Action) error {
	_, err := c.create(ctx, set, appsetstatus.RequestSpec{Action: action}, c.rest.Post().Param("dryRun", metav1.DryRunAll))
	if apierrors.IsForbidden(err) {
		return Refusal(fmt.Sprintf("you may not ask for this in the namespace %s. It takes the verbs create and %s on applicationsetrequests, "+
			"as the chart's role appsetstatus-operator has them", set.Namespace, strings.ToLower(string(action))))
	}
	return nil // The request itself will tell of anything else.
}

// create makes a request in the user's name. It is for this very set, and not for a later one of the same name.
func (c *Client) create(ctx context.Context, set *Set, spec appsetstatus.RequestSpec, post *rest.Request) (*appsetstatus.ApplicationSetRequest, error) {
	// A pause may be wanted from the first moment of a takeover.
	if set.Status.Comparison != nil && spec.Action != appsetstatus.ActionPause && spec.Action != appsetstatus.ActionResume {
		return nil, Refusal("the controller only observes this set, so it has no releases")
	}
	spec.By = c.User(ctx)
	made := &appsetstatus.ApplicationSetRequest{Spec: spec, ObjectMeta: metav1.ObjectMeta{
		GenerateName: strings.TrimRight(set.Name[:min(len(set.Name), 40)], ".-") + "-" + strings.ToLower(string(spec.Action)) + "-",
		Labels:       map[string]string{appsetstatus.LabelSetUID: string(set.UID)}, OwnerReferences: argo.OwnedBy(set),
	}}
	made.SetGroupVersionKind(appsetstatus.GroupVersion.WithKind("ApplicationSetRequest"))
	body, err := json.Marshal(made)
	if err == nil {
		err = call(ctx, post.SetHeader("Content-Type", "application/json").Body(body), requestsResource, set.Namespace, made)
	}
	return made, explainMissingCRD(err, requestsResource)
}

// awaitAnswer waits for the controller's. It has no result if time ran out.
func (c *Client) awaitAnswer(ctx context.Context, set *Set, made *appsetstatus.ApplicationSetRequest, timeout time.Duration) (appsetstatus.RequestStatus, error) {
	var now appsetstatus.ApplicationSetRequest
	err := wait.PollUntilContextTimeout(ctx, answerPoll, timeout, true, func(ctx context.Context) (bool, error) {
		if err := call(ctx, c.rest.Get().Name(made.Name), requestsResource, set.Namespace, &now); apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return false, fmt.Errorf("the request %s is made, but its answer cannot be read: %w", made.Name, err)
		}
		return now.Status.Result != "", nil
	})
	if wait.Interrupted(err) {
		err = ctx.Err()
	}
	return now.Status, err
}

// ReleaseOf returns the number of the newest release with a source at a revision, or 0. A commit may be abbreviated.
// One that has changed no Application belongs to the newest release.
func (s *Set) ReleaseOf(history release.History, revision string) int {
	const shortest = 7
	names := func(head appsetstatus.Head) bool {
		return head.Revision == revision || len(revision) >= shortest && appsetstatus.ShortRevision(head.Revision) != head.Revision && strings.HasPrefix(head.Revision, revision)
	}
	if len(s.Status.Releases) > 0 && slices.ContainsFunc(s.Status.Heads, names) {
		return s.Status.Releases[0].Number
	}
	for _, r := range slices.Backward(history) {
		if slices.ContainsFunc(r.Heads, names) || r.Deploys(revision) {
			return r.Number
		}
	}
	return 0
}

// Deployed returns the newest release that has changed what any Application deploys.
func (s *Set) Deployed() (number int) {
	for _, entry := range s.AllEntries() {
		if entry.Rollout != nil {
			number = max(number, entry.Rollout.Deployed)
		}
	}
	return number
}
