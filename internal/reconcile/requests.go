package reconcile

import (
	"context"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/request"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
	"github.com/appsetstatus/appsetstatus/internal/schedule"
)

// addRequests puts what the set's requests and analyses say into the settings of a pass.
func (m *manager) addRequests(ctx context.Context, pass *passInput) error {
	hasReleases := pass.rendering.Strategy.Releases()
	record, err := m.publisher.Requests(ctx, func() (facts request.Facts, err error) {
		rendering, status := pass.rendering, &pass.previous.Status
		facts = request.Facts{Now: pass.now, HasApplication: func(name string) bool { return rendering.Item(name) != nil || status.Entry(name) != nil }}
		if hasReleases {
			facts.Gates = rollout.Gates(rendering.Rendered)
			facts.History, err = m.publisher.Releases(ctx)
		}
		return facts, err
	})
	if err != nil {
		return err
	}
	controls := &pass.settings.Controls
	controls.Pauses, pass.settings.Guard.Confirmed = record.Pauses(pass.now), m.publisher.OpenConfirmation()
	controls.PauseSet(appsetstatus.PauseOf(controls.Pauses, ""))
	if m.newestRequested = record.NewestRelease(); hasReleases {
		controls.Orders = record.Orders()
		controls.Analyses = m.analyses.Verdicts()
	}
	return nil
}

// firstEnd returns when a pause ends by itself, or zero.
func firstEnd(pauses []appsetstatus.Pause) (end time.Time) {
	for _, pause := range pauses {
		if pause.Until != nil {
			end = schedule.Earliest(end, pause.Until.Time)
		}
	}
	return end
}
