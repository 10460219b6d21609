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
//
// A set claims an Application of another whose name, destination and project it generates, or that moved-from names.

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

// findPredecessors notes what each step takes over from, and fails the steps that cannot.
func (d *draft) findPredecessors() {
	renamed := d.revertedRenames()
	claimedBefore := map[string]bool{}
	for _, claim := range d.Previous.Claims {
		claimedBefore[claim.By] = true
	}
	for i := range d.Wanted {
		step := &d.Wanted[i]
		set, name, err := Predecessor(step.Rendered)
		if later := renamed[step.Name]; later != "" {
			set, name = "", later
		}
		set = cmp.Or(set, d.Set.Name)
		step.Moved = err != nil || name != ""
		step.Overwrites = step.Overwrites && !step.Moved && !claimedBefore[step.Name]
		live := d.Live[step.Name]
		switch {
		case err != nil:
			step.hold(appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, err.Error()))
			d.claimsHidden = true
		case live != nil && argo.OwnerName(live) != "" && !d.Set.Owns(live):
			d.claimSameName(step, live, name == step.Name && set == argo.OwnerName(live))
		case name != "" && name != step.Name:
			d.claimOtherName(step, set, name)
		}
	}
}

// revertedRenames returns the unwanted Applications of the set by the name that they moved from, if that is to be created.
func (d *draft) revertedRenames() map[string]string {
	renamed := map[string]string{}
	for _, step := range d.Deletions() {
		if set, name, _ := Predecessor(step.Live); name != "" && cmp.Or(set, d.Set.Name) == d.Set.Name && d.Live[name] == nil {
			renamed[name] = cmp.Or(renamed[name], step.Name)
		}
	}
	return renamed
}

// claimSameName leaves the step OwnedByOther, unless the owner is named or may be about to let go.
func (d *draft) claimSameName(step *Step, live *argo.Application, named bool) {
	owner := argo.OwnerName(live)
	if live.DeletionTimestamp != nil {
		if step.Valid() {
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonPending, "is created once the set "+owner+" has deleted the Application of this name"))
		}
		return
	}
	step.claim = &appsetstatus.Claim{Set: owner, Name: step.Name, By: step.Name, Blocked: true}
	if !step.Valid() || live.Unreadable != "" {
		return
	}
	mismatch := d.mismatch(live, step.Placement)
	if named && mismatch != "" && live.Placement().Project != step.Placement.Project {
		step.hold(otherProject(step.Name))
		return
	}
	if !named && mismatch != "" {
		step.claim.Mismatch = mismatch
		return
	}
	step.claim.Blocked = d.holdOf(step).Status != ""
	known := appsetstatus.FindCondition(d.Previous.entry(step.Name).Conditions, appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonOwnedByOther
	if d.Search != nil && d.Search.Unreadable {
		d.lookAgainSoon()
	}
	if named || d.Search != nil && (d.Search.Unapplied[owner] || (d.Search.Lagging[owner] || d.Search.Unreadable) && !known) {
		d.awaitPredecessor(step, fmt.Sprintf("takes over from the set %s once that no longer generates it", owner))
	}
}

func (d *draft) mismatch(live *argo.Application, wanted argo.Placement) appsetstatus.Mismatch {
	placement := live.Placement()
	from, to := placement.Destination, wanted.Destination
	switch {
	case from.Namespace != to.Namespace || d.Destinations.Resolve(from).Server != d.Destinations.Resolve(to).Server:
		return appsetstatus.MismatchDestination
	case placement.Project != wanted.Project:
		return appsetstatus.MismatchProject
	}
	return ""
}

func otherProject(name string) appsetstatus.State {
	return appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, fmt.Sprintf(
		"%s: the Application %s is in another project, and a move stays within one", appsetstatus.AnnotationMovedFrom, name))
}

// claimOtherName leaves the create as it is, so that the rollout decides on it before the predecessor goes.
func (d *draft) claimOtherName(step *Step, set, name string) {
	var fault appsetstatus.State
	switch predecessor := d.Live[name]; {
	case predecessor == nil:
	case argo.OwnerName(predecessor) != set:
		fault = appsetstatus.Failed(appsetstatus.ReasonInvalidSettings, fmt.Sprintf(
			"%s: the Application %s does not belong to the set %s; name its set, or delete it without its resources",
			appsetstatus.AnnotationMovedFrom, name, set))
	case predecessor.Placement().Project != step.Placement.Project:
		fault = otherProject(name)
	}
	step.claim = &appsetstatus.Claim{Set: set, Name: name, By: step.Name, Blocked: !step.Valid() || fault.IsFalse()}
	if step.Valid() && step.Live == nil && fault.IsFalse() {
		step.hold(fault)
	}
}

