package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// family is what a process and its children use. It is known only on Linux, and zero elsewhere. See proc_pid_stat(5).
type family struct {
	// cpu includes the children that have ended.
	cpu float64
	// bytes counts the pages of the program once.
	bytes, programBytes int64
	// pages is the size of its address space.
	pages int64
}

func familyOf(pid int) (f family) {
	const ticksPerSecond, firstTime = 100, 11
	stat := readProc(fmt.Sprintf("/proc/%d/stat", pid))
	if fields := strings.Fields(stat[strings.LastIndex(stat, ")")+1:]); len(fields) > firstTime+4 {
		for _, field := range fields[firstTime:][:4] {
			ticks, _ := strconv.ParseFloat(field, 64)
			f.cpu += ticks / ticksPerSecond
		}
	}
	var resident, shared int64
	_, _ = fmt.Sscan(readProc(fmt.Sprintf("/proc/%d/statm", pid)), &f.pages, &resident, &shared)
	f.bytes = resident * int64(os.Getpagesize())
	f.programBytes = shared * int64(os.Getpagesize())
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, thread := range threads {
		for child := range strings.FieldsSeq(readProc(thread)) {
			pid, _ := strconv.Atoi(child)
			theirs := familyOf(pid)
			f.cpu += theirs.cpu
			// Until its exec, a child shares its parent's memory.
			if theirs.pages != f.pages {
				f.bytes += theirs.bytes - theirs.programBytes
			}
		}
	}
	return f
}

// readProc returns nothing for a process that has just ended.
func readProc(path string) string {
	text, _ := os.ReadFile(path) //nolint:gosec // A file of /proc.
	return string(text)
}

func watchMemory(pid int, peak *atomic.Int64) (stop func()) {
	done := make(chan struct{})
	go func() {
		for tick := time.Tick(50 * time.Millisecond); ; {
			select {
			case <-tick:
				peak.Store(max(peak.Load(), familyOf(pid).bytes))
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{} }
}
