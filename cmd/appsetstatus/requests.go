package main

import (
	"errors"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/request"
)

func newApproveCommand(env *environment) *cobra.Command {
	var yes bool
	var name command.ReleaseName
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "approve SET [APPLICATION...]",
		Short: "Review and let out the releases that wait for an approval",
		Long: `Show the revisions and changes of each release that waits for an approval, and let out exactly those.

A release waits if its template has the annotation appsetstatus.io/approval: required, once the earlier waves have
finished it. The newest such release is shown, unless you name another. Newer releases do not void an approval. The exit
code is 1 if the controller refuses, or does not answer in time.`,
		Example: `  # Review every release that waits, and answer the question
  appsetstatus approve shop -n argocd

  # Let out that of one Application, without a question
  appsetstatus approve shop production-eu -n argocd --yes

  # Let out the commit that a pipeline has tested, and nothing newer
  appsetstatus approve shop -n argocd --revision 4f2a9c1 --yes`,
		Args:              needsSet(math.MaxInt),
		ValidArgsFunction: completeNames(env, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.Approve(cmd.Context(), args, name, yes, timeout)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve the releases without asking")
	addReleaseFlags(cmd, &name)
	addAnswerTimeout(cmd, &timeout)
	return cmd
}

func newConfirmCommand(env *environment) *cobra.Command {
	var all, yes bool
	var timeout time.Duration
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
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Confirm(cmd.Context(), args, yes, timeout) },
	}
	addAnswerTimeout(cmd, &timeout)
	cmd.Flags().BoolVar(&all, "all", false, "take every set of the namespace")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve what is listed without asking")
	return cmd
}

func newPauseCommand(env *environment) *cobra.Command {
	var reason string
	var length, timeout time.Duration
	cmd := &cobra.Command{
		Use:   "pause SET [APPLICATION]",
		Short: "Stop all changes to the Applications of a set, or to one of them",
		Long: `Stop the controller from creating, updating, deleting and syncing the Applications of a set, or one of them.

Their automated sync is turned off until you resume, so that you can repair by hand. A sync that has begun is not
stopped. The status goes on, and shows the reason and your name. The exit code is 1 if the pause is recorded but can
have no effect, because appsetstatus does not manage the set.`,
		Example: `  # Stop a release in an incident
  appsetstatus pause shop -n argocd --reason "checkout errors, ticket 4711"

  # Keep one Application as it is for an hour
  appsetstatus pause shop production-eu -n argocd --for 1h --reason "debugging by hand"`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.Pause(cmd.Context(), args, reason, length, timeout)
		},
	}
	cmd.Flags().StringVarP(&reason, "reason", "m", request.NoReason, "why, for whoever reads the status")
	cmd.Flags().DurationVar(&length, "for", 0, "end the pause by itself after this time")
	addAnswerTimeout(cmd, &timeout)
	return cmd
}

func newResumeCommand(env *environment) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "resume SET [APPLICATION]",
		Short: "End the pause or the rollback of a set, or the pause of an Application",
		Long: `End the pause of a set, or of one of its Applications. What has waited then goes out, in its order.

Resuming a set does not resume an Application that was paused by itself. If a set is rolled back and not paused, this
ends the rollback, and the newest release starts at the first wave.`,
		Example: `  # See what would go out, then go on
  appsetstatus get shop -n argocd --not-ready
  appsetstatus resume shop -n argocd`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Resume(cmd.Context(), args, timeout) },
	}
	addAnswerTimeout(cmd, &timeout)
	return cmd
}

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
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Refresh(cmd.Context(), args, timeout) },
	}
	addTimeoutFlag(cmd, &timeout, 2*time.Minute, "how long to wait for the reading; 0 does not wait")
	return cmd
}
