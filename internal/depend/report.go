package depend

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// maxWaiting keeps a status small. The clusters beyond it hold all the others.
const maxWaiting = 500

// Report collects what a set tells those that depend on it. The zero Report is ready to use.
type Report struct {
	// unfinished is by the name of the entry.
	unfinished map[string]appsetstatus.Cluster
}

// Unfinished notes an entry that is not done, with the last release that it has finished. The server is empty if it could be on any cluster.
func (r *Report) Unfinished(name, server string, excused bool, finished int) {
	if r.unfinished == nil {
		r.unfinished = map[string]appsetstatus.Cluster{}
	}
	r.unfinished[name] = appsetstatus.Cluster{Server: server, WaitsFor: name, Excused: excused, Finished: finished}
}

// Finished notes an entry that is done.
func (r *Report) Finished(name string) { delete(r.unfinished, name) }

// Clusters returns the report. The versions are those of the cluster Secrets that the generators saw, if they use any.
func (r *Report) Clusters(usesClusters bool, versions map[string]string) *appsetstatus.Clusters {
	waiting := map[string]appsetstatus.Cluster{}
	for _, entry := range r.unfinished {
		if known, found := waiting[entry.Server]; found {
			entry.WaitsFor = min(entry.WaitsFor, known.WaitsFor)
			entry.Excused = entry.Excused && known.Excused
			entry.Finished = min(entry.Finished, known.Finished)
		}
		waiting[entry.Server] = entry
	}
	told := &appsetstatus.Clusters{Unplaced: waiting[""].WaitsFor}
	delete(waiting, "")
	told.Waiting = slices.SortedFunc(maps.Values(waiting), func(a, b appsetstatus.Cluster) int { return strings.Compare(a.Server, b.Server) })
	if len(told.Waiting) > maxWaiting {
		told.Unplaced, told.Waiting = first(told.Unplaced, told.Waiting[0].WaitsFor), nil
	}
	if usesClusters {
		var seen uint64
		for _, version := range versions {
			number, _ := strconv.ParseUint(version, 10, 64)
			seen = max(seen, number)
		}
		told.Seen = strconv.FormatUint(seen, 10)
	}
	return told
}
