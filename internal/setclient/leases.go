package setclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// leaseClient reads Leases, and tells the time by the API server's clock, since the user's may be wrong.
type leaseClient struct {
	api coordinationclient.LeasesGetter
	// lastReply is the Date of the latest reply.
	lastReply atomic.Pointer[time.Time]
}

type roundTripperFunc func(*http.Request) (*http.Response, error)

func (f roundTripperFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func newLeaseClient(config *rest.Config) (*leaseClient, error) {
	client := &leaseClient{}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripperFunc(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil {
				return nil, err
			}
			date, err := http.ParseTime(response.Header.Get("Date"))
			if err != nil {
				date = time.Now()
			}
			client.lastReply.Store(&date)
			return response, nil
		})
	})
	var err error
	client.api, err = coordinationclient.NewForConfig(config)
	return client, err
}

// leaseReading is the answer to one request.
type leaseReading struct {
	leases []coordinationv1.Lease
	at     time.Time
	// forbidden, unless empty, says what the user may not do.
	forbidden string
}

// read gets one Lease, or lists those of the namespace if the key has no name.
func (c *leaseClient) read(ctx context.Context, key types.NamespacedName) (leaseReading, error) {
	var reading leaseReading
	var err error
	verb := "get"
	if key.Name == "" {
		verb = "list"
		var list *coordinationv1.LeaseList
		if list, err = c.api.Leases(key.Namespace).List(ctx, metav1.ListOptions{}); err == nil {
			reading.leases = list.Items
		}
	} else {
		var lease *coordinationv1.Lease
		if lease, err = c.api.Leases(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); err == nil {
			reading.leases = []coordinationv1.Lease{*lease}
		}
	}
	if apierrors.IsForbidden(err) {
		reading.forbidden = "you may not " + verb + " leases.coordination.k8s.io in the namespace " + key.Namespace
	} else if err != nil && !apierrors.IsNotFound(err) {
		return reading, fmt.Errorf("reading the controller's Lease in the namespace %s: %w", key.Namespace, err)
	}
	reading.at = *c.lastReply.Load()
	return reading, nil
}

// updateLiveness sets the Liveness of each set, with one request for all that share a Lease. seen has the renewals
// that earlier calls have read.
func (c *Client) updateLiveness(ctx context.Context, found []Set, seen renewals) (changed bool, err error) {
	readings := map[types.NamespacedName]leaseReading{}
	for i := range found {
		set := &found[i]
		key, needed := set.leaseKey()
		reading, known := readings[key]
		if needed && !known {
			if reading, err = c.leases.read(ctx, key); err != nil {
				return false, err
			}
			seen.correct(reading)
			readings[key] = reading
		}
		liveness := set.LivenessAt(reading.leases, reading.at)
		if reading.forbidden != "" {
			liveness = set.unknownLiveness(reading.forbidden)
		}
		changed = changed || liveness != set.Liveness
		set.Liveness = liveness
	}
	return changed, nil
}

// leaseKey returns what to read for [Set.LivenessAt], unless no Lease can change its answer.
func (s *Set) leaseKey() (key types.NamespacedName, needed bool) {
	controller := s.Status.Controller
	if controller == nil {
		if s.condition(appsetstatus.ConditionObserved).Status == "" {
			return key, false
		}
		return types.NamespacedName{Namespace: s.Namespace}, true
	}
	if s.leftShard() || !validName(controller.LeaseNamespace) || !validName(controller.LeaseName) {
		return key, false
	}
	return types.NamespacedName{Namespace: controller.LeaseNamespace, Name: controller.LeaseName}, true
}

func validName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

// renewals remembers the last renewal of each Lease. Its holder writes the time by its own clock, which may be wrong too.
type renewals map[types.NamespacedName]renewal

type renewal struct {
	written, corrected time.Time
	// seen is when the Lease was last read.
	seen time.Time
}

// correct moves the time of each renewal to between the reading that first showed it and the one before.
func (r renewals) correct(reading leaseReading) {
	for i := range reading.leases {
		lease := &reading.leases[i]
		if lease.Spec.RenewTime == nil {
			continue
		}
		key := types.NamespacedName{Namespace: lease.Namespace, Name: lease.Name}
		last := r[key]
		if written := lease.Spec.RenewTime.Time; !written.Equal(last.written) {
			last.written = written
			switch {
			case written.Before(last.seen):
				last.corrected = last.seen
			case written.After(reading.at):
				last.corrected = reading.at
			default:
				last.corrected = written
			}
		}
		last.seen = reading.at
		r[key] = last
		lease.Spec.RenewTime = &metav1.MicroTime{Time: last.corrected}
	}
}

// Activity says which controllers of ours hold a Lease in Argo CD's namespace.
type Activity struct {
	Managing bool
	// Observing is also true for a manager that stands by.
	Observing bool
}

// Activity reads the Leases, and so works where there is no set.
func (c *Client) Activity(ctx context.Context, namespace string) (activity Activity, err error) {
	reading, err := c.leases.read(ctx, types.NamespacedName{Namespace: namespace})
	if reading.forbidden != "" {
		return activity, errors.New(reading.forbidden)
	}
	for i := range reading.leases {
		switch lease := &reading.leases[i]; {
		case !active(lease, reading.at):
		case isObserverLease(lease):
			activity.Observing = true
		default:
			activity.Managing = true
		}
	}
	return activity, err
}
