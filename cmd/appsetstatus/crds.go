package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/internal/install/crds"
)

func newCRDsCommand(env *environment) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crds",
		Short: "Add the status fields to the cluster's CRDs, or take them away",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newCRDsInstallCommand(env), newCRDsUninstallCommand(env))
	return cmd
}

func newCRDsInstallCommand(env *environment) *cobra.Command {
	var mode string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Extend the ApplicationSet CRD and install the report CRD",
		Long: `Add the status fields and printer columns to the ApplicationSet CRD, change nothing else in it, and install the
ApplicationSetReport CRD. Where Argo CD's CRDs are absent, install minimal ones, which Argo CD's can replace later.

What is already in place is not written again. An Argo CD upgrade resets its CRD: run this again afterwards.`,
		Example: `  # Before the controller starts, and after each Argo CD upgrade
  appsetstatus crds install

  # Leave Argo CD's CRDs as they are
  appsetstatus crds install --mode=observe`,
		Args: cobra.NoArgs,
		RunE: changeCRDs(env, func(ctx context.Context, config *rest.Config) ([]crds.Change, error) {
			return crds.Install(ctx, config, crds.Mode(mode))
		}),
	}
	cmd.Flags().StringVar(&mode, "mode", string(crds.Manage), "the controller's mode: manage, or observe for only the report CRD")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("mode",
		cobra.FixedCompletions([]string{string(crds.Manage), string(crds.Observe)}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func newCRDsUninstallCommand(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "uninstall",
		Short: "Restore the ApplicationSet CRD and remove the report CRD",
		Long: `Restore Argo CD's ApplicationSet CRD, and remove the ApplicationSetReport CRD with its reports.

No set, Application or project is ever deleted. The minimal CRDs that 'crds install' made in a cluster without Argo CD
are removed only if they have no objects and Argo CD has not taken them over.`,
		Example: `  # After the controller has stopped
  appsetstatus crds uninstall`,
		Args: cobra.NoArgs,
		RunE: changeCRDs(env, crds.Uninstall),
	}
}

// changeCRDs runs a step and prints its changes, also those that it made before an error.
func changeCRDs(env *environment, step func(context.Context, *rest.Config) ([]crds.Change, error)) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		config, _, err := env.Cluster()
		if err != nil {
			return err
		}
		changes, err := step(cmd.Context(), config)
		for _, change := range changes {
			if _, printErr := fmt.Fprintln(env.Out, change.Name, change.Action); printErr != nil {
				return errors.Join(err, printErr)
			}
		}
		return err
	}
}
