package request

import (
	"slices"
	"strconv"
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

	approve  = appsetstatus.RequestSpec{Action: appsetstatus.ActionApprove, Release: 2, By: "alice", Approvals: []string{approvalID}}
	pass     = appsetstatus.RequestSpec{Action: appsetstatus.ActionPass, Release: 2, Gate: "smoke"}
	fail     = appsetstatus.RequestSpec{Action: appsetstatus.ActionFail, Release: 2, Gate: "smoke", Reason: "slow", URL: "https://ci/1"}
	promote  = appsetstatus.RequestSpec{Action: appsetstatus.ActionPromote, Release: 2}
	rollBack = appsetstatus.RequestSpec{Action: appsetstatus.ActionRollBack, Release: 1, By: "bob", Reason: "errors"}
	resume   = appsetstatus.RequestSpec{Action: appsetstatus.ActionEndRollback}
	pause    = appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, By: "bob", Reason: "errors"}
	pauseWeb = appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Application: "web", Seconds: 60}
	unpause  = appsetstatus.RequestSpec{Action: appsetstatus.ActionResume}

	start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
)

func answered(history release.History, all specs) (record Record) {
	for i, spec := range all {
		record = append(record, appsetstatus.ApplicationSetRequest{Spec: spec, ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(start)}})
		record[i].Status = record.Answer(i, Facts{
			Now: start, History: history, Gates: []string{"smoke"}, HasApplication: func(name string) bool { return name != "db" },
			Confirmed: map[string][]string{"abc": {"old"}},
		})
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
		{specs{{Action: appsetstatus.ActionApprove, Release: 2, Approvals: []string{approvalID, "f00d"}}}, refused, `no release that is kept has the id "f00d"`},
		{specs{{Action: appsetstatus.ActionApprove, Approvals: []string{approvalID}}}, done, "Approved release 2 at v1 for web"},
		{specs{{Action: appsetstatus.ActionConfirm, Deletions: "abc"}}, done, "Confirmed the deletion of old"},
		{specs{{Action: appsetstatus.ActionConfirm, Deletions: "abd"}}, refused, "these are not the deletions that the set holds now"},
		{specs{pause, pauseWeb}, done, "Paused the Application web: no reason was given, until 1 Jan 00:01:00 UTC"},
		{specs{pause, pause}, done, "Paused the set: errors (bob). It was already paused: errors (bob)"},
		{specs{pause, unpause}, done, "Resumed the set, which was paused: errors (bob)"},
		{specs{pauseWeb, unpause}, done, "Found no pause of the set to end"},
		{specs{{Action: appsetstatus.ActionPause, Application: "db"}}, refused, `the set has no Application "db"`},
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
		"an approval and a promotion": {specs{approve, promote}, rollout.Orders{Grants: []rollout.Grant{{Releases: []string{approvalID}, By: "alice", At: metav1.NewTime(start)}}, Promoted: 2}},
		"verdicts keep their order":   {specs{fail, pass}, rollout.Orders{Verdicts: []rollout.Verdict{failed, passed}}},
		"a rollback voids all but verdicts": {specs{approve, promote, fail, rollBack},
			rollout.Orders{Verdicts: []rollout.Verdict{failed}, RolledBack: 1, RollbackCause: "errors (bob)"}},
		"resuming brings nothing back":  {specs{approve, promote, rollBack, resume}, rollout.Orders{}},
		"what was refused never counts": {specs{rollBack, approve, resume}, rollout.Orders{}},
	} {
		assert.Equal(t, test.want, answered(twoReleases(), test.specs).Orders(), name)
	}
}

func TestAPauseLastsUntilItsTimeOrItsResume(t *testing.T) {
	paused := func(after time.Duration, all ...appsetstatus.RequestSpec) (names []string) {
		for _, p := range answered(nil, all).Pauses(start.Add(after)) {
			names = append(names, p.Application)
		}
		return names
	}
	assert.Equal(t, []string{"", "web"}, paused(59*time.Second, pause, pauseWeb))
	assert.Equal(t, []string{""}, paused(time.Minute, pause, pauseWeb))
	assert.Equal(t, []string{"web"}, paused(0, pause, pauseWeb, unpause))
	assert.Empty(t, paused(time.Minute, appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Application: "web"}, pauseWeb), "the later one replaces it")

	var many specs
	for i := range maxPauses + 1 {
		many = append(many, appsetstatus.RequestSpec{Action: appsetstatus.ActionPause, Application: strconv.Itoa(i)})
	}
	assert.Len(t, paused(0, append(many, pause)...), maxPauses+1, "the set itself can always be paused")
}

func TestARecordHasTheAnsweredFirstAndThenTheOldest(t *testing.T) {
	request := func(version string, sequence int, second int64) appsetstatus.ApplicationSetRequest {
		return appsetstatus.ApplicationSetRequest{
			ObjectMeta: metav1.ObjectMeta{ResourceVersion: version, CreationTimestamp: metav1.Unix(second, 0)}, Status: appsetstatus.RequestStatus{Sequence: sequence},
		}
	}
	want := Record{request("5", 1, 9), request("4", 2, 8), request("30", 0, 1), request("9", 0, 2), request("10", 0, 2)}
	reversed := slices.Clone(want)
	slices.Reverse(reversed)
	assert.Equal(t, want, NewRecord(reversed))
}

func TestSpareKeepsARollbackOrAPauseWhileItLasts(t *testing.T) {
	for name, test := range map[string]struct {
		oldest specs
		want   []int
	}{
		"few enough": {nil, nil}, "it lasts": {specs{pass, rollBack, pass}, []int{1, 3}}, "it has ended": {specs{rollBack, resume}, []int{1, 2}},
		"a pause lasts": {specs{pause, pause, pass}, []int{1, 3}}, "a pause has ended": {specs{pause, unpause}, []int{1, 2}},
	} {
		var got []int
		for _, spare := range answered(twoReleases(), append(test.oldest, slices.Repeat(specs{pass}, kept)...)).Spare(start) {
			got = append(got, spare.Status.Sequence)
		}
		assert.Equal(t, test.want, got, name)
	}
}
