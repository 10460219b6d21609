// Package worker runs the programs that tenants write in processes of this same binary, where their memory and CPU time
// are measured from outside and they can be killed. A task gets no credential: what it needs, it asks its parent for.
package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The defaults and bounds of [Options].
const (
	DefaultMemoryBytes = 512 << 20
	DefaultCPU         = 10 * time.Second
	DefaultConcurrency = 4
	// MinConcurrency gives each lane a place.
	MinConcurrency = int(laneCount)
)

// RetryAfter is how long work that ran out of its budget should rest while nothing that it reads changes.
const RetryAfter = 15 * time.Minute

// ErrUnderWay is for those who stop waiting for a job that goes on. It is reported as pending, never as a failure.
var ErrUnderWay = errors.New("still being worked out")

const (
	idleTime = 5 * time.Second
	// maxIdleBytes keeps what one job leaves behind from pushing the next out of the small lane.
	maxIdleBytes   = smallBytes / 2
	rememberedJobs = 10_000
)

// Options are the budget of each job, and the number of jobs that run at once. Zero values mean the defaults.
type Options struct {
	MemoryBytes int64
	CPU         time.Duration
	Concurrency int
	// Clock times the waits of jobs, and those of the pool's callers. What a process uses is sampled in real time.
	Clock clock.Clock
}

// Job is one piece of a set's work. It may be begun several times, and its functions are called one at a time.
type Job struct {
	// Namespace is the tenant. Tenants take turns.
	Namespace string
	// Key is the same for jobs that probably cost the same.
	Key string
	// Begin returns the task of an attempt. What was received of an earlier one is void, unless the task leaves it out.
	Begin func() Task
	// Receive takes what the task sends.
	Receive func(message any) Progress
	// Answer takes what the task asks. It must return at once, and a slow answer must be the same pointer each time.
	Answer func(question any) *Answer
}

// Progress is what a message says about the work.
type Progress struct {
	// Items counts the rows or Applications that are done. Each adds to the budget of CPU time.
	Items int
	// StepCPU, if set, limits the CPU time until the next message.
	StepCPU time.Duration
}

// Answer is the parent's reply to a question.
type Answer struct {
	// Ready is closed once Value is set. It is nil for an answer that takes no waiting.
	Ready <-chan struct{}
	Value any
	// Items counts the files in it, which add to the budget as [Progress.Items] do.
	Items int
}

// Pool has at most one process for each job that may run, and none while there is no work. It is safe for concurrent use.
type Pool struct {
	lifetime context.Context
	options  Options
	lanes    *lanes
	// needs has the lane that each job needed last.
	needs *lru.Cache

	mutex sync.Mutex
	idle  []*process
}

// NewPool returns a pool whose processes end with lifetime. The program must call [ServeIfWorker] as it starts.
func NewPool(lifetime context.Context, options Options) *Pool {
	options.MemoryBytes = cmp.Or(max(options.MemoryBytes, 0), DefaultMemoryBytes)
	options.CPU = cmp.Or(max(options.CPU, 0), DefaultCPU)
	options.Concurrency = max(cmp.Or(options.Concurrency, DefaultConcurrency), MinConcurrency)
	options.Clock = cmp.Or[clock.Clock](options.Clock, clock.RealClock{})
	return &Pool{lifetime: lifetime, options: options, lanes: newLanes(options.Concurrency), needs: lru.New(rememberedJobs)}
}

// MemoryBytes is the budget of each job.
func (p *Pool) MemoryBytes() int64 { return p.options.MemoryBytes }

// Clock is that of [Options].
func (p *Pool) Clock() clock.Clock { return p.options.Clock }

// Run returns nil once an attempt has run to its end. Its error is that of ctx, or holds an *appsetstatus.Error, and an
// [*Overrun] if the budget was spent.
func (p *Pool) Run(ctx context.Context, job Job) error {
	remembered, _ := p.needs.Get(job.Key)
	need, _ := remembered.(lane)
	var awaited *Answer
	var crashed, unbuffered, pinned bool
	turn := ticket{namespace: job.Namespace, began: p.Clock().Now()}
	for {
		held, err := p.lanes.enter(ctx, need, turn)
		if err != nil {
			return err
		}
		a := &attempt{pool: p, job: job, held: held, pinned: pinned, unbuffered: unbuffered, earlier: awaited}
		err = a.run(ctx)
		p.lanes.leave(a.held)
		if a.pending != nil {
			<-a.pending.Ready
		}
		_, isCrash := errors.AsType[*crash](err)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, errOutgrown):
			need = a.need
		case errors.Is(err, errBuffered):
			need, unbuffered = a.need, true
		case errors.Is(err, errGaveWay):
			// A task that asks something else each time, such as a plugin with a random input, would never get further.
			if pinned = a.earlier != nil; pinned {
				need = large
			}
			awaited = a.pending
		case isCrash && !crashed: // The process may have been ended by someone else.
			crashed, unbuffered = true, true
		case isCrash:
			return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "internal error: %v", err)
		default:
			p.needs.Add(job.Key, a.need)
			return err
		}
	}
}

// Call runs a task that sends one message, and returns that. The job needs neither Begin nor Receive.
func Call[T any](ctx context.Context, p *Pool, task Task, job Job) (result T, err error) {
	job.Begin = func() Task { return task }
	job.Receive = func(message any) Progress {
		result = message.(T)
		return Progress{}
	}
	err = p.Run(ctx, job)
	return result, err
}

// take returns the process that was used last, so that the others can go.
func (p *Pool) take(ctx context.Context) (*process, error) {
	p.mutex.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mutex.Unlock()
		taken := p.idle[last]
		p.idle = p.idle[:last]
		taken.retirement.Stop()
		return taken, nil
	}
	p.mutex.Unlock()
	return startProcess(ctx, p.lifetime, p.options.MemoryBytes)
}

func (p *Pool) keep(idle *process) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, idle)
	idle.retirement = time.AfterFunc(idleTime, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if i := slices.Index(p.idle, idle); i >= 0 {
			p.idle = slices.Delete(p.idle, i, i+1)
			idle.kill()
		}
	})
}
