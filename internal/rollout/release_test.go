package rollout

import (
	"testing"
	"time"

	"github.com/argoproj/gitops-engine/pkg/sync/common"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/release"
)

func TestReleaseGoesOutInOrder(t *testing.T) {
	for name, strategy := range map[string]Strategy{"waves": waves(t), "RollingSync": rollingSync(t, "null", "null", "null")} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, strategy, serviceIn("c", 3), serviceIn("a", 1), serviceIn("b", 2))
			f.shows("c@1 a@1 b@1")
			f.commitToAll().shows("c@2 a@2 b@2")
			assert.Equal(t, []string{"a@1", "b@1", "c@1", "a@2", "b@2", "c@2"}, f.syncs)
			assert.Equal(t, 2, f.last.Finished)
			assert.Equal(t, appsetstatus.Wave{Number: 3, Total: 1, Ready: 1, Release: 2, Deployed: 2, Running: true}, f.last.Waves[2])
			assert.Zero(t, f.last.RequeueAfter)
		})
	}
}

func TestWhatHoldsTheFirstRelease(t *testing.T) {
	s, badWave := serviceIn, annotated(common.AnnotationSyncWave, "x")
	manual := func(m *Member) { m.Rendered.Spec = []byte(`{"source":` + string(encode(branches[0])) + `}`) }
	type set = []*service
	for name, test := range map[string]struct {
		services      set
		want, message string
	}{
		"negative waves come first":   {set{s("a", -10, invalid), s("b", -2), s("c", 0)}, "a@0 b@0:WaitingForWave c@0:WaitingForWave", "waits for wave -10: a (failed)"},
		"a manual wave stays manual":  {set{s("a", 0, manual), s("b", 1)}, "a@0 b@0:WaitingForWave", "waits for wave 0: a (OutOfSync)"},
		"a late failure holds nobody": {set{s("a", 0), s("b", 1, invalid), s("c", 1)}, "a@1 b@0 c@1", ""},
		"an unknown wave holds all later": {set{s("a", 0), s("b", 9, unrendered), s("c", 1)},
			"a@1 b@0 c@0:WaitingForWave", "waits for what failed before its place in the rollout was known: b"},
		"so does a bad wave": {set{s("a", 0), s("b", 9, badWave, invalid), s("c", 1)},
			"a@1 b@0 c@0:WaitingForWave", "waits for what failed before its place in the rollout was known: b"},
		"a creation needs its approval": {set{s("a", 0, needsApproval)}, "a@0:WaitingForApproval", "release 1 waits for an approval"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, waves(t), test.services...)
			f.shows(test.want)
			assert.Equal(t, test.message, f.last.Members[len(test.services)-1].Waiting.Message)
		})
	}
}

func TestWhatHoldsALaterRelease(t *testing.T) {
	s := serviceIn
	broken := func(s *service) *service {
		s.health[2] = "Degraded"
		return s
	}
	type set = []*service
	for name, test := range map[string]struct {
		tolerance string
		services  set
		want      string
	}{
		"a lane waits only for itself": {"0", set{broken(s("a", 1, inLane("x"))), s("b", 2, inLane("x")), s("c", 1, inLane("y")), s("d", 2, inLane("y"))},
			"a@2 b@1:WaitingForWave c@2 d@2"},
		"an excused one holds only its cluster": {"0", set{broken(s("a", 1, on("x"), excused)), s("b", 2, on("x"), excused), s("c", 1, on("y")), s("d", 2, on("y"))},
			"a@2 b@1:WaitingForWave c@2 d@2"},
		"a failure is tolerated":             {"1", set{broken(s("a", 1)), s("b", 1), s("c", 2)}, "a@2 b@2 c@2"},
		"but not two":                        {"1", set{broken(s("a", 1)), broken(s("b", 1)), s("c", 1), s("d", 2)}, "a@2 b@2 c@2 d@1:WaitingForWave"},
		"nor a whole group":                  {"100%", set{broken(s("a", 1)), s("b", 2)}, "a@2 b@1:WaitingForWave"},
		"nor a soak":                         {"1", set{s("a", 1, soaks), s("b", 1), s("c", 2)}, "a@2 b@2 c@1:Soaking"},
		"nor a gate":                         {"1", set{s("a", 1, smokeTested), s("b", 1), s("c", 2)}, "a@2 b@2 c@1:WaitingForGate"},
		"nor an approval":                    {"1", set{s("a", 1, needsApproval), s("b", 1), s("c", 2)}, "a@1:WaitingForApproval b@2 c@1:WaitingForWave"},
		"the order comes before an approval": {"0", set{broken(s("a", 1)), s("b", 2, needsApproval)}, "a@2 b@1:WaitingForWave"},
	} {
		for kind, strategy := range map[string]Strategy{"waves": waves(t), "RollingSync": rollingSync(t, "null", "null")} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				var services set
				for _, s := range test.services {
					services = append(services, new(*s))
				}
				f := released(t, strategy, services...)
				f.Tolerance, _ = ParseTolerance(test.tolerance)
				f.commitToAll().shows(test.want)
			})
		}
	}
}

