package publish

import (
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

// The first release stored these texts in place of an entry's deletion, adopted and overdue.
const (
	firstReleased = "no longer generated; about to be deleted"
	firstBlocked  = "no longer generated; see status.heldDeletions"
	firstHeld     = "no longer generated; its deletion needs a confirmation"
	firstAdopted  = "adopted: it existed without an owner, and was overwritten"
	firstOverdue  = "Argo CD has not made the change that was expected; judged as it is"
)

// mayHideAHold are the reasons with which an entry that lacks its typed fields does not say whether it had a hold.
var mayHideAHold = []appsetstatus.Reason{
	appsetstatus.ReasonDeletionHeld, appsetstatus.ReasonRetainedByPolicy, appsetstatus.ReasonUnreadable, appsetstatus.ReasonNotRendered,
	appsetstatus.ReasonPaused, appsetstatus.ReasonWaitingForDependency, appsetstatus.ReasonWaitingForMove, appsetstatus.ReasonInvalidSettings,
}

// migrate returns what an earlier release stored as this one would have stored it.
func migrate(status appsetstatus.Status) appsetstatus.Status {
	isOld := func(entry appsetstatus.Entry) bool { return entry.Deletion != nil && entry.Deletion.Released }
	// Before there were releases, a soak had another digest, beside one of the spec.
	soakIsOld := func(entry appsetstatus.Entry) bool {
		return entry.Rollout != nil && entry.Rollout.Soak != nil && entry.Rollout.Spec != ""
	}
	if status.Controller != nil && !slices.ContainsFunc(status.Applications, isOld) && !slices.ContainsFunc(status.Applications, soakIsOld) {
		return status
	}
	status.Applications = slices.Clone(status.Applications)
	for i := range status.Applications {
		entry := &status.Applications[i]
		if status.Controller == nil && entry.Deletion == nil {
			entry.Deletion = deletionInMessages(entry, status.HeldDeletions)
			entry.Adopted = entry.Adopted || slices.Contains(entry.Warnings, firstAdopted)
			entry.Overdue = entry.Overdue || slices.Contains(entry.Warnings, firstOverdue)
		}
		if soakIsOld(*entry) {
			entry.Rollout = entry.Rollout.DeepCopy()
			entry.Rollout.Soak.Of = ""
		}
		if isOld(*entry) {
			// A deletion that was under way goes on. One that a pause held may never have met a limit.
			paused := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied).Reason == appsetstatus.ReasonPaused
			entry.Deletion = &appsetstatus.Deletion{Confirmed: !paused, Among: entry.Deletion.Among}
		}
	}
	return status
}

// deletionInMessages returns nil for an entry that was generated, or that had no hold.
func deletionInMessages(entry *appsetstatus.Entry, held *appsetstatus.HeldDeletions) *appsetstatus.Deletion {
	applied := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ResourcesApplied)
	blocked := applied.Message == firstBlocked && entry.Origin != "" && held != nil
	generated := appsetstatus.FindCondition(entry.Conditions, appsetstatus.ParametersGenerated).State().IsTrue()
	switch {
	case applied.Message == firstReleased || applied.Reason == appsetstatus.ReasonDeleteFailed:
		return &appsetstatus.Deletion{Released: true}
	case blocked && held.Digest == "", generated && applied.Reason == appsetstatus.ReasonNotRendered:
		return nil
	case blocked || applied.Message == firstHeld:
		return &appsetstatus.Deletion{Hold: appsetstatus.HoldListed}
	case slices.Contains(mayHideAHold, applied.Reason):
		return &appsetstatus.Deletion{Hold: appsetstatus.HoldUnverified}
	}
	return nil
}
