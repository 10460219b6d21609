package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/depend"
)

// An Application moves in three steps, each taken by the set that owns what is written. The new set claims it. The old
// one, once it no longer generates it, disowns it or, for a new name, deletes it without its workloads. Only then does
// the new set adopt it or create the successor, so that two Applications never fight over one workload.

// maxClaims keeps a status small. The rest are made as these are served.
const maxClaims = 500

// Predecessor returns the set and the name in an Application's annotation moved-from. Either may be empty.
func Predecessor(app *argo.Application) (set, name string, err error) {
	if app == nil || app.Annotations[appsetstatus.AnnotationMovedFrom] == "" {
		return "", "", nil
	}
	text := app.Annotations[appsetstatus.AnnotationMovedFrom]
	parts := strings.Split(text, "/")
	if len(parts) > 2 || slices.ContainsFunc(parts, func(part string) bool { return len(validation.IsDNS1123Subdomain(part)) > 0 }) {
		return "", "", fmt.Errorf("metadata.annotations: %s is %q, which is not NAME or SET/NAME", appsetstatus.AnnotationMovedFrom, text)
	}
	if len(parts) == 2 {
		return parts[0], parts[1], nil
	}
	return "", text, nil
}

func (p *planner) makeClaims() {
	p.Downstream.Claims = maps.Clone(p.Downstream.Claims)
	if p.Downstream.Claims == nil {
		p.Downstream.Claims = map[string]depend.Claim{}
	}
	claimsHidden := p.incomplete && depend.MentionsMoves(p.Set)
	// A claim stands after it has been served, since a revert may bring the predecessor back unnoticed.
	var served []appsetstatus.Claim
	for i := range p.Wanted {
		step := &p.Wanted[i]
		set, name, err := Predecessor(step.Rendered)
		set = cmp.Or(set, p.Set.Name)
		step.Moved = err != nil || name != ""
		switch {
		case err != nil:
			step.hold(appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, err.Error()))
			claimsHidden = true
		case name == "":
		case p.Live[name] != nil:
			p.claim(step, step.Valid(), set, name)
		case set != p.Set.Name && name != step.Name:
			served = append(served, appsetstatus.Claim{Set: set, Name: name, By: step.Name})
		}
	}
	if p.incomplete || claimsHidden {
		p.keepClaims(served)
	}
	slices.SortFunc(served, claimOrder)
	room := max(0, maxClaims-len(p.Claims))
	p.Claims = limitClaims(append(p.Claims, served[:min(room, len(served))]...))
	if claimsHidden {
		p.Claims = append(p.Claims, appsetstatus.Claim{Blocked: true})
	}
}

func (p *planner) claim(step *Step, valid bool, set, name string) {
	predecessor, sameName := p.Live[name], name == step.Name
	if sameName && step.Live != nil {
		return
	}
	p.AwaitsPredecessor = true
	state := appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency,
		fmt.Sprintf("takes over from %s once the set %s no longer generates it, and may delete it", name, set))
	if sameName {
		state.Message = fmt.Sprintf("takes over from the set %s once that no longer generates it", set)
	}
	placement, _ := predecessor.Placement()
	switch {
	case argo.OwnerName(predecessor) != set && sameName:
		return
	case argo.OwnerName(predecessor) != set:
		state = appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, fmt.Sprintf(
			"%s: the Application %s does not belong to the set %s; name its set, or delete it without its resources",
			appsetstatus.AnnotationMovedFrom, name, set))
	case placement.Project != step.Placement.Project:
		state = appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, fmt.Sprintf(
			"%s: the Application %s is in another project, and a move stays within one", appsetstatus.AnnotationMovedFrom, name))
	}
	if valid && step.Live == nil {
		step.hold(state)
	}
	claim := appsetstatus.Claim{Set: set, Name: name, By: step.Name, Blocked: !valid || state.IsFalse() || p.holdOf(step).Status != ""}
	if set == p.Set.Name {
		p.Downstream.Add(depend.Claim{Claim: claim, Claimant: set})
	} else {
		p.Claims = append(p.Claims, claim)
	}
}

// keepClaims blocks those of the last status that a failure may now hide.
func (p *planner) keepClaims(served []appsetstatus.Claim) {
	made := map[string]bool{}
	for _, claim := range slices.Concat(p.Claims, served) {
		made[claim.Name] = true
	}
	for _, claim := range p.Set.Status.Claims {
		if claim.Set != "" && (claim.Name == "" || !made[claim.Name]) {
			claim.Blocked = true
			p.Claims = append(p.Claims, claim)
		}
	}
}

// limitClaims leaves one without a name for each set whose claims were cut.
func limitClaims(claims []appsetstatus.Claim) []appsetstatus.Claim {
	slices.SortFunc(claims, claimOrder)
	for i := maxClaims; i < len(claims); i++ {
		claims[i] = appsetstatus.Claim{Set: claims[i].Set, Blocked: true}
	}
	slices.SortFunc(claims, claimOrder)
	return slices.Compact(claims)
}

func claimOrder(a, b appsetstatus.Claim) int {
	return cmp.Or(strings.Compare(a.Set, b.Set), strings.Compare(a.Name, b.Name), strings.Compare(a.By, b.By))
}

// handOver takes the claimed Applications off the list of deletions. Their workloads stay, so they need no confirmation.
func (p *planner) handOver() {
	for i := range p.Unwanted {
		step := &p.Unwanted[i]
		claim, claimed := p.Downstream.Claims[step.Name]
		sameName := claim.By == step.Name
		if !claimed || step.Live.Unreadable != "" || !sameName && !p.Policy.CanDelete() {
			continue
		}
		successor := claim.Claimant + "/" + claim.By
		switch {
		case p.incomplete:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is handed over to "+successor+" once no element fails"))
		case claim.Blocked:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is kept for "+successor+", which cannot take over yet"))
		default:
			step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is being handed over to "+successor))
			if step.Action = Abandon; sameName {
				step.Action = Disown
			}
			p.holdFailedWrite(step)
		}
	}
}
