package main

import "github.com/spf13/cobra"

func newDoctorCommand(env *environment) *cobra.Command {
	var trySources bool
	var format string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say whether an installation works, and what to do",
		Long: `Say whether the installation in Argo CD's namespace works, and what to do: whether a controller is active, whether the
CRDs and the health script are in place, whether self-heal or an operator will undo any of it, which parents would wait or
fail on which sets, and whether the controller can read its sources. It writes nothing.

The exit code is 1 if there is a problem, 2 if there is none but something could not be checked, and otherwise 0.`,
		Example: `  # After each step of an installation, and after each upgrade of Argo CD
  appsetstatus doctor -n argocd

  # Before installing, also read the sets' sources from this machine
  appsetstatus doctor -n argocd --try-sources`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Doctor(cmd.Context(), trySources, format)
		},
	}
	addOutputFlag(cmd, &format, "text", "json")
	cmd.Flags().BoolVar(&trySources, "try-sources", false,
		"run the generators of sets on which no controller reports here, as 'check' does, with the cluster's credentials")
	return cmd
}
