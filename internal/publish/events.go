package publish

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/apply"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

// announce emits one Event for each cause that appeared, changed or ended since the last time.
func (p *Publisher) announce(ctx context.Context) {
	before, now := p.announced, p.previous.Status
	p.announced = now
	p.announced.Applications = nil

	for _, failure := range now.Failures {
		// More Applications failing by the same cause is no news; the same ones failing differently is.
		at := slices.IndexFunc(before.Failures, failure.SameCause)
		reworded := at >= 0 && before.Failures[at].Message != failure.Message && slices.Equal(before.Failures[at].Examples, failure.Examples)
		if at < 0 || reworded {
			p.warn(failure.Reason, failure.String())
		}
	}
	for _, failure := range before.Failures {
		// A cause may have dropped off the list without ending. Failed entries come first.
		if !slices.ContainsFunc(now.Applications[:now.Summary.Failed], func(entry appsetstatus.Entry) bool {
			return entry.Cause().Type == string(failure.Stage) && entry.Cause().Reason == failure.Reason
		}) {
			p.recovered(string(failure.Stage) + " " + string(failure.Reason))
		}
	}
	if was, is := faultOfSet(before), faultOfSet(now); is != was && is.IsFalse() {
		p.warn(is.Reason, is.Message)
	} else if is != was {
		p.recovered(string(was.Reason))
	}
	if was, is := before.HeldDeletions, now.HeldDeletions; is != nil && (was == nil || was.Message != is.Message) {
		p.warn(appsetstatus.ReasonDeletionHeld, fmt.Sprintf("Not deleting %s: %s", phrase.Few(is.Examples, is.Count), is.Message))
	}
	if slices.Contains(now.Warnings, WarningCRDReset) && !slices.Contains(before.Warnings, WarningCRDReset) {
		p.warn("CRDReset", WarningCRDReset)
		log.FromContext(ctx).Info("Note: " + WarningCRDReset)
	}
}

// faultOfSet returns the failure of a hook or a setting that no entry shows, or the zero State.
func faultOfSet(status appsetstatus.Status) appsetstatus.State {
	ready := appsetstatus.FindCondition(status.Conditions, appsetstatus.Ready).State()
	ofSet := ready.Reason == appsetstatus.ReasonHookFailed || ready.Reason == appsetstatus.ReasonInvalidSettings
	if ofSet && !slices.ContainsFunc(status.Failures, func(f appsetstatus.Failure) bool { return f.Reason == ready.Reason }) {
		return ready
	}
	return appsetstatus.State{}
}

func (p *Publisher) warn(reason appsetstatus.Reason, message string) {
	p.Events.Event(p.set, corev1.EventTypeWarning, string(reason), message)
}

func (p *Publisher) recovered(cause string) {
	p.Events.Event(p.set, corev1.EventTypeNormal, "Recovered", cause+" no longer occurs")
}

// AnnounceWrites emits one Event for each kind of write in a batch, and leaves a line in the log for each deletion. The
// status that follows them is urgent.
func (p *Publisher) AnnounceWrites(ctx context.Context, results []apply.Result) {
	done := map[plan.Action][]string{}
	for _, result := range results {
		if result.Succeeded {
			done[result.Step.Action] = append(done[result.Step.Action], result.Step.Name)
		}
	}
	verbs := [...]string{plan.Create: "Created", plan.Update: "Updated", plan.Delete: "Deleted", plan.Disown: "Disowned", plan.Abandon: "Replaced"}
	for action, verb := range verbs {
		names := done[plan.Action(action)]
		if verb == "" || len(names) == 0 {
			continue
		}
		p.urgent = true
		p.Events.Event(p.set, corev1.EventTypeNormal, verb, verb+" "+phrase.Few(names, len(names)))
		if !plan.Action(action).Removes() {
			names = []string{phrase.Few(names, len(names))}
		}
		for _, name := range names {
			log.FromContext(ctx).Info(verb, "applications", name, "dryRun", p.DryRun)
		}
	}
}

// AnnounceFailure tells of a failed write for a set that is being deleted, and so gets no status.
func (p *Publisher) AnnounceFailure(result apply.Result) {
	p.warn(result.Failure.Reason, result.Step.Name+": "+result.Failure.Message)
}

// AnnounceUnreadable tells of a set that cannot be decoded, and so gets no status either.
func (p *Publisher) AnnounceUnreadable(ctx context.Context) {
	message := "The set cannot be read, and is left alone: " + p.set.Unreadable
	p.warn(appsetstatus.ReasonUnreadable, message)
	log.FromContext(ctx).Info(message)
}
