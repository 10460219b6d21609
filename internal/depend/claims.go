package depend

import (
	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

// Claims are by the name of the claimed Application.
type Claims map[string]Claim

// Claim is one with the set that makes it.
type Claim struct {
	appsetstatus.Claim
	Claimant string
}

// ClaimsOn returns those that other sets make on the Applications of one.
func ClaimsOn(set *argo.ApplicationSet, others []*argo.ApplicationSet) Claims {
	claims := Claims{}
	for _, other := range others {
		for _, claim := range other.Status.Claims {
			if claim.Set == set.Name && claim.Name != "" {
				claims.Add(Claim{claim, other.Name})
			}
		}
	}
	return claims
}

// Add notes a claim. Of several on one Application, the one that leaves the most of it in place counts.
func (c Claims) Add(claim Claim) {
	if known, found := c[claim.Name]; !found || claim.caution() >= known.caution() {
		c[claim.Name] = claim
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
