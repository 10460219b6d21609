package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const (
	startTimeout = time.Minute
	pipeBytes    = 64 << 10
)

// usage is a process's resident memory and its CPU time.
type usage struct {
	bytes int64
	cpu   time.Duration
}

// process is a worker as its parent sees it.
type process struct {
	command *exec.Cmd
	kill    context.CancelFunc
	input   *gob.Encoder
	// frames is closed once the process is gone.
	frames <-chan received
	stderr firstBytes
	// idleBytes is its memory before any task.
	idleBytes  int64
	retirement *time.Timer
}

type received struct {
	toParent
	bytes int64
}

func startProcess(ctx, lifetime context.Context, memoryBytes int64) (*process, error) {
	if isWorker() {
		return nil, errors.New("this process is a worker itself")
	}
	path, err := executable()
	if err != nil {
		return nil, err
	}
	lifetime, kill := context.WithCancel(lifetime)
	p := &process{command: exec.CommandContext(lifetime, path), kill: kill}
	p.command.Args = []string{os.Args[0], "worker"} // For whoever lists processes.
	p.command.Env = environment(memoryBytes)
	p.command.Stderr = &p.stderr
	input, inputErr := p.command.StdinPipe()
	output, outputErr := p.command.StdoutPipe()
	if err = errors.Join(inputErr, outputErr); err == nil {
		err = p.command.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	frames := make(chan received, 16)
	p.input = gob.NewEncoder(input)
	p.frames = frames
	go p.read(lifetime, output, frames)

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, kill)()
	if _, greeted := <-frames; !greeted {
		return nil, p.crash()
	}
	used, err := usageOf(p.command.Process.Pid)
	if err != nil {
		p.end()
		return nil, fmt.Errorf("cannot measure it: %w", withoutPath(err))
	}
	p.idleBytes = used.bytes
	return p, nil
}

// withoutPath keeps a process's id out of status.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return failure.Err
	}
	return err
}

// environment has all of this process's, which the other packages of a program may need as they are initialized.
func environment(memoryBytes int64) []string {
	// The collector works harder near the budget, so that a task is not ended for its garbage. The second thread reads
	// from the parent.
	return append(os.Environ(), marker+"=1", "GOMAXPROCS=2", "GOGC=50", fmt.Sprint("GOMEMLIMIT=", memoryBytes/8*7))
}

// read passes on an empty frame for the greeting, and then those of the process.
func (p *process) read(lifetime context.Context, output io.Reader, frames chan<- received) {
	defer func() {
		p.kill()
		_ = p.command.Wait() // crash reads the result.
		close(frames)
	}()
	counted := &countingReader{Reader: bufio.NewReaderSize(output, pipeBytes)}
	var err error
	// Other packages of the program may have printed as they started.
	for line := ""; err == nil && !strings.HasSuffix(line, greeting); {
		line, err = counted.ReadString('\n')
	}
	decoder := gob.NewDecoder(counted)
	for frame := (received{}); err == nil; {
		select {
		case frames <- frame:
		case <-lifetime.Done():
			return
		}
		frame = received{}
		counted.bytes = 0
		err = decoder.Decode(&frame.toParent)
		frame.bytes = counted.bytes
	}
}

func (p *process) send(frame toWorker) error {
	if err := p.input.Encode(&frame); err != nil {
		if _, broken := errors.AsType[*os.PathError](err); broken {
			return p.crash()
		}
		return &crash{err.Error()}
	}
	return nil
}

func (p *process) usage() (usage, error) {
	used, err := usageOf(p.command.Process.Pid)
	used.bytes -= p.idleBytes
	return used, err
}

// end returns once the process's memory is free.
func (p *process) end() {
	p.kill()
	for range p.frames {
		continue
	}
}

// crash is the error of a process that ended by itself.
type crash struct{ message string }

func (c *crash) Error() string { return c.message }

func (p *process) crash() error {
	p.end()
	message := "the worker process ended (" + p.command.ProcessState.String() + ")"
	if line, _, _ := strings.Cut(strings.TrimSpace(string(p.stderr)), "\n"); line != "" {
		message += ": " + redact.Stable(redact.Text(line))
	}
	return &crash{message}
}

type firstBytes []byte

func (f *firstBytes) Write(data []byte) (int, error) {
	const kept = 300
	*f = append(*f, data[:min(len(data), kept-len(*f))]...)
	return len(data), nil
}

type countingReader struct {
	*bufio.Reader
	bytes int64
}

func (c *countingReader) Read(data []byte) (int, error) {
	n, err := c.Reader.Read(data)
	c.bytes += int64(n)
	return n, err
}
