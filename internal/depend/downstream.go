package depend

import (
	"bytes"
	"fmt"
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
	// Undecided, unless empty, says which set may be about to claim more.
	Undecided string
}

// Claim is one with the set that makes it.
type Claim struct {
	appsetstatus.Claim
	Claimant string
}

// DownstreamOf takes the sources that the set has read, and the other sets sorted by name.
func DownstreamOf(set *argo.ApplicationSet, sources []appsetstatus.Source, others []*argo.ApplicationSet) Downstream {
	down := Downstream{Claims: map[string]Claim{}}
	for _, other := range others {
		dependencies := Of(other)
		down.Depended = down.Depended || slices.ContainsFunc(dependencies, func(d Dependency) bool { return d.Set == set.Name })
		if slices.Contains(dependencies, Dependency{Set: set.Name}) {
			down.PerCluster = append(down.PerCluster, other)
		}
		down.readClaims(set.Name, sources, other)
	}
	return down
}

// MayClaimFrom goes by the text of the spec, which is all that tells until the claimant has rendered.
func MayClaimFrom(claimant *argo.ApplicationSet, set string) bool {
	return claimant.Name != set && MentionsMoves(claimant) && bytes.Contains(claimant.Spec, []byte(set+"/"))
}

func (d *Downstream) readClaims(name string, sources []appsetstatus.Source, other *argo.ApplicationSet) {
	mentions := MayClaimFrom(other, name)
	undecided := ""
	if mentions {
		undecided = staleness(other, sources)
	}
	for _, claim := range other.Status.Claims {
		switch {
		case claim.Set == "" && mentions:
			undecided = "has an element that fails"
		case claim.Set != name:
		case claim.Name == "":
			undecided = "has more claims than it can list"
		default:
			d.Add(Claim{claim, other.Name})
		}
	}
	if undecided != "" && d.Undecided == "" {
		d.Undecided = fmt.Sprintf("the set %s may take these over, and %s", other.Name, undecided)
	}
}

// Add notes a claim. Of several on one Application, the one that leaves the most of it in place counts.
func (d *Downstream) Add(claim Claim) {
	known, found := d.Claims[claim.Name]
	if keepsName := claim.By == claim.Name; !found || claim.Blocked || keepsName && !known.Blocked {
		d.Claims[claim.Name] = claim
	}
}
