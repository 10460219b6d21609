package command

import (
	"context"
	"fmt"
	"io"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Refresh asks for a new reading of a set's sources, and shows its result.
func (e *Environment) Refresh(ctx context.Context, args []string, timeout time.Duration) error {
	client, set, err := e.getSet(ctx, args, false)
	if err != nil {
		return err
	}
	if err := client.Refresh(ctx, set); err != nil {
		return FailIfRefused(err)
	}
	e.noteLiveness(*set)
	if set.Liveness.State == setclient.ControllerInactive || timeout == 0 {
		return e.say("A refresh of %s is asked for.", set.Name)
	}
	query := setclient.Query{Namespace: set.Namespace, Name: set.Name}
	set, err = awaitAnswer(ctx, client, query, timeout, func(set *setclient.Set) bool {
		phase, _ := set.RecordedVerdict()
		return phase != setclient.Stale && phase != setclient.NoStatus
	})
	if err != nil {
		return err
	}
	if set == nil {
		return Failed(fmt.Errorf("the refresh of %s did not finish within %s, and is still asked for", query.Name, timeout))
	}
	if _, err := io.WriteString(e.Out, view.Refreshed(set, view.Detect(e.Out))); err != nil {
		return err
	}
	// The entries that failed come first, so a status that was cut has them too.
	for _, entry := range set.Status.Applications {
		if generated := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ParametersGenerated); generated.Status == metav1.ConditionFalse {
			return Failed(fmt.Errorf("%s failed to generate: %s", view.Text(entry.Name), view.Text(generated.Message)))
		}
	}
	return nil
}