func TestToleranceNeverPassesOverACanaryThatHasYetToSoak(t *testing.T) {
	canary := serviceIn("canary", 1, soaks)
	f := released(t, waves(t), canary, serviceIn("other", 1), serviceIn("prod", 2))
	f.Tolerance, _ = ParseTolerance("1")
	canary.health[2] = "Progressing"
	f.commitToAll().shows("canary@2 other@2 prod@1:WaitingForWave")
	clear(canary.health)
	f.shows("canary@2 other@2 prod@1:Soaking")
	f.after(10 * time.Minute).shows("canary@2 other@2 prod@2")
}

func TestHoldsFromOutside(t *testing.T) {
	for name, test := range map[string]struct {
		hold func(*fleet, *service)
		want string
	}{
		"a pause": {func(_ *fleet, s *service) { paused(&s.Member) }, "a@1:Paused b@1:WaitingForWave"},
		"a source that cannot be resolved": {func(_ *fleet, s *service) {
			s.Unresolved = appsetstatus.Failed(appsetstatus.ReasonSourceUnavailable, "")
		},
			"a@1:SourceUnavailable b@1:WaitingForWave"},
		"another set": {func(f *fleet, _ *service) {
			f.Upstream = func(argo.Target, *release.Release, *release.Version) string { return "waits for the set crds" }
		}, "a@1:WaitingForDependency b@1:WaitingForWave"},
	} {
		t.Run(name, func(t *testing.T) {
			a := serviceIn("a", 1)
			f := released(t, waves(t), a, serviceIn("b", 2))
			test.hold(f, a)
			f.commitToAll().shows(test.want)
			a.Hold, a.Unresolved, f.Upstream = appsetstatus.State{}, appsetstatus.State{}, nil
			f.shows("a@2 b@2")
		})
	}
}

func TestPinsMoveUnderAPolicyWithoutUpdates(t *testing.T) {
	f := released(t, waves(t), serviceIn("a", 1), serviceIn("b", 2))
	f.CanUpdate = false
	f.commitToAll().shows("a@2 b@2")
}

func TestCommitNeverInterruptsASoak(t *testing.T) {
	f := released(t, waves(t), serviceIn("staging", 1, soaks), serviceIn("prod", 2))
	f.commitToAll().shows("staging@2 prod@1:Soaking")
	assert.Equal(t, 10*time.Minute, f.last.RequeueAfter)
	f.after(5 * time.Minute).commitToAll().shows("staging@2:Soaking prod@1:Soaking")
	f.after(4 * time.Minute).commitToAll().shows("staging@2:Soaking prod@1:Soaking")
	f.after(time.Minute).shows("staging@4 prod@2:Soaking")
	f.after(10 * time.Minute).shows("staging@4 prod@4")
	assert.Equal(t, []string{"staging@2", "staging@4", "prod@2", "prod@4"}, f.syncs)
}

func TestSoakStartsOverAfterABreak(t *testing.T) {
	for name, test := range map[string]struct {
		halfway func(*fleet, *service)
		want    string
	}{
		"no break":  {func(*fleet, *service) {}, "a@2 b@2"},
		"a restart": {func(f *fleet, _ *service) { f.Cache = &Cache{} }, "a@2 b@2"},
		"a break": {func(f *fleet, s *service) {
			s.health[2] = "Degraded"
			f.run()
			clear(s.health)
		}, "a@2 b@1:Soaking"},
		"a break that nobody saw": {func(f *fleet, s *service) {
			s.health[2] = "Degraded"
			f.compareAndSync(s)
			clear(s.health)
			f.compareAndSync(s)
		}, "a@2 b@1:Soaking"},
		"a sync": {func(f *fleet, s *service) {
			s.deployed = 0
			f.compareAndSync(s)
		}, "a@2 b@1:Soaking"},
		"a long sync that began in the same second as the last": {func(f *fleet, s *service) {
			s.Live = s.Live.DeepCopy()
			s.Live.Status.OperationState.FinishedAt = new(metav1.NewTime(f.Now))
			f.compareAndSync(s)
		}, "a@2 b@1:Soaking"},
	} {
		t.Run(name, func(t *testing.T) {
			a := serviceIn("a", 1, soaks)
			f := released(t, waves(t), a, serviceIn("b", 2))
			f.commitToAll().shows("a@2 b@1:Soaking")
			test.halfway(f.after(5*time.Minute), a)
			f.shows("a@2 b@1:Soaking")
			f.after(5 * time.Minute).shows(test.want)
		})
	}
}

