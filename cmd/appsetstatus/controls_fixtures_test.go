package main

import (
	"fmt"
	"strings"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

var oldCommit, newCommit = strings.Repeat("a1", 20), strings.Repeat("b2", 20)

func waitingApp(name string, reason appsetstatus.Reason, message string) appsetstatus.Outcome {
	return outcome(name, appsetstatus.ResourcesApplied, appsetstatus.Waiting(reason, message))
}

func placed(o appsetstatus.Outcome, wave int, rollout appsetstatus.Rollout) appsetstatus.Outcome {
	rollout.Wave = &wave
	o.Rollout = &rollout
	return o
}

// unapprovedApp is in wave 1, and waits with a new spec.
func unapprovedApp(name, commit string) appsetstatus.Outcome {
	release := &appsetstatus.Approval{
		Release: name + "@" + commit[:7], Revisions: []string{"https://git.example.com/shop.git at " + commit}, Changes: []string{"spec.source.targetRevision"},
	}
	return placed(waitingApp(name, appsetstatus.ReasonWaitingForApproval, "release "+release.Release+" waits for an approval"), 1,
		appsetstatus.Rollout{Spec: "old", Revision: oldCommit, Approval: release})
}

// controlledSet counts the waves of its outcomes.
func controlledSet(name string, annotations map[string]string, outcomes ...appsetstatus.Outcome) *setclient.Set {
	set := managedSet(name, outcomes...)
	set.Annotations = annotations
	for _, o := range outcomes {
		if o.Rollout == nil || o.Rollout.Wave == nil {
			continue
		}
		for len(set.Status.Waves) <= *o.Rollout.Wave {
			set.Status.Waves = append(set.Status.Waves, appsetstatus.Wave{Number: len(set.Status.Waves)})
		}
		wave, ready := &set.Status.Waves[*o.Rollout.Wave], o.State(appsetstatus.Ready)
		wave.Total++
		wave.Ready += map[bool]int{true: 1}[ready.IsTrue()]
		wave.Failed += map[bool]int{true: 1}[ready.IsFalse()]
	}
	return set
}

// stagedSet has a release that is through staging.
func stagedSet(commit string) *setclient.Set {
	return controlledSet("shop", nil, placed(readyApp("staging"), 0, appsetstatus.Rollout{Revision: commit}),
		unapprovedApp("eu", commit), unapprovedApp("us", commit))
}

// fleetSet has three layers on each cluster. The first clusters have a trouble each, and a tenth are one layer behind.
func fleetSet(clusters int) *setclient.Set {
	var outcomes []appsetstatus.Outcome
	for i := range clusters {
		cluster := fmt.Sprintf("c%03d", i)
		first, reason := readyApp(cluster+"-crds"), appsetstatus.ReasonWaitingForWave
		at := appsetstatus.Rollout{Lane: cluster, Revision: newCommit}
		switch {
		case i == 0, i == 1:
			first = outcome(first.Name, appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonDegraded, "the webhook is crashing"))
			first.Excused = []string{"", "power cut"}[i]
		case i == 2:
			reason = appsetstatus.ReasonSoaking
		case i == 3:
		case i%10 == 4:
			first = progressingApp(first.Name)
		default:
			reason = ""
		}
		first.Origin = "generators[0].matrix.clusters[" + cluster + "] + list.elements[0]"
		outcomes = append(outcomes, placed(first, 0, at))
		for wave, layer := range []string{"-operators", "-workloads"} {
			later := readyApp(cluster + layer)
			if reason != "" {
				later = waitingApp(later.Name, reason, "waits for wave 0: "+first.Name)
				at = appsetstatus.Rollout{Lane: cluster, Revision: oldCommit, WaitsFor: first.Name}
			}
			later.Excused = first.Excused
			later.Origin = fmt.Sprintf("generators[0].matrix.clusters[%s] + list.elements[%d]", cluster, wave+1)
			outcomes = append(outcomes, placed(later, wave+1, at))
		}
	}
	return controlledSet("fleet", map[string]string{appsetstatus.AnnotationLanes: "cluster"}, outcomes...)
}
