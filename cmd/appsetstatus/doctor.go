package main

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/appsetstatus/controller"
	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/cli/doctor"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/internal/install/release"
)

func newDoctorCommand(env *environment) *cobra.Command {
	var options doctor.Options
	var format outputFormat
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
			config, err := env.restConfig()
			if err != nil {
				return err
			}
			if options.Namespace, err = env.namespace(); err != nil {
				return err
			}
			options.Preflight = preflightOfInstalled(options.Namespace)
			facts, err := doctor.Gather(cmd.Context(), config, options)
			if err != nil {
				return err
			}
			return printDiagnosis(env, facts.Diagnose(), format.name)
		},
	}
	format.addTo(cmd, "text", "json")
	cmd.Flags().BoolVar(&options.TrySources, "try-sources", false,
		"run the generators of sets on which no controller reports here, as 'check' does, with the cluster's credentials")
	return cmd
}

// preflightOfInstalled leaves out what the doctor sees for itself: a stand-by, and Pods that lack rights to become ready.
func preflightOfInstalled(namespace string) func(release.Surroundings, argodeploy.Process) (controller.Options, error) {
	return func(surroundings release.Surroundings, process argodeploy.Process) (controller.Options, error) {
		check := preflight{Surroundings: surroundings, namespace: namespace, clusterWide: true, allowStandby: true}
		flags := slices.DeleteFunc(process.Arguments, func(argument string) bool { return strings.HasPrefix(argument, "--namespace=") })
		return check.run(flags, func(name string) string { return process.Variables[name] })
	}
}

func printDiagnosis(env *environment, report doctor.Report, format string) (err error) {
	var text string
	if format != "json" {
		text = view.Doctor(report, view.Detect(env.Out))
	} else if text, err = view.JSON(report); err != nil {
		return err
	}
	switch _, err := io.WriteString(env.Out, text); {
	case err != nil:
		return err
	case report.Count(doctor.Problem) > 0:
		return failed(nil)
	case report.Count(doctor.NotChecked) > 0:
		return &exitError{code: exitCouldNotRun}
	}
	return nil
}
