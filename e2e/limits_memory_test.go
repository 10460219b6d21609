package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
)

// cappedController is the real program, so that its memory is its own.
type cappedController struct {
	world   *world
	process *os.Process
	peakKiB atomic.Int64
}

// startCappedController gives each set a budget of memory that leaves room for the rest under limitsMemoryCap.
func startCappedController(w *world, flags ...string) *cappedController {
	if runtime.GOOS != "linux" {
		w.t.Skip("the controller's memory is read from /proc")
	}
	cmd := w.command(cliBinary(w.t), append([]string{
		"controller", "--namespace=" + w.namespace, "--metrics-addr=0", "--probe-addr=0", "--webhook-addr=0", fmt.Sprint("--max-set-memory-bytes=", 192<<20),
	}, flags...)...)
	var output strings.Builder
	cmd.Stdout = &output
	cmd.Stderr = &output
	require.NoError(w.t, cmd.Start())
	w.t.Cleanup(func() {
		_ = cmd.Wait() // The end of the test kills it.
		if w.t.Failed() {
			w.t.Logf("the controller's log:\n%s", &output)
		}
	})
	c := &cappedController{world: w, process: cmd.Process}
	go func() {
		for ctx := w.t.Context(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			total := statusKiB(c.process.Pid, "VmRSS")
			for _, child := range c.children() {
				total += statusKiB(child, "RssAnon")
			}
			c.peakKiB.Store(max(c.peakKiB.Load(), total))
		}
	}()
	return c
}

// peakMiB includes its children.
func (c *cappedController) peakMiB() int {
	own := statusKiB(c.process.Pid, "VmHWM")
	require.NotZero(c.world.t, own, "the controller has ended")
	return int(max(own, c.peakKiB.Load()) >> 10)
}

// children leaves out those before their exec, which still share the controller's memory.
func (c *cappedController) children() (pids []int) {
	own := commandLine(c.process.Pid)
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", c.process.Pid)) // The pattern is valid.
	for _, list := range lists {
		text, _ := os.ReadFile(list) // A thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			if pid, _ := strconv.Atoi(field); commandLine(pid) != own {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

func commandLine(pid int) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // The process may have ended.
	return string(text)
}

var statusLine = regexp.MustCompile(`(\w+):\s*(\d+) kB`)

// statusKiB is zero for a process that has ended.
func statusKiB(pid int, field string) int64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	for _, match := range statusLine.FindAllStringSubmatch(string(status), -1) {
		if match[1] == field {
			kiB, _ := strconv.ParseInt(match[2], 10, 64)
			return kiB
		}
	}
	return 0
}
