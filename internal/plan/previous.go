package plan

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// Previous is what the controller knows of a set's past.
type Previous struct {
	// Entries are those of the last status, by name.
	Entries map[string]*appsetstatus.Entry
	Held    *appsetstatus.HeldDeletions
	// SameGeneration says that the last status was of this generation of the set.
	SameGeneration bool
	// Typed says that the last status was stored with every field.
	Typed bool
	// Doubted says that the entries do not prove that this controller generated their Applications.
	Doubted bool
	// Created has the Applications that the controller set out to create since the last status.
	Created map[string]bool
	// HandedOver and SuccessorWaits are those of the last plan.
	HandedOver     map[string]bool
	SuccessorWaits map[string]SuccessorWait
	Claims         []appsetstatus.Claim
	LastDeletions  []appsetstatus.DeletionCount
}

// Recall indexes the last status of a set that is now at the given generation.
func Recall(status *appsetstatus.Status, generation int64) Previous {
	previous := RecallNone(status, generation)
	previous.Entries = make(map[string]*appsetstatus.Entry, len(status.Applications))
	for i := range status.Applications {
		previous.Entries[status.Applications[i].Name] = &status.Applications[i]
	}
	return previous
}

// RecallNone is Recall without any of the entries.
func RecallNone(status *appsetstatus.Status, generation int64) Previous {
	return Previous{
		Entries: map[string]*appsetstatus.Entry{}, Held: status.HeldDeletions, Claims: status.Claims, LastDeletions: status.LastDeletions,
		SameGeneration: status.ObservedGeneration == generation, Typed: status.Controller != nil,
	}
}

var noEntry = &appsetstatus.Entry{}

// entry returns an empty entry for a name that had none.
func (p Previous) entry(name string) *appsetstatus.Entry {
	if entry := p.Entries[name]; entry != nil {
		return entry
	}
	return noEntry
}

// deletion returns where an Application stands that no row generates now. Missing evidence holds it.
func (p Previous) deletion(name string) appsetstatus.Deletion {
	switch entry := p.Entries[name]; {
	case p.Created[name]:
		return appsetstatus.Deletion{}
	case entry == nil || p.Doubted:
		return appsetstatus.Deletion{Hold: appsetstatus.HoldUnverified}
	case entry.Deletion != nil:
		return *entry.Deletion
	default:
		return p.untypedDeletion(entry)
	}
}

// The first release stored no typed fields, and its CRDs prune them. These texts then stand in, so they must not change.
const (
	messageReleased = "no longer generated; about to be deleted"
	messageBlocked  = "no longer generated; see status.heldDeletions"
	messageHeld     = "no longer generated; its deletion needs a confirmation"
	warningAdopted  = "adopted: it existed without an owner, and was overwritten"
	warningOverdue  = "Argo CD has not made the change that was expected; judged as it is"
)

// silentOnHolds are the reasons that, like a generator's failure, leave an entry no room to say whether it had a hold.
var silentOnHolds = []appsetstatus.Reason{appsetstatus.ReasonRetainedByPolicy, appsetstatus.ReasonUnreadable}

// ofControls are the reasons that an Application may have whether it is generated or being handed over.
var ofControls = []appsetstatus.Reason{
	appsetstatus.ReasonPaused, appsetstatus.ReasonWaitingForDependency, appsetstatus.ReasonWaitingForMove, appsetstatus.ReasonInvalidSettings,
}

// untypedDeletion reads an entry that was either generated or stored without its typed fields.
func (p Previous) untypedDeletion(entry *appsetstatus.Entry) appsetstatus.Deletion {
	applied := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied)
	generatorFailed := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ParametersGenerated).State().IsFalse()
	blocked := applied.Message == messageBlocked && entry.Origin != "" && p.Held != nil
	mayBeHandedOver := !p.Typed && slices.Contains(ofControls, applied.Reason)
	switch {
	case applied.Message == messageReleased || applied.Reason == appsetstatus.ReasonDeleteFailed:
		return appsetstatus.Deletion{}
	case blocked && p.Held.Digest == "":
		return appsetstatus.Deletion{}
	case blocked || applied.Message == messageHeld:
		return appsetstatus.Deletion{Hold: appsetstatus.HoldListed}
	case applied.Reason == appsetstatus.ReasonDeletionHeld || generatorFailed || mayBeHandedOver || slices.Contains(silentOnHolds, applied.Reason):
		return appsetstatus.Deletion{Hold: appsetstatus.HoldUnverified}
	default:
		return appsetstatus.Deletion{}
	}
}

func (p Previous) adopted(name string) bool {
	entry := p.entry(name)
	adopted := entry.Adopted || slices.Contains(entry.Warnings, warningAdopted)
	return adopted && p.SameGeneration
}

func (p Previous) overdue(name string) bool {
	entry := p.entry(name)
	overdue := entry.Overdue || slices.Contains(entry.Warnings, warningOverdue)
	return overdue && p.SameGeneration
}
