package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func newConfirmCommand(env *environment) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "confirm SET",
		Short: "Review and approve the deletions that an ApplicationSet holds back",
		Long: `Show every Application whose deletion waits for a person, and approve exactly that list.

The controller holds a deletion if it has no record of generating the Application, as after a takeover from
Argo CD, and beyond the limit in the annotation appsetstatus.io/max-deletions. An approval is void once the list changes.`,
		Example: `  # Review the list, and answer the question
  appsetstatus confirm shop -n argocd

  # Approve without a question
  appsetstatus confirm shop -n argocd --yes`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return runConfirm(cmd.Context(), env, args, yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve the list without asking")
	return cmd
}

func runConfirm(ctx context.Context, env *environment, args []string, yes bool) error {
	client, query, err := env.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	set, err := client.Get(ctx, query)
	if err != nil {
		return err
	}
	if err := set.CheckDeletionsListed(); err != nil {
		return failIfSetRefuses(err)
	}
	env.noteUpkeep(*set)
	if set.Status.HeldDeletions == nil {
		_, err := fmt.Fprintf(env.Out, "%s holds no deletions.\n", set.Name)
		return err
	}
	digest, err := showDeletions(env, set)
	if err != nil {
		return err
	}
	count := view.Count(set.Status.HeldDeletions.Count, "Application")
	if !yes {
		if err := env.askToApprove(ctx, "Delete "+count+" and, unless the set preserves them, the resources deployed?"); err != nil {
			return err
		}
		if err := stillHeld(ctx, client, query, digest); err != nil {
			return err
		}
	}
	outcome, err := client.Confirm(ctx, set, digest, count)
	if err != nil {
		return err
	}
	return env.say("%s", outcome)
}

// showDeletions prints the list, and returns its digest if an approval of it would count.
func showDeletions(env *environment, set *sets.Set) (string, error) {
	held := set.HeldDeletions()
	if _, err := io.WriteString(env.Out, view.Deletions(set, held, view.Detect(env.Out))); err != nil {
		return "", err
	}
	names := make([]string, len(held))
	for i := range held {
		names[i] = held[i].Name
	}
	digest, err := set.ConfirmationOf(names)
	return digest, failIfSetRefuses(err)
}

// stillHeld tells a person who took their time that the controller would ignore the approval.
func stillHeld(ctx context.Context, client *sets.Client, query sets.Query, digest string) error {
	query.AllEntries = false
	query.Upkeep = false
	set, err := client.Get(ctx, query)
	if err != nil {
		return err
	}
	if held := set.Status.HeldDeletions; held == nil || held.Digest != digest {
		return failed(errors.New("nothing was approved: the list changed in the meantime"))
	}
	return nil
}
