// Command appsetstatus is an ApplicationSet controller that records every stage for every Application, and the command
// line that reads those records. Installed as kubectl-appset, it is a kubectl plugin.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth"

	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the program at once.
	os.Exit(run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}

// run executes a command line, which starts with the program's name, and returns the exit code.
func run(ctx context.Context, commandLine []string, streams genericiooptions.IOStreams) int {
	name, args := invocation(commandLine)
	root := newRootCommand(newEnvironment(streams), name)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*command.ExitError](err)
	if !ok {
		exit = &command.ExitError{Code: command.ExitCouldNotRun, Cause: err}
	}
	if exit.Cause != nil {
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", view.Lines(err.Error()))
	}
	return exit.Code
}
