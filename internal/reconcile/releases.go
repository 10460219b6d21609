package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

const (
	maxReleasesShown = 6
	// installRetry is for a missing CRD or right, and storeRetry for any other failure.
	storeRetry, installRetry = 2 * time.Second, 15 * time.Second
)

// addReleases makes the next release if the set asks for anything new. While that cannot be stored, or the
// requests cannot be read, nothing goes out.
func (m *manager) addReleases(ctx context.Context, pass passInput, in *gathered) error {
	in.Resolved = pass.rendering.Resolved
	history, err := m.publisher.Releases(ctx)
	draft := in.Draft()
	if err == nil {
		var named int
		named, err = m.answerRequests(ctx, pass, history)
		draft.Given = max(draft.Given, named) // Or a request about a lost release would count for the next of its number.
	}
	m.addOrders(in)
	next := history.Next(draft, pass.now)
	if in.History = history; next != nil && err == nil {
		in.History, err = m.storeRelease(ctx, pass, next)
	}
	if next != nil && err != nil {
		in.History = append(slices.Clip(history), next)
	}
	if err == nil || errors.Is(err, publish.ErrOutdated) {
		return err
	}
	message := redact.Stable(redact.Text(err.Error()))
	if meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
		message = "releases cannot be stored: run 'appsetstatus crds install'"
	}
	if in.retryAt = pass.now.Add(storeRetry); meta.IsNoMatchError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		in.retryAt = pass.now.Add(installRetry)
	}
	if in.Controls.Hold.Status == "" {
		in.Controls.Hold = appsetstatus.Failed(appsetstatus.ReasonAPIUnavailable, message)
	}
	return nil
}

// answerRequests returns the newest release that any request was done for.
func (m *manager) answerRequests(ctx context.Context, pass passInput, history release.History) (named int, _ error) {
	record, err := m.publisher.AnswerRequests(ctx, history, func() []string { return rollout.Gates(pass.rendering.Rendered) })
	if err != nil {
		return 0, err
	}
	m.orders = record.Orders(history)
	for i := range record {
		if record[i].Status.Result == appsetstatus.RequestDone && record[i].Spec.Action != appsetstatus.ActionResume {
			named = max(named, record[i].Spec.Release)
		}
	}
	return named, nil
}

// addOrders joins those of the requests with the approvals that Argo CD's action has put on the set.
func (m *manager) addOrders(in *gathered) {
	grants := slices.Concat(in.Controls.Grants, m.orders.Grants)
	in.Controls.Orders = m.orders
	in.Controls.Grants = grants
}

func (m *manager) storeRelease(ctx context.Context, pass passInput, next *release.Release) (release.History, error) {
	if _, err := m.confirmCurrent(ctx, pass.set); err != nil {
		return nil, err
	}
	return m.publisher.AddRelease(ctx, next, m.inUse)
}

// noteChoices keeps what the next release must not delete, and asks the sources again if another set is ahead.
func (m *manager) noteChoices(ctx context.Context, in *gathered) error {
	m.inUse = slices.Clone(in.Choices.InUse)
	if fallback := in.History.Before(in.Choices.Deployed); fallback != nil {
		m.inUse = append(m.inUse, fallback.Number)
	}
	if unseen := in.Upstreams.Unseen(); slices.ContainsFunc(unseen, func(revision string) bool { return !slices.Contains(m.unseen, revision) }) {
		m.unseen = unseen
		m.renderer.RefreshSources()
	}
	return m.publisher.FinishRelease(ctx, in.Choices.Finished)
}

// releasesShown returns those for the status.
func releasesShown(in *plan.Input) (shown []appsetstatus.Release) {
	if in.Choices == nil {
		return nil
	}
	for _, number := range in.Choices.InUse[:min(len(in.Choices.InUse), maxReleasesShown)] {
		shown = append(shown, in.History[in.History.Index(number)].Summary())
	}
	return shown
}
