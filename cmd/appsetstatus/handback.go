package main

import (
	"errors"

	"github.com/spf13/cobra"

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
		RunE: func(cmd *cobra.Command, _ []string) error {
			client, query, err := env.connect(nil)
			if err != nil {
				return err
			}
			activity, err := client.Activity(cmd.Context(), query.Namespace)
			if err != nil {
				return err
			}
			if activity.Managing {
				return failed(errors.New("the controller still manages the sets, and would turn it off again: stop it, or change to observe mode"))
			}
			target, err := connectRelease(env, &options)
			if err != nil {
				return err
			}
			if !force {
				err := target.CheckHandBack(cmd.Context(), "Let the controller manage again to settle these, or go ahead with --force.")
				if err != nil {
					return failIfRefused(err)
				}
			}
			return target.HandBack(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&options.ClusterWide, "all-namespaces", "A", false, "also in the other namespaces that this Argo CD serves")
	cmd.Flags().BoolVar(&force, "force", false, "go ahead although deletions are held, or releases are paused or not approved")
	return cmd
}
