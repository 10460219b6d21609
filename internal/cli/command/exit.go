package command

import (
	"errors"
	"fmt"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// The exit codes besides 0.
const (
	// ExitFailed means that the command ran, and its verdict is bad.
	ExitFailed = 1
	// ExitCouldNotRun is the code of every error that is not an [*ExitError].
	ExitCouldNotRun = 2
)

var errInterrupted = errors.New("interrupted")

// ExitError ends the program with a code. Its cause is nil when the output already tells it.
type ExitError struct {
	Code  int
	Cause error
}

func (e *ExitError) Error() string {
	if e.Cause == nil {
		return fmt.Sprintf("exit code %d", e.Code)
	}
	return e.Cause.Error()
}

func (e *ExitError) Unwrap() error { return e.Cause }

// Failed returns the error of a bad verdict.
func Failed(cause error) error { return &ExitError{Code: ExitFailed, Cause: cause} }

// FailIfRefused makes a bad verdict of a request that the state of the set does not allow.
func FailIfRefused(err error) error {
	if _, refused := errors.AsType[setclient.Refusal](err); refused {
		return Failed(err)
	}
	return err
}
