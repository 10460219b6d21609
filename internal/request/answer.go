package request

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

// maxPauses keeps the status and the record small.
const maxPauses = 100

// Facts are what an answer depends on, besides the earlier requests.
type Facts struct {
	Now time.Time
	// History is empty for a set without releases, and Gates are those that its template has.
	History release.History
	Gates   []string
	// HasApplication reports whether the set has or wants one of that name.
	HasApplication func(name string) bool
	// Confirmed has, by their digest, the lists of held deletions that a plan has just taken for confirmed.
	Confirmed map[string][]string
	// Verified says that an admission policy checks the names of those who ask.
	Verified bool
}

// Answer returns the status of the open request at an index, once those before it have theirs.
func (r Record) Answer(index int, facts Facts) appsetstatus.RequestStatus {
	status := appsetstatus.RequestStatus{Result: appsetstatus.RequestDone, Sequence: 1, Verified: facts.Verified}
	if index > 0 {
		status.Sequence = r[index-1].Status.Sequence + 1
	}
	var refusal error
	if status.Message, refusal = r[:index].answer(&r[index], facts); refusal != nil {
		status.Result, status.Message = appsetstatus.RequestRefused, refusal.Error()
	}
	return status
}

// answer says what a request does after those of the record.
func (r Record) answer(request *appsetstatus.ApplicationSetRequest, facts Facts) (string, error) {
	switch spec := &request.Spec; spec.Action {
	case appsetstatus.ActionRefresh:
		return "Asked for a new reading of the sources", nil
	case appsetstatus.ActionPause, appsetstatus.ActionResume:
		return answerPause(request, r.Pauses(facts.Now), facts)
	case appsetstatus.ActionConfirm:
		names := facts.Confirmed[spec.Deletions]
		if len(names) == 0 {
			return "", errors.New("these are not the deletions that the set holds now")
		}
		return "Confirmed the deletion of " + phrase.Few(names, len(names)), nil
	case appsetstatus.ActionEndRollback:
		if r.Orders().RolledBack == 0 {
			return "", errors.New("the set is not rolled back")
		}
		return "Ended the rollback", nil
	default:
		text, err := answerAboutRelease(spec, r.Orders().RolledBack, facts)
		if spec.Reason != "" {
			text += ": " + redact.Text(spec.Reason)
		}
		return text, err
	}
}

func answerPause(request *appsetstatus.ApplicationSetRequest, pauses []appsetstatus.Pause, facts Facts) (string, error) {
	name, subject := request.Spec.Application, "the set"
	if name != "" {
		subject = "the Application " + name
	}
	earlier := appsetstatus.PauseOf(pauses, name)
	switch resumes := request.Spec.Action == appsetstatus.ActionResume; {
	case resumes && earlier != "":
		return "Resumed " + subject + ", which was paused: " + earlier, nil
	case name != "" && !facts.HasApplication(name):
		return "", fmt.Errorf("the set has no Application %q", name)
	case resumes:
		return "Found no pause of " + subject + " to end", nil
	case name != "" && earlier == "" && len(pauses) >= maxPauses:
		return "", fmt.Errorf("%d Applications are paused already: pause the set instead", maxPauses)
	}
	text := "Paused " + subject + ": " + appsetstatus.PauseOf([]appsetstatus.Pause{pauseOf(request)}, name)
	if earlier != "" {
		text += ". It was already paused: " + earlier
	}
	return text, nil
}

func answerAboutRelease(spec *appsetstatus.RequestSpec, rolledBack int, facts Facts) (string, error) {
	letsOut := spec.Action == appsetstatus.ActionApprove || spec.Action == appsetstatus.ActionPromote
	index := facts.History.Index(spec.Release)
	switch {
	case len(facts.History) == 0:
		return "", errors.New("the set has no releases")
	case letsOut && rolledBack > 0:
		return "", fmt.Errorf("the set is rolled back to release %d, and takes no other until it is resumed", rolledBack)
	case index < 0 && (spec.Release != 0 || spec.Action != appsetstatus.ActionApprove):
		return "", fmt.Errorf("release %d does not exist, or is no longer kept", spec.Release)
	case spec.Action == appsetstatus.ActionApprove:
		return answerApproval(spec.Approvals, index, facts.History)
	case spec.Action == appsetstatus.ActionPromote:
		return "Promoted " + describe(facts.History[index]), nil
	case spec.Action == appsetstatus.ActionRollBack:
		return "Rolled back to " + describe(facts.History[index]), nil
	case !slices.Contains(facts.Gates, spec.Gate):
		return "", fmt.Errorf("no Application has the gate %q; the set has: %s", spec.Gate, cmp.Or(strings.Join(facts.Gates, ", "), "none"))
	case spec.Action == appsetstatus.ActionPass:
		return "Passed the gate " + spec.Gate + " on " + describe(facts.History[index]), nil
	}
	return "Failed the gate " + spec.Gate + " on " + describe(facts.History[index]), nil
}

// answerApproval names the release at an index or, without one, the first that has all that is approved.
func answerApproval(ids []string, index int, history release.History) (string, error) {
	if len(ids) == 0 {
		return "", errors.New("the request names no Application")
	}
	sought, names, first := map[string]bool{}, []string{}, 0
	for _, id := range ids {
		sought[id] = true
	}
	for i := 0; i < len(history) && len(sought) > 0; i++ {
		for name := range history[i].Versions {
			if v := history[i].Fresh(name); v != nil && sought[v.ApprovalID(name)] {
				delete(sought, v.ApprovalID(name))
				names, first = append(names, name), i
			}
		}
	}
	if len(sought) > 0 {
		return "", fmt.Errorf("no release that is kept has the id %q", slices.Min(slices.Collect(maps.Keys(sought))))
	}
	slices.Sort(names)
	return "Approved " + describe(history[max(index, first)]) + " for " + phrase.Few(names, len(names)), nil
}

// describe names the commit, which the record must keep after the release is gone.
func describe(r *release.Release) string {
	if len(r.Heads) == 0 {
		return fmt.Sprint("release ", r.Number)
	}
	return fmt.Sprintf("release %d at %s", r.Number, appsetstatus.ShortRevision(r.Heads[0].Revision))
}
