package setclient

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
)

var now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

const us = appsetstatus.LeaseHolderPrefix + "pod"

type leases = []coordinationv1.Lease

func lease(name, holder string, age time.Duration) coordinationv1.Lease {
	return coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: now.Add(-age)},
		},
	}
}

func TestLivenessByTheNamedLease(t *testing.T) {
	named := appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "ours"}
	live := leases{lease("ours", us, 14*time.Second)}
	for name, test := range map[string]struct {
		controller appsetstatus.Controller
		leases     leases
		want       LivenessState
		note       string
	}{
		"renewed":           {named, live, ControllerActive, "^$"},
		"run out":           {named, leases{lease("ours", us, 15*time.Second)}, ControllerInactive, "argocd/ours has run out"},
		"released":          {named, leases{lease("ours", "", 0)}, ControllerInactive, "released"},
		"held by Argo CD":   {named, leases{lease("ours", "argocd-0_1", 0)}, ControllerInactive, "another controller"},
		"deleted":           {named, leases{lease("other", us, 0)}, ControllerInactive, "does not exist"},
		"without a spec":    {named, leases{{ObjectMeta: live[0].ObjectMeta}}, ControllerInactive, "released"},
		"another namespace": {appsetstatus.Controller{LeaseNamespace: "other", LeaseName: "ours"}, live, ControllerInactive, "does not exist"},
		"in its shard":      {appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "ours", Selector: "shard=a"}, live, ControllerActive, "^$"},
		"out of its shard":  {appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "ours", Selector: "shard=b"}, live, ControllerInactive, "shard=b"},
		"standing by":       {appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "ours", StandingBy: true}, live, StandingBy, "scale"},
		"died standing by":  {appsetstatus.Controller{LeaseNamespace: "argocd", LeaseName: "ours", StandingBy: true}, nil, ControllerInactive, "does not exist"},
		"needs no Lease":    {appsetstatus.Controller{}, nil, LivenessUnknown, "cannot be told"},
	} {
		t.Run(name, func(t *testing.T) {
			set := Set{ObjectMeta: metav1.ObjectMeta{Namespace: "tenant", Labels: map[string]string{"shard": "a"}}}
			set.Status.Controller = &test.controller
			got := set.LivenessAt(test.leases, now)
			assert.Equal(t, test.want, got.State)
			assert.Regexp(t, test.note, got.Note)
		})
	}
}

func TestLivenessOfAStatusThatNamesNoLease(t *testing.T) {
	managed := appsetstatus.Status{ObservedGeneration: 1}
	observed := appsetstatus.Status{ObservedGeneration: 1, Comparison: &appsetstatus.Comparison{}}
	dead := lease(argo.SetControllerLease, us, time.Hour)
	for name, test := range map[string]struct {
		status appsetstatus.Status
		leases leases
		want   LivenessState
	}{
		"a live manager":            {managed, leases{lease(argo.SetControllerLease, us, 0)}, LivenessUnknown},
		"a dead manager":            {managed, leases{dead, lease("unrelated", us, 0)}, ControllerInactive},
		"a stopped manager":         {managed, leases{lease(argo.SetControllerLease, "", 0)}, ControllerInactive},
		"Argo CD is back":           {managed, leases{lease(argo.SetControllerLease, "argocd-0_1", 0)}, ControllerInactive},
		"a live shard":              {managed, leases{dead, lease("a.manage.appsetstatus.io", us, 0)}, LivenessUnknown},
		"only dead shards":          {managed, leases{lease("a.manage.appsetstatus.io", us, time.Hour)}, ControllerInactive},
		"a tenant's namespace":      {managed, nil, LivenessUnknown},
		"an observer with no Lease": {observed, leases{dead}, LivenessUnknown},
		"a stopped observer":        {observed, leases{lease(observeLease, "", 0)}, ControllerInactive},
		"a manager that died next":  {observed, leases{lease(observeLease, "", 2*time.Hour), dead}, ControllerInactive},
		"an observer after a crash": {observed, leases{lease(observeLease, "", 0), dead}, ControllerInactive},
		"a dead observer":           {observed, leases{lease(observeLease, us, time.Hour)}, ControllerInactive},
		"only conditions are seen":  {appsetstatus.Status{}, leases{dead}, LivenessUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			set := Set{ObjectMeta: metav1.ObjectMeta{Namespace: "argocd"}, Status: test.status}
			assert.Equal(t, test.want, set.LivenessAt(test.leases, now).State)
		})
	}
}

func TestObservedRenewalsOutweighTheHoldersClock(t *testing.T) {
	type step struct {
		// renewed and read count from now.
		renewed, read time.Duration
		active        bool
	}
	for name, steps := range map[string][]step{
		"a slow clock":       {{-time.Hour, 0, false}, {-time.Hour + 2*time.Second, 2 * time.Second, true}, {-time.Hour + 2*time.Second, 20 * time.Second, false}},
		"a fast clock":       {{time.Hour, 0, true}, {time.Hour, 14 * time.Second, true}, {time.Hour, 16 * time.Second, false}},
		"a gap in the watch": {{0, 0, true}, {2 * time.Second, time.Minute, false}},
	} {
		t.Run(name, func(t *testing.T) {
			seen := renewals{}
			for i, step := range steps {
				reading := leaseReading{leases: leases{lease("ours", us, -step.renewed)}, at: now.Add(step.read)}
				seen.correct(reading)
				assert.Equal(t, step.active, active(&reading.leases[0], reading.at), "reading %d", i)
			}
		})
	}
}

func TestRevivalNeedsTimeOnlyWhileTheConditionsAreTheOldOnes(t *testing.T) {
	set := func(state LivenessState, reason appsetstatus.Reason) []Set {
		return []Set{{Liveness: ControllerLiveness{State: state}, Status: appsetstatus.Status{Conditions: []appsetstatus.Condition{{Reason: reason}}}}}
	}
	abandoned := set(ControllerInactive, appsetstatus.ReasonReady)
	back := set(ControllerActive, appsetstatus.ReasonReady)
	assert.True(t, anyControllerReturned(abandoned, back))
	assert.False(t, anyControllerReturned(abandoned, set(ControllerActive, appsetstatus.ReasonDegraded)))
	assert.False(t, anyControllerReturned(abandoned, abandoned))
	assert.False(t, anyControllerReturned(back, back))
}
