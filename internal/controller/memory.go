package controller

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/go-logr/logr"
)

const (
	// The heap is mostly caches that stay, so letting a large one double would buy little time for much memory.
	usualGrowthPercent, minGrowthPercent = 40, 10
	// These keep a small heap from being collected all the time, and a large one from growing by the usual share.
	minGrowthBytes, maxGrowthBytes = 24 << 20, 40 << 20
	// ownShare of a container's memory is for the controller's process. Workers, git and the program's code need the rest.
	ownShare = 0.75
)

// TuneMemory sets the garbage collector's limit and pace, unless GOMEMLIMIT or GOGC does.
func TuneMemory(logger logr.Logger) {
	// It fails outside a container, which leaves no limit to keep to.
	if limit, err := memlimit.SetGoMemLimitWithOpts(memlimit.WithRatio(ownShare)); err == nil && limit > 0 {
		logger.Info("Keeping to the container's memory limit", "bytes", limit)
	}
	if os.Getenv("GOGC") == "" {
		paceCollector()
	}
}

// paceCollector runs again after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthPercent(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

func growthPercent(liveBytes uint64) int {
	growth := min(max(liveBytes*usualGrowthPercent/100, minGrowthBytes), maxGrowthBytes)
	return int(min(max(100*growth/max(liveBytes, 1), minGrowthPercent), 100)) //nolint:gosec // It is at most 100.
}
