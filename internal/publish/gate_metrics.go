package publish

import (
	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var (
	pausedMetric = describeSetMetric("appsetstatus_paused",
		"1 while the set is paused, whether or not a change waits, else 0.")
	pausedApplicationsMetric = describeSetMetric("appsetstatus_paused_applications",
		"Applications of the set that have a pause of their own.")
	awaitingApprovalMetric = describeSetMetric("appsetstatus_awaiting_approval",
		"Applications of the set whose release waits for an approval.")
)

// gates are what only a person opens.
type gates struct {
	paused                               bool
	pausedApplications, awaitingApproval int
}

func countGates(set *argo.ApplicationSet, status *appsetstatus.Status, paused map[string]bool) (g gates) {
	if observed := status.Comparison != nil; observed {
		return g
	}
	g.paused = appsetstatus.Reasoned(set.Annotations[appsetstatus.AnnotationPaused])+appsetstatus.PauseOf(status.Pauses, "") != ""
	for i := range status.Applications {
		entry := &status.Applications[i]
		// A pause in the template is not written to the Application, and shows only while it holds a change.
		holdsChange := !g.paused && entry.Cause().Reason == appsetstatus.ReasonPaused
		if paused[entry.Name] || holdsChange || appsetstatus.PauseOf(status.Pauses, entry.Name) != "" {
			g.pausedApplications++
		}
		if entry.AwaitsApproval() {
			g.awaitingApproval++
		}
	}
	return g
}
