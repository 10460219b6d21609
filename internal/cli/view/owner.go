package view

import (
	"fmt"
	"slices"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// verdictMessage is the message of a set's verdict. Under an owner it counts failures instead of quoting those of others.
func (o Options) verdictMessage(set *setclient.Set) string {
	_, message := set.Verdict()
	ready := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.Ready)
	quotesEntries := message == ready.Message && slices.ContainsFunc(set.Status.Failures, func(f appsetstatus.Failure) bool { return f.Reason == ready.Reason })
	if o.Owner == "" || !quotesEntries {
		return message
	}
	own := 0
	for _, entry := range set.Status.Applications {
		if entry.Cause().State().IsFalse() {
			own++
		}
	}
	return fmt.Sprintf("%d of %s failed, %d of them owned by %s", set.Status.Summary.Failed, Count(set.Status.Summary.Total, "Application"), own, o.Owner)
}
