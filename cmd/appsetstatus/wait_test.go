package main

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/cli/command"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

func TestWaitFollowsASetUntilItIsReady(t *testing.T) {
	cluster := newMockCluster(t, managedSet("shop", progressingApp("cart"), readyApp("web")))
	wait := start(t, "appsetstatus wait shop")
	wait.awaitOutput(t, "1 of 2")
	cluster.change(func() { cluster.setsStatus = http.StatusServiceUnavailable })
	wait.awaitOutput(t, "trying again")
	cluster.change(func() { cluster.setsStatus, cluster.sets[0] = 0, managedSet("shop", readyApp("cart"), readyApp("web")) })
	assert.Zero(t, wait.exitCode())
	assertGolden(t, "wait-ready.txt", wait.out.String())
}

func TestWaitEndsWithTheCauseWhenASetStalls(t *testing.T) {
	newMockCluster(t, managedSet("shop", unrenderedApp("ledger"), readyApp("web")))
	out, errOut, code := cli(t, "wait shop --timeout 1h")
	assert.Equal(t, command.ExitFailed, code)
	assertGolden(t, "wait-stalled.txt", out+errOut)
}

func TestWaitTrustsNoStaleVerdict(t *testing.T) {
	for name, outdate := range map[string]func(*setclient.Set){
		"a new generation": func(s *setclient.Set) { s.Generation++ },
		"a new stamp":      func(s *setclient.Set) { s.Annotations = map[string]string{appsetstatus.AnnotationRevision: "abc"} },
		"a refresh": func(s *setclient.Set) {
			s.Annotations = map[string]string{"argocd.argoproj.io/application-set-refresh": "true"}
		},
		"older entries":   func(s *setclient.Set) { s.Status.ObservedGeneration-- },
		"left by Argo CD": func(s *setclient.Set) { s.Status = appsetstatus.Status{Conditions: s.Status.Conditions} },
	} {
		t.Run(name, func(t *testing.T) {
			ready, stalled := managedSet("ready", readyApp("a")), managedSet("stalled", unrenderedApp("a"))
			outdate(ready)
			outdate(stalled)
			newMockCluster(t, ready, stalled)
			for _, set := range []string{"ready", "stalled"} {
				_, errOut, code := cli(t, "wait --timeout 0 "+set)
				assert.Equal(t, command.ExitFailed, code)
				assert.Regexp(t, "timed out after 0s: "+set+" is (Stale|NoStatus)", errOut)
			}
		})
	}
}

func TestWaitOutlastsAStaleStall(t *testing.T) {
	fixed := managedSet("shop", unrenderedApp("a"))
	fixed.Annotations = map[string]string{appsetstatus.AnnotationRevision: "fix"}
	cluster := newMockCluster(t, fixed)
	wait := start(t, "appsetstatus wait shop")
	wait.awaitOutput(t, "shop is Stale")
	cluster.change(func() {
		fixed.Status = appsetstatus.Compute(appsetstatus.Input{Generation: 7, Stamp: "fix", Outcomes: []appsetstatus.Outcome{readyApp("a")}})
	})
	assert.Zero(t, wait.exitCode())
}

func TestWaitEndsWithoutAVerdict(t *testing.T) {
	for want, end := range map[string]func(*mockCluster, *process){
		"shop was deleted":      func(c *mockCluster, _ *process) { c.change(func() { c.sets = nil }) },
		"shop is being deleted": func(c *mockCluster, _ *process) { c.change(func() { c.sets[0].DeletionTimestamp = new(metav1.Now()) }) },
		"interrupted":           func(_ *mockCluster, p *process) { p.interrupt() },
	} {
		t.Run(want, func(t *testing.T) {
			cluster := newMockCluster(t, managedSet("shop", progressingApp("cart")))
			wait := start(t, "appsetstatus wait shop")
			wait.awaitOutput(t, "Progressing")
			end(cluster, wait)
			assert.NotZero(t, wait.exitCode())
			assert.Contains(t, wait.errOut.String(), want)
		})
	}
}