func TestFixWaitsForAStuckReleaseOnlyUntilTheDeadline(t *testing.T) {
	a := serviceIn("a", 1, annotated(appsetstatus.AnnotationDeadline, "3m"))
	f := released(t, waves(t), a, serviceIn("b", 2))
	a.health[2] = "Progressing"
	f.commitToAll().run()
	f.commitToAll().after(2 * time.Minute).shows("a@2 b@1:WaitingForWave")
	require.InDelta(t, time.Minute, f.last.RequeueAfter, float64(time.Second))
	f.after(f.last.RequeueAfter).shows("a@3 b@3")
}

func TestLaterGroupsSkipAReleaseThatFailed(t *testing.T) {
	a := serviceIn("a", 1)
	f := released(t, waves(t), a, serviceIn("b", 2))
	a.health[2] = "Degraded"
	f.commitToAll().shows("a@2 b@1:WaitingForWave")
	assert.Equal(t, "waits for wave 1: a (Degraded)", f.last.Members[1].Waiting.Message)
	f.commit(a).shows("a@3 b@2")
	assert.Equal(t, []string{"a@2", "a@3", "b@3"}, f.syncs)
}

func TestReleaseThatChangesNothing(t *testing.T) {
	t.Run("clears no failure", func(t *testing.T) {
		a := serviceIn("a", 1)
		f := released(t, waves(t), a, serviceIn("b", 2))
		a.health[2] = "Degraded"
		f.commitToAll().run()
		f.commit().after(time.Hour).shows("a@2 b@1:WaitingForWave")
		assert.Equal(t, "3", a.pin())
	})
	t.Run("nor a failed gate", func(t *testing.T) {
		f := released(t, waves(t), serviceIn("a", 1, smokeTested), serviceIn("b", 2))
		f.commitToAll().run()
		f.judge(2, appsetstatus.GateFailed).run()
		f.commit().shows("a@2:GateFailed b@1:WaitingForGate")
	})
	t.Run("needs no soak and no gate", func(t *testing.T) {
		b := serviceIn("b", 2)
		f := released(t, waves(t), serviceIn("a", 1, soaks, smokeTested), b)
		f.commit(b).shows("a@1 b@2")
	})
	t.Run("keeps a soak going", func(t *testing.T) {
		f := released(t, waves(t), serviceIn("a", 1, soaks), serviceIn("b", 2))
		f.commitToAll().run()
		f.after(5 * time.Minute).commit().run()
		f.after(5 * time.Minute).shows("a@2 b@2")
		assert.Equal(t, 3, f.last.Finished)
	})
}

func TestGates(t *testing.T) {
	a := serviceIn("a", 1, smokeTested)
	f := released(t, waves(t), a, serviceIn("b", 2))
	f.commitToAll().shows("a@2 b@1:WaitingForGate", "the verdict on release 1 does not count")
	assert.True(t, f.last.Waves[0].Running)
	f.judge(2, appsetstatus.GateFailed).shows("a@2:GateFailed b@1:WaitingForGate")
	f.commitToAll().shows("a@3 b@1:WaitingForGate", "a fix does not wait")
	f.judge(2, appsetstatus.GatePassed).shows("a@3 b@1:WaitingForGate", "a late verdict is not on the fix")
	f.judge(3, appsetstatus.GatePassed).shows("a@3 b@3")
}

func TestPromotionSkipsSoaksAndGatesButNoApproval(t *testing.T) {
	b := serviceIn("b", 2, needsApproval)
	f := released(t, waves(t), serviceIn("a", 1, soaks, smokeTested), b)
	f.commitToAll().run()
	f.commitToAll().shows("a@2:Soaking b@1:Soaking")
	f.Promoted = 3
	f.shows("a@3 b@1:WaitingForApproval")
	f.approve(b, 3).shows("a@3 b@3")
	f.commitToAll().shows("a@4 b@3:Soaking", "the next release soaks again")
}

