package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/cli/healthtest"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
	"github.com/appsetstatus/appsetstatus/lua"
)

// TestHealth runs every table of cases below a directory. If verbose, it lists the cases that pass too.
func (e *Environment) TestHealth(ctx context.Context, dir string, libraries lua.Environment, verbose bool) error {
	tables, err := healthtest.Find(dir)
	if err != nil {
		return err
	}
	var passed, failures int
	var hint string
	for _, table := range tables {
		for outcome := range healthtest.Run(ctx, table, libraries) {
			switch {
			case ctx.Err() != nil:
				return errInterrupted
			case outcome.Err != nil:
				failures++
				hint = cmp.Or(hint, libraryHint(outcome.Err))
				const indent = "\n     "
				_, _ = fmt.Fprintln(e.Out, "FAIL", view.Text(outcome.Path)+indent+strings.ReplaceAll(view.Lines(outcome.Err.Error()), "\n", indent))
				continue
			case verbose:
				_, _ = fmt.Fprintln(e.Out, "ok  ", view.Text(outcome.Path))
			}
			passed++
		}
	}
	if hint != "" {
		_, _ = fmt.Fprintln(e.ErrOut, hint)
	}
	if _, err := fmt.Fprintf(e.Out, "%d passed, %d failed\n", passed, failures); err != nil || failures == 0 {
		return err
	}
	return Failed(nil)
}

// libraryHint explains an error that comes from the lack of a library. It is empty for any other.
func libraryHint(err error) string {
	fault, ok := errors.AsType[*lua.Error](err)
	if !ok || fault.Library == "" {
		return ""
	}
	return fmt.Sprintf("hint: scripts in argocd-cm have no %s library. Do without it, or set "+
		"resource.customizations.useOpenLibs.GROUP_KIND to \"true\" there, and try the script here with --open-libs.", fault.Library)
}
