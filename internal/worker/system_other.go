//go:build !linux

package worker

import (
	"os"
	"time"

	psutil "github.com/shirou/gopsutil/v4/process"
)

func executable() (string, error) { return os.Executable() }

func usageOf(pid int) (usage, error) {
	measured := &psutil.Process{Pid: int32(pid)}
	memory, err := measured.MemoryInfo()
	if err != nil {
		return usage{}, err
	}
	times, err := measured.Times()
	if err != nil {
		return usage{}, err
	}
	return usage{bytes: int64(memory.RSS), cpu: time.Duration((times.User + times.System) * float64(time.Second))}, nil
}
