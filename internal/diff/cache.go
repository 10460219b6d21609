package diff

import (
	"context"
	"hash/maphash"
	"iter"
	"maps"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/worker"
)

// Func compares a live Application with the desired one.
type Func func(live, desired *argo.Application) (Change, error)

// Input is what the comparisons of one plan depend on.
type Input struct {
	Set       *argo.ApplicationSet
	Spec      *argo.SetSpec
	Preserved argo.PreservedFields
	Live      map[string]*argo.Application

	// Workers run the set's ignore rules. Without them the rules run in this process, and the rest is not needed.
	Workers *worker.Pool
	// Desired yields what the plan will compare, so that a worker can do all at once.
	Desired iter.Seq[*argo.Application]
	// Lifetime ends when the set is edited or deleted.
	Lifetime context.Context
	// Replan, if set, lets a slow comparison fail with worker.ErrUnderWay. It is called when a new plan would know more.
	Replan func()
}

// Cache repeats a comparison's result while only the live Application's status has changed. The zero Cache is ready to
// use, by one goroutine at a time.
type Cache struct {
	// equal has the pairs without a difference, which are nearly all, and results the others.
	equal   map[string]pairID
	results map[string]result
	// batch is under way, or has failed lately.
	batch *batch
}

type pairID struct {
	desired *argo.Application
	// live is a hash, which lets old versions of the Application be collected.
	live uint64
}

type result struct {
	pairID
	change Change
	err    error
}

// FuncFor returns the function for one plan.
func (c *Cache) FuncFor(ctx context.Context, in Input) Func {
	if in.Workers != nil && len(in.Spec.IgnoreApplicationDifferences) > 0 {
		return newIsolated(ctx, c, in).diff
	}
	rules := NewRules(in.Spec, in.Preserved)
	c.batch = nil
	return func(live, desired *argo.Application) (Change, error) {
		known, ok := c.get(live, desired)
		if !ok {
			known.change, known.err = rules.Diff(live, desired)
			c.put(live.Name, known)
		}
		return known.change, known.err
	}
}

// Retain forgets the Applications that are not live.
func (c *Cache) Retain(live map[string]*argo.Application) {
	maps.DeleteFunc(c.equal, func(name string, _ pairID) bool { return live[name] == nil })
	maps.DeleteFunc(c.results, func(name string, _ result) bool { return live[name] == nil })
}

// get returns the result for a pair, or one that is yet to be filled in.
func (c *Cache) get(live, desired *argo.Application) (result, bool) {
	id := pairID{desired, hashIntent(live)}
	if known := c.results[live.Name]; known.pairID == id {
		return known, true
	}
	return result{pairID: id}, c.equal[live.Name] == id
}

// Accept takes the API server's reply to a write as equal to what was wanted. If a webhook or the schema changed it,
// writing again would not help.
func (c *Cache) Accept(reply, desired *argo.Application) {
	c.put(reply.Name, result{pairID: pairID{desired, hashIntent(reply)}})
}

// ForgetErrors lets the comparisons that failed be tried again.
func (c *Cache) ForgetErrors() {
	maps.DeleteFunc(c.results, func(_ string, known result) bool { return known.err != nil })
}

func (c *Cache) put(name string, known result) {
	if c.results == nil {
		c.equal = map[string]pairID{}
		c.results = map[string]result{}
	}
	if known.change.Patch == nil && known.err == nil {
		c.equal[name] = known.pairID
		delete(c.results, name)
	} else {
		c.results[name] = known
		delete(c.equal, name)
	}
}

// SameIntent reports whether two versions of an Application agree in all that a comparison reads.
func SameIntent(a, b *argo.Application) bool { return a == b || hashIntent(a) == hashIntent(b) }

var hashSeed = maphash.MakeSeed()

// hashIntent leaves out the operation, which Argo CD removes when it is done: a template's would be started for ever.
func hashIntent(app *argo.Application) uint64 {
	part := func(kind, key, value string) uint64 {
		return maphash.Comparable(hashSeed, [...]string{kind, key, value})
	}
	sum := maphash.Bytes(hashSeed, app.Spec) + part("uid", string(app.UID), "")
	for key, value := range app.Labels {
		sum += part("label", key, value)
	}
	for key, value := range app.Annotations {
		sum += part("annotation", key, value)
	}
	for _, finalizer := range app.Finalizers {
		sum += part("finalizer", finalizer, "")
	}
	return sum
}
