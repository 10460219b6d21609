package main

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/internal/controller"
)

func newControllerCommand(env *environment) *cobra.Command {
	flags := controller.NewFlags()
	cmd := &cobra.Command{
		Use:   "controller",
		Short: "Run the ApplicationSet controller",
		Long: `Run the ApplicationSet controller in Argo CD's namespace.

It takes the flags and environment variables of Argo CD's own ApplicationSet controller. A flag that is
not given is read from ` + controller.VariablePrefix + ` plus its name in upper snake case,
or from the variable named in its description.`,
		Example: `  # Replace Argo CD's ApplicationSet controller, which must have no replicas
  appsetstatus controller -n argocd

  # Run beside it, writing no Application
  appsetstatus controller -n argocd --mode=observe`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.Resolve(os.Getenv, env.ErrOut)
			if err != nil {
				return err
			}
			runtimelog.SetLogger(options.Logger)
			klog.SetLogger(options.Logger)
			config, namespace, err := env.Cluster()
			if err != nil {
				return err
			}
			options.Namespace = namespace
			flags.ConfigureClient(config)
			controller.TuneMemory(options.Logger)
			return controller.Run(cmd.Context(), config, options)
		},
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(flags.Set)
	return cmd
}
