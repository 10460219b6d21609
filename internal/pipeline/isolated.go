package pipeline

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/apptemplate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/generate/sourceproxy"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

func init() {
	for _, value := range []any{renderTask{}, generated{}, knownRun{}, rowStart{}, rowResult{}, leavesTask{}, generate.Leaf{}, parametersTask{}, foundRow{}} {
		gob.Register(value)
	}
}

// generation is what a worker needs to run a set's generators.
type generation struct {
	Set     wire.Set
	Options generate.Options
}

func (p *Pipeline) newGeneration(set *argo.ApplicationSet) generation {
	return generation{Set: wire.FromSet(set), Options: p.Generator.Options}
}

func (g generation) connect(parent *worker.Parent) (*generate.Generator, generate.Request) {
	set, spec := g.Set.Object()
	return sourceproxy.NewGenerator(parent, g.Options), generate.Request{Set: set, Spec: spec}
}

func (p *Pipeline) newHost(ctx context.Context, readAfter time.Time) *sourceproxy.Host {
	return sourceproxy.NewHost(ctx, p.Generator, readAfter, p.Workers.MemoryBytes()/2)
}

type renderTask struct {
	Generation generation
	Order      order
}

func (t renderTask) Run(parent *worker.Parent) {
	generator, request := t.Generation.connect(parent)
	t.Order.run(context.Background(), generator, request, parent.Send)
}

// renderInputs is all that a rendering was made from. While none of it changes, the rendering stands and no worker is needed.
type renderInputs struct {
	set     wire.Set
	sources sourceproxy.Record
	// until is when one that ran into a limit is tried again all the same, or zero.
	until time.Time
}

func (b *renderInputs) unchanged(set wire.Set, host *sourceproxy.Host, now time.Time) bool {
	if b == nil || !b.set.Equal(set) {
		return false
	}
	expired := !b.until.IsZero() && now.After(b.until)
	return !expired && host.Unchanged(b.sources)
}

func (p *Pipeline) renderInWorker(ctx context.Context, set *argo.ApplicationSet, readAfter time.Time, a *desiredBuilder) (desired *Desired) {
	defer func() {
		if cause := recover(); cause != nil {
			desired = a.failure(appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "internal error: %v", cause))
		}
	}()
	host := p.newHost(ctx, readAfter)
	task := p.newGeneration(set)
	if a.previous != nil && a.previous.renderInputs.unchanged(task.Set, host, p.Workers.Clock().Now()) {
		return a.previous
	}
	err := p.runOrder(ctx, set, task, host, a)
	made := &renderInputs{set: task.Set, sources: host.Record()}
	_, isOverrun := errors.AsType[*worker.Overrun](err)
	if isOverrun || a.limited {
		made.until = p.Workers.Clock().Now().Add(worker.RetryAfter)
	}
	if err == nil {
		desired = a.finish()
	} else {
		desired = a.failure(fmt.Errorf("spec: %w", err))
	}
	if repeatable := err == nil && !a.volatile && !made.sources.Unsteady; repeatable || isOverrun {
		desired.renderInputs = made
	}
	return desired
}

// runOrder begins again without a row that cost a worker by itself.
func (p *Pipeline) runOrder(ctx context.Context, set *argo.ApplicationSet, task generation, host *sourceproxy.Host, a *desiredBuilder) error {
	rowCPU := cmp.Or(max(task.Options.Render.Timeout, 0), apptemplate.DefaultTimeout)
	job := worker.Job{
		Namespace: set.Namespace, Key: wire.JobKey("render", set), Answer: host.Answer,
		Begin: func() worker.Task { return renderTask{Generation: task, Order: a.begin()} },
		Receive: func(message any) worker.Progress {
			if rows := a.receive(message); a.underWay == nil {
				return worker.Progress{Items: rows}
			}
			return worker.Progress{StepCPU: rowCPU}
		},
	}
	for blamed := 0; ; blamed++ {
		err := p.Workers.Run(ctx, job)
		overrun, isOverrun := errors.AsType[*worker.Overrun](err)
		if !isOverrun || !overrun.InStep || a.underWay == nil || blamed == maxOverruns {
			return err
		}
		a.blame(err, p.Workers.Clock().Now().Add(worker.RetryAfter))
	}
}
