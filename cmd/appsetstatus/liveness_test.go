package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

const testLease = "58ac56fa.applicationsets.argoproj.io"

func leaseRenewed(ago time.Duration) []coordinationv1.Lease {
	return []coordinationv1.Lease{{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: testLease},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new(appsetstatus.LeaseHolderPrefix + "pod"),
			LeaseDurationSeconds: new(int32(15)),
			RenewTime:            &metav1.MicroTime{Time: serverTime.Add(-ago)},
		},
	}}
}

func leased(set *setclient.Set) *setclient.Set {
	set.Status.Controller = &appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: testLease}
	return set
}

func TestEveryCommandTellsAboutTheController(t *testing.T) {
	for name, test := range map[string]struct {
		arrange  func(*mockCluster)
		note     string
		waitCode int
	}{
		"dead": {func(c *mockCluster) { c.leases = leaseRenewed(time.Minute) }, "no controller is active", command.ExitFailed},
		"dead, with an earlier release's status": {func(c *mockCluster) {
			c.leases = leaseRenewed(time.Minute)
			c.sets[0].Status.Controller = nil
		}, "no controller is active", command.ExitFailed},
		"standing by": {func(c *mockCluster) {
			c.sets[0].Status.Controller.StandingBy = true
			c.moveStatusToReport(c.sets[0])
		}, "stands by", 0},
		"no right":        {func(c *mockCluster) { c.leasesStatus = http.StatusForbidden }, "you may not get leases", 0},
		"without a Lease": {func(c *mockCluster) { c.sets[0].Status.Controller = &appsetstatus.Controller{} }, "cannot be told", 0},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := newMockCluster(t, leased(managedSet("shop", readyApp("web"))))
			cluster.leases = leaseRenewed(time.Second)
			test.arrange(cluster)
			for _, args := range []string{"get", "get shop", "describe shop", "describe shop web", "health eval applicationset/shop"} {
				out, errOut, code := cli(t, args)
				assert.Zero(t, code, args)
				assert.Contains(t, out+errOut, test.note, args)
			}
			for _, args := range []string{"get -o json", "get shop -o json", "health eval applicationset/shop -o json"} {
				out, errOut, _ := cli(t, args)
				assert.True(t, json.Valid([]byte(out)), args)
				assert.Contains(t, errOut, test.note, args)
			}
			_, errOut, code := cli(t, "wait shop --timeout 0")
			assert.Equal(t, test.waitCode, code)
			assert.Contains(t, errOut, test.note)
		})
	}
}

func TestManySetsShareOneReadingOfTheLease(t *testing.T) {
	cluster := newMockCluster(t)
	cluster.leases = leaseRenewed(time.Second)
	for i := range 1000 {
		cluster.sets = append(cluster.sets, leased(managedSet(fmt.Sprint("set-", i))))
	}
	out, errOut, _ := cli(t, "get")
	assert.Equal(t, 1000, strings.Count(out, " Ready "))
	assert.Empty(t, errOut)
	cluster.quietly(func() { assert.Equal(t, 1, cluster.leaseRequests) })
}

func TestAStallThatNobodyMaintainsIsNotCurrent(t *testing.T) {
	cluster := newMockCluster(t, leased(managedSet("shop", unrenderedApp("ledger"))))
	cluster.leases = leaseRenewed(time.Minute)
	out, errOut, code := cli(t, "wait shop --timeout 0")
	assert.Equal(t, command.ExitFailed, code)
	assertGolden(t, "wait-no-controller.txt", out+errOut)
}

func TestWaitDoesNotPassWhenTheLeaseCannotBeRead(t *testing.T) {
	cluster := newMockCluster(t, leased(managedSet("shop", readyApp("web"))))
	cluster.leasesStatus = http.StatusInternalServerError
	_, errOut, code := cli(t, "wait shop")
	assert.Equal(t, command.ExitCouldNotRun, code)
	assert.Contains(t, errOut, "reading the controller's Lease")
}

func TestWaitOutlastsARestartThatChangesNoSet(t *testing.T) {
	cluster := newMockCluster(t, leased(managedSet("shop", readyApp("web"))))
	cluster.leases = leaseRenewed(time.Minute)
	wait := start(t, "appsetstatus wait shop")
	wait.awaitOutput(t, "shop is NoController")
	cluster.awaitLeasePolls(t, 1)
	cluster.quietly(func() { cluster.leases = leaseRenewed(0) })
	assert.Zero(t, wait.exitCode())
}

func TestWaitReadsNoSetForARenewalAndNoticesALeaseGo(t *testing.T) {
	cluster := newMockCluster(t, leased(managedSet("shop", progressingApp("web"))))
	cluster.leases = leaseRenewed(2 * time.Second)
	wait := start(t, "appsetstatus wait shop")
	cluster.awaitLeasePolls(t, 1)
	var before int
	cluster.quietly(func() {
		before = cluster.setsServed
		cluster.leases = leaseRenewed(0)
	})
	cluster.awaitLeasePolls(t, 2)
	cluster.quietly(func() {
		assert.Equal(t, before, cluster.setsServed)
		cluster.leases = nil
	})
	wait.awaitOutput(t, "shop is NoController")
}

// awaitLeasePolls waits until Leases were read so many times more often than sets.
func (c *mockCluster) awaitLeasePolls(t *testing.T, polls int) {
	t.Helper()
	require.Eventually(t, func() (reached bool) {
		c.quietly(func() { reached = c.leaseRequests-c.setsServed >= polls })
		return reached
	}, time.Minute, 10*time.Millisecond)
}

func TestConfirmSaysThatItWaitsForAController(t *testing.T) {
	set := leased(managedSet("shop", heldApp("old")))
	set.Status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1, Digest: appsetstatus.DeletionDigest([]string{"old"})}
	cluster := newMockCluster(t, set)
	out, _, code := cli(t, "confirm shop --yes")
	assert.Zero(t, code)
	assert.Contains(t, out, "nothing happens until a controller is active")

	cluster.change(func() { set.Generation++ })
	_, errOut, code := cli(t, "confirm shop --yes")
	assert.Equal(t, command.ExitFailed, code)
	assert.Contains(t, errOut, "nothing was approved")
}
