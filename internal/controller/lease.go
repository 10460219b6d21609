package controller

import (
	"context"
	"errors"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/clock"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/lease"
)

var errLeaseLost = errors.New("leader election lost")

func (c *config) leaseName() string {
	switch {
	case c.Shard != "":
		return c.Shard + "." + string(c.Mode) + ".appsetstatus.io"
	case c.Mode == Observe:
		return "observe.appsetstatus.io"
	default:
		return argo.SetControllerLease
	}
}

// newFence returns nil when the controller goes without a lease.
func newFence(ctx context.Context, restConfig *rest.Config, c *config, address string) (*lease.Fence, error) {
	if c.DryRun {
		return nil, nil
	}
	// With its own client, a renewal does not queue behind Applications under a rate limit.
	leases, err := coordinationclient.NewForConfig(restConfig)
	if err != nil {
		return nil, err
	}
	if c.Mode == Observe && !c.LeaderElection {
		if _, err := leases.Leases(c.Namespace).Get(ctx, c.leaseName(), metav1.GetOptions{}); apierrors.IsForbidden(err) {
			c.Logger.Info("Not allowed to read the lease, so nobody can tell whether this controller is active", "lease", c.leaseName())
			return nil, nil
		}
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	// Two live processes on a host cannot listen on one address, so the pair is unique. Unlike a random identity, it lets
	// a restarted container go on at once instead of waiting out its own lease.
	if address == "" {
		address = string(uuid.NewUUID())
	}
	return &lease.Fence{Clock: clock.RealClock{}, Interface: &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: c.Namespace, Name: c.leaseName()},
		Client:     leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: appsetstatus.LeaseHolderPrefix + host + "_" + address},
	}}, nil
}
