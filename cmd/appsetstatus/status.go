package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func newGetCommand(env *environment) *cobra.Command {
	var get command.GetOptions
	cmd := &cobra.Command{
		Use:   "get [SET]",
		Short: "List ApplicationSets, or the Applications of one with a column for each stage",
		Long: `List ApplicationSets, or the Applications of one with a column for each stage, failures first.

The picture is the same in manage and observe mode, and whole however large the set is.`,
		Example: `  # Every set that has a failure, in all namespaces
  appsetstatus get -A --failed

  # What a set still waits for, and for how long
  appsetstatus get shop -n argocd --not-ready

  # What has failed for one team
  appsetstatus get -A --owner ledger --failed

  # Follow the Applications of one set
  appsetstatus get shop -n argocd -w

  # The names of its failed Applications
  appsetstatus get shop -n argocd --failed -o json | jq -r '.status.applications[]?.name'`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Get(cmd.Context(), args, get) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&get.AllNamespaces, "all-namespaces", "A", false, "list the sets of every namespace")
	flags.StringVarP(&get.Selector, "selector", "l", "", "list only the sets with these labels, such as team=web")
	flags.StringVar(&get.Owner, "owner", "", "list only the Applications of this owner, or the sets that have one")
	flags.BoolVarP(&get.Watch, "watch", "w", false, "print again whenever something changes")
	flags.BoolVar(&get.OnlyFailed, "failed", false, "list only what has failed")
	flags.BoolVar(&get.OnlyNotReady, "not-ready", false, "list only what is not ready, and for how long")
	cmd.MarkFlagsMutuallyExclusive("failed", "not-ready")
	addOutputFlag(cmd, &get.Format, "table", "wide", "json", "yaml")
	return cmd
}

func newDescribeCommand(env *environment) *cobra.Command {
	var describe command.DescribeOptions
	cmd := &cobra.Command{
		Use:   "describe (SET [APPLICATION] | APPLICATION)",
		Short: "Explain what holds an ApplicationSet back, and what to do about it",
		Long: `Show a tree of a set's waves and stages, with equal causes folded, the remedy for each reason, and the
commit that each generator read. With an Application, show its four stages.

An Application is given by its name, its origin, or the file or cluster in its origin. Its set may be left out.`,
		Example: `  # Why is the set not ready?
  appsetstatus describe shop -n argocd

  # What became of a file, whichever set reads it
  appsetstatus describe teams/ledger.yaml -n argocd

  # One Application, and the parameters that it is rendered from
  appsetstatus describe shop ledger -n argocd --parameters`,
		Args:              needsSet(2),
		ValidArgsFunction: completeNames(env, 2),
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Describe(cmd.Context(), args, describe) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&describe.All, "all", false, "list every name and message instead of the first few")
	flags.BoolVar(&describe.Parameters, "parameters", false, "run the generators, read-only, and show the Application's parameters with secrets masked")
	addArgoCDNamespaceFlag(flags, &describe.Check)
	addTokenHostFlag(flags, &describe.Check)
	return cmd
}

func newWaitCommand(env *environment) *cobra.Command {
	var timeout time.Duration
	var wave int
	var name command.ReleaseName
	cmd := &cobra.Command{
		Use:   "wait SET",
		Short: "Wait until an ApplicationSet is ready",
		Long: `Wait until an ApplicationSet is ready, and stop at once with the cause if it stalls.

A verdict counts only once the controller has seen the set's present generation and revision stamp, and
has finished any refresh, and only while that controller is active. The exit code is 0 when the set is
ready, and 1 when it stalls, is deleted or time runs out.

With --wave, it waits until that wave runs the release that you name and is ready, whatever its soak and gates. It fails if
the wave has gone on to something else.`,
		Example: `  # Gate a pipeline on the Applications of a set
  kubectl apply -n argocd -f shop.yaml
  appsetstatus wait shop -n argocd --timeout 10m`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("wave") {
				return env.WaitForWave(cmd.Context(), args, wave, name, timeout)
			} else if name != (command.ReleaseName{}) {
				return errors.New("--revision and --release need --wave")
			}
			return env.Wait(cmd.Context(), args, timeout)
		},
	}
	cmd.Flags().IntVar(&wave, "wave", 0, "wait only for this sync wave, or RollingSync step")
	addReleaseFlags(cmd, &name)
	addTimeoutFlag(cmd, &timeout, 5*time.Minute, "how long to wait; 0 looks once")
	return cmd
}
