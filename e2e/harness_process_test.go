package e2e

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/internal/testing/sandbox"
)

// inBackground runs run until stop is called or the test ends. An error of its fails the test.
func inBackground(t *testing.T, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); !errors.Is(err, context.Canceled) {
			assert.NoError(t, err)
		}
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// logBuffer keeps a log, and shows its end if the test fails.
type logBuffer struct {
	mutex sync.Mutex
	lines []string
}

func newLogBuffer(t *testing.T, name string) *logBuffer {
	const shown = 40
	buffer := &logBuffer{}
	t.Cleanup(func() {
		if lines := strings.Split(buffer.String(), "\n"); t.Failed() {
			t.Logf("end of the %s's log:\n%s", name, strings.Join(lines[max(0, len(lines)-shown):], "\n"))
		}
	})
	return buffer
}

func (b *logBuffer) add(line string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.lines = append(b.lines, line)
}

func (b *logBuffer) all() []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.lines)
}

func (b *logBuffer) String() string { return strings.Join(b.all(), "\n") }

// logger includes debug lines, which must hold no credential either.
func (b *logBuffer) logger() logr.Logger {
	return funcr.New(func(prefix, args string) { b.add(prefix + " " + args) }, funcr.Options{Verbosity: 1, LogTimestamp: true})
}

// commandResult is what a program left behind.
type commandResult struct {
	stdout, stderr string
	exitCode       int
}

// cli runs appsetstatus as an administrator whose default namespace is the world's.
func (w *world) cli(args ...string) commandResult {
	w.t.Helper()
	return runCommand(w.t, w.command(cliBinary(w.t), args...))
}

// command prepares any program to run against the world's cluster, outside the checkout.
func (w *world) command(program string, args ...string) *exec.Cmd {
	w.t.Helper()
	home := w.t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	require.NoError(w.t, sandbox.WriteKubeconfig(kubeconfig, w.cluster.Config(), w.namespace))
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Dir = home
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, "HOME="+home, "NO_COLOR=1")
	return cmd
}

// runCommand runs a program to its end. An exit code other than 0 is a result, not a failure.
func runCommand(t *testing.T, cmd *exec.Cmd) commandResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	return commandResult{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// requireTool returns the path of a program, and skips the test if it is not installed.
func requireTool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("APPSETSTATUS_REQUIRE_TOOLS") != "1" {
		t.Skipf("%s is not on PATH", name)
	}
	require.NoError(t, err)
	return path
}

// cliBinary returns the path of appsetstatus, which is built on first use.
func cliBinary(t *testing.T) string {
	t.Helper()
	path, err := buildCLI()
	require.NoError(t, err)
	return path
}

var builtCLI = flag.String("cli", "", "the absolute path of an appsetstatus binary, to use in place of building one")

var buildCLI = sync.OnceValues(func() (string, error) {
	if *builtCLI != "" {
		return *builtCLI, nil
	}
	// go test caches a result by the files that the test itself has looked at, so look at the CLI's.
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratchDir, "appsetstatus")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../cmd/appsetstatus").CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
})
