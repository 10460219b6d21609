package webui

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const (
	pingInterval = 2 * time.Second
	pingTimeout  = 5 * time.Second
)

var errSilent = errors.New("the API server does not answer")

// watch is [setclient.Client.Watch], but yields an error when the API server hangs. A watch cannot tell that from a
// time without changes, and reading large sets may rightly take long.
func (a api) watch(ctx context.Context, query setclient.Query) iter.Seq2[[]setclient.Set, error] {
	return func(yield func([]setclient.Set, error) bool) {
		untilSilent := func() (again bool) {
			answering, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			go func() { cancel(a.awaitSilence(answering)) }()
			for found, err := range a.client.Watch(answering, query) {
				if !yield(found, err) {
					return false
				}
			}
			return ctx.Err() == nil && yield(nil, context.Cause(answering))
		}
		for untilSilent() {
		}
	}
}

// awaitSilence leaves every other fault to the watch, which describes it better.
func (a api) awaitSilence(ctx context.Context) error {
	for tick := time.Tick(pingInterval); ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-tick:
		}
		ping, cancel := context.WithTimeout(ctx, pingTimeout)
		err := a.client.Ping(ping)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			return errSilent
		}
	}
}
