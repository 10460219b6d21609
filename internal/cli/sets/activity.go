package sets

import (
	"context"
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Activity says which controllers of ours hold a Lease in Argo CD's namespace.
type Activity struct {
	Managing bool
	// Observing is also true for a manager that stands by.
	Observing bool
}

// Activity reads the Leases, and so works where there is no set.
func (c *Client) Activity(ctx context.Context, namespace string) (activity Activity, err error) {
	reading, err := c.leases.read(ctx, types.NamespacedName{Namespace: namespace})
	if reading.forbidden {
		return activity, errors.New("you may not list leases.coordination.k8s.io in the namespace " + namespace)
	}
	for i := range reading.leases {
		switch lease := &reading.leases[i]; {
		case !active(lease, reading.at):
		case strings.HasSuffix("."+lease.Name, "."+observeLease):
			activity.Observing = true
		default:
			activity.Managing = true
		}
	}
	return activity, err
}
