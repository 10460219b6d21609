package command

import (
	"context"
	"io"

	"github.com/appsetstatus/appsetstatus/internal/cli/doctor"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// Doctor prints the diagnosis of an installation.
func (e *Environment) Doctor(ctx context.Context, trySources bool, format string) error {
	config, namespace, err := e.Cluster()
	if err != nil {
		return err
	}
	facts, err := doctor.Gather(ctx, config, namespace, trySources)
	if err != nil {
		return err
	}
	report := facts.Diagnose()
	var text string
	if format != "json" {
		text = view.Doctor(report, view.Detect(e.Out))
	} else if text, err = view.JSON(report); err != nil {
		return err
	}
	switch _, err := io.WriteString(e.Out, text); {
	case err != nil:
		return err
	case report.Count(doctor.Problem) > 0:
		return Failed(nil)
	case report.Count(doctor.NotChecked) > 0:
		return &ExitError{Code: ExitCouldNotRun}
	}
	return nil
}
