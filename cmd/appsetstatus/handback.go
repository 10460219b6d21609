package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

func newHandBackCommand(env *environment) *cobra.Command {
	var options release.Options
	cmd := &cobra.Command{
		Use:   "hand-back",
		Short: "Turn automated sync on again where a rollout turned it off",
		Long: `Turn automated sync on again in each Application where a rollout by sync waves, dependencies or approval turned it off.
Argo CD then syncs whatever the rollout was holding back. What a person or a template turned off stays off.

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
			return target.HandBack(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&options.ClusterWide, "all-namespaces", "A", false, "also in the other namespaces that this Argo CD serves")
	return cmd
}
