package rollout

import (
	"math"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Doomed is an Application that is to be deleted, or is being deleted.
type Doomed struct {
	Live *argo.Application
	Site
}

// NextDeletions returns those of the doomed Applications whose turn it is: the last group of each lane. Pass the
// terminating ones too, since earlier groups wait until they are gone; they are returned like the others. Applications
// without a group go last.
func (s Strategy) NextDeletions(doomed []Doomed) (next []*argo.Application) {
	// The cluster is set for the excused, which hold up only their own.
	type scope struct{ lane, cluster string }
	numbers, last := make([]int, len(doomed)), map[scope]int{}
	for i, app := range doomed {
		numbers[i] = math.MinInt
		if number, ok := s.groupOf(app.Live); ok && s.reverse {
			numbers[i] = number
		}
		holds := scope{lane: app.Lane}
		if app.Excused {
			holds.cluster = app.Cluster.Server
		}
		if number, found := last[holds]; !found || numbers[i] > number {
			last[holds] = numbers[i]
		}
	}
	for i, app := range doomed {
		waitsIn := func(in scope) bool {
			number, found := last[in]
			return found && number > numbers[i]
		}
		if !waitsIn(scope{lane: app.Lane}) && !waitsIn(scope{app.Lane, app.Cluster.Server}) {
			next = append(next, app.Live)
		}
	}
	return next
}
