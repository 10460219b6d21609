package doctor

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/check"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// unreachable are the reasons of a source that the controller could not read, as opposed to one with bad content.
var unreachable = []appsetstatus.Reason{appsetstatus.ReasonSourceUnavailable, appsetstatus.ReasonUnauthorized, appsetstatus.ReasonRateLimited}

// reported is true if the status is known to be an active controller's word on the set as it is now.
func reported(set *setclient.Set) bool {
	phase, _ := set.Verdict()
	kept := set.Liveness.State == setclient.ControllerActive || set.Liveness.State == setclient.StandingBy
	return kept && set.HasEntries() && slices.Contains([]setclient.Phase{setclient.Ready, setclient.Progressing, setclient.Stalled}, phase)
}

// livingSets leaves out those that are being deleted.
func (f *Facts) livingSets() (living []*setclient.Set) {
	for i := range f.sets.value {
		if set := &f.sets.value[i]; set.DeletionTimestamp == nil {
			living = append(living, set)
		}
	}
	return living
}

// asksForOrder is true of a set with annotations that an observer's comparison leaves out, as Argo CD's controller does.
func asksForOrder(set *setclient.Set) bool {
	return set.Annotations[appsetstatus.AnnotationSyncWaves] == "true" || set.Annotations[appsetstatus.AnnotationDependsOn] != "" ||
		set.AsksForApprovals() || len(set.Status.Heads) > 0
}

func (f *Facts) checkSets() (findings []Finding) {
	if !f.active() {
		return one(finding(NotChecked, "no controller reports on them"))
	}
	var neglected, unknown, differing, ordered, holding []string
	for _, set := range f.livingSets() {
		name := f.nameOf(set.Namespace, set.Name)
		switch phase, _ := set.Verdict(); {
		case phase == setclient.NoController || phase == setclient.NoStatus:
			neglected = append(neglected, name)
		case !reported(set):
			unknown = append(unknown, name)
		case set.Status.Comparison != nil && !set.Status.Comparison.Agrees():
			differing = append(differing, name)
		case !f.activity.value.Managing && asksForOrder(set):
			ordered = append(ordered, name)
		case set.Status.HeldDeletions != nil:
			holding = append(holding, name)
		}
	}
	for _, group := range []struct {
		names []string
		Finding
	}{
		{neglected, finding(Problem, "no active controller reports on").withRemedy("If that lasts, check the shards' selectors and the controller's log.")},
		{unknown, finding(NotChecked, "the status is not known to be current for").withRemedy("'appsetstatus get' says why.")},
		{differing, finding(Warning, "a takeover would change, or cannot compare, Applications of").withRemedy("'appsetstatus describe SET' names them.")},
		{ordered, finding(Warning, "a takeover would pin the Applications at what they have deployed, and move them in their turn, in").
			withRemedy("That is what their sync waves, dependencies or approvals ask for. Until then, nothing holds their syncs.")},
		{holding, finding(Warning, "deletions are held in").withRemedy("'appsetstatus confirm SET' shows them. While they are held, the chart refuses to go back to Argo CD's controller.")},
	} {
		if len(group.names) > 0 {
			group.Message += " " + some(group.names)
			group.Remedy = strings.ReplaceAll(group.Remedy, "SET", group.names[0])
			findings = append(findings, group.Finding)
		}
	}
	findings = append(findings, notCheckedOnError(f.scopeError())...)
	if f.activity.value.Managing {
		return orOK(findings, "the controller reports on all %d", len(f.livingSets()))
	}
	return orOK(findings, "the controller reports on all %d, and a takeover would change no Application", len(f.livingSets()))
}

// checkSources takes the controller's word, since only it is in its own network and has its own credentials.
func (f *Facts) checkSources() (findings []Finding) {
	type cause struct {
		reason  appsetstatus.Reason
		message string
	}
	failing := map[cause][]string{}
	var order []cause
	var unknown []string
	for _, set := range f.livingSets() {
		name := f.nameOf(set.Namespace, set.Name)
		if !reported(set) {
			unknown = append(unknown, name)
			continue
		}
		note := func(key cause) {
			if failing[key] == nil {
				order = append(order, key)
			}
			failing[key] = append(failing[key], name)
		}
		for _, failure := range set.Status.Failures {
			if failure.Stage == appsetstatus.ParametersGenerated {
				note(cause{failure.Reason, failure.Message})
			}
		}
		for _, source := range set.Status.Unresolved {
			note(cause{source.Reason, source.Message})
		}
		if hidesGeneration(set) {
			unknown = append(unknown, name)
		}
	}
	for _, key := range order {
		level := Warning
		if slices.Contains(unreachable, key.reason) {
			level = Problem
		}
		findings = append(findings, finding(level, "%s: %s: %s", some(failing[key]), key.reason, key.message).withRemedy("%s", key.reason.Remedy()))
	}
	if len(unknown) > 0 {
		findings = append(findings, finding(NotChecked, "no controller has said whether it can read those of %s", some(unknown)).
			withRemedy("Only a controller can tell, in either mode. --try-sources reads them from this machine."))
	}
	findings = slices.Concat(findings, f.trialFindings(), notCheckedOnError(f.scopeError()))
	return orOK(findings, "at its last attempt, the controller could read every one")
}

// hidesGeneration is true if generation may have failed without that being among the failures, which are only the largest.
func hidesGeneration(set *setclient.Set) bool {
	listed := 0
	for _, failure := range set.Status.Failures {
		if failure.Stage == appsetstatus.ParametersGenerated {
			return false
		}
		listed += failure.Count
	}
	// A failure to generate fails this condition too, and Argo CD's controller does not write it.
	rendered := appsetstatus.FindCondition(set.Status.Conditions, string(appsetstatus.TemplateRendered))
	unlisted := rendered.Status == metav1.ConditionFalse && listed < set.Status.Summary.Failed
	return unlisted || rendered.Status == metav1.ConditionUnknown
}

// trySources runs the check on the sets without a report, with the cluster's credentials.
func (g gatherer) trySources(ctx context.Context) (*check.Result, error) {
	var manifests bytes.Buffer
	for _, set := range g.livingSets() {
		if reported(set) {
			continue
		}
		manifest, err := json.Marshal(argo.ApplicationSet{TypeMeta: set.TypeMeta, ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}, Spec: set.Spec})
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&manifests, "---\n%s\n", manifest)
	}
	if manifests.Len() == 0 {
		return nil, nil
	}
	return check.Run(ctx, []string{"-"}, check.Options{Stdin: &manifests, Cluster: g.config, ArgoCDNamespace: g.namespace, AllowUnknownFields: true})
}

func (f *Facts) trialFindings() (findings []Finding) {
	if f.trial.value == nil {
		return notCheckedOnError(f.trial.err)
	}
	read := map[string]bool{}
	for _, set := range f.trial.value.Sets {
		name := f.nameOf(set.Namespace, set.Name)
		read[name] = true
		for _, found := range set.Findings {
			if found.Stage != appsetstatus.ParametersGenerated || found.Severity == check.SeverityWarning {
				continue
			}
			delete(read, name)
			level := Warning
			if found.Severity == check.SeverityNotChecked {
				level = NotChecked
			}
			findings = append(findings, finding(level, "on this machine, %s: %s", name, found.Message))
		}
	}
	if len(read) > 0 {
		findings = append(findings, finding(NotChecked, "this machine could read those of %s, which says nothing of the controller's network", some(slices.Collect(maps.Keys(read)))))
	}
	return findings
}
