package worker

import (
	"context"
	"encoding/gob"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

func TestMain(m *testing.M) {
	gob.Register(script{})
	if isWorker() {
		fmt.Print("what another package prints\nas it starts")
	}
	ServeIfWorker()
	os.Exit(m.Run())
}

// setting is read as another package of a program would, before a worker takes over.
var setting = os.Getenv("MADE_UP_SETTING")

// script is a task that takes its steps in order.
type script struct{ Steps []string }

func (s script) Run(parent *Parent) {
	for _, step := range s.Steps {
		switch step {
		case "pid":
			parent.Send(os.Getpid())
		case "environment":
			parent.Send(os.Environ())
		case "setting":
			parent.Send(setting)
		case "ask":
			parent.Send(parent.Ask("the same"))
		case "miss the flush": // As on a busy machine.
			parent.flushDue = true
		case "sleep":
			time.Sleep(300 * time.Millisecond)
		case "spin":
			for {
				runtime.Gosched()
			}
		case "allocate":
			for held := []string{}; ; {
				held = append(held, strings.Repeat("x", 1<<20))
				runtime.KeepAlive(held)
			}
		case "panic":
			panic("a bug")
		case "exit":
			os.Exit(3)
		}
	}
}

// jobOf passes on what the script sends.
func jobOf(steps ...string) (Job, <-chan any) {
	messages := make(chan any, 100)
	return Job{
		Key:   strings.Join(steps, " "),
		Begin: func() Task { return script{steps} },
		Receive: func(message any) Progress {
			messages <- message
			return Progress{}
		},
	}, messages
}

func run(t *testing.T, pool *Pool, steps ...string) (first any, err error) {
	job, messages := jobOf(steps...)
	if err = pool.Run(t.Context(), job); len(messages) > 0 {
		first = <-messages
	}
	return first, err
}

func isGone(pid any) bool {
	_, err := usageOf(pid.(int))
	return err != nil
}

func TestABadJobFailsAlone(t *testing.T) {
	pool := NewPool(t.Context(), Options{MemoryBytes: 96 << 20, CPU: 2 * time.Second})
	for step, want := range map[string]appsetstatus.Error{
		"spin":     {Reason: appsetstatus.ReasonLimitExceeded, Message: "2s of CPU time (--max-set-cpu)"},
		"allocate": {Reason: appsetstatus.ReasonLimitExceeded, Message: "100663296 bytes of memory (--max-set-memory-bytes)"},
		"panic":    {Reason: appsetstatus.ReasonInvalidGenerator, Message: "internal error: panic: a bug"},
		"exit":     {Reason: appsetstatus.ReasonInvalidGenerator, Message: "exit status 3"},
	} {
		_, err := run(t, pool, step)
		require.ErrorContains(t, err, want.Message)
		assert.Equal(t, want.Reason, appsetstatus.FailedWith(err, "").Reason, step)
		_, err = run(t, pool, "pid")
		assert.NoError(t, err, "after %s", step)
	}
}

func TestAJobThatSpendsItsMemoryLosesNoMessage(t *testing.T) {
	last, err := run(t, NewPool(t.Context(), Options{MemoryBytes: 96 << 20}), "miss the flush", "pid", "allocate")

	require.ErrorContains(t, err, "--max-set-memory-bytes")
	assert.NotNil(t, last)
}

func TestAPanicInTheParentFailsOneJob(t *testing.T) {
	pool := NewPool(t.Context(), Options{Concurrency: MinConcurrency})
	job, _ := jobOf("ask")
	job.Answer = func(any) *Answer { panic("a bug") }
	require.ErrorContains(t, pool.Run(t.Context(), job), "internal error: panic: a bug")
	_, err := run(t, pool, "pid")
	assert.NoError(t, err)
}

func TestWaitingCostsNothing(t *testing.T) {
	_, err := run(t, NewPool(t.Context(), Options{CPU: 100 * time.Millisecond}), "sleep")
	assert.NoError(t, err)
}

func TestAProcessServesManyJobsAndThenGoes(t *testing.T) {
	t.Parallel()
	pool := NewPool(t.Context(), Options{})
	first, err := run(t, pool, "pid")
	require.NoError(t, err)
	second, err := run(t, pool, "pid")
	require.NoError(t, err)
	assert.Equal(t, first, second)
	assert.Eventually(t, func() bool { return isGone(first) }, time.Minute, 50*time.Millisecond)
}

func TestAKilledIdleProcessFailsNoJob(t *testing.T) {
	pool := NewPool(t.Context(), Options{})
	pid, err := run(t, pool, "pid")
	require.NoError(t, err)
	idle, err := os.FindProcess(pid.(int))
	require.NoError(t, err)
	require.NoError(t, idle.Kill())
	_, err = run(t, pool, "pid")
	assert.NoError(t, err)
}

func TestTheProgramIsInitializedWithItsEnvironment(t *testing.T) {
	t.Setenv("MADE_UP_SETTING", "on")
	got, err := run(t, NewPool(t.Context(), Options{}), "setting")
	require.NoError(t, err)
	assert.Equal(t, "on", got)
}

func TestATaskFindsNoCredentialInTheEnvironment(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "made-up")
	t.Setenv("TZ", "Asia/Tokyo")
	variables, err := run(t, NewPool(t.Context(), Options{}), "environment")
	require.NoError(t, err)
	assert.Contains(t, variables, "TZ=Asia/Tokyo")
	assert.NotContains(t, variables, "AWS_SECRET_ACCESS_KEY=made-up")
}

