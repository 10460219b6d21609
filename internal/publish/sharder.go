package publish

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// sharder spreads each status over shards, at the cost of the entries that have changed since the last.
type sharder struct {
	// shards is nil if it is not known how the status differs from them.
	shards  []appsetstatus.Shard
	changed []string
}

// notice must be told of every status.
func (s *sharder) notice(update Update) {
	// From here on, starting over is cheaper.
	tooMany := len(s.changed)+len(update.Changed) > len(update.Status.Applications)/4
	if !update.Partial || s.shards == nil || tooMany {
		*s = sharder{}
		return
	}
	s.changed = append(s.changed, update.Changed...)
}

func (s *sharder) fit(status appsetstatus.Status, budget int) (appsetstatus.Status, []appsetstatus.Shard) {
	slices.Sort(s.changed)
	cut, shards := status.Refit(budget, s.shards, slices.Compact(s.changed))
	*s = sharder{shards: shards}
	return cut, shards
}
