package setclient

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

const (
	// readInterval folds a burst of changes into one reading.
	readInterval = 500 * time.Millisecond
	// retryInterval is the pause after a failed reading or a broken watch.
	retryInterval = 2 * time.Second
	// leaseInterval is how often Leases are read. A watch would not do, since running out is no event.
	leaseInterval = 2 * time.Second
	// catchUpTime lets a controller that is back correct the verdicts that it left. It writes nothing where they still hold.
	catchUpTime = 5 * time.Second
)

// Watch yields what [Client.List] returns, at once and whenever it may have changed, until ctx ends. It goes on after
// an error, so that a restart of the API server ends no wait.
func (c *Client) Watch(ctx context.Context, query Query) iter.Seq2[[]Set, error] {
	return func(yield func([]Set, error) bool) {
		var watches sync.WaitGroup
		defer watches.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()

		ofSets := metav1.ListOptions{LabelSelector: query.Selector}
		if query.Name != "" {
			ofSets.FieldSelector = fields.OneTermEqualSelector("metadata.name", query.Name).String()
		}
		changed := make(chan struct{}, 1)
		watches.Go(func() { notify(ctx, c.metadata.Resource(argo.SetResource).Namespace(query.Namespace), ofSets, changed) })
		watches.Go(func() {
			notify(ctx, c.metadata.Resource(reportResource).Namespace(query.Namespace), metav1.ListOptions{}, changed)
		})

		reader := watchReader{client: c, query: query, renewals: renewals{}}
		for {
			found, err := reader.read(ctx)
			if ctx.Err() != nil || !yield(found, err) {
				return
			}
			if err != nil {
				sleep(ctx, retryInterval)
				continue
			}
			sleep(ctx, readInterval)
			reader.awaitChange(ctx, changed)
		}
	}
}

// watchReader reads the sets of a watch, and between readings only their Leases.
type watchReader struct {
	client   *Client
	query    Query
	renewals renewals
	last     []Set
}

func (r *watchReader) read(ctx context.Context) ([]Set, error) {
	found, err := r.list(ctx)
	if err == nil && anyControllerReturned(r.last, found) {
		sleep(ctx, catchUpTime)
		found, err = r.list(ctx)
	}
	if err == nil {
		r.last = slices.Clone(found)
	}
	return found, err
}

// list judges the Leases by the earlier renewals too.
func (r *watchReader) list(ctx context.Context) ([]Set, error) {
	query := r.query
	query.Liveness = false
	found, err := r.client.List(ctx, query)
	if err == nil && r.query.Liveness {
		_, err = r.client.updateLiveness(ctx, found, r.renewals)
	}
	return found, err
}

// awaitChange returns once there is a reason to read the sets again. A mere renewal is none.
func (r *watchReader) awaitChange(ctx context.Context, changed <-chan struct{}) {
	var poll <-chan time.Time
	if r.query.Liveness {
		poll = time.Tick(leaseInterval)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-changed:
			return
		case <-poll:
			if differs, err := r.client.updateLiveness(ctx, slices.Clone(r.last), r.renewals); differs || err != nil {
				return
			}
		}
	}
}

// anyControllerReturned reports whether a set has a controller again, but still the conditions from when it had none.
func anyControllerReturned(before, after []Set) bool {
	abandoned := map[types.UID]*Set{}
	for i := range before {
		if before[i].Liveness.State == ControllerInactive {
			abandoned[before[i].UID] = &before[i]
		}
	}
	return slices.ContainsFunc(after, func(set Set) bool {
		earlier := abandoned[set.UID]
		return earlier != nil && set.Liveness.State != ControllerInactive && reflect.DeepEqual(earlier.Status.Conditions, set.Status.Conditions)
	})
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// notify signals each change. It also signals when a watch ends or is refused, which turns watching into polling for a
// user who may only get. A new watch starts with an event for each object, so no change is lost between two.
func notify(ctx context.Context, resource metadata.ResourceInterface, options metav1.ListOptions, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		watcher, err := resource.Watch(ctx, options)
		if apierrors.IsNotFound(err) {
			return
		}
		defer signal()
		if err != nil {
			return
		}
		defer context.AfterFunc(ctx, watcher.Stop)()
		for range watcher.ResultChan() {
			signal()
		}
	}, retryInterval)
}
