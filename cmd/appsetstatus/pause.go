package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
)

func newPauseCommand(env *environment) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:   "pause SET [APPLICATION]",
		Short: "Stop all changes to the Applications of a set, or to one of them",
		Long: `Stop the controller from creating, updating, deleting and syncing the Applications of a set, or one of them.

Their automated sync is turned off until you resume, so that you can repair by hand. A sync that has begun is not
stopped. The status goes on, and shows the reason and your name. The exit code is 1 if the pause is recorded but can
have no effect, because appsetstatus does not manage the set.`,
		Example: `  # Stop a release in an incident
  appsetstatus pause shop -n argocd --reason "checkout errors, ticket 4711"

  # Keep one Application as it is
  appsetstatus pause shop production-eu -n argocd --reason "debugging by hand"`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE:              func(cmd *cobra.Command, args []string) error { return runPause(cmd.Context(), env, args, reason) },
	}
	cmd.Flags().StringVarP(&reason, "reason", "m", sets.DefaultPauseReason, "why, for whoever reads the status")
	return cmd
}

func newResumeCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "resume SET [APPLICATION]",
		Short: "End the pause of a set, or of one of its Applications",
		Long: `End the pause of a set, or of one of its Applications. What has waited then goes out, in its order.

Resuming a set does not resume an Application that was paused by itself.`,
		Example: `  # See what would go out, then go on
  appsetstatus get shop -n argocd --not-ready
  appsetstatus resume shop -n argocd`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE:              func(cmd *cobra.Command, args []string) error { return runResume(cmd.Context(), env, args) },
	}
}

// pauseRequest is [sets.Client.Pause] or [sets.Client.Resume].
type pauseRequest func(client *sets.Client, set *sets.Set, application string) ([]string, error)

func runPause(ctx context.Context, env *environment, args []string, reason string) error {
	if !sets.Pauses(reason) {
		return fmt.Errorf("--reason is %q, which would mean that nothing is paused", reason)
	}
	return sendPauseRequest(ctx, env, args, func(client *sets.Client, set *sets.Set, application string) ([]string, error) {
		return client.Pause(ctx, set, application, reason)
	})
}

func runResume(ctx context.Context, env *environment, args []string) error {
	return sendPauseRequest(ctx, env, args, func(client *sets.Client, set *sets.Set, application string) ([]string, error) {
		return client.Resume(ctx, set, application)
	})
}

func sendPauseRequest(ctx context.Context, env *environment, args []string, send pauseRequest) error {
	client, query, err := env.connect(args)
	if err != nil {
		return err
	}
	set, err := client.Get(ctx, query)
	if err != nil {
		return err
	}
	env.noteUpkeep(*set)
	var application string
	if len(args) > 1 {
		// An empty name, as from a shell variable that is not set, would mean the whole set.
		if application = strings.TrimPrefix(args[1], set.Namespace+"/"); application == "" {
			return errors.New("the name of the Application is empty")
		}
	}
	lines, err := send(client, set, application)
	for _, line := range lines {
		err = errors.Join(err, env.say("%s", line))
	}
	return failIfRefused(err)
}
