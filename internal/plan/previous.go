package plan

import (
	"cmp"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// Previous is what the controller knows of a set's past.
type Previous struct {
	// Entries are those of the last status, by name.
	Entries map[string]*appsetstatus.Entry
	Held    *appsetstatus.HeldDeletions
	// SameGeneration says that the last status was of this generation of the set.
	SameGeneration bool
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
		SameGeneration: status.ObservedGeneration == generation,
	}
}

var noEntry = &appsetstatus.Entry{}

// entry returns an empty entry for a name that had none.
func (p Previous) entry(name string) *appsetstatus.Entry { return cmp.Or(p.Entries[name], noEntry) }

// deletion returns where an Application stands that no row generates now. Missing evidence holds it.
func (p Previous) deletion(name string) appsetstatus.Deletion {
	switch entry := p.Entries[name]; {
	case p.Created[name]:
		return appsetstatus.Deletion{}
	case entry == nil || p.Doubted:
		return appsetstatus.Deletion{Hold: appsetstatus.HoldUnverified}
	case entry.Deletion != nil:
		return *entry.Deletion
	case appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonUnreadable:
		return appsetstatus.Deletion{Hold: appsetstatus.HoldUnverified}
	default:
		return appsetstatus.Deletion{}
	}
}

func (p Previous) adopted(name string) bool { return p.entry(name).Adopted && p.SameGeneration }

func (p Previous) overdue(name string) bool { return p.entry(name).Overdue && p.SameGeneration }
