package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func newHealthTestCommand(env *environment) *cobra.Command {
	var (
		libraries openLibs
		verbose   bool
	)
	cmd := &cobra.Command{
		Use:   "test DIR",
		Short: "Run every health_test.yaml below a directory",
		Long: `Run every health_test.yaml below a directory on the health.lua beside it. The format is Argo CD's:

  tests:
  - inputPath: testdata/ready.yaml
    healthStatus: {status: Healthy, message: All replicas are up}

Scripts get the libraries that they would get in argocd-cm. A table that starts with
"hooks: {set: FILE, application: FILE}" tests the controller's hooks instead, on files of a set and its Applications.
The exit code is 1 if a case fails.`,
		Example: `  # Test scripts that are meant for argocd-cm
  appsetstatus health test scripts/

  # Test scripts that run with useOpenLibs, or that are bundled with Argo CD
  appsetstatus health test --open-libs resource_customizations/`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			tables, err := healthtest.Find(args[0])
			if err != nil {
				return err
			}
			report := testReport{env: env, verbose: verbose}
			for _, table := range tables {
				for outcome := range healthtest.Run(cmd.Context(), table, libraries.environment()) {
					if cmd.Context().Err() != nil {
						return errInterrupted
					}
					report.add(outcome)
				}
			}
			return report.finish()
		},
	}
	libraries.addTo(cmd)
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "list the cases that pass too")
	return cmd
}

type testReport struct {
	env            *environment
	verbose        bool
	passed, failed int
	hint           string
}

// add leaves it to finish to notice that the output cannot be written.
func (r *testReport) add(outcome healthtest.Outcome) {
	if outcome.Err == nil {
		r.passed++
		if r.verbose {
			_, _ = fmt.Fprintln(r.env.Out, "ok  ", view.Text(outcome.Path))
		}
		return
	}
	r.failed++
	const indent = "\n     "
	_, _ = fmt.Fprintln(r.env.Out, "FAIL", view.Text(outcome.Path)+indent+strings.ReplaceAll(view.Lines(outcome.Err.Error()), "\n", indent))
	if r.hint == "" {
		r.hint = libraryHint(outcome.Err)
	}
}

func (r *testReport) finish() error {
	if r.hint != "" {
		_, _ = fmt.Fprintln(r.env.ErrOut, r.hint)
	}
	if _, err := fmt.Fprintf(r.env.Out, "%d passed, %d failed\n", r.passed, r.failed); err != nil || r.failed == 0 {
		return err
	}
	return failed(nil)
}
