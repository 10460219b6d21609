package request

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/release"
	"github.com/appsetstatus/appsetstatus/internal/rollout"
)

type specs = []appsetstatus.RequestSpec

func twoReleases() (history release.History) {
	for _, spec := range []string{`{"project":"a"}`, `{"project":"b"}`} {
		draft := release.Draft{Contents: map[string]release.Content{"web": {Spec: []byte(spec)}}, Heads: []appsetstatus.Head{{Revision: "v1"}}}
		history = append(history, history.Next(draft, time.Time{}))
	}
	return history
}

var (
	approvalID = twoReleases()[1].Versions["web"].ApprovalID("web")

	approve  = appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, Release: 2, By: "alice", Approvals: map[string]string{"web": approvalID}}
	pass     = appsetstatus.RequestSpec{Action: appsetstatus.ActionPass, Release: 2, Gate: "smoke"}
	fail     = appsetstatus.RequestSpec{Action: appsetstatus.ActionFail, Release: 2, Gate: "smoke", Reason: "slow", URL: "https://ci/1"}
	promote  = appsetstatus.RequestSpec{Action: appsetstatus.ActionPromote, Release: 2}
	rollBack = appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, Release: 1, By: "bob", Reason: "errors"}
	resume   = appsetstatus.RequestSpec{Action: appsetstatus.ActionResume}
)

func answered(history release.History, all specs) (record Record) {
	for i, spec := range all {
		record = append(record, appsetstatus.ApplicationSetRequest{Spec: spec})
		record[i].Status = record.Answer(i, history, []string{"smoke"})
	}
	return record
}

func TestAnswers(t *testing.T) {
	const done, refused = appsetstatus.RequestDone, appsetstatus.RequestRefused
	for _, test := range []struct {
		specs   specs
		result  appsetstatus.RequestResult
		message string
	}{
		{specs{approve}, done, "Approved release 2 at v1 for web"},
		{specs{fail}, done, "Failed the gate smoke on release 2 at v1: slow"},
		{specs{rollBack, pass}, done, "Passed the gate smoke on release 2 at v1"},
		{specs{rollBack, resume}, done, "Ended the rollback"},
		{specs{rollBack, resume, promote}, done, "Promoted release 2 at v1"},
		{specs{resume}, refused, "the set is not rolled back"},
		{specs{rollBack, approve}, refused, "the set is rolled back to release 1, and takes no other until it is resumed"},
		{specs{rollBack, promote}, refused, "the set is rolled back to release 1, and takes no other until it is resumed"},
		{specs{{Action: appsetstatus.ActionRollBack, Release: 9}}, refused, "release 9 does not exist, or is no longer kept"},
		{specs{{Action: appsetstatus.ActionPass, Release: 2, Gate: "smog"}}, refused, `no Application has the gate "smog"; the set has: smoke`},
		{specs{{Action: appsetstatus.ActionApprove, Release: 2}}, refused, "the request names no Application"},
		{specs{{Action: appsetstatus.ActionApprove, Release: 2, Approvals: map[string]string{"db": approvalID}}}, refused, "no release that is kept has what was shown for db"},
	} {
		want := appsetstatus.RequestStatus{Result: test.result, Message: test.message, Sequence: len(test.specs)}
		assert.Equal(t, want, answered(twoReleases(), test.specs)[len(test.specs)-1].Status)
	}
	assert.Equal(t, "the set has no releases", answered(nil, specs{promote})[0].Status.Message)
}

func TestOrders(t *testing.T) {
	failed := rollout.Verdict{Release: 2, Gate: appsetstatus.Gate{Name: "smoke", Verdict: appsetstatus.GateFailed, Message: "slow", URL: "https://ci/1"}}
	passed := rollout.Verdict{Release: 2, Gate: appsetstatus.Gate{Name: "smoke", Verdict: appsetstatus.GatePassed}}
	for name, test := range map[string]struct {
		specs specs
		want  rollout.Orders
	}{
		"an approval and a promotion": {specs{approve, promote}, rollout.Orders{Grants: []appsetstatus.Grant{{Releases: []string{approvalID}, By: "alice"}}, Promoted: 2}},
		"verdicts keep their order":   {specs{fail, pass}, rollout.Orders{Verdicts: []rollout.Verdict{failed, passed}}},
		"a rollback voids all but verdicts": {specs{approve, promote, fail, rollBack},
			rollout.Orders{Verdicts: []rollout.Verdict{failed}, RolledBack: 1, RollbackCause: "errors (bob)"}},
		"resuming brings nothing back":  {specs{approve, promote, rollBack, resume}, rollout.Orders{}},
		"what was refused never counts": {specs{rollBack, approve, resume}, rollout.Orders{}},
	} {
		assert.Equal(t, test.want, answered(twoReleases(), test.specs).Orders(twoReleases()), name)
	}

	assert.Empty(t, answered(twoReleases(), specs{approve}).Orders(release.History{{Number: 3}}).Grants, "the release is no longer kept")
}

func TestARecordHasTheAnsweredFirstAndThenTheOldest(t *testing.T) {
	request := func(name string, sequence int, second int64) appsetstatus.ApplicationSetRequest {
		return appsetstatus.ApplicationSetRequest{
			ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.Unix(second, 0)}, Status: appsetstatus.RequestStatus{Sequence: sequence},
		}
	}
	want := Record{request("e", 1, 9), request("d", 2, 8), request("c", 0, 1), request("a", 0, 2), request("b", 0, 2)}
	reversed := slices.Clone(want)
	slices.Reverse(reversed)
	assert.Equal(t, want, NewRecord(reversed))
}

func TestSpareKeepsARollbackWhileItLasts(t *testing.T) {
	for name, test := range map[string]struct {
		oldest specs
		want   []int
	}{
		"few enough": {nil, nil}, "it lasts": {specs{pass, rollBack, pass}, []int{1, 3}}, "it has ended": {specs{rollBack, resume}, []int{1, 2}},
	} {
		var got []int
		for _, spare := range answered(twoReleases(), append(test.oldest, slices.Repeat(specs{pass}, kept)...)).Spare() {
			got = append(got, spare.Status.Sequence)
		}
		assert.Equal(t, test.want, got, name)
	}
}
