// Package gitcmd runs the git program.
package gitcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

const (
	maxStderrBytes = 8 << 10
	// pipeGrace is how long a child of git, such as ssh's connection master, may keep its stderr open.
	pipeGrace = 2 * time.Second
)

// ErrOutputTooLarge ends a command that prints more than its MaxOutput.
var ErrOutputTooLarge = errors.New("git printed too much")

// localRuns bounds the processes that ask no server. Whoever starts the others knows the servers, and bounds those.
var localRuns = make(chan struct{}, 16)

// repositoryVariables would point git at the repository whose hook is running us.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_PREFIX", "GIT_CONFIG", "GIT_QUARANTINE_PATH",
}

// Setting is one line of Git's configuration.
type Setting struct{ Key, Value string }

// Command says how git is run. With its zero value, git sees nothing of the machine's configuration and environment,
// and may use no transport. It never prompts or runs a hook.
type Command struct {
	Dir string
	// AsUser applies the user's environment and Git configuration.
	AsUser bool
	// Protocols are the transports that git may use, such as https.
	Protocols []string
	// Settings travel in the environment, which other users cannot read.
	Settings []Setting
	// Env holds further NAME=value pairs.
	Env   []string
	Stdin io.Reader
	// MaxOutput bounds what Output returns; zero is no bound.
	MaxOutput int64
}

// Error is a run of git that ended with a failure.
type Error struct {
	// Stderr is the beginning of what git said, in English.
	Stderr string
	Exit   *exec.ExitError
}

func (e *Error) Error() string {
	if e.Stderr != "" {
		return e.Stderr
	}
	return "git ended with " + e.Exit.Error()
}

// Output runs git and returns what it printed.
func (c Command) Output(ctx context.Context, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	output := &boundedBuffer{limit: c.MaxOutput, overflow: func() { cancel(ErrOutputTooLarge) }}
	if err := cmp.Or(c.Run(ctx, output, args...), context.Cause(ctx)); err != nil {
		return nil, err
	}
	return output.kept.Bytes(), nil
}

// Line is Output for a command that prints one line.
func (c Command) Line(ctx context.Context, args ...string) (string, error) {
	output, err := c.Output(ctx, args...)
	return strings.TrimSpace(string(output)), err
}

// Run runs git. When ctx ends, it kills git and its children, and returns the cause.
func (c Command) Run(ctx context.Context, stdout io.Writer, args ...string) error {
	program, err := Program()
	if err != nil {
		return err
	}
	if len(c.Protocols) == 0 {
		select {
		case localRuns <- struct{}{}:
			defer func() { <-localRuns }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	stderr := &boundedBuffer{limit: maxStderrBytes, overflow: func() {}}
	process := exec.CommandContext(ctx, program, args...)
	process.Dir = c.Dir
	process.Env = c.Environment()
	process.Stdin = c.Stdin
	process.Stderr = stderr
	process.WaitDelay = pipeGrace
	ownSession(process)
	err = runToEnd(ctx, process, stdout)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return &Error{Stderr: strings.TrimSpace(stderr.kept.String()), Exit: exit}
	}
	return err
}

// runToEnd copies the output itself. Left to exec, it would be cut off after WaitDelay whenever this process is slow,
// and a part of a list of paths looks like a shorter list.
func runToEnd(ctx context.Context, process *exec.Cmd, stdout io.Writer) error {
	output, err := process.StdoutPipe()
	if err != nil {
		return err
	}
	if err := process.Start(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = output.Close() })()
	_, errCopy := io.Copy(stdout, output)
	_ = output.Close() // Git must not wait for a reader that has failed.
	if err := process.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		return cmp.Or(errCopy, err)
	}
	return errCopy
}

// Environment returns the environment that git is given.
func (c Command) Environment() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	count := 0
	if c.AsUser {
		env = slices.DeleteFunc(os.Environ(), func(pair string) bool {
			name, _, _ := strings.Cut(pair, "=")
			return slices.Contains(repositoryVariables, name)
		})
		_, _ = fmt.Sscan(os.Getenv("GIT_CONFIG_COUNT"), &count) // Usually the user has no such settings.
	}
	settings := []Setting{{"core.hooksPath", os.DevNull}, {"core.fsmonitor", ""}, {"gc.auto", "0"}, {"maintenance.auto", "false"}}
	for _, setting := range append(settings, c.Settings...) {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting.Key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting.Value))
		count++
	}
	env = append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count), "GIT_ALLOW_PROTOCOL="+cmp.Or(strings.Join(c.Protocols, ":"), "none"),
		"GIT_TERMINAL_PROMPT=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C")
	return append(env, c.Env...)
}

// boundedBuffer drops what comes after its limit, and reports that it did.
type boundedBuffer struct {
	kept     bytes.Buffer
	limit    int64
	overflow func()
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if room := b.limit - int64(b.kept.Len()); b.limit > 0 && int64(len(p)) > room {
		b.kept.Write(p[:room])
		b.overflow()
		return len(p), nil
	}
	return b.kept.Write(p)
}
