package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// explainTimeout bounds the reading of every entry, which only adds detail to a verdict that is in.
const explainTimeout = 15 * time.Second

func newWaitCommand(env *environment) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait SET",
		Short: "Wait until an ApplicationSet is ready",
		Long: `Wait until an ApplicationSet is ready, and stop at once with the cause if it stalls.

A verdict counts only once the controller has seen the set's present generation and revision stamp, and
has finished any refresh, and only while that controller is active. The exit code is 0 when the set is
ready, and 1 when it stalls, is deleted or time runs out.`,
		Example: `  # Gate a pipeline on the Applications of a set
  kubectl apply -n argocd -f shop.yaml
  appsetstatus wait shop -n argocd --timeout 10m`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return runWait(cmd.Context(), env, args, timeout) },
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "how long to wait; 0 looks once")
	return cmd
}

func checkTimeout(timeout time.Duration) error {
	if timeout < 0 {
		return fmt.Errorf("--timeout is %s, but must not be negative", timeout)
	}
	return nil
}

func runWait(ctx context.Context, env *environment, args []string, timeout time.Duration) error {
	if err := checkTimeout(timeout); err != nil {
		return err
	}
	client, query, err := env.connect(args)
	if err != nil {
		return err
	}
	set, err := awaitVerdict(ctx, env, client, query, timeout)
	if err != nil {
		return err
	}
	phase, message := set.Verdict()
	switch phase {
	case sets.Ready:
		env.noteUpkeep(*set)
		_, err := fmt.Fprintln(env.Out, view.Text(fmt.Sprintf("%s is Ready: %s", set.Name, message)))
		return err
	case sets.Terminating:
		return failed(fmt.Errorf("%s is being deleted", set.Name))
	case sets.Stalled:
		explain(ctx, env, client, query, set)
		return failed(fmt.Errorf("%s is Stalled: %s", set.Name, view.Text(message)))
	default:
		explain(ctx, env, client, query, set)
		return failed(fmt.Errorf("timed out after %s: %s is %s: %s", timeout, set.Name, phase, view.Text(message)))
	}
}

// awaitVerdict returns the set once waiting can change nothing, or as it last was when time ran out.
func awaitVerdict(ctx context.Context, env *environment, client *sets.Client, query sets.Query, timeout time.Duration) (*sets.Set, error) {
	if timeout == 0 {
		return client.Get(ctx, query)
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	progress := view.Progress{Out: env.Out, Terminal: view.Detect(env.Out)}
	defer progress.Clear()

	var last *sets.Set
	for found, err := range client.Watch(limited, query) {
		switch {
		case err != nil && last == nil:
			return nil, err
		case errors.Is(err, sets.ErrNotFound):
			return nil, failed(fmt.Errorf("%s was deleted", query.Name))
		case err != nil:
			progress.Error(err)
			continue
		}
		last = &found[0]
		if phase, _ := last.Verdict(); phase == sets.Ready || phase == sets.Stalled || phase == sets.Terminating {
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
func explain(ctx context.Context, env *environment, client *sets.Client, query sets.Query, set *sets.Set) {
	if set.Status.Summary.Omitted > 0 {
		ctx, cancel := context.WithTimeout(ctx, explainTimeout)
		defer cancel()
		query.AllEntries = true
		query.Upkeep = false
		if whole, err := client.Get(ctx, query); err == nil {
			whole.Upkeep = set.Upkeep
			set = whole
		}
	}
	_, _ = io.WriteString(env.Out, view.Describe(set, env.viewOptions()))
}