func TestASmallJobPassesHeavyOnesWhichEndWithTheirContext(t *testing.T) {
	const heavy = 6
	pool := NewPool(t.Context(), Options{CPU: time.Hour, Concurrency: MinConcurrency})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan error)
	var pids []any
	for range heavy {
		job, messages := jobOf("pid", "spin")
		go func() { results <- pool.Run(ctx, job) }()
		pids = append(pids, <-messages)
	}

	_, err := run(t, pool, "pid")
	require.NoError(t, err)
	cancel()
	for range heavy {
		assert.ErrorIs(t, <-results, context.Canceled)
	}
	for _, pid := range pids {
		assert.True(t, isGone(pid))
	}
}

func TestAJobThatWaitsForASourceGivesWay(t *testing.T) {
	pool := NewPool(t.Context(), Options{Concurrency: MinConcurrency})
	ready := make(chan struct{})
	answer := &Answer{Ready: ready, Value: "late"}
	job, messages := jobOf("pid", "ask")
	job.Answer = func(any) *Answer { return answer }
	result := make(chan error)
	go func() { result <- pool.Run(t.Context(), job) }()
	waiting := <-messages

	pid, err := run(t, pool, "pid")
	require.NoError(t, err)
	assert.Equal(t, waiting, pid, "its process is used")

	close(ready)
	require.NoError(t, <-result)
	<-messages
	assert.Equal(t, "late", <-messages)
}

func TestAJobThatNeverAsksTheSameEndsToo(t *testing.T) {
	pool := NewPool(t.Context(), Options{Concurrency: MinConcurrency})
	asked := make(chan chan struct{}, 1)
	job, _ := jobOf("ask")
	job.Answer = func(any) *Answer {
		ready := make(chan struct{})
		asked <- ready
		return &Answer{Ready: ready, Value: "late"}
	}
	result := make(chan error)
	go func() { result <- pool.Run(t.Context(), job) }()

	// It gives way twice, and then waits where it is in no small job's way.
	for range 3 {
		ready := <-asked
		_, err := run(t, pool, "pid")
		require.NoError(t, err)
		close(ready)
	}
	assert.NoError(t, <-result)
}

func TestWhoseTurnItIs(t *testing.T) {
	// A job is named after its namespace and its age.
	for waiting, want := range map[string]string{
		"a1 a2 a3 b1 b2 c1":       "a1 b1 c1 a3 b2 a2",
		"a1 a2 a3 a4 a5":          "a1 a5 a2 a4 a3",
		"a1 a2 a3 a4 b1 b2 b3 b4": "a1 b1 a4 b4 a2 b2 a3 b3",
	} {
		q := queue{served: map[string]service{}}
		names := map[*waiter]string{}
		for i, name := range strings.Fields(waiting) {
			w := &waiter{ticket: ticket{namespace: name[:1], began: time.Unix(int64(i), 0)}, admitted: make(chan struct{})}
			names[w] = name
			q.waiting = append(q.waiting, w)
		}
		var got []string
		for len(q.waiting) > 0 {
			q.passOn()
			for w, name := range names {
				if !slices.Contains(q.waiting, w) {
					got = append(got, name)
					delete(names, w)
				}
			}
		}
		assert.Equal(t, want, strings.Join(got, " "))
		assert.Zero(t, q.free)
	}
}
