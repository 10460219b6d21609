package command

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// Pause pauses a set, or the Application that the second argument names. With a length of zero it lasts until a resume.
func (e *Environment) Pause(ctx context.Context, args []string, reason string, length, timeout time.Duration) error {
	seconds := math.Ceil(length.Seconds())
	if appsetstatus.Reasoned(reason) == "" {
		return fmt.Errorf("--reason is %q, which would mean that nothing is paused", reason)
	} else if length < 0 || seconds > math.MaxInt32 {
		return fmt.Errorf("--for is %s, which is not a length such as 30m or 48h", length)
	}
	client, set, application, err := e.getPausable(ctx, args)
	if err != nil {
		return err
	}
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Application: application, Reason: strings.TrimSpace(reason), Seconds: int32(seconds)}
	return e.send(ctx, client, set, spec, timeout)
}

// Resume ends a pause or, where there is none, a rollback.
func (e *Environment) Resume(ctx context.Context, args []string, timeout time.Duration) error {
	client, set, application, err := e.getPausable(ctx, args)
	if err != nil {
		return err
	}
	lines, err := client.Resume(ctx, set, application, timeout)
	for _, line := range lines {
		err = errors.Join(err, e.say("%s", line))
	}
	return FailIfRefused(err)
}

func (e *Environment) getPausable(ctx context.Context, args []string) (client *setclient.Client, set *setclient.Set, application string, err error) {
	if client, set, err = e.getSet(ctx, args, false); err != nil {
		return nil, nil, "", err
	}
	e.noteLiveness(*set)
	if len(args) > 1 {
		// An empty name, as from a shell variable that is not set, would mean the whole set.
		if application = strings.TrimPrefix(args[1], set.Namespace+"/"); application == "" {
			return nil, nil, "", errors.New("the name of the Application is empty")
		}
	}
	return client, set, application, nil
}
