package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/sets"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func newConfirmCommand(env *environment) *cobra.Command {
	var all, yes bool
	cmd := &cobra.Command{
		Use:   "confirm (SET | --all)",
		Short: "Review and approve the deletions that an ApplicationSet holds back",
		Long: `Show every Application whose deletion waits for a person, and approve exactly that list.

The controller holds deletions that would empty a set or take most of it, or that exceed its annotation
appsetstatus.io/max-deletions. It also holds one if it has no record of generating the Application, as after a takeover
from Argo CD. An approval is void once the list changes.

With --all, it shows the list of each set in the namespace and asks once. A set whose list cannot be approved is left
out, and makes the exit code 1.`,
		Example: `  # Review the list, and answer the question
  appsetstatus confirm shop -n argocd

  # Approve without a question
  appsetstatus confirm shop -n argocd --yes

  # Review the lists of all sets, after a cluster was decommissioned
  appsetstatus confirm --all -n argocd`,
		Args: func(cmd *cobra.Command, args []string) error {
			if !all {
				return needsSet(1)(cmd, args)
			}
			if len(args) > 0 {
				return errors.New("--all takes every set of the namespace: leave out either it or the name")
			}
			return nil
		},
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return runConfirm(cmd.Context(), env, args, yes) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "take every set of the namespace")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve what is listed without asking")
	return cmd
}

// runConfirm takes the set that is named, or else all of the namespace.
func runConfirm(ctx context.Context, env *environment, args []string, yes bool) error {
	client, query, err := env.connect(args)
	if err != nil {
		return err
	}
	query.AllEntries = true
	found, err := client.List(ctx, query)
	if err != nil {
		return err
	}
	env.noteUpkeep(found...)
	about := func(set *sets.Set) string {
		if query.Name != "" {
			return ""
		}
		return set.Name + ": "
	}
	var shown []*sets.Set
	var leftOut error
	total := 0
	for i := range found {
		set := &found[i]
		if err := showDeletions(env, set, len(shown) > 0); err != nil {
			leftOut = errors.Join(leftOut, fmt.Errorf("%s%w", about(set), err))
		} else if held := set.Status.HeldDeletions; held != nil {
			shown = append(shown, set)
			total += held.Count
		}
	}
	switch {
	case len(shown) == 0 && leftOut != nil:
		return failIfRefused(leftOut)
	case len(shown) == 0:
		return env.say("%s holds no deletions.", cmp.Or(query.Name, "The namespace "+query.Namespace))
	case !yes:
		what := view.Count(total, "Application")
		if query.Name == "" {
			what += " of " + view.Count(len(shown), "set")
		}
		if err := env.askToApprove(ctx, "Delete "+what+" and, unless their set preserves them, the resources deployed?"); err != nil {
			return errors.Join(err, leftOut)
		}
	}
	for _, set := range shown {
		if outcome, err := confirmIfStillHeld(ctx, client, set); err != nil {
			leftOut = errors.Join(leftOut, fmt.Errorf("%s%w", about(set), err))
		} else if err := env.say("%s%s", about(set), outcome); err != nil {
			return err
		}
	}
	return failIfRefused(leftOut)
}

// showDeletions prints the set's list, if it has one, and returns an error unless an approval of it would count.
func showDeletions(env *environment, set *sets.Set, afterAnother bool) error {
	if err := set.CheckDeletionsListed(); err != nil || set.Status.HeldDeletions == nil {
		return err
	}
	held := set.HeldDeletions()
	names := make([]string, len(held))
	for i := range held {
		names[i] = held[i].Name
	}
	// A list that the question does not cover must not stand among those that it does.
	if _, err := set.ConfirmationOf(names); err != nil {
		return err
	}
	list := view.Deletions(set, held, view.Detect(env.Out))
	if afterAnother {
		list = "\n" + list
	}
	_, err := io.WriteString(env.Out, list)
	return err
}

// confirmIfStillHeld approves the list that was shown, or tells a person who took their time that it has changed.
func confirmIfStillHeld(ctx context.Context, client *sets.Client, shown *sets.Set) (outcome string, err error) {
	now, err := client.Get(ctx, sets.Query{Namespace: shown.Namespace, Name: shown.Name})
	if err != nil {
		return "", err
	}
	held := shown.Status.HeldDeletions
	if now.Status.HeldDeletions == nil || now.Status.HeldDeletions.Digest != held.Digest {
		return "", sets.Refusal("nothing was approved: the list changed in the meantime")
	}
	return client.Confirm(ctx, shown, held.Digest, view.Count(held.Count, "Application"))
}
