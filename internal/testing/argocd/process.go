package argocd

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	startTimeout  = 2 * time.Minute
	shownLogLines = 60
)

// listening says whether a process can accept connections.
type listening bool

const (
	mayListen    listening = true
	mayNotListen listening = false
)

// process is a program that runs until the end of a test, and fails the test if it exits before.
type process struct {
	t             testing.TB
	name, logFile string
	exited        chan struct{}
}

func start(t testing.TB, name string, cmd *exec.Cmd, listens listening) *process {
	t.Helper()
	p := &process{t: t, name: name, logFile: filepath.Join(cmd.Dir, name+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.logFile)
	require.NoError(t, err)
	defer func() { _ = log.Close() }() // The process has its own copy.
	cmd.Stdout, cmd.Stderr = log, log

	started := make(chan error)
	go func() {
		defer close(p.exited)
		runtime.LockOSThread() // It is never unlocked, so Go ends the thread with this goroutine.
		err := startOnThread(cmd, listens)
		if started <- err; err == nil {
			_ = cmd.Wait() // The cleanup reads cmd.ProcessState.
		}
	}()
	require.NoError(t, <-started, "start %s", name)

	t.Cleanup(func() {
		select {
		case <-p.exited:
			t.Errorf("%s ended by itself: %s", name, cmd.ProcessState)
		default:
			killGroup(cmd.Process)
			<-p.exited
		}
		if t.Failed() {
			lines := strings.Split(p.log(), "\n")
			t.Logf("end of the log of %s:\n%s", name, strings.Join(lines[max(0, len(lines)-shownLogLines):], "\n"))
		}
	})
	return p
}

func (p *process) log() string {
	text, err := os.ReadFile(p.logFile)
	require.NoError(p.t, err)
	return string(text)
}

// waitForLog waits until the log matches the pattern, and returns the match with its groups.
func (p *process) waitForLog(pattern *regexp.Regexp) []string {
	p.t.Helper()
	timeout := time.After(startTimeout)
	for {
		if match := pattern.FindStringSubmatch(p.log()); match != nil {
			return match
		}
		select {
		case <-p.exited:
			p.t.Fatalf("%s did not start", p.name)
		case <-timeout:
			p.t.Fatalf("%s did not log %q within %s", p.name, pattern, startTimeout)
		case <-time.After(20 * time.Millisecond):
		}
	}
}
