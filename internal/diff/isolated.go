package diff

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// A plan waits this long for a worker, and then goes on without the results, so that other sets get their passes.
const (
	patience            = 2 * time.Second
	patiencePerLiveItem = 500 * time.Microsecond
)

var errUnderWay = fmt.Errorf("%s: %w", rulesField, worker.ErrUnderWay)

// isolated makes the comparisons of one plan for a set with ignore rules.
type isolated struct {
	Input
	ctx   context.Context
	cache *Cache
	// preserving has none of the ignore rules, which must not even be compiled here.
	preserving *Rules
	hasJQ      bool
	// expected says that a batch has had all that Desired yields.
	expected bool
	deadline time.Time
}

func newIsolated(ctx context.Context, c *Cache, in Input) *isolated {
	if b := c.batch; b != nil && (b.lifetime != in.Lifetime || b.expired()) {
		c.batch = nil
	}
	return &isolated{
		Input: in, ctx: ctx, cache: c,
		preserving: &Rules{preserved: joinPreserved(in.Spec.PreservedFields, in.Preserved)},
		hasJQ: slices.ContainsFunc(in.Spec.IgnoreApplicationDifferences, func(rule argo.IgnoreDifference) bool {
			return len(rule.JQPathExpressions) > 0
		}),
	}
}

func (i *isolated) diff(live, desired *argo.Application) (Change, error) {
	known, ok := i.atHand(live, desired)
	if !ok && i.cache.batch != nil {
		i.collect()
		known, ok = i.cache.get(live, desired)
	}
	if !ok && i.cache.batch == nil {
		i.cache.batch = startBatch(i.Input, i.missing(pair{live, known}))
		i.await()
		i.collect()
		known, ok = i.cache.get(live, desired)
	}
	if ok {
		return known.change, known.err
	}
	if b := i.cache.batch; b != nil && b.failure() != nil {
		return Change{}, b.failure()
	}
	return Change{}, errUnderWay
}

// atHand needs no worker for equal Applications, unless a jq rule may be faulty.
func (i *isolated) atHand(live, desired *argo.Application) (result, bool) {
	known, ok := i.cache.get(live, desired)
	if !ok && !i.hasJQ && i.preserving.preserve(live, desired).equal(contentOf(live)) {
		i.cache.put(live.Name, known)
		return known, true
	}
	return known, ok
}

func (i *isolated) missing(first pair) []pair {
	pairs := []pair{first}
	if i.expected {
		return pairs
	}
	i.expected = true
	for desired := range i.Desired {
		if live := i.Live[desired.Name]; live != nil && desired.Name != first.live.Name {
			if known, ok := i.atHand(live, desired); !ok {
				pairs = append(pairs, pair{live, known})
			}
		}
	}
	return pairs
}

func (i *isolated) await() {
	var timeout <-chan time.Time
	if i.Replan != nil {
		if i.deadline.IsZero() {
			i.deadline = time.Now().Add(patience + time.Duration(len(i.Live))*patiencePerLiveItem)
		}
		timeout = time.After(time.Until(i.deadline))
	}
	select {
	case <-i.cache.batch.done:
	case <-i.ctx.Done():
	case <-timeout:
	}
}

// collect takes the results that the batch has so far, and lets go of one that has all.
func (i *isolated) collect() {
	finished, complete := i.cache.batch.take()
	for _, p := range finished {
		i.cache.put(p.live.Name, p.result)
	}
	if complete {
		i.cache.batch = nil
	}
}
