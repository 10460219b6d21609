package readiness

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
)

const (
	awaitingComparison = "not yet compared with the current spec"
	awaitingRevision   = "not yet compared since the revision changed"
	syncing            = "syncing"
)

var (
	// progress matches what a running sync says while nothing is wrong. It changes with each resource.
	progress = regexp.MustCompile(`^($|waiting for (healthy state|completion|deletion) of |one or more tasks are running|Retrying operation)`)
	// attempts matches what Argo CD adds to one error from one attempt to the next.
	attempts = regexp.MustCompile(`\. Retrying attempt #\d+ at \d+:\d\d ?[AP]M\.?| \(retried \d+ times\)\.?|Manifest generation error \(cached\): `)
)

// syncingMessage says what holds up a running sync, if anything does. During a retry the operation no longer has its
// error, but one of the comparison is still among the conditions. It is worded as the operation words it.
func syncingMessage(app *argo.Application) string {
	if message := app.Status.OperationState.Message; !progress.MatchString(message) {
		return syncing + ": " + quote(message)
	}
	if condition := findCondition(app, failsComparison); condition != nil {
		return syncing + ": " + condition.Type + ": " + quote(condition.Message)
	}
	return syncing
}

// syncFailure names the first hook or resource that failed, which the operation's own message does not.
func syncFailure(sync *argo.OperationState) string {
	if sync.SyncResult == nil || sync.SyncResult.Resources.Failed == "" {
		return sync.Message
	}
	resources := sync.SyncResult.Resources
	return resources.Failed + ": " + cmp.Or(resources.FailedMessage, sync.Message)
}

func degradedMessage(status *argo.ApplicationStatus) string {
	if name := status.Resources.Degraded; name != "" {
		return strings.TrimSuffix(name+": "+quote(status.Resources.DegradedMessage), ": ")
	}
	return quote(status.Health.Message)
}

// quote cleans a message of Argo CD. Thousands may fail at once, so one that no pattern can match is spared them.
func quote(message string) string {
	message = redact.Text(message)
	if strings.ContainsAny(message, "0123456789(") {
		message = redact.Stable(attempts.ReplaceAllString(message, ""))
	}
	return message
}
