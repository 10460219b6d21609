package depend

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Downstream is what the other sets of a namespace ask of one.
type Downstream struct {
	// Depended says that a set depends on it, and PerCluster has those that do so cluster by cluster.
	Depended   bool
	PerCluster []*argo.ApplicationSet
	// Claims are by the name of the claimed Application.
	Claims map[string]Claim
}

// Claim is one with the set that makes it.
type Claim struct {
	appsetstatus.Claim
	Claimant string
}

// DownstreamOf takes the other sets sorted by name.
func DownstreamOf(set *argo.ApplicationSet, others []*argo.ApplicationSet) Downstream {
	down := Downstream{Claims: map[string]Claim{}}
	for _, other := range others {
		dependencies := Of(other)
		down.Depended = down.Depended || slices.ContainsFunc(dependencies, func(d Dependency) bool { return d.Set == set.Name })
		if slices.Contains(dependencies, Dependency{Set: set.Name}) {
			down.PerCluster = append(down.PerCluster, other)
		}
		for _, claim := range other.Status.Claims {
			if claim.Set == set.Name && claim.Name != "" && other.DeletionTimestamp == nil {
				down.Add(Claim{claim, other.Name})
			}
		}
	}
	return down
}

// Add notes a claim. Of several on one Application, the one that leaves the most of it in place counts.
func (d *Downstream) Add(claim Claim) {
	if known, found := d.Claims[claim.Name]; !found || claim.caution() >= known.caution() {
		d.Claims[claim.Name] = claim
	}
}

func (c Claim) caution() int {
	switch {
	case c.Mismatch != "":
		return 0
	case c.Blocked:
		return 3
	case c.By == c.Name:
		return 2
	default:
		return 1
	}
}
