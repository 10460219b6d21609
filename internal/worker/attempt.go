package worker

import (
	"context"
	"errors"
	"regexp"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	// A process can fill about 20 MiB of new memory between two samples.
	sampleInterval = 10 * time.Millisecond
	// cpuPerItem lets the budget grow with a set that is large rather than wasteful, by up to maxGrowth times itself.
	cpuPerItem = time.Millisecond
	maxGrowth  = 10
	// A job that waits for its sources gives way once it has waited minPatience, and twice as long as it has worked.
	// Beginning again then costs at most half of the time that is lost anyway.
	minPatience = 2 * time.Millisecond
)

var (
	errOutgrown = errors.New("the job has outgrown its lane")
	errGaveWay  = errors.New("the job waits for a source while another could work")
	errBuffered = errors.New("the job has spent its memory, and the messages that say on what may not have come")

	runtimeOutOfMemory = regexp.MustCompile(`out of memory|cannot allocate memory|goroutine stack exceeds`)
)

// Overrun is the error of a job that was ended for what it used.
type Overrun struct {
	error
	// InStep says that the work since the last message was to blame by itself.
	InStep bool
}

func (o *Overrun) Unwrap() error { return o.error }

func overrun(inStep bool, format string, args ...any) error {
	return &Overrun{appsetstatus.Errorf(appsetstatus.ReasonLimitExceeded, format, args...), inStep}
}

// attempt is one run of a job's task in one process.
type attempt struct {
	pool    *Pool
	job     Job
	process *process
	// held is the lane that it has a place in, and need the one that fits what it has used.
	held, need lane
	// pinned forbids giving way.
	pinned bool
	// unbuffered has each message sent at once, since an earlier attempt ended without its last ones.
	unbuffered bool
	// earlier is what the attempt before gave way for, until this one asks for it too.
	earlier *Answer

	pending      *Answer
	pendingSince time.Time
	waited       time.Duration

	startCPU      time.Duration
	used          usage
	items         int
	receivedBytes int64
	// atStep is what was used when the last message came.
	atStep  usage
	stepCPU time.Duration
}

func (a *attempt) run(ctx context.Context) (err error) {
	if a.process, err = a.pool.take(ctx); err != nil {
		return appsetstatus.Errorf(appsetstatus.ReasonSourceUnavailable, "cannot start a worker process: %v", err)
	}
	stop := context.AfterFunc(ctx, a.process.kill)
	reusable := false
	defer func() {
		if cause := recover(); cause != nil { // In one of the job's functions.
			err = appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "internal error: panic: %v", cause)
		}
		if stop() && reusable {
			a.pool.keep(a.process)
		} else {
			a.process.end()
		}
	}()
	if !a.sample() {
		return a.process.crash()
	}
	a.startCPU = a.used.cpu
	a.used.cpu = 0
	a.atStep = a.used
	if err := a.process.send(toWorker{Task: a.job.Begin(), Unbuffered: a.unbuffered}); err != nil {
		return err
	}
	err = a.supervise()
	// Go ends a process at once for an allocation or a stack that is far beyond any budget.
	if _, isCrash := errors.AsType[*crash](err); isCrash && a.unbuffered && runtimeOutOfMemory.Match(a.process.stderr) {
		return a.outOfMemory(a.stepCPU > 0)
	}
	if err == nil || errors.Is(err, errGaveWay) {
		reusable = a.sample() && a.used.bytes <= maxIdleBytes
	}
	return err
}

// supervise returns when the task has ended, or must be killed.
func (a *attempt) supervise() (err error) {
	ticker := time.NewTicker(sampleInterval)
	defer ticker.Stop()
	for ended := false; err == nil && !ended; {
		var answered <-chan struct{}
		if a.pending != nil {
			answered = a.pending.Ready
		}
		select {
		case frame, open := <-a.process.frames:
			if !open {
				return a.process.crash()
			}
			ended = frame.Ended
			err = a.receive(frame)
		case <-answered:
			a.waited += a.pool.Clock().Since(a.pendingSince)
			err = a.reply(a.pending)
		case <-ticker.C:
			if a.pending == nil {
				err = a.enforce()
			} else if a.shouldGiveWay() {
				err = a.giveWay()
			}
		}
	}
	return err
}

func (a *attempt) receive(frame received) error {
	if a.receivedBytes += frame.bytes; a.receivedBytes > a.pool.options.MemoryBytes {
		return a.outOfMemory(false)
	}
	a.atStep = a.used
	a.stepCPU = 0
	switch {
	case frame.Panic != "":
		return appsetstatus.Errorf(appsetstatus.ReasonInvalidGenerator, "internal error: %s", frame.Panic)
	case frame.Question != nil:
		return a.ask(frame.Question)
	case frame.Message != nil:
		progress := a.job.Receive(frame.Message)
		a.items += progress.Items
		a.stepCPU = progress.StepCPU
	}
	return nil
}

func (a *attempt) ask(question any) error {
	answer := a.job.Answer(question)
	if answer == a.earlier {
		a.earlier = nil
	}
	if answer.Ready != nil {
		select {
		case <-answer.Ready:
		default:
			a.pending = answer
			a.pendingSince = a.pool.Clock().Now()
			return a.enforce() // Nothing is measured while it waits.
		}
	}
	return a.reply(answer)
}

func (a *attempt) reply(answer *Answer) error {
	a.pending = nil
	a.items += answer.Items
	return a.process.send(toWorker{Answer: answer.Value})
}

func (a *attempt) shouldGiveWay() bool {
	waited := a.waited + a.pool.Clock().Since(a.pendingSince)
	return !a.pinned && waited > minPatience+2*a.used.cpu && a.pool.lanes.wanted(a.held)
}

// giveWay ends the task but not its process.
func (a *attempt) giveWay() error {
	if err := a.process.send(toWorker{Abandon: true}); err != nil {
		return err
	}
	if frame := <-a.process.frames; !frame.Ended {
		return a.process.crash()
	}
	return errGaveWay
}

// sample measures the process. It kills one that cannot be measured, whose last frames can still be read.
func (a *attempt) sample() bool {
	used, err := a.process.usage()
	if err != nil {
		a.process.kill()
		return false
	}
	a.used = usage{bytes: used.bytes, cpu: used.cpu - a.startCPU}
	return true
}

// enforce holds the task to its budget and its lane.
func (a *attempt) enforce() error {
	if !a.sample() {
		return nil
	}
	a.need = max(a.need, laneFor(a.used))
	switch budget := a.pool.options; {
	case a.used.bytes > budget.MemoryBytes && !a.unbuffered:
		return errBuffered
	case a.used.bytes > budget.MemoryBytes:
		return a.outOfMemory(a.used.bytes-a.atStep.bytes > budget.MemoryBytes/2)
	case a.stepCPU > 0 && a.used.cpu-a.atStep.cpu > a.stepCPU:
		return overrun(true, "the template needs more work than the limit of %s allows (--template-timeout)", a.stepCPU)
	case a.used.cpu > budget.CPU+min(time.Duration(a.items)*cpuPerItem, maxGrowth*budget.CPU):
		return overrun(false, "the set needs more than its limit of %s of CPU time (--max-set-cpu)", budget.CPU)
	case a.need > a.held:
		var moved bool
		if a.held, moved = a.pool.lanes.move(a.held, a.need); !moved {
			return errOutgrown
		}
	}
	return nil
}

func (a *attempt) outOfMemory(inStep bool) error {
	return overrun(inStep, "the set needs more than its limit of %d bytes of memory (--max-set-memory-bytes)", a.pool.options.MemoryBytes)
}
