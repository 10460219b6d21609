package setclient

import (
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// The names of our own Leases, for a status that names none.
const (
	observeLease = "observe" + ownLeaseSuffix
	// ownLeaseSuffix also ends the Lease of each shard.
	ownLeaseSuffix = ".appsetstatus.io"
)

// ControllerLiveness says whether a controller keeps a set's status true. The zero value means that it is not known.
type ControllerLiveness struct {
	State LivenessState
	// Note is what a person should be told, if anything. It holds no time, so it changes only with its cause.
	Note string
}

// LivenessState is what the controller of a set is doing.
type LivenessState int

// The states.
const (
	// LivenessUnknown leaves the status to be taken at its word.
	LivenessUnknown LivenessState = iota
	// ControllerActive means that the controller is active.
	ControllerActive
	// StandingBy means that it keeps the status true, but writes no Application.
	StandingBy
	// ControllerInactive means that nobody keeps the status true.
	ControllerInactive
)

const standingByNote = "the controller stands by, because Argo CD's ApplicationSet controller has replicas: it reports on the set, " +
	"but changes no Application. To let it manage again, scale Argo CD's to 0 in the manifests or Helm values that install it"

// LivenessAt decides who keeps the status true. leases must have the Lease that status.controller names, if it exists.
// For a status without that field, they must be all Leases of the set's namespace.
func (s *Set) LivenessAt(leases []coordinationv1.Lease, now time.Time) ControllerLiveness {
	controller := s.Status.Controller
	if controller == nil {
		return s.inferLiveness(leases, now)
	}
	if s.leftShard() {
		return inactive("the set's labels no longer match %q, the selector of the shard that served it", controller.Selector)
	}
	if controller.LeaseName == "" {
		return s.unknownLiveness("it runs without a Lease")
	}
	i := slices.IndexFunc(leases, func(lease coordinationv1.Lease) bool {
		return lease.Namespace == controller.LeaseNamespace && lease.Name == controller.LeaseName
	})
	switch {
	case i < 0:
		return inactive("the Lease %s/%s does not exist", controller.LeaseNamespace, controller.LeaseName)
	case !active(&leases[i], now):
		return inactiveLease(&leases[i])
	case controller.StandingBy:
		return ControllerLiveness{StandingBy, standingByNote}
	default:
		return ControllerLiveness{State: ControllerActive}
	}
}

// inferLiveness is for a status that an earlier release wrote, or that its CRDs pruned. It says ControllerInactive only if no
// controller of ours holds any Lease, and the writer of the status must have held one.
func (s *Set) inferLiveness(leases []coordinationv1.Lease, now time.Time) ControllerLiveness {
	// Without the reports, an observer's status cannot be told from a manager's.
	managed := s.HasEntries() && s.Status.Comparison == nil
	var liveness ControllerLiveness
	var lastObserver, lastManager *coordinationv1.Lease
	for i := range leases {
		lease := &leases[i]
		known := lease.Name == argo.SetControllerLease || strings.HasSuffix(lease.Name, ownLeaseSuffix)
		if !known || lease.Namespace != s.Namespace {
			continue
		}
		if active(lease, now) {
			return ControllerLiveness{} // Nothing says whether that controller serves this set.
		}
		ofObserver := isObserverLease(lease)
		if ofTheWriter := managed != ofObserver; ofTheWriter {
			liveness = inactiveLease(lease)
		}
		if ofObserver {
			lastObserver = later(lastObserver, lease)
		} else if heldByUs(lease) {
			lastManager = later(lastManager, lease)
		}
	}
	// A manager took over from the observer, and died before it wrote a status.
	if lastObserver != nil && lastManager != nil && later(lastObserver, lastManager) == lastManager {
		return inactiveLease(lastManager)
	}
	return liveness
}

// later returns the Lease that was renewed last. The first may be nil.
func later(a, b *coordinationv1.Lease) *coordinationv1.Lease {
	if a == nil || !b.Spec.RenewTime.Before(a.Spec.RenewTime) {
		return b
	}
	return a
}

func (s *Set) leftShard() bool {
	selector, err := labels.Parse(s.Status.Controller.Selector)
	return err != nil || !selector.Matches(labels.Set(s.Labels))
}

func (s *Set) unknownLiveness(why string) ControllerLiveness {
	note := "whether the controller is active cannot be told, since " + why
	if controller := s.Status.Controller; controller != nil && controller.StandingBy {
		note += ". When it last wrote, it reported that " + standingByNote
	}
	return ControllerLiveness{Note: note}
}

func inactive(format string, args ...any) ControllerLiveness {
	return ControllerLiveness{ControllerInactive, "no controller is active for the set: " + fmt.Sprintf(format, args...)}
}

// inactiveLease explains a Lease that is not active.
func inactiveLease(lease *coordinationv1.Lease) ControllerLiveness {
	name := lease.Namespace + "/" + lease.Name
	switch {
	case holder(lease) == "":
		return inactive("the Lease %s was released", name)
	case !heldByUs(lease):
		return inactive("the Lease %s was taken by another controller, such as Argo CD's", name)
	default:
		return inactive("the Lease %s has run out", name)
	}
}

func active(lease *coordinationv1.Lease, now time.Time) bool {
	if !heldByUs(lease) || lease.Spec.RenewTime == nil {
		return false
	}
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	return now.Before(lease.Spec.RenewTime.Add(duration))
}

func isObserverLease(lease *coordinationv1.Lease) bool {
	return strings.HasSuffix("."+lease.Name, "."+observeLease)
}

func heldByUs(lease *coordinationv1.Lease) bool {
	return strings.HasPrefix(holder(lease), appsetstatus.LeaseHolderPrefix)
}

func holder(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }
