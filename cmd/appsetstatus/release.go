package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/health"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

// newReleaseCommand is hidden, since only the chart of the same version calls it.
func newReleaseCommand(env *environment) *cobra.Command {
	var options release.Options
	cmd := &cobra.Command{Use: "release", Short: "Run the Helm chart's hooks", Hidden: true}
	cmd.PersistentFlags().BoolVar(&options.CRDs, "crds", false, "look after the CRDs")
	cmd.PersistentFlags().BoolVar(&options.Scripts, "health-scripts", false, "look after the health scripts in argocd-cm")
	cmd.PersistentFlags().BoolVar(&options.ClusterWide, "cluster-wide", false, "the controller has rights in every namespace")
	cmd.AddCommand(newReleaseCheckHoldsCommand(env, &options), newReleasePrepareCommand(env, &options),
		newReleaseHandBackCommand(env, &options), newReleaseRemoveCommand(env, &options))
	return cmd
}

// howToForceHandBack covers an uninstall and a rollback too, which take no values.
const howToForceHandBack = "Helm records this attempt as the latest revision: undo that with 'helm rollback RELEASE REVISION', to the one that is running.\n" +
	"To go ahead anyway, then upgrade with --set mode=observe --set forceHandBack=true. After that you can uninstall or roll back."

func newReleaseCheckHoldsCommand(env *environment, options *release.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "check-holds",
		Short: "Fail if the controller manages, and holds back what Argo CD's would delete or deploy",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := connectRelease(env, options)
			if err != nil {
				return err
			}
			return failIfRefused(target.CheckStopManaging(cmd.Context(), howToForceHandBack))
		},
	}
}

func newReleasePrepareCommand(env *environment, options *release.Options) *cobra.Command {
	var (
		check              preflight
		scripts            release.Scripts
		kinds, addons, own []string
	)
	cmd := &cobra.Command{
		Use:   "prepare [flags] -- CONTROLLER-FLAGS",
		Short: "Check that the controller can run with these flags, then install the CRDs and health scripts",
		RunE: func(cmd *cobra.Command, controllerArguments []string) error {
			var err error
			if scripts.Data, err = chosenScripts(kinds, addons); err != nil {
				return failed(err)
			}
			if err := addEncodedScripts(scripts.Data, own); err != nil {
				return failed(err)
			}
			target, err := connectRelease(env, options)
			if err != nil {
				return err
			}
			if check.Surroundings, err = target.Survey(cmd.Context()); err != nil {
				return err
			}
			check.namespace = options.Namespace
			check.clusterWide = options.ClusterWide
			settings, err := check.run(controllerArguments, os.Getenv)
			if options.Scripts {
				err = errors.Join(err, check.scriptsWouldLast(scripts.Data))
			}
			if err != nil {
				return failed(err)
			}
			return failIfRefused(target.Prepare(cmd.Context(), crds.Mode(settings.Mode), scripts))
		},
	}
	cmd.Flags().BoolVar(&check.allowStandby, "allow-standby", false, "go on although Argo CD's ApplicationSet controller has replicas")
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "kind to register the health script of")
	cmd.Flags().StringSliceVar(&addons, "addon", nil, "`GROUP/KIND` to register the script for add-ons for")
	cmd.Flags().StringArrayVar(&own, "script", nil, "a script of the user's to register, as `GROUP/KIND=BASE64`")
	cmd.Flags().BoolVar(&scripts.Overwrite, "overwrite", false, "replace a user's script until the release is removed")
	return cmd
}

func newReleaseHandBackCommand(env *environment, options *release.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "hand-back",
		Short: "Wait until no Pod manages, then turn automated sync on again where a rollout turned it off",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := connectRelease(env, options)
			if err != nil {
				return err
			}
			return target.HandBackOnceObserving(cmd.Context())
		},
	}
}

func newReleaseRemoveCommand(env *environment, options *release.Options) *cobra.Command {
	return &cobra.Command{
		Use:   "remove",
		Short: "Hand the syncs back, and remove the health scripts, the conditions on the sets, and what was added to the CRDs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			target, err := connectRelease(env, options)
			if err != nil {
				return err
			}
			return failIfRefused(target.Remove(cmd.Context()))
		},
	}
}

func connectRelease(env *environment, options *release.Options) (*release.Release, error) {
	config, err := env.restConfig()
	if err != nil {
		return nil, err
	}
	if options.Namespace, err = env.namespace(); err != nil {
		return nil, err
	}
	options.Report = func(line string) { _, _ = fmt.Fprintln(env.Out, line) }
	return release.New(config, *options)
}

// chosenScripts differs from an export in that no kinds means none.
func chosenScripts(kinds, addons []string) (map[string]string, error) {
	data, err := exportedData(kinds, addons)
	if len(kinds) == 0 {
		for key := range health.ConfigMapData() {
			delete(data, key)
		}
	}
	return data, err
}
