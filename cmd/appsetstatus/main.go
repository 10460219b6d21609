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
	_ "time/tzdata" // Zone files may be absent, and templates and sync windows may name a time zone.

	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The kubeconfig may name the OIDC provider.

	"github.com/appsetstatus/appsetstatus/internal/cli/view"
)

// The exit codes besides 0.
const (
	// exitFailed means that the command ran, and its verdict is bad.
	exitFailed = 1
	// exitCouldNotRun is the code of every error that is not an [*exitError].
	exitCouldNotRun = 2
)

var errInterrupted = errors.New("interrupted")

// exitError ends the program with a code. Its cause is nil when the output already tells it.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string {
	if e.cause == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.cause.Error()
}

func (e *exitError) Unwrap() error { return e.cause }

// failed returns the error of a bad verdict.
func failed(cause error) error { return &exitError{code: exitFailed, cause: cause} }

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
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{code: exitCouldNotRun, cause: err}
	}
	if exit.cause != nil {
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", view.Lines(err.Error()))
	}
	return exit.code
}
