package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
)

func addReleaseFlags(cmd *cobra.Command, name *command.ReleaseName) {
	cmd.Flags().StringVar(&name.Revision, "revision", "", "name the release by a commit, version or digest in it")
	cmd.Flags().IntVar(&name.Number, "release", 0, "name the release by its number")
	cmd.MarkFlagsMutuallyExclusive("revision", "release")
}

func addAnswerTimeout(cmd *cobra.Command, timeout *time.Duration) {
	addTimeoutFlag(cmd, timeout, time.Minute, "how long to wait for the controller's answer; 0 does not wait")
}

func addReason(cmd *cobra.Command, reason *string) {
	cmd.Flags().StringVarP(reason, "reason", "m", "", "why, for the record")
	cobra.CheckErr(cmd.MarkFlagRequired("reason"))
}

func newReleasesCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "releases SET",
		Short: "Show which release each wave runs, soaks or waits for",
		Long:  `Show the releases that are kept of a set, newest first, each with its commit and with what each wave does with it.`,
		Example: `  # See how far the last commits have come
  appsetstatus releases shop -n argocd`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return env.Releases(cmd.Context(), args) },
	}
}

func newHistoryCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "history SET",
		Short: "Show who approved, gated, promoted or rolled back which release",
		Long:  `Show the last releases of a set and the last 100 requests about them, oldest first.`,
		Example: `  # See who let a commit out
  appsetstatus history shop -n argocd`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE:              func(cmd *cobra.Command, args []string) error { return env.History(cmd.Context(), args) },
	}
}

func newGateCommand(env *environment) *cobra.Command {
	var name command.ReleaseName
	var spec appsetstatus.RequestSpec
	var passes bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "gate SET NAME (--revision COMMIT | --release N) (--pass | --fail)",
		Short: "Report the verdict of a check on one release",
		Long: `Report whether a release has passed a gate that the template names in appsetstatus.io/gates.

Later waves wait until every gate has passed. The verdict holds for exactly that release, and for later ones that change
nothing. A second verdict replaces the first.`,
		Example: `  # In a pipeline: wait for staging, test it, and report
  appsetstatus wait shop -n argocd --wave 0 --revision 4f2a9c1
  appsetstatus gate shop smoke -n argocd --revision 4f2a9c1 --pass`,
		Args:              cobra.MatchAll(needsSet(2), cobra.ExactArgs(2)),
		ValidArgsFunction: completeNames(env, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if spec.Gate, spec.Action = args[1], appsetstatus.ActionFail; passes {
				spec.Action = appsetstatus.ActionPass
			}
			return env.Report(cmd.Context(), args, name, spec, timeout)
		},
	}
	addReleaseFlags(cmd, &name)
	cmd.Flags().BoolVar(&passes, "pass", false, "the check has passed")
	cmd.Flags().Bool("fail", false, "the check has failed")
	cmd.MarkFlagsMutuallyExclusive("pass", "fail")
	cmd.MarkFlagsOneRequired("pass", "fail")
	cmd.Flags().StringVar(&spec.URL, "url", "", "where to read more, such as the pipeline's log")
	cmd.Flags().StringVarP(&spec.Reason, "message", "m", "", "what the check has found")
	addAnswerTimeout(cmd, &timeout)
	return cmd
}

func newPromoteCommand(env *environment) *cobra.Command {
	var name command.ReleaseName
	spec := appsetstatus.RequestSpec{Action: appsetstatus.ActionPromote}
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "promote SET (--release N | --revision COMMIT) --reason TEXT",
		Short: "Let a hot fix skip the soaks and gates",
		Long:  `Let one release skip every soak and gate. It still goes out wave by wave, and still needs its approvals.`,
		Example: `  # Hurry a fix to production
  appsetstatus promote shop -n argocd --release 12 --reason "checkout errors, ticket 4711"`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.Report(cmd.Context(), args, name, spec, timeout)
		},
	}
	addReleaseFlags(cmd, &name)
	addReason(cmd, &spec.Reason)
	addAnswerTimeout(cmd, &timeout)
	return cmd
}

func newRollbackCommand(env *environment) *cobra.Command {
	var to int
	var reason string
	var yes bool
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "rollback SET --reason TEXT",
		Short: "Take every wave back to an earlier release at once",
		Long: `Show what going back would change, and then give every Application an earlier release, with no soak, gate or approval.

It goes to the last release that all had finished and that deployed something else, unless you choose one. No newer release
goes out until you run resume, since the next commit may still have the fault in it. Nothing is written to Git.`,
		Example: `  # Go back, push the fix, and go on
  appsetstatus rollback shop -n argocd --reason "checkout errors, ticket 4711"
  appsetstatus resume shop -n argocd`,
		Args:              needsSet(1),
		ValidArgsFunction: completeNames(env, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return env.RollBack(cmd.Context(), args, to, reason, yes, timeout)
		},
	}
	cmd.Flags().IntVar(&to, "to", 0, "the number of the release to go back to")
	addReason(cmd, &reason)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "go back without asking")
	addAnswerTimeout(cmd, &timeout)
	return cmd
}
