// Package request answers what people and checks ask of a set, and says what then holds. It does no I/O.
package request

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/redact"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

// kept is how many requests the record has, besides those that still have an effect.
const kept = 100

// NoReason stands in for a reason that was left out.
const NoReason = "no reason was given"

// Record has the requests of a set in the order of their answers, and then the open ones, oldest first.
type Record []appsetstatus.ApplicationSetRequest

// NewRecord sorts requests.
func NewRecord(requests []appsetstatus.ApplicationSetRequest) Record {
	place := func(r appsetstatus.ApplicationSetRequest) uint { return uint(r.Status.Sequence - 1) } //nolint:gosec // Zero is to wrap around.
	return slices.SortedFunc(slices.Values(requests), func(a, b appsetstatus.ApplicationSetRequest) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(argo.Version(&a), argo.Version(&b)))
	})
}

// done yields the requests that were not refused.
func (r Record) done(yield func(*appsetstatus.ApplicationSetRequest) bool) {
	for i := range r {
		if r[i].Status.Result == appsetstatus.RequestDone && !yield(&r[i]) {
			return
		}
	}
}

// Orders returns what the requests ask of the releases. A rollback voids the approvals and the promotion before it,
// which were of what it takes back.
func (r Record) Orders() (orders rollout.Orders) {
	for request := range r.done {
		switch spec := &request.Spec; spec.Action {
		case appsetstatus.ActionApprove:
			orders.Grants = append(orders.Grants, rollout.Grant{Releases: spec.Approvals, By: spec.By, At: request.CreationTimestamp})
		case appsetstatus.ActionPass:
			gate := appsetstatus.Gate{Name: spec.Gate, Verdict: appsetstatus.GatePassed}
			orders.Verdicts = append(orders.Verdicts, rollout.Verdict{Gate: gate, Release: spec.Release})
		case appsetstatus.ActionFail:
			gate := appsetstatus.Gate{Name: spec.Gate, Verdict: appsetstatus.GateFailed, Message: redact.Text(spec.Reason), URL: redact.URL(spec.URL)}
			orders.Verdicts = append(orders.Verdicts, rollout.Verdict{Gate: gate, Release: spec.Release})
		case appsetstatus.ActionPromote:
			orders.Promoted = spec.Release
		case appsetstatus.ActionRollBack:
			orders = rollout.Orders{Verdicts: orders.Verdicts, RolledBack: spec.Release, RollbackCause: cause(spec)}
		case appsetstatus.ActionEndRollback:
			orders.RolledBack, orders.RollbackCause = 0, ""
		}
	}
	return orders
}

// NewestRelease returns the highest number that a request was done for.
func (r Record) NewestRelease() (number int) {
	for request := range r.done {
		number = max(number, request.Spec.Release)
	}
	return number
}

// Pauses returns those that last at a time, oldest first.
func (r Record) Pauses(now time.Time) (pauses []appsetstatus.Pause) {
	for _, request := range r.lastingPauses(now) {
		pauses = append(pauses, pauseOf(request))
	}
	return pauses
}

func (r Record) lastingPauses(now time.Time) (lasting []*appsetstatus.ApplicationSetRequest) {
	for request := range r.done {
		action := request.Spec.Action
		if action != appsetstatus.ActionPause && action != appsetstatus.ActionResume {
			continue
		}
		lasting = slices.DeleteFunc(lasting, func(earlier *appsetstatus.ApplicationSetRequest) bool {
			return earlier.Spec.Application == request.Spec.Application
		})
		if until := endOf(request); action == appsetstatus.ActionPause && (until == nil || until.After(now)) {
			lasting = append(lasting, request)
		}
	}
	return lasting
}

func pauseOf(request *appsetstatus.ApplicationSetRequest) appsetstatus.Pause {
	return appsetstatus.Pause{Application: request.Spec.Application, Reason: cause(&request.Spec), Until: endOf(request)}
}

func endOf(pause *appsetstatus.ApplicationSetRequest) *metav1.Time {
	if pause.Spec.Seconds == 0 {
		return nil
	}
	return new(metav1.NewTime(pause.CreationTimestamp.Add(time.Duration(pause.Spec.Seconds) * time.Second)))
}

func cause(spec *appsetstatus.RequestSpec) string {
	text := cmp.Or(redact.Text(spec.Reason), NoReason)
	if spec.By != "" {
		text += " (" + spec.By + ")"
	}
	return text
}

// Spare returns the oldest requests beyond those that are kept. A rollback and a pause stay while they last.
func (r Record) Spare(now time.Time) (spare Record) {
	var rollback *appsetstatus.ApplicationSetRequest
	for request := range r.done {
		switch request.Spec.Action {
		case appsetstatus.ActionRollBack:
			rollback = request
		case appsetstatus.ActionEndRollback:
			rollback = nil
		}
	}
	lasting := append(r.lastingPauses(now), rollback)
	for i := range max(0, len(r)-kept) {
		if !slices.Contains(lasting, &r[i]) {
			spare = append(spare, r[i])
		}
	}
	return spare
}
