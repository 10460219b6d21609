package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func newRefreshCommand(env *environment) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "refresh SET",
		Short: "Have the generators of a set read their sources now",
		Long: `Have the generators of a set read their sources now, as a webhook would, and show the commits that they read.

This does not make Argo CD compare the Applications again; a new value of the annotation appsetstatus.io/revision
does both. The exit code is 1 if an element fails to generate, or the refresh does not finish in time.`,
		Example: `  # After a push that adds a file for a Git generator
  appsetstatus refresh shop -n argocd
  appsetstatus wait shop -n argocd`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return runRefresh(cmd.Context(), env, args, timeout) },
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "how long to wait for the reading; 0 does not wait")
	return cmd
}

func runRefresh(ctx context.Context, env *environment, args []string, timeout time.Duration) error {
	if err := checkTimeout(timeout); err != nil {
		return err
	}
	client, query, err := env.connect(args)
	if err != nil {
		return err
	}
	set, err := client.Get(ctx, query)
	if err != nil {
		return err
	}
	if err := client.Refresh(ctx, set); err != nil {
		return failIfRefused(err)
	}
	env.noteUpkeep(*set)
	if set.Upkeep.State == sets.Unmaintained || timeout == 0 {
		return env.say("A refresh of %s is asked for.", set.Name)
	}
	set, err = awaitAnswer(ctx, client, query, timeout, func(set *sets.Set) bool {
		phase, _ := set.RecordedVerdict()
		return phase != sets.Stale && phase != sets.NoStatus
	})
	if err != nil {
		return err
	}
	if set == nil {
		return failed(fmt.Errorf("the refresh of %s did not finish within %s, and is still asked for", query.Name, timeout))
	}
	if _, err := io.WriteString(env.Out, view.Refreshed(set, view.Detect(env.Out))); err != nil {
		return err
	}
	// The entries that failed come first, so a status that was cut has them too.
	for _, entry := range set.Status.Applications {
		if generated := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ParametersGenerated); generated.Status == metav1.ConditionFalse {
			return failed(fmt.Errorf("%s failed to generate: %s", view.Text(entry.Name), view.Text(generated.Message)))
		}
	}
	return nil
}
