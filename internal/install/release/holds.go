package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/appsetstatus/appsetstatus/appsetstatus"
	"github.com/appsetstatus/appsetstatus/internal/argo"
	"github.com/appsetstatus/appsetstatus/internal/argo/argodeploy"
	"github.com/appsetstatus/appsetstatus/internal/install/crds"
	"github.com/appsetstatus/appsetstatus/internal/setclient"
)

// hold is something that the controller keeps back, and that Argo CD's would not. It is worded with its remedy.
type hold string

const (
	heldDeletions     hold = "holds deletions: restore what generated them, or review them with 'appsetstatus confirm SET'"
	pausedSet         hold = "is paused: end that with 'appsetstatus resume SET'"
	pausedApplication hold = "has paused Applications: 'appsetstatus describe SET' names them, and how to resume each"
	unapprovedRelease hold = "has a release that is not approved: revert it, or let it out with 'appsetstatus approve SET' in its turn"
	rolledBack        hold = "is rolled back: push the fix, and end that with 'appsetstatus resume SET'"
	failedGate        hold = "has a release that has not passed a gate: 'appsetstatus releases SET' shows it"
	unfinishedMove    hold = "has Applications that may be moving between sets: wait, or see 'appsetstatus describe SET'"
	unknownHolds      hold = "has no current status, so what it holds is not known: 'appsetstatus get SET' says why"
)

// CheckStopManaging is [Release.checkHandBack] if the chart's controller is in manage mode now.
func (r *Release) CheckStopManaging(ctx context.Context, howToForce string) error {
	var ours appsv1.DeploymentList
	if err := r.client.List(ctx, &ours, client.InNamespace(r.options.Namespace), controllerLabels); err != nil {
		return fmt.Errorf("looking for the controller: %w", err)
	}
	if !slices.ContainsFunc(ours.Items, manages) {
		return nil
	}
	return r.checkHandBack(ctx, howToForce)
}

func manages(d appsv1.Deployment) bool { return d.Labels[ModeLabel] == string(crds.Manage) }

// checkHandBack returns a [setclient.Refusal] if going back to Argo CD's controller would carry out held deletions, or let out
// paused or unapproved releases. It only reads. The refusal names each set, and ends with howToForce.
func (r *Release) checkHandBack(ctx context.Context, howToForce string) error {
	var deployments appsv1.DeploymentList
	if err := r.client.List(ctx, &deployments, client.InNamespace(r.options.Namespace)); err != nil {
		return fmt.Errorf("looking for Argo CD's ApplicationSet controller: %w", err)
	}
	check := holdCheck{heldSyncs: HeldSyncs{Reader: r.client}, sets: map[client.ObjectKey]*setHolds{}}
	check.argoRuns = slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool {
		return argodeploy.IsSetController(&d) && ptr.Deref(d.Spec.Replicas, 1) > 0
	})
	if err := r.eachSet(ctx, check.addSet); err != nil {
		return err
	}
	err := EachApplication(ctx, r.client, r.scope(), func(app *unstructured.Unstructured) error { return check.addApplication(ctx, app) })
	if err != nil {
		return err
	}
	lines := check.describe()
	if len(lines) == 0 {
		return nil
	}
	return setclient.Refusal("nothing was changed, since Argo CD's controller would delete or deploy what these sets hold back:\n  " +
		strings.Join(lines, "\n  ") + "\n" + howToForce)
}

// eachSet visits the sets that the release's controller has reported on. It reads one at a time, since all of them
// together may not fit the hook's memory.
func (r *Release) eachSet(ctx context.Context, visit func(*setclient.Set)) error {
	names, err := r.reader.Names(ctx, r.scope())
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("listing the sets: %w", err)
	}
	for _, name := range names {
		set, err := r.reader.Get(ctx, setclient.Query{Namespace: name.Namespace, Name: name.Name, AllEntries: true})
		if errors.Is(err, setclient.ErrNotFound) {
			continue
		} else if err != nil {
			return fmt.Errorf("reading set %s: %w", client.ObjectKeyFromObject(&name), err)
		} else if set.ReportsForbidden {
			return errors.New("what the sets hold cannot be told without the right to list applicationsetreports.appsetstatus.io")
		}
		observed := appsetstatus.FindCondition(set.Status.Conditions, appsetstatus.ConditionObserved).Status != ""
		servedFrom := cmp.Or(ptr.Deref(set.Status.Controller, appsetstatus.Controller{}).LeaseNamespace, r.options.Namespace)
		if observed && servedFrom == r.options.Namespace {
			visit(set)
		}
	}
	return nil
}

