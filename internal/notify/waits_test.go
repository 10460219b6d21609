package notify

import (
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/pipeline"
)

func TestEachReleaseAsksForItsApprovalOnce(t *testing.T) {
	waits := func(name, release string) pipeline.Item {
		item := row(name, "books", appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonWaitingForApproval, ""))
		item.Rollout = &appsetstatus.Rollout{Approval: &appsetstatus.Approval{Release: release}}
		return item
	}
	const ledger = "books: 1 Application waits for an approval (ledger)"
	s := newStory(t)
	s.expect(rows(waits("ledger", "1"), waits("tax", "2")), "books: 2 Applications wait for an approval (ledger, tax)")
	s.expect(rows(waits("ledger", "1"), ready("tax", "books")))
	s.expect(rows(row("ledger", "books", appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonPaused, ""))))
	s.expect(rows(gitDown()))
	s.expect(rows(progressing("staging", "books"), row("ledger", "books", appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, ""))))
	s.expect(rows(waits("ledger", "1")))
	s.expect(rows(waits("ledger", "3")), ledger)
	s.expect(rows(ready("ledger", "books")))
	s.expect(rows(waits("ledger", "3")), ledger)
}

func TestHeldDeletionsAreToldWhenTheyNeedAPerson(t *testing.T) {
	s := newStory(t)
	held := func(count int) (items []pipeline.Item) {
		for i := range count {
			items = append(items, row(strconv.Itoa(100+i), "books", appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, "")))
		}
		return items
	}
	s.adjust = func(status *appsetstatus.Status) { status.HeldDeletions = &appsetstatus.HeldDeletions{} }
	s.expect(append(held(100), gitDown()))
	s.adjust = func(status *appsetstatus.Status) { status.HeldDeletions = &appsetstatus.HeldDeletions{Digest: "abc"} }
	s.expect(held(100), "books: 100 Applications are no longer generated, and held from deletion (100, 101, 102)")
	for count := 99; count > 0; count -= 7 {
		s.expect(held(count))
	}
	s.expect(held(2), "books: 2 Applications are no longer generated, and held from deletion (100, 101)")
}

func TestARolloutIsFinishedByASyncOfSomethingNew(t *testing.T) {
	s := newStory(t)
	sync := func(name, revision string) {
		s.now = s.now.Add(time.Minute)
		s.own(name, nil).Status.OperationState = &argo.OperationState{FinishedAt: &metav1.Time{Time: s.now}, SyncResult: &argo.SyncResult{Revision: revision}}
	}
	placed := func(items ...pipeline.Item) []pipeline.Item {
		for i := range items {
			items[i].Rollout = &appsetstatus.Rollout{}
		}
		return items
	}
	all := placed(ready("ledger", "books"), ready("tax", "books"), ready("cart", "web"))
	for _, item := range all {
		sync(item.Name, "a")
	}
	s.expect(all) // It was over before.

	sync("ledger", "b")
	s.expect(placed(ready("ledger", "books"), progressing("tax", "books"), ready("cart", "web")))
	sync("tax", "b")
	s.expect(all, "books: 2 Applications are rolled out and ready (ledger, tax)")

	sync("tax", "b") // A self-heal.
	s.expect(all)
	s.expect(placed(progressing("ledger", "books"), ready("tax", "books"), ready("cart", "web")))
	s.expect(all)
	s.expect(all[1:]) // A deletion.
}

func TestAFailedGateAndARollbackAreEachToldOnce(t *testing.T) {
	at := func(release int, item pipeline.Item) []pipeline.Item {
		item.Rollout = &appsetstatus.Rollout{Deployed: release}
		return rows(item)
	}
	failsGate := row("ledger", "books", appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonGateFailed, "slow"))
	s := newStory(t)
	s.set.Annotations = map[string]string{
		"notifications.argoproj.io/subscribe.on-appset-gate-failed.slack": "oncall", "notifications.argoproj.io/subscribe.on-appset-rolled-back.slack": "oncall",
	}
	failsGate.Rendered.Annotations = nil
	s.expect(at(2, failsGate), "oncall: 1 Application has failed a gate (ledger)")
	s.expect(at(2, failsGate))
	s.expect(at(3, failsGate), "oncall: 1 Application has failed a gate (ledger)")

	back := progressing("ledger", "books")
	back.Rendered.Annotations = nil
	s.adjust = func(status *appsetstatus.Status) { status.RolledBackTo, status.RollbackCause = 1, "errors" }
	s.expect(at(1, back), "oncall: 1 Application is rolled back (ledger)")
	s.expect(at(1, back))
	s.adjust = func(*appsetstatus.Status) {}
	s.expect(at(4, back))
}
