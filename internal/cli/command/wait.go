package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// explainTimeout bounds the reading of every entry, which only adds detail to a verdict that is in.
const explainTimeout = 15 * time.Second

// Wait returns once a set is ready, and fails if it stalls or time runs out.
func (e *Environment) Wait(ctx context.Context, args []string, timeout time.Duration) error {
	client, query, err := e.connect(args)
	if err != nil {
		return err
	}
	set, err := e.awaitVerdict(ctx, client, query, timeout)
	if err != nil {
		return err
	}
	phase, message := set.Verdict()
	switch phase {
	case setclient.Ready:
		e.noteLiveness(*set)
		return e.say("%s is Ready: %s", set.Name, message)
	case setclient.Terminating:
		return Failed(fmt.Errorf("%s is being deleted", set.Name))
	case setclient.Stalled:
		e.explain(ctx, client, query, set)
		return Failed(fmt.Errorf("%s is Stalled: %s", set.Name, view.Text(message)))
	default:
		e.explain(ctx, client, query, set)
		return Failed(fmt.Errorf("timed out after %s: %s is %s: %s", timeout, set.Name, phase, view.Text(message)))
	}
}

// awaitVerdict returns the set once waiting can change nothing, or as it last was when time ran out.
func (e *Environment) awaitVerdict(ctx context.Context, client *setclient.Client, query setclient.Query, timeout time.Duration) (*setclient.Set, error) {
	if timeout == 0 {
		return client.Get(ctx, query)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	progress := view.Progress{Out: e.Out, Terminal: view.Detect(e.Out)}
	defer progress.Clear()

	var last *setclient.Set
	for found, err := range client.Watch(limited, query) {
		switch {
		case err != nil && last == nil:
			return nil, err
		case errors.Is(err, setclient.ErrNotFound):
			return nil, Failed(fmt.Errorf("%s was deleted", query.Name))
		case err != nil:
			progress.Error(err)
			continue
		}
		last = &found[0]
		if phase, _ := last.Verdict(); phase == setclient.Ready || phase == setclient.Stalled || phase == setclient.Terminating {
			return last, nil
		}
		progress.Set(last)
	}
	switch {
	case ctx.Err() != nil:
		return nil, errInterrupted
	case last == nil:
		return nil, fmt.Errorf("the API server did not answer within %s", timeout)
	default:
		return last, nil
	}
}

// explain describes the set, so that a CI log has the causes without another command.
func (e *Environment) explain(ctx context.Context, client *setclient.Client, query setclient.Query, set *setclient.Set) {
	if set.Status.Summary.Omitted > 0 {
		ctx, cancel := context.WithTimeout(ctx, explainTimeout)
		defer cancel()
		query.AllEntries = true
		query.Liveness = false
		if whole, err := client.Get(ctx, query); err == nil {
			whole.Liveness = set.Liveness
			set = whole
		}
	}
	_, _ = io.WriteString(e.Out, view.Describe(set, e.viewOptions()))
}
