// Package request answers what people and checks ask of a set's releases, and says what then holds. It does no I/O.
package request

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/phrase"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// kept is how many requests the record has, besides those that still have an effect.
const kept = 100

// Record has the requests of a set in the order of their answers, and then the open ones, oldest first.
type Record []appsetstatus.ApplicationSetRequest

// NewRecord sorts requests.
func NewRecord(requests []appsetstatus.ApplicationSetRequest) Record {
	place := func(r appsetstatus.ApplicationSetRequest) uint { return uint(r.Status.Sequence - 1) } //nolint:gosec // Zero is to wrap around.
	return slices.SortedFunc(slices.Values(requests), func(a, b appsetstatus.ApplicationSetRequest) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
}

// Orders returns what the requests that were done ask of the releases. A rollback voids the approvals and the promotion
// before it, which were of what it takes back.
func (r Record) Orders(history release.History) (orders rollout.Orders) {
	for i := range r {
		spec := &r[i].Spec
		switch {
		case r[i].Status.Result != appsetstatus.RequestDone:
		case spec.Action == appsetstatus.ActionApprove && len(history) > 0 && spec.Release >= history[0].Number:
			orders.Grants = append(orders.Grants, appsetstatus.Grant{Releases: slices.Sorted(maps.Values(spec.Approvals)), By: spec.By, At: r[i].CreationTimestamp})
		case spec.Action == appsetstatus.ActionPass, spec.Action == appsetstatus.ActionFail:
			gate := appsetstatus.Gate{Name: spec.Gate, Verdict: appsetstatus.GateFailed, Message: redact.Text(spec.Reason), URL: redact.URL(spec.URL)}
			if spec.Action == appsetstatus.ActionPass {
				gate = appsetstatus.Gate{Name: spec.Gate, Verdict: appsetstatus.GatePassed}
			}
			orders.Verdicts = append(orders.Verdicts, rollout.Verdict{Gate: gate, Release: spec.Release})
		case spec.Action == appsetstatus.ActionPromote:
			orders.Promoted = spec.Release
		case spec.Action == appsetstatus.ActionRollBack:
			orders = rollout.Orders{Verdicts: orders.Verdicts, RolledBack: spec.Release, RollbackCause: cause(spec)}
		case spec.Action == appsetstatus.ActionResume:
			orders.RolledBack, orders.RollbackCause = 0, ""
		}
	}
	return orders
}

func cause(spec *appsetstatus.RequestSpec) string {
	text := cmp.Or(redact.Text(spec.Reason), "no reason was given")
	if spec.By != "" {
		text += " (" + spec.By + ")"
	}
	return text
}

// Answer returns the status of the open request at an index, once those before it have theirs. The history is empty
// for a set without releases. Gates are those that the template has.
func (r Record) Answer(index int, history release.History, gates []string) appsetstatus.RequestStatus {
	status := appsetstatus.RequestStatus{Result: appsetstatus.RequestRefused, Sequence: 1}
	if index > 0 {
		status.Sequence = r[index-1].Status.Sequence + 1
	}
	spec := &r[index].Spec
	if status.Message = refusal(spec, r[:index].Orders(history), history, gates); status.Message == "" {
		status.Result, status.Message = appsetstatus.RequestDone, describe(spec, history)
	}
	return status
}

func refusal(spec *appsetstatus.RequestSpec, orders rollout.Orders, history release.History, gates []string) string {
	isVerdict := spec.Action == appsetstatus.ActionPass || spec.Action == appsetstatus.ActionFail
	switch {
	case spec.Action == appsetstatus.ActionResume && orders.RolledBack == 0:
		return "the set is not rolled back"
	case spec.Action == appsetstatus.ActionResume:
		return ""
	case len(history) == 0:
		return "the set has no releases"
	case history.Index(spec.Release) < 0:
		return fmt.Sprintf("release %d does not exist, or is no longer kept", spec.Release)
	case isVerdict && !slices.Contains(gates, spec.Gate):
		return fmt.Sprintf("no Application has the gate %q; the set has: %s", spec.Gate, cmp.Or(strings.Join(gates, ", "), "none"))
	case orders.RolledBack > 0 && (spec.Action == appsetstatus.ActionApprove || spec.Action == appsetstatus.ActionPromote):
		return fmt.Sprintf("the set is rolled back to release %d, and takes no other until it is resumed", orders.RolledBack)
	case spec.Action == appsetstatus.ActionApprove && len(spec.Approvals) == 0:
		return "the request names no Application"
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Approvals)) {
		has := func(r *release.Release) bool {
			return r.Fresh(name) != nil && r.Fresh(name).ApprovalID(name) == spec.Approvals[name]
		}
		if !slices.ContainsFunc(history, has) {
			return fmt.Sprintf("no release that is kept has what was shown for %s", name)
		}
	}
	return ""
}

// describe names the commit, which the record must keep after the release is gone.
func describe(spec *appsetstatus.RequestSpec, history release.History) string {
	if spec.Action == appsetstatus.ActionResume {
		return "Ended the rollback"
	}
	what := fmt.Sprint("release ", spec.Release)
	if heads := history[history.Index(spec.Release)].Heads; len(heads) > 0 {
		what += " at " + appsetstatus.ShortRevision(heads[0].Revision)
	}
	text := map[appsetstatus.Action]string{
		appsetstatus.ActionApprove:  "Approved " + what + " for " + phrase.Few(slices.Sorted(maps.Keys(spec.Approvals)), len(spec.Approvals)),
		appsetstatus.ActionPass:     "Passed the gate " + spec.Gate + " on " + what,
		appsetstatus.ActionFail:     "Failed the gate " + spec.Gate + " on " + what,
		appsetstatus.ActionPromote:  "Promoted " + what,
		appsetstatus.ActionRollBack: "Rolled back to " + what,
	}[spec.Action]
	if spec.Reason != "" {
		text += ": " + redact.Text(spec.Reason)
	}
	return text
}

// Spare returns the oldest requests beyond those that are kept. A rollback stays while it lasts.
func (r Record) Spare() (spare Record) {
	lasting := -1
	for i := range r {
		if done := r[i].Status.Result == appsetstatus.RequestDone; done && r[i].Spec.Action == appsetstatus.ActionRollBack {
			lasting = i
		} else if done && r[i].Spec.Action == appsetstatus.ActionResume {
			lasting = -1
		}
	}
	for i := range max(0, len(r)-kept) {
		if i != lasting {
			spare = append(spare, r[i])
		}
	}
	return spare
}