// holdCheck gathers the holds of sets, and then those that only their Applications show.
type holdCheck struct {
	// argoRuns means that Argo CD's controller has the sets already, so that only turning automated sync on is still to come.
	argoRuns  bool
	heldSyncs HeldSyncs
	sets      map[client.ObjectKey]*setHolds
}

type setHolds struct {
	paused bool
	// managed is false for an observer's status, which knows nothing of approvals.
	managed bool
	// waiting means that an entry waits for its turn. It asks for its approval only once nothing else holds it back.
	waiting bool
	holds   []hold
}

func (s *setHolds) addIf(applies bool, h hold) {
	if applies && !slices.Contains(s.holds, h) {
		s.holds = append(s.holds, h)
	}
}

func (c *holdCheck) addSet(set *setclient.Set) {
	found := &setHolds{paused: set.PauseReason() != "", managed: set.Managed()}
	c.sets[client.ObjectKey{Namespace: set.Namespace, Name: set.Name}] = found
	if c.argoRuns && !found.managed {
		return
	}
	outdated := set.Status.ObservedGeneration != set.Generation && set.DeletionTimestamp == nil
	found.addIf(outdated || set.Status.Summary.Omitted > 0, unknownHolds)
	found.addIf(set.Status.HeldDeletions != nil, heldDeletions)
	found.addIf(slices.ContainsFunc(set.Status.Applications, waitsFor(appsetstatus.ReasonWaitingForMove)), unfinishedMove)
	found.addIf(found.paused, pausedSet)
	found.addIf(!found.paused && (len(set.Status.Pauses) > 0 || slices.ContainsFunc(set.Status.Applications, waitsFor(appsetstatus.ReasonPaused))), pausedApplication)
	found.addIf(set.Status.RolledBackTo > 0, rolledBack)
	found.addIf(slices.ContainsFunc(set.Status.Applications, waitsFor(appsetstatus.ReasonWaitingForGate)), failedGate)
	found.waiting = slices.ContainsFunc(set.Status.Applications, waitsItsTurn)
	mayAskLater := found.waiting && set.AsksForApprovals()
	found.addIf(mayAskLater || len(set.AwaitingApproval()) > 0, unapprovedRelease)
}

func waitsFor(reason appsetstatus.Reason) func(appsetstatus.Entry) bool {
	return func(entry appsetstatus.Entry) bool { return entry.Cause().Reason == reason }
}

// waitsItsTurn is true of an entry that an earlier group, its soak or another set holds back.
func waitsItsTurn(entry appsetstatus.Entry) bool {
	inOrder := []appsetstatus.Reason{appsetstatus.ReasonWaitingForWave, appsetstatus.ReasonWaitingForDependency, appsetstatus.ReasonSoaking, appsetstatus.ReasonWaitingForGate}
	return slices.Contains(inOrder, entry.Cause().Reason) || entry.Rollout != nil && entry.Rollout.WaitsFor != ""
}

func (c *holdCheck) addApplication(ctx context.Context, app *unstructured.Unstructured) error {
	set := c.sets[client.ObjectKey{Namespace: app.GetNamespace(), Name: argo.OwnerName(app)}]
	if set == nil {
		return nil
	}
	held, err := c.heldSyncs.Has(ctx, app)
	if err != nil || c.argoRuns && !held && !isPinned(app) {
		return err
	}
	set.addIf(set.paused, pausedSet)
	set.addIf(setclient.AnnotatedPause(app) != "", pausedApplication)
	syncStatus, _, _ := unstructured.NestedString(app.Object, "status", "sync", "status")
	needsApproval := app.GetAnnotations()[appsetstatus.AnnotationApproval] != ""
	set.addIf(set.waiting && needsApproval, unapprovedRelease) // The annotation may come from a parameter.
	set.addIf(!set.managed && needsApproval && (held && syncStatus != "Synced" || isPinned(app)), unapprovedRelease)
	return nil
}

// describe returns a line for each hold of each set.
func (c *holdCheck) describe() (lines []string) {
	for key, set := range c.sets {
		for _, h := range set.holds {
			lines = append(lines, key.String()+" "+strings.ReplaceAll(string(h), "SET", key.String()))
		}
	}
	slices.Sort(lines)
	return lines
}
