package worker

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// marker is the variable that makes a process a worker.
	marker   = "APPSETSTATUS_WORKER"
	greeting = "appsetstatus worker ready\n"
	// flushDelay spares a write for each row, and is short enough for the parent to time the row that is under way.
	flushDelay = 2 * time.Millisecond
	// shrinkDelay is how long a worker keeps its garbage while it waits for the next task.
	shrinkDelay = 250 * time.Millisecond
)

// Task is the part of a job that runs in a worker. It travels by gob, as do its messages, questions and answers, so the
// types of all of them must be registered.
type Task interface{ Run(parent *Parent) }

type toWorker struct {
	Task Task
	// Unbuffered has the task's messages sent at once, so that none is lost if the process dies.
	Unbuffered bool
	Answer     any
	// Abandon ends the task in place of an answer.
	Abandon bool
}

type toParent struct {
	Message, Question any
	Ended             bool
	Panic             string
}

func isWorker() bool { return os.Getenv(marker) != "" }

// ServeIfWorker returns at once, unless a [Pool] started this process. Then it runs tasks until the parent is gone.
func ServeIfWorker() {
	if !isWorker() {
		return
	}
	forgetEnvironment()
	// These reach a whole process group, and the parent decides when its work ends.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	frames := make(chan toWorker, 1)
	go readUntilOrphaned(frames)
	output := bufio.NewWriterSize(os.Stdout, pipeBytes)
	os.Stdout = os.Stderr
	parent := &Parent{frames: frames, output: output, encoder: gob.NewEncoder(output)}
	_, _ = output.WriteString(greeting) // The error stays for Flush.
	parent.flush()
	idle := time.AfterFunc(shrinkDelay, debug.FreeOSMemory)
	for frame := range frames {
		idle.Stop()
		parent.unbuffered = frame.Unbuffered
		parent.run(frame.Task)
		idle.Reset(shrinkDelay)
	}
}

// forgetEnvironment leaves no credential for a task to find, but what Go itself reads later.
func forgetEnvironment() {
	kept := []string{marker, "TZ", "ZONEINFO", "SYSTEMROOT", "GOCOVERDIR"}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(kept, name) {
			_ = os.Unsetenv(name) // It fails only for what is no name.
		}
	}
}

// readUntilOrphaned ends the process when its input closes, which it does however the parent ends.
func readUntilOrphaned(frames chan<- toWorker) {
	decoder := gob.NewDecoder(bufio.NewReaderSize(os.Stdin, pipeBytes))
	for {
		var frame toWorker
		exitOn(decoder.Decode(&frame))
		frames <- frame
	}
}

func exitOn(err error) {
	if errors.Is(err, io.EOF) {
		os.Exit(0)
	}
	if err != nil {
		_, _ = fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Parent is a task's only way out of its process. Only the task's own goroutine may use it.
type Parent struct {
	frames     <-chan toWorker
	unbuffered bool

	mutex    sync.Mutex
	output   *bufio.Writer
	encoder  *gob.Encoder
	flushDue bool
}

// Send hands a message to [Job.Receive].
func (p *Parent) Send(message any) { p.write(toParent{Message: message}) }

// Ask returns what [Job.Answer] gives. If the job has to give way meanwhile, it ends the task's goroutine instead.
func (p *Parent) Ask(question any) any {
	p.write(toParent{Question: question})
	frame := <-p.frames
	if frame.Abandon {
		runtime.Goexit()
	}
	return frame.Answer
}

func (p *Parent) run(task Task) {
	end := toParent{Ended: true}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				end.Panic = fmt.Sprintf("panic: %v", cause)
			}
		}()
		task.Run(p)
	}()
	<-done
	p.write(end)
}

func (p *Parent) write(frame toParent) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	exitOn(p.encoder.Encode(&frame))
	if frame.Message == nil || p.unbuffered {
		exitOn(p.output.Flush())
	} else if !p.flushDue {
		p.flushDue = true
		time.AfterFunc(flushDelay, p.flush)
	}
}

func (p *Parent) flush() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.flushDue = false
	exitOn(p.output.Flush())
}
