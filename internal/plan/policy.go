package plan

import (
	"fmt"

	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Policy says what may be done to a set's Applications besides creating them.
type Policy string

// Argo CD's policies.
const (
	Sync         Policy = "sync"
	CreateOnly   Policy = "create-only"
	CreateUpdate Policy = "create-update"
	CreateDelete Policy = "create-delete"
)

// ParsePolicy reads a policy; empty is Sync.
func ParsePolicy(name string) (Policy, error) {
	switch policy := Policy(name); policy {
	case "":
		return Sync, nil
	case Sync, CreateOnly, CreateUpdate, CreateDelete:
		return policy, nil
	}
	return CreateOnly, fmt.Errorf("%q is not sync, create-only, create-update or create-delete", name)
}

// For returns the policy of a set in an installation that has p. A set may always ask for less than p allows, and for
// more only if mayOverride is true. A policy that is not known allows the least.
func (p Policy) For(spec *argo.SetSpec, mayOverride bool) Policy {
	if spec.SyncPolicy.ApplicationsSync == "" {
		return p
	}
	own, _ := ParsePolicy(spec.SyncPolicy.ApplicationsSync) // Argo CD's CRD refuses the unknown.
	switch {
	case mayOverride || p == Sync:
		return own
	case own == Sync || own == p:
		return p
	default:
		return CreateOnly
	}
}

// CanUpdate reports whether the policy allows updates.
func (p Policy) CanUpdate() bool { return p == Sync || p == CreateUpdate }

// CanDelete reports whether the policy allows deletions.
func (p Policy) CanDelete() bool { return p == Sync || p == CreateDelete }
