package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/plan"
	"github.com/appsetstatus/appsetstatus/internal/publish"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

const (
	maxReleasesShown = 6
	// installRetry is for a missing CRD or right, and storeRetry for any other failure.
	storeRetry, installRetry = 2 * time.Second, 15 * time.Second
)

// addReleases makes the next release if the set asks for anything new. While that cannot be stored, nothing goes out.
func (m *manager) addReleases(ctx context.Context, pass passInput, in *gathered) error {
	in.Resolved = pass.rendering.Resolved
	history, err := m.publisher.Releases(ctx)
	draft := in.Draft()
	draft.Given = max(draft.Given, m.newestRequested) // Or a request about a lost release would count for the next of its number.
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

func (m *manager) storeRelease(ctx context.Context, pass passInput, next *release.Release) (release.History, error) {
	if _, err := m.confirmCurrent(ctx, pass.set); err != nil {
		return nil, err
	}
	return m.publisher.AddRelease(ctx, next, m.inUse)
}

// noteChoices keeps what the next release must not delete, asks the sources again if another set is ahead, and follows
// up on the gates.
func (m *manager) noteChoices(ctx context.Context, pass passInput, in *gathered) error {
	m.inUse = slices.Clone(in.Choices.InUse)
	if target := rollbackTarget(&in.Input); target > 0 {
		m.inUse = append(m.inUse, target)
	}
	if unseen := in.Upstreams.Unseen(); slices.ContainsFunc(unseen, func(revision string) bool { return !slices.Contains(m.unseen, revision) }) {
		m.unseen = unseen
		m.renderer.RefreshSources()
	}
	in.pollAt = m.analyses.Follow(ctx, in.Choices.Analyses, in.History, pass.now)
	return errors.Join(m.publisher.FinishRelease(ctx, in.Choices.Finished), m.rollBackFailedGate(ctx, pass, in))
}

// rollBackFailedGate goes back no further than the last release that all have finished, so it never undoes a rollback.
func (m *manager) rollBackFailedGate(ctx context.Context, pass passInput, in *gathered) error {
	const maxGateRunes = 900
	failed, target := in.Choices.GateFailed, in.History.Before(math.MaxInt)
	if !pass.settings.RollBackOnGateFailure || in.Controls.RolledBack > 0 || target == nil || target.Number >= failed {
		return nil
	}
	return m.publisher.RequestRollback(ctx, failed, target.Number, fmt.Sprintf("release %d failed the gate %.*s", failed, maxGateRunes, in.Choices.FailedGate))
}

// rollbackTarget returns the last release that all had finished and that deployed something else, or 0.
func rollbackTarget(in *plan.Input) int {
	if in.Choices == nil {
		return 0
	}
	return cmp.Or(in.History.Before(in.Choices.Deployed), &release.Release{}).Number
}

// releasesShown returns those for the status.
func releasesShown(in *plan.Input) (shown []appsetstatus.Release) {
	if in.Choices == nil {
		return nil
	}
	numbers, target := in.Choices.InUse[:min(len(in.Choices.InUse), maxReleasesShown)], rollbackTarget(in)
	for _, r := range slices.Backward(in.History) {
		if r.Number == target || slices.Contains(numbers, r.Number) {
			shown = append(shown, r.Summary())
		}
	}
	return shown
}
