package publish

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
)

const (
	// maxOwners bounds the series of a set, whose template chooses the owners.
	maxOwners = 50
	// otherOwners is no valid value of a label.
	otherOwners = "(other)"
)

var ownerMetric = describeSetMetric("appsetstatus_owner_applications",
	"Entries of the set that have an owner, by owner and by state: failed, progressing or ready.", "owner", "state")

type ownerState struct{ owner, state string }

// countOwners names the owners of the first entries, and so those that have a failure before the others.
func countOwners(entries []appsetstatus.Entry) map[ownerState]int {
	states := map[metav1.ConditionStatus]string{metav1.ConditionFalse: "failed", metav1.ConditionUnknown: "progressing", metav1.ConditionTrue: "ready"}
	named, counts := map[string]bool{}, map[ownerState]int{}
	for i := range entries {
		owner := entries[i].Owner
		switch {
		case owner == "":
			continue
		case named[owner]:
		case len(named) < maxOwners:
			named[owner] = true
		default:
			owner = otherOwners
		}
		counts[ownerState{owner, states[entries[i].Cause().Status]}]++
	}
	return counts
}
