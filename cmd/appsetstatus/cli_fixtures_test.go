package main

import (
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// longAgo reads as "10d" for a whole day.
var longAgo = time.Now().Add(-241 * time.Hour)

func outcome(name string, stage appsetstatus.Stage, state appsetstatus.State) appsetstatus.Outcome {
	o := appsetstatus.Outcome{Name: name, Origin: "generators[0].git.files[apps/" + name + ".yaml]"}
	o.Record(stage, state)
	return o
}

func readyApp(name string) appsetstatus.Outcome {
	return outcome(name, appsetstatus.Ready, appsetstatus.Passed(appsetstatus.ReasonReady, ""))
}

func progressingApp(name string) appsetstatus.Outcome {
	return outcome(name, appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonProgressing, "Deployment web has 1 of 3 replicas"))
}

func unrenderedApp(name string) appsetstatus.Outcome {
	return outcome(name, appsetstatus.TemplateRendered,
		appsetstatus.Failed(appsetstatus.ReasonMissingParameter, `spec.destination.namespace: no parameter "team" (did you mean "taem"?)`))
}

func heldApp(name string) appsetstatus.Outcome {
	return outcome(name, appsetstatus.ResourcesApplied, appsetstatus.Waiting(appsetstatus.ReasonDeletionHeld, "no longer generated"))
}

// managedSet is a set at generation 7 whose status is that of the outcomes.
func managedSet(name string, outcomes ...appsetstatus.Outcome) *setclient.Set {
	return &setclient.Set{
		TypeMeta:   metav1.TypeMeta{APIVersion: "argoproj.io/v1alpha1", Kind: "ApplicationSet"},
		ObjectMeta: metav1.ObjectMeta{Namespace: "argocd", Name: name, UID: types.UID("uid-" + name), Generation: 7, CreationTimestamp: metav1.NewTime(longAgo)},
		Status:     appsetstatus.Compute(appsetstatus.Input{Generation: 7, Outcomes: outcomes, Now: longAgo}),
	}
}

// troubledSet has a bit of everything.
func troubledSet() *setclient.Set {
	inWave := func(wave int, o appsetstatus.Outcome) appsetstatus.Outcome {
		o.Rollout = &appsetstatus.Rollout{Wave: &wave}
		return o
	}
	cart := readyApp("cart")
	cart.Warnings = []string{`spec.source.path: contains "<no value>"`}
	outcomes := []appsetstatus.Outcome{
		inWave(-1, readyApp("database")), inWave(0, cart), inWave(0, progressingApp("search")), heldApp("old"),
		inWave(0, outcome("mail", appsetstatus.Ready, appsetstatus.Failed(appsetstatus.ReasonDegraded, "Pod mail-0 is crashing"))),
		inWave(1, outcome("web", appsetstatus.Ready, appsetstatus.Waiting(appsetstatus.ReasonWaitingForWave, "waits for wave 0: mail, search"))),
	}
	for i := range 5 {
		outcomes = append(outcomes, unrenderedApp(fmt.Sprint("ledger-", i)))
	}
	set := managedSet("shop", outcomes...)
	set.Labels = map[string]string{"team": "web"}
	set.Status.Waves = []appsetstatus.Wave{{Number: -1, Total: 1, Ready: 1}, {Total: 3, Ready: 1, Failed: 1}, {Number: 1, Total: 1, Waiting: true}}
	set.Status.HeldDeletions = &appsetstatus.HeldDeletions{Count: 1, Examples: []string{"old"}, Message: "an element failed to render, and may be one of these"}
	set.Status.Sources = []appsetstatus.Source{
		{Origin: "generators[0].git", URL: "https://git.example.com/shop.git", Revision: "main", Commit: "356a192b7913b04c54574d18c28d46e6395428ab"},
	}
	return set
}

func reportOf(set *setclient.Set) *appsetstatus.ApplicationSetReport {
	return &appsetstatus.ApplicationSetReport{
		TypeMeta:   metav1.TypeMeta{APIVersion: appsetstatus.GroupVersion.String(), Kind: "ApplicationSetReport"},
		ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Labels: map[string]string{appsetstatus.LabelSetUID: string(set.UID)}},
	}
}

// moveStatusToReport stores a set as observe mode does.
func (c *mockCluster) moveStatusToReport(set *setclient.Set) {
	report := reportOf(set)
	report.Status, set.Status = new(set.Status), appsetstatus.Status{Conditions: set.Status.Conditions}
	c.reports = append(c.reports, report)
}

// moveEntriesToShards leaves only the first entry in a set, as if the rest did not fit.
func (c *mockCluster) moveEntriesToShards(set *setclient.Set) {
	for i, entry := range set.Status.Applications {
		report := reportOf(set)
		report.Labels[appsetstatus.LabelShard] = strconv.Itoa(i)
		report.Shard = &appsetstatus.Shard{Index: i, Count: len(set.Status.Applications), Applications: []appsetstatus.Entry{entry}}
		c.reports = append(c.reports, report)
	}
	set.Status.Applications, set.Status.Summary.Omitted = set.Status.Applications[:1], len(set.Status.Applications)-1
}
