package apply

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
	"github.com/appsetstatus/appsetstatus/internal/plan"
)

var now = time.Unix(1_800_000_000, 0)

func web(resourceVersion string) *argo.Application {
	return &argo.Application{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "1", ResourceVersion: resourceVersion}}
}

func stepFor(live *argo.Application) *plan.Step {
	step := &plan.Step{Item: &pipeline.Item{}, Live: live}
	step.Name = live.Name
	return step
}

func TestAReplyStandsInForTheCacheUntilThatCatchesUp(t *testing.T) {
	for name, test := range map[string]struct {
		cacheVersion uint64
		after        time.Duration
		want         string
	}{
		"behind":              {6, cacheLagLimit, "7"},
		"caught up":           {7, 0, "5"},
		"behind for too long": {6, cacheLagLimit + 1, "5"},
	} {
		ledger, live := NewLedger(), map[string]*argo.Application{"web": web("5")}
		ledger.Record([]Result{{Step: stepFor(web("5")), Succeeded: true, Latest: web("7")}}, 0, now)
		ledger.Correct(live, test.cacheVersion, now.Add(test.after))
		assert.Equal(t, test.want, live["web"].ResourceVersion, name)
	}
}

func TestADeletedApplicationIsLeavingButItsSuccessorIsNot(t *testing.T) {
	ledger, live := NewLedger(), map[string]*argo.Application{"web": web("5")}
	ledger.Record([]Result{{Step: stepFor(web("5")), Succeeded: true, Gone: true}}, 0, now)
	ledger.Correct(live, 5, now)
	assert.NotNil(t, live["web"].DeletionTimestamp)

	live["web"] = web("9")
	live["web"].UID = "2"
	ledger.Correct(live, 9, now)
	assert.Nil(t, live["web"].DeletionTimestamp)
}

func TestAFailedWriteBacksOff(t *testing.T) {
	ledger := NewLedger()
	fail := func(reason appsetstatus.Reason) time.Duration {
		ledger.Record([]Result{{Step: stepFor(web("5")), Failure: appsetstatus.Failed(reason, "")}}, 0, now)
		return ledger.RetryAt(now).Sub(now)
	}
	assert.Equal(t, firstRetry, fail(appsetstatus.ReasonAPIUnavailable))
	assert.Equal(t, 2*firstRetry, fail(appsetstatus.ReasonAPIUnavailable))
	assert.Equal(t, rejectionRetry, fail(appsetstatus.ReasonRejected))
	assert.Equal(t, lastRetry, fail(appsetstatus.ReasonAPIUnavailable))

	ledger.RetryNow(now)
	assert.Zero(t, ledger.RetryAt(now))
	ledger.Record([]Result{{Step: stepFor(web("5")), Succeeded: true}}, 0, now)
	assert.Empty(t, ledger.Failures())
}
