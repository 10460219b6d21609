package main

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "appsetstatus")
	output, err := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/appsetstatus/appsetstatus/cmd/appsetstatus").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("building the controller: %w\n%s", err, output)
	}
	return binary, nil
}

const patience = 15 * time.Minute

func poll(ctx context.Context, done wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, patience, true, done)
}

// process is the controller. It runs apart from the control plane, so that its CPU time and memory are its own.
type process struct {
	binary, kubeconfig, address string
	// cmd is nil while it does not run, and then all of its figures are zero.
	cmd *exec.Cmd
	// peak is the most bytes that it and its children have had since its start.
	peak         atomic.Int64
	stopWatching func()
}

func newProcess(binary, kubeconfig string) (*process, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &process{binary: binary, kubeconfig: kubeconfig, address: free.Addr().String()}, free.Close()
}

func (p *process) restart(ctx context.Context, flags ...string) error {
	p.stop()
	p.cmd = exec.CommandContext(ctx, p.binary, "controller", "--kubeconfig="+p.kubeconfig, "--loglevel=error",
		"--metrics-addr="+p.address, "--probe-addr=0", "--webhook-addr=0", "--enable-profiling")
	p.cmd.Args = append(p.cmd.Args, flags...)
	p.cmd.Stderr = os.Stderr
	if err := p.cmd.Start(); err != nil {
		p.cmd = nil
		return err
	}
	p.stopWatching = watchMemory(p.cmd.Process.Pid, &p.peak)
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := p.usage(ctx)
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("the controller did not start: %w", err)
	}
	return nil
}

func (p *process) stop() {
	if p.cmd != nil {
		p.stopWatching()
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait() // It reports the kill.
		p.cmd = nil
		p.peak.Store(0)
	}
}

// usage is what the controller has done.
type usage struct {
	pid                                   int
	cpu, writes, reads, git, passes, heap float64
}

var (
	heapSamples = regexp.MustCompile(`(?m)^go_memstats_heap_alloc_bytes (\S+)$`)
	readSamples = regexp.MustCompile(`(?m)^rest_client_requests_total\{.*method="GET".*\} (\S+)$`)
	gitSamples  = regexp.MustCompile(`(?m)^appsetstatus_source_requests_total\{.*\} (\S+)$`)
	passSamples = regexp.MustCompile(`(?m)^argocd_appset_reconcile_count\{.*\} (\S+)$`)
	// Without PUT, which only the lease uses.
	writeSamples = regexp.MustCompile(`(?m)^rest_client_requests_total\{.*method="(?:POST|PATCH|DELETE)".*\} (\S+)$`)
)

func sum(samples *regexp.Regexp, text []byte) (total float64) {
	for _, match := range samples.FindAllSubmatch(text, -1) {
		value, _ := strconv.ParseFloat(string(match[1]), 64)
		total += value
	}
	return total
}

func (p *process) get(ctx context.Context, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+p.address+path, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // It is only read.
	return io.ReadAll(response.Body)
}

func (p *process) usage(ctx context.Context) (usage, error) {
	if p.cmd == nil {
		return usage{}, nil
	}
	text, err := p.get(ctx, "/metrics")
	return usage{
		pid: p.cmd.Process.Pid, cpu: familyOf(p.cmd.Process.Pid).cpu,
		writes: sum(writeSamples, text), reads: sum(readSamples, text), git: sum(gitSamples, text), passes: sum(passSamples, text), heap: sum(heapSamples, text),
	}, err
}

// liveHeap has the garbage collected first.
func (p *process) liveHeap(ctx context.Context) (float64, error) {
	if p.cmd == nil {
		return 0, nil
	}
	if _, err := p.get(ctx, "/debug/pprof/heap?gc=1&debug=1"); err != nil {
		return 0, err
	}
	now, err := p.usage(ctx)
	return now.heap, err
}

func (p *process) reconciled(ctx context.Context) (bool, error) {
	now, err := p.usage(ctx)
	return now.passes > 0, err
}

// quietCPU allows for the reading of the metrics.
const quietCPU = 0.04

// usageAtRest waits until the controller has gone quiet, so that work that trails a phase is counted for it.
func (p *process) usageAtRest(ctx context.Context) (last usage, err error) {
	err = wait.PollUntilContextTimeout(ctx, 2*time.Second, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		now, err := p.usage(ctx)
		quiet := now.pid == last.pid && now.cpu-last.cpu < quietCPU
		last = now
		return quiet, err
	})
	return last, err
}
