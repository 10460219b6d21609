package diff

import (
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline/fieldpath"
	"github.com/appsetstatus/appsetstatus/internal/worker"
	"github.com/appsetstatus/appsetstatus/internal/worker/wire"
)

const (
	rulesField = "ignoreApplicationDifferences"
	// chunkBytes is about how much a worker is given at a time.
	chunkBytes = 1 << 20
	// faultRetry is for a failure that the set is not to blame for.
	faultRetry = time.Minute
)

func init() {
	for _, value := range []any{compareTask{}, nextPairs{}, []wirePair{}, compared{}} {
		gob.Register(value)
	}
}

type pair struct {
	live *argo.Application
	result
}

// batch is a list of comparisons that a worker makes in the background.
type batch struct {
	lifetime context.Context
	clock    clock.Clock
	done     chan struct{}
	// left belongs to the job.
	left []pair

	mutex    sync.Mutex
	finished []pair
	complete bool
	// missed says that a plan went on without all results.
	missed  bool
	err     error
	retryAt time.Time
}

func startBatch(in Input, pairs []pair) *batch {
	b := &batch{lifetime: in.Lifetime, clock: in.Workers.Clock(), done: make(chan struct{}), left: pairs}
	task := compareTask{Ignored: in.Spec.IgnoreApplicationDifferences, OfSet: in.Spec.PreservedFields, Global: in.Preserved}
	go func() {
		err := in.Workers.Run(in.Lifetime, worker.Job{
			Namespace: in.Set.Namespace, Key: wire.JobKey("compare", in.Set),
			Begin: func() worker.Task { return task }, Answer: b.nextPairs, Receive: b.receive,
		})
		missed := b.end(err)
		if in.Replan == nil || in.Lifetime.Err() != nil {
			return
		}
		if missed {
			in.Replan()
		}
		if err != nil {
			select {
			case <-b.clock.After(b.retryAt.Sub(b.clock.Now())):
				in.Replan()
			case <-in.Lifetime.Done():
			}
		}
	}()
	return b
}

func (b *batch) nextPairs(any) *worker.Answer {
	var chunk []wirePair
	for bytes := 0; len(chunk) < len(b.left) && bytes < chunkBytes; {
		next := b.left[len(chunk)]
		sent := wirePair{Live: wire.FromApplication(next.live), Desired: wire.FromApplication(next.desired)}
		chunk = append(chunk, sent)
		bytes += sent.Live.Bytes() + sent.Desired.Bytes()
	}
	return &worker.Answer{Value: chunk}
}

func (b *batch) receive(message any) worker.Progress {
	next := b.left[0]
	b.left = b.left[1:]
	next.change, next.err = message.(compared).unpack()
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.finished = append(b.finished, next)
	return worker.Progress{Items: 1}
}

func (b *batch) end(err error) (missed bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	defer close(b.done)
	b.left = nil
	if b.complete = err == nil; !b.complete {
		b.err = fieldpath.InSet("spec." + rulesField).Wrap(fmt.Errorf("%s: %w", rulesField, err))
		b.retryAt = b.clock.Now().Add(faultRetry)
	}
	if _, isOverrun := errors.AsType[*worker.Overrun](err); isOverrun {
		b.retryAt = b.clock.Now().Add(worker.RetryAfter)
	}
	return b.missed
}

// take returns each result once.
func (b *batch) take() (finished []pair, complete bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	finished = b.finished
	b.finished = nil
	b.missed = true // It is read only if the batch ends later.
	return finished, b.complete
}

func (b *batch) failure() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.err
}

func (b *batch) expired() bool {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.err != nil && !b.clock.Now().Before(b.retryAt)
}

// compareTask sends a [compared] for each pair that it is given.
type compareTask struct {
	Ignored       []argo.IgnoreDifference
	OfSet, Global argo.PreservedFields
}

// nextPairs asks for the first pairs that have no result.
type nextPairs struct{}

type wirePair struct{ Live, Desired *wire.Application }

// compared is a Change, or an error.
type compared struct {
	Patch       []byte
	Fields      []string
	SpecChanged bool
	Err         *wire.Error
}

func (t compareTask) Run(parent *worker.Parent) {
	rules := NewRules(&argo.SetSpec{IgnoreApplicationDifferences: t.Ignored, PreservedFields: t.OfSet}, t.Global)
	for {
		pairs := parent.Ask(nextPairs{}).([]wirePair)
		if len(pairs) == 0 {
			return
		}
		for _, p := range pairs {
			change, err := rules.Diff(p.Live.Object(), p.Desired.Object())
			message := compared{Fields: change.Fields, SpecChanged: change.SpecChanged}
			if change.Patch != nil {
				message.Patch, err = json.Marshal(change.Patch)
			}
			message.Err = wire.FromError(err)
			parent.Send(message)
		}
	}
}

func (c compared) unpack() (change Change, err error) {
	if c.Err != nil || c.Patch == nil {
		return change, c.Err.Err()
	}
	change = Change{Fields: c.Fields, SpecChanged: c.SpecChanged}
	change.Patch, err = decodeDocument(c.Patch)
	return change, err
}