// makeClaims tells of the predecessors, and holds back each create until its predecessor is gone.
func (d *draft) makeClaims() {
	d.Claims = maps.Collect(maps.All(d.Claims))
	// A claim stands after it has been served, since a revert may bring the predecessor back unnoticed.
	var served []appsetstatus.Claim
	for i := range d.Wanted {
		step := &d.Wanted[i]
		if step.claim == nil {
			continue
		}
		claim, own := *step.claim, step.claim.Set == d.Set.Name
		renames := claim.Name != claim.By
		if renames && (d.holdOf(step).Status != "" || step.Live == nil && step.Action != Create) {
			claim.Blocked = true
		}
		if d.Live[claim.Name] == nil {
			if !own {
				served = append(served, claim)
			}
			continue
		}
		d.AwaitsPredecessor = true
		if renames && step.Action == Create {
			d.awaitPredecessor(step, fmt.Sprintf("takes over from %s once the set %s no longer generates it, and may delete it", claim.Name, claim.Set))
		}
		if own {
			d.Claims.Add(depend.Claim{Claim: claim, Claimant: claim.Set})
		} else {
			d.OwnClaims = append(d.OwnClaims, claim)
		}
	}
	if d.incomplete || d.claimsHidden {
		d.keepClaims(served)
	}
	slices.SortFunc(served, claimOrder)
	room := max(0, maxClaims-len(d.OwnClaims))
	d.OwnClaims = limitClaims(append(d.OwnClaims, served[:min(room, len(served))]...))
}

// awaitPredecessor lets the set be ready while the parent has yet to apply the other, which may be in a later wave.
func (d *draft) awaitPredecessor(step *Step, message string) {
	reason := appsetstatus.ReasonWaitingForDependency
	if owner := step.claim.Set; d.Search != nil && (d.Search.Unapplied[owner] || d.Search.Lagging[owner]) {
		if d.lookAgainSoon(); d.Search.Unapplied[owner] {
			reason = appsetstatus.ReasonWaitingForMove
		}
	}
	step.Operation = nil
	step.hold(appsetstatus.Waiting(reason, message))
}

// keepClaims blocks those of the last status that a failure may now hide.
func (d *draft) keepClaims(served []appsetstatus.Claim) {
	made := map[string]bool{}
	for _, claim := range slices.Concat(d.OwnClaims, served) {
		made[claim.Name] = true
	}
	for _, claim := range d.Previous.Claims {
		if claim.Set != "" && (claim.Name == "" || !made[claim.Name]) {
			claim.Blocked = true
			d.OwnClaims = append(d.OwnClaims, claim)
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
func (d *draft) handOver() {
	for i := range d.Unwanted {
		step := &d.Unwanted[i]
		claim, claimed := d.Claims[step.Name]
		if !claimed || claim.Mismatch != "" {
			claim, claimed = d.revertedClaim(step)
		}
		sameName := claim.By == step.Name
		if !claimed || step.Live.Unreadable != "" || !sameName && !d.Policy.CanDelete() {
			continue
		}
		d.foundMoves = d.foundMoves || !d.Previous.HandedOver[step.Name]
		d.HandedOver = append(d.HandedOver, step.Name)
		successor := claim.Claimant + "/" + claim.By
		switch {
		case d.incomplete:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is handed over to "+successor+" once no element fails"))
		case claim.Blocked:
			step.hold(appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is kept for "+successor+", which cannot take over yet"))
		default:
			step.Record(appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonWaitingForDependency, "is being handed over to "+successor))
			if step.Action = Abandon; sameName {
				step.Action = Disown
			}
			d.holdFailedWrite(step)
		}
	}
}

// revertedClaim stands for the Application that the step's moved from, if that exists again and so has the workloads.
func (d *draft) revertedClaim(step *Step) (claim depend.Claim, exists bool) {
	set, name, _ := Predecessor(step.Live)
	set = cmp.Or(set, d.Set.Name)
	back := d.Live[name]
	if back == nil || name == step.Name || back.DeletionTimestamp != nil || argo.OwnerName(back) != set {
		return claim, false
	}
	_, unwanted := slices.BinarySearchFunc(d.Unwanted, name, func(other Step, name string) int { return strings.Compare(other.Name, name) })
	return depend.Claim{Claim: appsetstatus.Claim{Name: step.Name, By: name}, Claimant: set}, !unwanted
}
