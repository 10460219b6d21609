package pipeline

import (
	"context"
	"errors"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

// LeafFinder finds the generators of sets, and runs in a worker what that takes. It is safe for concurrent use.
type LeafFinder struct {
	pipeline *Pipeline
	// resting has the jobs that ran out of their budget lately, so that events cannot keep them running.
	resting *cache.Expiring
}

// NewLeafFinder needs the pipeline's workers.
func (p *Pipeline) NewLeafFinder() *LeafFinder {
	return &LeafFinder{pipeline: p, resting: cache.NewExpiringWithClock(p.Workers.Clock())}
}

// Leaves is like [generate.Generator.Leaves], but yields all as they are written before it runs anything.
func (f *LeafFinder) Leaves(ctx context.Context, request generate.Request, wanted ...generate.Kind) iter.Seq[generate.Leaf] {
	return func(yield func(generate.Leaf) bool) {
		stops := func(leaf generate.Leaf) bool { return !yield(leaf) }
		written, templated := f.pipeline.Generator.WrittenLeaves(request, wanted...)
		if !slices.ContainsFunc(written, stops) && templated {
			slices.Values(f.rendered(ctx, request, wanted))(yield)
		}
	}
}

// rendered returns what was found before any failure, which the set's status reports.
func (f *LeafFinder) rendered(ctx context.Context, request generate.Request, wanted []generate.Kind) (leaves []generate.Leaf) {
	key := wire.JobKey("leaves", request.Set)
	if _, rests := f.resting.Get(key); rests {
		return nil
	}
	err := f.pipeline.Workers.Run(ctx, worker.Job{
		Namespace: request.Set.Namespace, Key: key, Answer: f.pipeline.newHost(ctx, request.ReadAfter).Answer,
		Begin: func() worker.Task {
			leaves = nil
			return leavesTask{Generation: f.pipeline.newGeneration(request.Set), Wanted: wanted}
		},
		Receive: func(message any) worker.Progress {
			leaves = append(leaves, message.(generate.Leaf))
			return worker.Progress{}
		},
	})
	if _, isOverrun := errors.AsType[*worker.Overrun](err); isOverrun {
		f.resting.Set(key, true, worker.RetryAfter)
	}
	return leaves
}

type leavesTask struct {
	Generation generation
	Wanted     []generate.Kind
}

func (t leavesTask) Run(parent *worker.Parent) {
	generator, request := t.Generation.connect(parent)
	for leaf := range generator.Leaves(context.Background(), request, t.Wanted...) {
		parent.Send(leaf)
	}
}
