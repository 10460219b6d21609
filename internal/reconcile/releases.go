package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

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
	storeRetry       = 5 * time.Second
)

// addReleases makes the next release if the set asks for anything new. While that cannot be stored, or the
// requests cannot be read, nothing goes out.
func (m *manager) addReleases(ctx context.Context, pass passInput, in *gathered) error {
	in.Resolved = pass.rendering.Resolved
	history, err := m.publisher.Releases(ctx)
	next := history.Next(in.Draft(), pass.now)
	if in.History = history; next != nil && err == nil {
		in.History, err = m.storeRelease(ctx, pass, next)
	}
	if err == nil {
		err = m.answerRequests(ctx, pass, in.History)
		m.addOrders(in)
	} else if in.History = history; next != nil {
		in.History = append(slices.Clip(history), next)
	}
	if err == nil || errors.Is(err, publish.ErrOutdated) {
		return err
	}
	message := redact.Stable(redact.Text(err.Error()))
	if meta.IsNoMatchError(err) {
		message = "releases cannot be stored: run 'appsetstatus crds install'"
	}
	if in.retryAt = pass.now.Add(storeRetry); in.Controls.Hold.Status == "" {
		in.Controls.Hold = appsetstatus.Failed(appsetstatus.ReasonAPIUnavailable, message)
	}
	return nil
}

func (m *manager) answerRequests(ctx context.Context, pass passInput, history release.History) error {
	record, err := m.publisher.AnswerRequests(ctx, history, func() []string { return rollout.Gates(pass.rendering.Rendered) })
	if err == nil {
		m.orders = record.Orders(history)
	}
	return err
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