func TestRollback(t *testing.T) {
	b := serviceIn("b", 2, needsApproval)
	f := released(t, waves(t), serviceIn("a", 1, soaks), b)
	f.commitToAll().run()
	f.after(time.Hour).approve(b, 2).shows("a@2 b@2")

	f.Orders = Orders{RolledBack: 1, RollbackCause: "errors"}
	f.reconcile()
	assert.Equal(t, "1", b.pin(), "all go back at once")
	f.shows("a@1:RolledBack b@1:RolledBack")
	assert.Contains(t, f.last.InUse, 1)
	f.commitToAll().after(time.Hour).shows("a@1:RolledBack b@1:RolledBack")

	f.Orders = Orders{}
	f.shows("a@3 b@1:Soaking", "what was taken back is no longer finished or approved")
}

func TestMaxUpdateLimitsARelease(t *testing.T) {
	a, b, c := serviceIn("a", 1), serviceIn("b", 1), serviceIn("c", 1)
	f := released(t, rollingSync(t, "1"), a, b, c)
	a.health[2], b.health[2] = "Progressing", "Degraded"
	f.commitToAll().shows("a@2 b@1:WaitingForWave c@1:WaitingForWave")
	assert.Equal(t, "waits its turn in step 1, which updates 1 at a time: a", f.decisionOn(c).Waiting.Message)
	clear(a.health)
	f.shows("a@2 b@2 c@1:WaitingForWave")
	paused(&b.Member)
	f.shows("a@2 b@2 c@1:WaitingForWave", "a pause frees no place")
	b.Hold, f.syncs = appsetstatus.State{}, nil
	f.commitToAll().shows("a@3 b@3 c@3")
	assert.Equal(t, "b@3", f.syncs[0], "a fix goes to the broken first")
}

func TestSyncWindowExplainsAReleaseThatIsNotDeployed(t *testing.T) {
	a := serviceIn("a", 1)
	f := released(t, waves(t), a, serviceIn("b", 2))
	f.Windows = func(string) []argo.SyncWindow {
		return []argo.SyncWindow{{Kind: "deny", Schedule: "* * * * *", Duration: "1h", Applications: []string{"*"}}}
	}
	f.commitToAll().reconcile()
	// Argo CD compares it, and starts no sync.
	spec := a.Live.Spec
	a.Live.Spec = encode(simSpec{Source: decode[simSpec](spec).Source})
	f.compareAndSync(a)
	a.Live.Spec, a.unwatched = spec, true
	f.shows("a@1:WaitingForWindow b@1:WaitingForWave")
}

func TestLostReleasesLeaveTheApplicationsWhereTheyAre(t *testing.T) {
	b := serviceIn("b", 2, needsApproval)
	f := released(t, waves(t), serviceIn("a", 1), b)
	f.commitToAll().shows("a@2 b@1:WaitingForApproval")
	f.approve(b, 2)
	f.History, f.Cache, f.syncs = nil, &Cache{}, nil
	f.shows("a@2 b@1:WaitingForApproval")
	assert.Empty(t, f.syncs)
	f.approve(b, 3).shows("a@2 b@2")
}

func TestASourceThatCannotBeResolvedFailsWhileNoReleaseIsKept(t *testing.T) {
	a := serviceIn("a", 1)
	f := released(t, waves(t), a)
	f.History, a.Unresolved = nil, appsetstatus.Failed(appsetstatus.ReasonSourceUnavailable, "")
	f.shows("a@1:SourceUnavailable")
}

func TestARollbackHoldsWhatCannotBeResolved(t *testing.T) {
	a := serviceIn("a", 1)
	f := released(t, waves(t), a)
	f.RolledBack, a.Unresolved = 1, appsetstatus.Failed(appsetstatus.ReasonSourceUnavailable, "")
	f.shows("a@1:RolledBack", "no release has what the set asks for now")
}

func TestAVerdictDoesNotPassTheNextReleaseThatSyncsInTheSameSecond(t *testing.T) {
	a := serviceIn("a", 1, smokeTested)
	f := released(t, waves(t), a, serviceIn("b", 2))
	f.Now = a.Live.Status.OperationState.StartedAt.Add(-time.Second) // A sync takes one.
	f.commitToAll().shows("a@2 b@1:WaitingForGate")
}

func TestAQueuedSyncStartsBeforeTheNextRelease(t *testing.T) {
	a := serviceIn("a", 1)
	f := released(t, waves(t), a)
	a.Live = a.Live.DeepCopy()
	a.Live.Operation = []byte(`{"sync":{"revision":"1"}}`)
	f.commitToAll().reconcile()
	assert.Equal(t, "1", a.pin())
	f.shows("a@2")
}
