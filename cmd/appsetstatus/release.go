package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/install/healthscripts"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

func newHandBackCommand(env *environment) *cobra.Command {
	var options release.Options
	var force bool
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Turn automated sync on again where a rollout or a pause turned it off",
		Long: `Turn automated sync on again in each Application where a pause, or a rollout by sync waves, dependencies or approval,
turned it off. Argo CD then syncs whatever was held back. What a person or a template turned off stays off.

It changes nothing, and exits with 1, while a set holds deletions, is paused, or has a release that is not approved.

The chart does this on a change to observe mode and on uninstall. Without its hooks, run it once the controller no
longer manages: under the policies create-only and create-delete, Argo CD's controller would leave these Applications as they are.`,
		Example: `  # After the controller has stopped, or only observes
  appsetstatus hand-back -n argocd`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRelease(env, &options, func(ctx context.Context, target *release.Release, _ []string) error {
			return target.HandBackIfStopped(ctx, force)
		}),
	}
	cmd.Flags().BoolVarP(&options.ClusterWide, "all-namespaces", "A", false, "also in the other namespaces that this Argo CD serves")
	cmd.Flags().BoolVar(&force, "force", false, "go ahead although deletions are held, or releases are paused or not approved")
	return cmd
}

// howToForceHandBack covers an uninstall and a rollback too, which take no values.
const howToForceHandBack = "Helm records this attempt as the latest revision: undo that with 'helm rollback RELEASE REVISION', to the one that is running.\n" +
	"To go ahead anyway, then upgrade with --set mode=observe --set forceHandBack=true. After that you can uninstall or roll back."

// newReleaseCommand is hidden, since only the chart of the same version calls it.
func newReleaseCommand(env *environment) *cobra.Command {
	var options release.Options
	cmd := &cobra.Command{Use: "release", Short: "Run the Helm chart's hooks", Hidden: true}
	cmd.PersistentFlags().BoolVar(&options.CRDs, "crds", false, "look after the CRDs")
	cmd.PersistentFlags().BoolVar(&options.Scripts, "health-scripts", false, "look after the health scripts in argocd-cm")
	cmd.PersistentFlags().BoolVar(&options.ClusterWide, "cluster-wide", false, "the controller has rights in every namespace")
	cmd.AddCommand(newReleasePrepareCommand(env, &options), &cobra.Command{
		Use:   "check-holds",
		Short: "Fail if the controller manages, and holds back what Argo CD's would delete or deploy",
		Args:  cobra.NoArgs,
		RunE: withRelease(env, &options, func(ctx context.Context, target *release.Release, _ []string) error {
			return target.CheckStopManaging(ctx, howToForceHandBack)
		}),
	}, &cobra.Command{
		Use:   "hand-back",
		Short: "Wait until no Pod manages, then turn automated sync on again where a rollout turned it off",
		Args:  cobra.NoArgs,
		RunE: withRelease(env, &options, func(ctx context.Context, target *release.Release, _ []string) error {
			return target.HandBackOnceObserving(ctx)
		}),
	}, &cobra.Command{
		Use:   "remove",
		Short: "Hand the syncs back, and remove the health scripts, the conditions on the sets, and what was added to the CRDs",
		Args:  cobra.NoArgs,
		RunE:  withRelease(env, &options, func(ctx context.Context, target *release.Release, _ []string) error { return target.Remove(ctx) }),
	})
	return cmd
}

func newReleasePrepareCommand(env *environment, options *release.Options) *cobra.Command {
	var (
		scripts            release.Scripts
		kinds, addons, own []string
	)
	cmd := &cobra.Command{
		Use:   "prepare [flags] -- CONTROLLER-FLAGS",
		Short: "Check that the controller can run with these flags, then install the CRDs and health scripts",
		RunE: withRelease(env, options, func(ctx context.Context, target *release.Release, controllerArguments []string) (err error) {
			if scripts.Data, err = healthscripts.Select(kinds, addons, own); err != nil {
				return command.Failed(err)
			}
			return target.Prepare(ctx, controllerArguments, os.Getenv, scripts)
		}),
	}
	cmd.Flags().BoolVar(&options.AllowStandby, "allow-standby", false, "go on although Argo CD's ApplicationSet controller has replicas")
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "kind to register the health script of")
	cmd.Flags().StringSliceVar(&addons, "addon", nil, "`GROUP/KIND` to register the script for add-ons for")
	cmd.Flags().StringArrayVar(&own, "script", nil, "a script of the user's to register, as `GROUP/KIND=BASE64`")
	cmd.Flags().BoolVar(&scripts.Overwrite, "overwrite", false, "replace a user's script until the release is removed")
	return cmd
}

// withRelease runs a step on the release. A refusal gets the exit code on which the hook's Job does not try again.
func withRelease(env *environment, options *release.Options, step func(context.Context, *release.Release, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		config, namespace, err := env.Cluster()
		if err != nil {
			return err
		}
		options.Namespace = namespace
		options.Report = func(line string) { _, _ = fmt.Fprintln(env.Out, line) }
		target, err := release.New(config, *options)
		if err != nil {
			return err
		}
		return command.FailIfRefused(step(cmd.Context(), target, args))
	}
}
