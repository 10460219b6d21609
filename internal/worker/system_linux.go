package worker

import (
	"bytes"
	"fmt"
	"os"
	"time"
)

// executable is this very binary, even after its file has been replaced.
func executable() (string, error) { return "/proc/self/exe", nil }

// usageOf leaves out the pages of files, which all processes of the binary share. See proc_pid_stat(5) and proc_pid_statm(5).
func usageOf(pid int) (usage, error) {
	const (
		// tick is the unit of /proc on every architecture that Go supports.
		tick = 10 * time.Millisecond
		// userField counts from the field after the program's name.
		userField = 11
	)
	memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return usage{}, err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, err
	}
	fields := bytes.SplitN(stat[bytes.LastIndex(stat, []byte(") "))+len(") "):], []byte(" "), userField+1)
	var size, resident, shared, user, system int64
	if _, err := fmt.Sscan(string(memory), &size, &resident, &shared); err != nil {
		return usage{}, err
	}
	_, err = fmt.Sscan(string(fields[len(fields)-1]), &user, &system)
	return usage{bytes: (resident - shared) * int64(os.Getpagesize()), cpu: time.Duration(user+system) * tick}, err
}
