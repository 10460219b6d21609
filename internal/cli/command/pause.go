package command

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// pauseRequest is [setclient.Client.Pause] or [setclient.Client.Resume].
type pauseRequest func(client *setclient.Client, set *setclient.Set, application string) ([]string, error)

// Pause pauses a set, or the Application that the second argument names.
func (e *Environment) Pause(ctx context.Context, args []string, reason string) error {
	if !setclient.Pauses(reason) {
		return fmt.Errorf("--reason is %q, which would mean that nothing is paused", reason)
	}
	return e.sendPauseRequest(ctx, args, func(client *setclient.Client, set *setclient.Set, application string) ([]string, error) {
		return client.Pause(ctx, set, application, reason)
	})
}

// Resume ends a pause or, where there is none, a rollback.
func (e *Environment) Resume(ctx context.Context, args []string) error {
	return e.sendPauseRequest(ctx, args, func(client *setclient.Client, set *setclient.Set, application string) ([]string, error) {
		if application == "" && setclient.PauseReason(set) == "" && set.Status.RolledBackTo > 0 {
			return nil, e.request(ctx, releases{client: client, set: set}, appsetstatus.RequestSpec{Action: appsetstatus.ActionResume}, time.Minute)
		}
		return client.Resume(ctx, set, application)
	})
}

func (e *Environment) sendPauseRequest(ctx context.Context, args []string, send pauseRequest) error {
	client, set, err := e.getSet(ctx, args, false)
	if err != nil {
		return err
	}
	e.noteLiveness(*set)
	var application string
	if len(args) > 1 {
		// An empty name, as from a shell variable that is not set, would mean the whole set.
		if application = strings.TrimPrefix(args[1], set.Namespace+"/"); application == "" {
			return errors.New("the name of the Application is empty")
		}
	}
	lines, err := send(client, set, application)
	for _, line := range lines {
		err = errors.Join(err, e.say("%s", line))
	}
	return FailIfRefused(err)
}
